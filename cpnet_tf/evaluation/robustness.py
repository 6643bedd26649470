"""Accuracy on damaged clouds: noise in place of points, fewer points, and any turn about z."""

import math
from collections.abc import Callable

import numpy as np

from cpnet_tf.data.splits import Dataset
from cpnet_tf.errors import InputError
from cpnet_tf.evaluation.scoring import in_model_numbering, outcomes, turned
from cpnet_tf.evaluation.selection import split_to_score
from cpnet_tf.serving.predictor import Predictor


class Robustness:
    """Scores one classifier's overall accuracy under changes that are the same on every call."""

    def __init__(self, predictor: Predictor, data: Dataset) -> None:
        if predictor.schema.task != "classification":
            raise InputError("robustness is measured for classifiers only")
        self.predictor = predictor
        split, _ = split_to_score(predictor, data, "test")
        self.split = in_model_numbering(split, data.schema, predictor.schema)

    def with_noise(self, share: float, sigma: float) -> float:
        """DPAM's Fig. 6: a share of the points become Gaussian noise, with sigma in radii."""

        def replace(cloud: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            centre = cloud[:, :3].mean(0)
            radius = np.linalg.norm(cloud[:, :3] - centre, axis=1).max()
            noisy, count = cloud.copy(), round(share * len(cloud))
            rows = rng.choice(len(cloud), count, replace=False)
            noisy[rows, :3] = rng.normal(centre, sigma * radius, (count, 3))
            return noisy

        return self._accuracy(replace)

    def with_points(self, share: float) -> float:
        count = max(round(share * self.predictor.schema.points), 2)
        return self._accuracy(lambda cloud, rng: rng.choice(cloud, count, replace=False))

    def with_rotation(self) -> float:
        schema = self.predictor.schema
        return self._accuracy(lambda cloud, rng: turned(cloud, schema, rng.uniform(0, 2 * math.pi)))

    def _accuracy(self, damage: Callable[[np.ndarray, np.random.Generator], np.ndarray]) -> float:
        rng = np.random.default_rng(0)
        results = outcomes(self.predictor, self.split, change=lambda cloud: damage(cloud, rng))
        return self.predictor.task.score(results, self.predictor.schema)["overall_accuracy"]
