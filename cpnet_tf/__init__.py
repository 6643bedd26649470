"""Learned down-sampling of point clouds: CP-Net's CPL and WCPL, and DPAM."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from cpnet_tf import layers, models
    from cpnet_tf.data.formats import read_points
    from cpnet_tf.data.loading import load_dataset
    from cpnet_tf.errors import InputError
    from cpnet_tf.evaluation.scoring import evaluate
    from cpnet_tf.serving.exporting import export
    from cpnet_tf.serving.predictor import load
    from cpnet_tf.training.fitting import train

__all__ = [
    "InputError",
    "evaluate",
    "export",
    "layers",
    "load",
    "load_dataset",
    "models",
    "read_points",
    "train",
]
# Names load on first use, so that `--help` and `read_points` do not wait for TensorFlow.
_HOMES = {
    "InputError": "errors",
    "evaluate": "evaluation.scoring",
    "export": "serving.exporting",
    "load": "serving.predictor",
    "load_dataset": "data.loading",
    "read_points": "data.formats",
    "train": "training.fitting",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"cpnet_tf.{_HOMES[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"cpnet_tf.{name}")
    raise AttributeError(f"module 'cpnet_tf' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


if "keras" in sys.modules:
    # The wait is over anyway, and `keras.models.load_model` needs the layers registered.
    importlib.import_module("cpnet_tf.layers")
