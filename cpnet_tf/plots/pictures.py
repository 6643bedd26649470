"""Gathers what each picture needs from a model folder and from files."""

import dataclasses
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure

from cpnet_tf.data.blocks import Grid
from cpnet_tf.data.formats import Cloud, read_cloud
from cpnet_tf.data.intake import point_rows, resampled
from cpnet_tf.data.meshes import sample_surface
from cpnet_tf.errors import InputError
from cpnet_tf.evaluation.scoring import evaluate
from cpnet_tf.layers import DPAM
from cpnet_tf.plots import clouds, scores
from cpnet_tf.serving.inspection import CriticalPoints, assignments
from cpnet_tf.serving.predictor import load
from cpnet_tf.tasks import TASKS
from cpnet_tf.training.run_folder import RunFolder

_MOST_FILES = 12


@dataclasses.dataclass(frozen=True)
class Pictures:
    """Each public method draws one kind of picture. The attributes are `cpnet show`'s flags."""

    folder: RunFolder
    files: Sequence[Path] = ()
    data: str | None = None
    ratios: Sequence[float] = (1 / 4, 1 / 8, 1 / 16)
    category: str | None = None
    up: str | None = None

    def for_files(self) -> Figure:
        """Whichever picture of the files suits the model."""
        if self.folder.schema().task != "classification":
            return self.segmentation()
        dpam = any(isinstance(layer, DPAM) for layer in self.folder.keras_model().layers)
        return self.agglomeration() if dpam else self.critical()

    def critical(self) -> Figure:
        model, schema, samples = self.folder.keras_model(), self.folder.schema(), self._samples()
        chosen = {}
        for ratio in self.ratios:
            find = CriticalPoints(model, schema, ratio)
            title = f"ratio {Fraction(ratio).limit_denominator(1000)}"
            chosen[title] = [find(sample) for sample in samples.values()]
        return clouds.critical_points(samples, chosen)

    def epochs(self) -> Figure:
        model, samples = self.folder.keras_model(), self._samples()
        find = CriticalPoints(model, self.folder.schema())
        final, chosen = [find(sample) for sample in samples.values()], {}
        if not self.folder.snapshot_epochs():
            raise InputError(f"{self.folder.path} has no snapshots: give a training run's folder")
        for epoch in self.folder.snapshot_epochs():
            model.load_weights(self.folder.snapshot(epoch))
            chosen[f"epoch {epoch}"] = [find(sample) for sample in samples.values()]
        return clouds.critical_points(samples, chosen | {"final": final})

    def agglomeration(self) -> Figure:
        samples = self._samples()
        prepared = self.folder.schema().prepare(tf.constant(np.stack(list(samples.values()))))
        return clouds.agglomeration(
            list(samples), *assignments(self.folder.keras_model(), prepared)
        )

    def segmentation(self) -> Figure:
        predictor, read = load(self.folder.path), self._clouds()
        schema = predictor.schema
        if schema.task == "classification":
            raise InputError("this model classifies whole clouds, so it has no segmentation")
        answers = predictor.predict(list(read.values()), category=self.category, up=self.up)
        labels = [answer["probabilities"].argmax(1) for answer in answers]
        points = {name: point_rows(c, (), self.up or schema.up) for name, c in read.items()}
        return clouds.segmentation(points, labels, schema.class_names, schema.task == "scenes")

    def curves(self) -> Figure:
        return scores.curves(self.folder.history())

    def confusion(self) -> Figure:
        if self.folder.schema().task == "parts":
            raise InputError("a confusion matrix is for classes and scenes, not for parts")
        result = evaluate(self.folder.path, self.data, up=self.up)
        return scores.confusion(np.array(result["confusion"]), result["class_names"])

    def _clouds(self) -> dict[str, Cloud]:
        if not 0 < len(self.files) <= _MOST_FILES:
            raise InputError(f"this picture takes 1 to {_MOST_FILES} files, got {len(self.files)}")
        schema, read = self.folder.schema(), {}
        distinct = len({path.name for path in self.files}) == len(self.files)
        for path in self.files:
            cloud = read_cloud(path)
            if cloud.faces is not None and schema.task != "scenes":
                cloud = sample_surface(cloud, schema.points, "normals" in schema.features)
            read[path.name if distinct else str(path)] = cloud
        return read

    def _samples(self) -> dict[str, np.ndarray]:
        """Each file as one input of the network: an object, or a scene's fullest block."""
        schema, samples = self.folder.schema(), {}
        for name, cloud in self._clouds().items():
            rows, _ = TASKS[schema.task].intake(cloud, schema, self.up or schema.up)
            if schema.task == "scenes":
                rows = max(
                    (b for _, b in Grid(rows).tiles(schema.block_size, schema.points)), key=len
                )
            samples[name] = resampled(rows[None], schema.points)[0][0]
        return samples
