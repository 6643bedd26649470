"""Answers for arrays and files, through a model's serving signature."""

import collections
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from cpnet_tf.data.formats import Cloud, read_cloud
from cpnet_tf.data.intake import cloud_from_array, point_rows
from cpnet_tf.data.schema import Schema
from cpnet_tf.errors import InputError
from cpnet_tf.serving.description import attached_training_files
from cpnet_tf.serving.folder import VERSION_CONFIG, ModelFolder, read_config, schema_of
from cpnet_tf.serving.safety import check_saved_model
from cpnet_tf.serving.signature import make_signature
from cpnet_tf.storage import PathLike
from cpnet_tf.tasks import TASKS
from cpnet_tf.tasks.base import Answer

_POINTS_IN_A_CALL = 2**15


class Predictor:
    """A trained model, ready to answer.

    Attributes:
        schema: its classes, channels and task.
        folder: where it was loaded from, if anywhere.
    """

    def __init__(
        self, signature: Callable[..., Answer], schema: Schema, folder: ModelFolder | None = None
    ) -> None:
        self.signature = signature
        self.schema = schema
        self.folder = folder
        self.task = TASKS[schema.task]
        self.training_files: dict[str, list[str]] | None = None

    @classmethod
    def of(cls, model: keras.Model, schema: Schema) -> "Predictor":
        """Follows a live model, whose weights may go on changing."""
        predictor = cls(make_signature(model, schema), schema)
        predictor.training_files = attached_training_files(model)
        return predictor

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.schema.class_names

    def keras_model(self) -> keras.Model:
        """The folder's Keras model, to fine-tune or take apart."""
        if self.folder is None:
            raise InputError("this model was not loaded from a model folder")
        return self.folder.keras_model()

    def predict(
        self, clouds: Any, *, category: str | Sequence[str] | None = None, up: str | None = None
    ) -> Any:
        """Gives a dictionary of the signature's outputs for each cloud.

        Args:
            clouds: a list of paths and [n, channels] arrays, of any sizes. One path or array
                alone gives one dictionary.
            category: for part segmentation, one name for all the clouds, or one for each.
            up: "y" or "z". By default arrays have z up, and files what the model was trained on.
        """
        if isinstance(clouds, str | os.PathLike | Cloud) or getattr(clouds, "ndim", 0) == 2:
            return self.predict([clouds], category=category, up=up)[0]
        if up not in (None, "y", "z"):
            raise InputError(f"up must be y or z, got {up!r}")
        clouds = list(clouds)
        categories = self.categories(category, len(clouds))
        answers: list[Answer] = []
        waiting = []
        for i, item in enumerate(clouds):
            waiting.append(self._take_in(item, i, up))
            if i + 1 == len(clouds) or sum(len(w[2]) for w in waiting) >= _POINTS_IN_A_CALL:
                names = categories and categories[len(answers) : i + 1]
                raw = self.task.answer(self.run, [w[2] for w in waiting], names, self.schema)
                answers += [self._finish(a, *w) for a, w in zip(raw, waiting, strict=True)]
                waiting = []
        return answers

    def run(self, clouds: Sequence[np.ndarray], categories: Sequence[str] | None) -> list[Answer]:
        """Sends float32 clouds through the signature, with those of one size together."""
        by_size, answers = collections.defaultdict(list), {}
        for i, cloud in enumerate(clouds):
            by_size[len(cloud)].append(i)
        for n, members in by_size.items():
            step = max(_POINTS_IN_A_CALL // max(n, self.schema.points), 1)
            for some in (members[start : start + step] for start in range(0, len(members), step)):
                request = {"points": tf.constant(np.stack([clouds[i] for i in some]))}
                if categories:
                    request["category"] = tf.constant([categories[i] for i in some])
                try:
                    reply = {name: x.numpy() for name, x in self.signature(**request).items()}
                except tf.errors.InvalidArgumentError as error:
                    if "assertion failed: [" not in error.message:
                        raise
                    raise InputError(error.message.split("failed: [")[1].split("]")[0]) from error
                for row, i in enumerate(some):
                    answers[i] = {name: values[row] for name, values in reply.items()}
        return [answers[i] for i in range(len(clouds))]

    def categories(self, category: str | Sequence[str] | None, count: int) -> list[str] | None:
        """Checks the caller's categories, and gives one for each of `count` clouds."""
        known = ", ".join(self.schema.categories)
        if category is None and known:
            raise InputError(f"this model needs a category, one of {known}")
        if category is None:
            return None
        if not known:
            raise InputError("this model takes no category")
        names = list(category) if isinstance(category, list | tuple) else [category] * count
        if len(names) != count:
            raise InputError(f"got {len(names)} categories for {count} clouds")
        for name in names:
            if str(name).lower() not in map(str.lower, self.schema.categories):
                raise InputError(f"unknown category {name!r}: expected one of {known}")
        return [str(name) for name in names]

    def _take_in(
        self, item: Any, position: int, up: str | None
    ) -> tuple[Cloud, str, np.ndarray, np.ndarray | None]:
        if isinstance(item, str | os.PathLike | Cloud):
            cloud, up = item if isinstance(item, Cloud) else read_cloud(item), up or self.schema.up
        else:
            cloud, up = cloud_from_array(item, self.schema.features, f"cloud {position}"), up or "z"
        return cloud, up, *self.task.intake(cloud, self.schema, up)

    def _finish(
        self, answer: Answer, cloud: Cloud, up: str, rows: np.ndarray, own: np.ndarray | None
    ) -> Answer:
        """Takes an answer for `rows` back to the cloud's own points."""
        critical = answer.pop("critical_points", None)
        if "class_name" in answer:
            answer |= {"class_name": answer["class_name"].decode(), "label": int(answer["label"])}
            answer["probability"] = float(answer["probabilities"].max())
        elif own is None or len(own) < len(cloud.points):
            from scipy.spatial import KDTree

            nearest = KDTree(rows[:, :3]).query(point_rows(cloud, (), up), workers=-1)[1]
            answer = {name: values[nearest] for name, values in answer.items()}
        if critical is not None and own is not None:
            answer["critical_points"] = own[critical]
        return answer


def load(path: PathLike) -> Predictor:
    """Opens a model folder's newest version, or the version whose own folder is given."""
    version = Path(path).expanduser()
    folder = None
    if not (version / VERSION_CONFIG).is_file():
        folder = ModelFolder.open(path)
        schema = folder.schema()
        if not folder.versions():
            # A run that is still training has its best model so far, and no export yet.
            return Predictor(make_signature(folder.keras_model(), schema), schema, folder)
        version = folder.versions()[-1]
    elif (version.absolute().parent / "config.json").is_file():
        folder = ModelFolder.open(path)
    schema = schema_of(read_config(version / VERSION_CONFIG), version / VERSION_CONFIG)
    check_saved_model(version)
    try:
        loaded = tf.saved_model.load(str(version))
        signature = loaded.signatures["serving_default"]
    except (OSError, ValueError, KeyError, IndexError, tf.errors.OpError) as error:
        reason = str(error).strip().splitlines()[0]
        raise InputError(f"the SavedModel in {version} is damaged: {reason}") from error
    # The signature refers to its variables weakly, so it has to keep their owner alive.
    signature.owner = loaded
    return Predictor(signature, schema, folder)
