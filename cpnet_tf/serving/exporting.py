"""Writes a model as the next SavedModel version of a folder."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from absl import logging

from cpnet_tf import storage
from cpnet_tf.data.intake import resampled
from cpnet_tf.data.schema import Schema
from cpnet_tf.errors import InputError
from cpnet_tf.serving.description import attached_training_files, describe, fitted_schema
from cpnet_tf.serving.folder import VERSION_CONFIG, ModelFolder, new_config
from cpnet_tf.serving.safety import check_saved_model
from cpnet_tf.serving.signature import make_signature
from cpnet_tf.serving.warmup import write_warmup


def export(
    model: keras.Model,
    folder: storage.PathLike,
    class_names: Sequence[str] | None = None,
    *,
    schema: Schema | None = None,
    device: str | None = None,
) -> Path:
    """Exports a model for TF Serving and `load`, and gives the new version's folder.

    Args:
        model: takes [B, points, channels] to logits.
        folder: a new or empty folder, or one that already holds versions.
        class_names: by default those that `train` used, or else the class numbers.
        schema: the data's schema, for a model that was trained some other way.
        device: "cpu" or "gpu", the server to shape the graph for. Either graph runs on both.
    """
    if schema is not None and class_names is not None:
        raise InputError("give class_names or a schema, which has its own, but not both")
    schema = fitted_schema(model, schema) if schema else describe(model, class_names)
    target = ModelFolder(Path(folder).expanduser())
    if not target.is_unused() and not target.config_file.is_file():
        raise InputError(f"{folder} holds other files: export to a new or an empty folder")
    config = {} if target.is_unused() else target.config()
    if "training" in config:
        raise InputError(
            f"{folder} is a training run, whose model.keras this would replace: export to another"
            f" folder, or run `cpnet export --model={folder}` to export the run's own model again"
        )
    version = add_version(model, target, schema, device)
    storage.write_json(target.config_file, new_config(schema))
    if files := attached_training_files(model):
        storage.write_json(target.files_record, files)
    save_if_possible(model, target)
    return version


def export_again(
    source: storage.PathLike, out: storage.PathLike | None = None, device: str | None = None
) -> Path:
    """Exports a folder's Keras model into that folder, or into another with its description."""
    folder = ModelFolder.open(source)
    model, config = folder.keras_model(), folder.config()
    if out is None or Path(out).expanduser().resolve() == folder.path.resolve():
        if "training" in config and not folder.versions():
            raise InputError(
                f"the run in {source} is not finished: export it elsewhere, with --out"
            )
        return add_version(model, folder, folder.schema(), device)
    version = export(model, out, device=device)
    kept = {"data_options": config.get("data_options", {})}
    storage.write_json(ModelFolder(version.parent).config_file, new_config(folder.schema(), **kept))
    return version


def save_if_possible(model: keras.Model, folder: ModelFolder) -> None:
    """A user's subclass may have no config, which a SavedModel does not need."""
    try:
        folder.save_keras_model(model)
    except (NotImplementedError, TypeError) as error:
        folder.keras_file.unlink(missing_ok=True)
        logging.warning("Wrote no model.keras, since Keras cannot save this model: %s", error)


def add_version(
    model: keras.Model, folder: ModelFolder, schema: Schema, device: str | None = None
) -> Path:
    """Writes the SavedModel under a hidden name, checks it, and only then gives it a number."""
    if device not in (None, "cpu", "gpu"):
        raise InputError(f"device must be cpu or gpu, got {device!r}")
    if not all(np.isfinite(weight).all() for weight in model.get_weights()):
        raise InputError("the model has NaN or infinite weights, and is not exported")
    signature = make_signature(model, schema, device)
    # A bare module that tracks just the variables stores each of them once.
    root = tf.Module()
    root.weights = list(signature.variables)
    number = max((int(version.name) for version in folder.versions()), default=0) + 1
    version, requests = folder.path / str(number), _example_requests(schema)
    with storage.atomically(version) as partial, as_os_errors():
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(root, str(partial), {"serving_default": signature}, options)
        storage.write_json(partial / VERSION_CONFIG, new_config(schema))
        write_warmup(partial, requests)
        check_saved_model(partial)
        _compare(tf.saved_model.load(str(partial)), model, schema, requests[0])
    return version


@contextlib.contextmanager
def as_os_errors() -> Iterator[None]:
    """Reports TensorFlow's failures to write as Python reports its own."""
    try:
        yield
    except (tf.errors.ResourceExhaustedError, tf.errors.PermissionDeniedError) as error:
        raise OSError(error.message) from error


def _example_requests(schema: Schema) -> list[dict[str, np.ndarray]]:
    """One cloud for each way of resampling."""
    rng, requests = np.random.default_rng(0), []
    for n in (schema.points, max(schema.points // 8, 2), schema.points + 1):
        requests.append({"points": rng.random((1, n, schema.channels), np.float32)})
        if schema.categories:
            requests[-1]["category"] = np.array([next(iter(schema.categories)).encode()], object)
    return requests


def _compare(loaded: tf.Module, model: keras.Model, schema: Schema, request: dict) -> None:
    served = loaded.signatures["serving_default"](**tf.nest.map_structure(tf.constant, request))
    sample, sources = resampled(request["points"], schema.points)
    prepared = schema.prepare(tf.constant(sample))
    inputs = [prepared, tf.zeros(1, tf.int32)] if schema.categories else prepared
    logits = tf.cast(model(inputs, training=False), tf.float32).numpy()[0]
    actual = served["probabilities"].numpy()[0]
    if schema.task != "classification":
        labels = next(iter(schema.categories.values()), slice(None))
        logits, actual = logits[:, labels], actual[sources[0]][:, labels]
    # Rounding can swap one neighbour or critical point, so a few values may move a little.
    gap = np.abs(actual - tf.nn.softmax(logits).numpy()).sum(-1).mean()
    if not gap < 0.1:
        raise InputError(f"the exported model differs from the Keras model, by {gap:.3g}")
