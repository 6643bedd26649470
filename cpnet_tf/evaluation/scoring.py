"""Scores a model on every sample of a split."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from cpnet_tf.data.augmentation import transform
from cpnet_tf.data.schema import Schema
from cpnet_tf.data.splits import IGNORED, Dataset, Scenes, Split
from cpnet_tf.errors import InputError
from cpnet_tf.evaluation.selection import data_for, split_to_score
from cpnet_tf.serving.description import attached_schema, fitted_schema
from cpnet_tf.serving.predictor import Predictor, load
from cpnet_tf.storage import PathLike
from cpnet_tf.tasks.base import Outcome

Scorable: TypeAlias = keras.Model | Predictor | PathLike
# Changes one cloud [n, channels] before it is scored.
Change = Callable[[np.ndarray], np.ndarray]
_CLOUDS_AT_ONCE = 64


def evaluate(
    model: Scorable | Sequence[Scorable],
    data: Dataset | PathLike | None = None,
    *,
    votes: int = 1,
    split: str = "test",
    **options: Any,
) -> dict[str, Any]:
    """Scores every sample, and gives the task's metrics as a dictionary ready for JSON.

    Args:
        model: a Keras model, a model folder, or what `load` gave. A list of folders, such as the
            six folds of S3DIS, scores each on its own test split and pools the counts.
        data: a data set or its source. By default, the source that the model was trained on.
        votes: also score the mean of this many turns about z, apart, under "voting".
        split: "test" or "validation".
        options: `DataOptions` for reading a source.
    """
    if votes < 1:
        raise InputError(f"votes must be at least 1, got {votes}")
    jobs = []
    for one in model if isinstance(model, list | tuple) else [model]:
        predictor, dataset = _prepare(one, data, options)
        samples, note = split_to_score(predictor, dataset, split)
        jobs.append((predictor, in_model_numbering(samples, dataset.schema, predictor.schema)))
    first = jobs[0][0]
    if any(predictor.class_names != first.class_names for predictor, _ in jobs):
        raise InputError("models whose scores are pooled must have the same classes")

    def pooled(turns: int) -> dict[str, Any]:
        results = itertools.chain.from_iterable(outcomes(*job, turns) for job in jobs)
        return first.task.score(results, first.schema)

    scores = {"task": first.schema.task, "data": dataset.source, "scored": note, **pooled(1)}
    if votes > 1:
        scores["voting"] = {"votes": votes, **pooled(votes)}
    return scores | {"class_names": list(first.class_names)}


def outcomes(
    predictor: Predictor, split: Split, votes: int = 1, change: Change | None = None
) -> Iterator[Outcome]:
    """The model's answer for each sample, whose labels must follow the model's numbering."""
    schema = predictor.schema
    for clouds, labels, categories in _groups(split, schema):
        clouds = [change(cloud) for cloud in clouds] if change else clouds
        totals: list[Any] = [0] * len(clouds)
        for vote in range(votes):
            views = [turned(cloud, schema, 2 * math.pi * vote / votes) for cloud in clouds]
            if isinstance(split, Scenes):
                answers = predictor.task.answer(predictor.run, views, None, schema)
            else:
                answers = predictor.run(views, categories)
            totals = [t + a["probabilities"] for t, a in zip(totals, answers, strict=True)]
        for i, total in enumerate(totals):
            yield Outcome(labels[i], total.argmax(-1), categories[i] if categories else None)


def turned(cloud: np.ndarray, schema: Schema, angle: float) -> np.ndarray:
    """A cloud [n, channels] turned about z."""
    if not angle:
        return cloud
    return transform(tf.constant(cloud[None]), schema, tf.constant([[0, 0, angle]], tf.float32))[
        0
    ].numpy()


def in_model_numbering(split: Split, data: Schema, model: Schema) -> Split:
    """Renumbers a split's labels and categories by their names."""
    if data.task != model.task:
        raise InputError(f"the model does {model.task}, but the data is for {data.task}")
    if data.channels != model.channels or (
        data.features != model.features and "extra" not in model.features
    ):
        raise InputError(
            f"the model takes the features {list(model.features)}, but the data was loaded with"
            f" {list(data.features)}"
        )

    def renumber(labels: np.ndarray, names: Sequence[str], known: Sequence[str]) -> np.ndarray:
        numbers = np.array([known.index(name) if name in known else IGNORED for name in names])
        unknown = [names[i] for i in np.unique(labels) if i != IGNORED and numbers[i] == IGNORED]
        if unknown:
            raise InputError(
                f"the model does not know the data's classes {_some(unknown)}: it has"
                f" {_some(known)}"
            )
        return np.where(labels == IGNORED, IGNORED, numbers[labels])

    names = data.class_names, model.class_names
    if isinstance(split, Scenes):
        scenes = split.scenes
        return Scenes([dataclasses.replace(s, labels=renumber(s.labels, *names)) for s in scenes])
    categories = split.categories
    if categories is not None:
        categories = renumber(categories, list(data.categories), list(model.categories))
    return dataclasses.replace(split, labels=renumber(split.labels, *names), categories=categories)


def _prepare(model: Any, data: Any, options: dict[str, Any]) -> tuple[Predictor, Dataset]:
    if isinstance(model, keras.Model):
        if data is None:
            raise InputError("give the data on which to score a Keras model")
        schema = attached_schema(model)
        dataset = data_for(schema, None, data, options)
        return Predictor.of(model, fitted_schema(model, schema or dataset.schema)), dataset
    predictor = model if isinstance(model, Predictor) else load(model)
    return predictor, data_for(predictor.schema, predictor.folder, data, options)


def _groups(split: Split, schema: Schema) -> Iterator[tuple[list, Any, list[str] | None]]:
    if isinstance(split, Scenes):
        yield from (([scene.rows], [scene.labels], None) for scene in split.scenes)
        return
    # Segmentation is scored on every stored point, so those clouds go in whole.
    split = split.with_points(schema.points) if split.labels.ndim == 1 else split
    for start in range(0, len(split), _CLOUDS_AT_ONCE):
        some = split.subset(np.arange(start, min(start + _CLOUDS_AT_ONCE, len(split))))
        names = (
            None
            if some.categories is None
            else np.array(list(schema.categories))[some.categories].tolist()
        )
        yield list(some.points), some.labels, names


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
