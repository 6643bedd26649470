"""Trains and scores the runs that experiments ask for, each only once."""

import dataclasses
import time
from pathlib import Path
from typing import Any

import keras
import numpy as np

from cpnet_tf import storage
from cpnet_tf.evaluation.scoring import evaluate
from cpnet_tf.serving.predictor import load
from cpnet_tf.training.jobs import Job, run_job

_GENERATED = {"modelnet40": "shapes", "modelnet10": "shapes", "shapenetpart": "parts"}
_TIMED_BATCH = 8


@dataclasses.dataclass(frozen=True)
class Size:
    """How far runs are scaled down. None keeps the paper's value."""

    recipe: str
    points: int | None = None
    epochs: int | None = None
    bottleneck: int | None = None
    neighbours: int | None = None
    t_net: bool | None = None
    optimizer: str | None = None
    mixed_precision: bool | None = None

    def describe(self) -> str:
        changes = [f"{k} {v}" for k, v in vars(self).items() if k != "recipe" and v is not None]
        return ", ".join([f"recipe {self.recipe}", *changes])


SIZES = {
    "paper": Size("paper"),
    "small": Size("modern", points=512, epochs=20, bottleneck=256, t_net=False),
    "tiny": Size("quick", points=64, epochs=1, bottleneck=16, neighbours=4, t_net=False),
}


@dataclasses.dataclass(frozen=True)
class Lab:
    """Where and how large an experiment's runs are.

    Attributes:
        data: a source to use in place of the published set.
        models: trained models to test for robustness, in place of new ones.
    """

    out: Path
    size: Size
    data: str | None = None
    models: tuple[str, ...] = ()

    def source(self, published: str) -> str:
        generated = _GENERATED.get(published, published) if self.size.recipe == "quick" else None
        return self.data or generated or published

    def train(
        self,
        layer: str,
        data: str = "modelnet40",
        seed: int = 0,
        test_area: int | None = None,
        **network: Any,
    ) -> Path:
        """Gives the folder of a finished run, which experiments with equal settings share."""
        size, source = self.size, self.source(data)
        scaled = {"bottleneck": size.bottleneck, "t_net": size.t_net}
        scaled |= {} if layer == "dpam" else {"neighbours": size.neighbours}
        classes = ("modelnet10",) if data == "modelnet10" and source != "shapes" else None
        # The deepest level of a scene network has a point for every 128.
        points = size.points and max(size.points, 128 * bool(test_area))
        changes = {"seed": seed, "epochs": size.epochs, "optimizer": size.optimizer}
        job = Job(
            source,
            recipe=size.recipe,
            mixed_precision=bool(size.mixed_precision),
            network={"layer": layer, **scaled, **network},
            data_options={"points": points, "classes": classes, "test_area": test_area},
            recipe_changes={name: value for name, value in changes.items() if value is not None},
            runs=self.out / "runs",
        )
        folder = run_job(job)[0].folder
        keras.backend.clear_session()
        return folder

    def scores(self, layer: str, **settings: Any) -> dict[str, Any]:
        """A run's test scores, with its "megabytes" of weights and "milliseconds" a cloud."""
        folder = self.train(layer, **settings)
        record = folder / "test_scores.json"
        if not record.exists():
            predictor = load(folder)
            scores = evaluate(predictor)
            weights = (folder / "1" / "variables").iterdir()
            scores["megabytes"] = sum(file.stat().st_size for file in weights) / 1e6
            schema = predictor.schema
            shape = (_TIMED_BATCH, schema.points, schema.channels)
            clouds = list(np.random.default_rng(0).random(shape, np.float32))
            categories = [*schema.categories][:1] * _TIMED_BATCH
            predictor.run(clouds, categories)
            start = time.perf_counter()
            predictor.run(clouds, categories)
            scores["milliseconds"] = 1e3 * (time.perf_counter() - start) / _TIMED_BATCH
            storage.write_json(record, scores)
        return storage.read_json(record)
