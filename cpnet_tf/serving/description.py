"""Ties a Keras model to the schema of the data that it was trained on."""

import dataclasses
import json
from collections.abc import Sequence

import keras
import numpy as np

from cpnet_tf.data.schema import Schema
from cpnet_tf.errors import InputError
from cpnet_tf.tasks import TASKS


def attach_schema(model: keras.Model, schema: Schema) -> keras.Model:
    """Lets `export` and `evaluate` use the right class names and scaling later on."""
    model._cpnet_schema = schema
    return model


def attached_schema(model: keras.Model) -> Schema | None:
    return getattr(model, "_cpnet_schema", None)


def attach_training_files(model: keras.Model, files: dict[str, list[str]]) -> None:
    """Notes the digests of the files that were "trained" on and "held_out"."""
    # As text, since Keras would track a dictionary as part of the model.
    model._cpnet_files = json.dumps(files)


def attached_training_files(model: keras.Model) -> dict[str, list[str]] | None:
    return json.loads(getattr(model, "_cpnet_files", "null"))


def input_shapes(model: keras.Model) -> list[tuple[int | None, ...]]:
    """The shapes of a model's inputs, or none for a subclass that does not declare them."""
    return [x.shape for x in getattr(model, "inputs", None) or []]


def fitted_schema(model: keras.Model, schema: Schema) -> Schema:
    """Gives the schema the model's number of points, and checks that the two fit."""
    shapes = input_shapes(model)
    if shapes and (len(shapes[0]) != 3 or shapes[0][2] != schema.channels):
        raise InputError(
            f"the model takes {list(shapes[0])}, but the data is [batch, points, {schema.channels}]"
        )
    if shapes and len(shapes) != 1 + bool(schema.categories):
        wanted = "[points, category]" if schema.categories else "the points alone"
        raise InputError(f"a {schema.task} model takes {wanted}, but this has {len(shapes)} inputs")
    schema = dataclasses.replace(schema, points=(shapes and shapes[0][1]) or schema.points)
    expected = TASKS[schema.task].logits_shape(schema)
    given = _logits_shape(model, schema)
    if len(given) != len(expected) or any(
        a not in (None, b) for a, b in zip(given, expected, strict=True)
    ):
        raise InputError(
            f"the model gives {list(given)} for a cloud, but {schema.task} with"
            f" {len(schema.class_names)} classes needs {list(expected)} logits"
        )
    return schema


def describe(model: keras.Model, class_names: Sequence[str] | None = None) -> Schema:
    """The model's attached schema, or else the plainest one that fits its shapes."""
    schema = attached_schema(model) or _guess(model)
    if class_names is not None:
        names = tuple(map(str, class_names))
        if len(set(names)) < len(names):
            raise InputError("class_names has a name twice")
        schema = dataclasses.replace(schema, class_names=names)
    return fitted_schema(model, schema)


def _guess(model: keras.Model) -> Schema:
    shapes = input_shapes(model) or [(None, None, 3)]
    if len(shapes) > 1 or len(shapes[0]) != 3 or (shapes[0][2] or 0) < 3:
        raise InputError(
            f"expected a model of one [batch, points, 3 or more] input, got {shapes}: for any"
            " other, pass schema=data.schema"
        )
    schema = Schema(
        (), points=shapes[0][1] or 1024, features=("extra",) * ((shapes[0][2] or 3) - 3)
    )
    shape = _logits_shape(model, schema)
    task = "classification" if len(shape) == 1 else "parts"
    return dataclasses.replace(schema, class_names=tuple(map(str, range(shape[-1]))), task=task)


def _logits_shape(model: keras.Model, schema: Schema) -> tuple[int, ...]:
    if input_shapes(model):
        outputs = model.outputs
    else:
        points = np.random.default_rng(0).random((2, schema.points, schema.channels), np.float32)
        outputs = keras.tree.flatten(
            model([points, np.zeros(2, np.int32)] if schema.categories else points)
        )
    if len(outputs) != 1:
        raise InputError(f"the model must give one tensor of logits, but gives {len(outputs)}")
    last = model.layers[-1] if model.layers else None
    if (
        isinstance(last, keras.layers.Softmax)
        or getattr(last, "activation", None) is keras.activations.softmax
    ):
        raise InputError("the model must give logits: remove its final softmax")
    return tuple(outputs[0].shape[1:])
