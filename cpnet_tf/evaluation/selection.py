"""Decides which samples a model is scored on, so that none of them is one it trained on."""

from typing import Any

import numpy as np

from cpnet_tf.data.loading import find_source
from cpnet_tf.data.options import DataOptions
from cpnet_tf.data.schema import Schema
from cpnet_tf.data.splits import Dataset, Split, hold_out
from cpnet_tf.errors import InputError
from cpnet_tf.serving.folder import ModelFolder
from cpnet_tf.serving.predictor import Predictor


def data_for(
    schema: Schema | None, folder: ModelFolder | None, data: Any, options: dict[str, Any]
) -> Dataset:
    """Loads a source in the way that the model's own training data was read."""
    options = DataOptions(**options).given()
    if isinstance(data, Dataset):
        if options:
            raise InputError(f"{', '.join(options)} cannot apply to data that is already loaded")
        return data
    config = folder.config() if folder else {}
    name = config.get("source") if data is None else data
    if name is None or name == "arrays":
        raise InputError("this model does not record a data source: give one, with --data")
    trained_with = config.get("data_options", {})
    inherited = {k: trained_with.get(k) for k in ("label_field", "ignore_labels", "test_area")}
    per_point = bool(options.get("label_field") or inherited["label_field"])
    source = find_source(name, per_point)
    if schema is not None:
        if source.task != schema.task:
            raise InputError(f"the model does {schema.task}, but {name} is for {source.task}")
        inherited |= {"points": schema.points, "block_size": schema.block_size}
        inherited["features"] = None if "extra" in schema.features else schema.features
        inherited["up"] = schema.up if source.origin == "own" else None
    if source.name == config.get("source"):
        inherited |= {k: trained_with[k] for k in ("classes", "up") if k in trained_with}
    usable = {name: value for name, value in inherited.items() if name in source.options}
    return source.load(DataOptions(**usable | options))


def split_to_score(predictor: Predictor, data: Dataset, name: str) -> tuple[Split, str]:
    """The samples to score, and a phrase that says which they are."""
    if name not in ("test", "validation"):
        raise InputError(f"split must be test or validation, got {name!r}")
    if name == "test" and data.test:
        return data.test, "the test split"
    if data.validation:
        return data.validation, "the validation split"
    if not data.train:
        raise InputError(f"{data.source} has no {name} samples")
    folder = predictor.folder
    files = folder.training_files() if folder else predictor.training_files
    digests = data.train.digests
    if (
        files
        and digests is not None
        and np.isin(digests, files["trained"] + files["held_out"]).any()
    ):
        held = np.isin(digests, files["held_out"]) & ~np.isin(digests, files["trained"])
        if not held.any():
            raise InputError(
                f"the model was trained on {data.source}, which has no test split and no file that"
                " was held out: score it on other files"
            )
        return data.train.subset(held), "only the files that were held out from training"
    training = (folder.config() if folder else {}).get("training")
    if training and training["data"] == data.fingerprint():
        _, held_out = hold_out(
            data.train, training["recipe"]["validation"], training["recipe"]["seed"]
        )
        if held_out:
            return held_out, "only the samples that were held out from training"
    elif name == "test" and digests is not None:
        return data.train, "all the files, since there is no test split"
    raise InputError(f"{data.source} has no {name} split, and the model held none of it out")
