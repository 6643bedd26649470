"""Pieces that the networks share."""

import keras
from keras import KerasTensor

from cpnet_tf import layers

# The exporter and the pictures find these layers by name.
ORDER_LAYER = "canonical_order"
CRITICAL_LAYER = "critical_points"


def ordered_input(
    points: int, channels: int, axis: str = "x"
) -> tuple[KerasTensor, KerasTensor, KerasTensor]:
    """A model's input, the same points in canonical order, and that order."""
    cloud = keras.Input((points, channels), dtype=_full_precision(), name="points")
    return cloud, *layers.CanonicalOrder(axis, name=ORDER_LAYER)(cloud)


def mlp(x: KerasTensor, *widths: int) -> KerasTensor:
    for width in widths:
        x = layers.SharedMLP(width)(x)
    return x


def max_pool(x: KerasTensor) -> KerasTensor:
    return keras.layers.GlobalMaxPooling1D()(x)


def join(*tensors: KerasTensor) -> KerasTensor:
    return keras.layers.Concatenate()(list(tensors))


def class_head(summary: KerasTensor, num_classes: int, dropout: float) -> KerasTensor:
    """FC 512, 256, classes."""
    for width in (512, 256):
        summary = keras.layers.Dropout(dropout)(mlp(summary, width))
    return _logits(summary, num_classes)


def with_category(x: KerasTensor, num_categories: int) -> tuple[KerasTensor, list[KerasTensor]]:
    """Appends a one-hot category to every point, if there are any. Also gives the new inputs."""
    if not num_categories:
        return x, []
    category = keras.Input((), dtype="int32", name="category")
    return layers.JoinSummary()([x, keras.ops.one_hot(category, num_categories)]), [category]


def point_head(
    x: KerasTensor, cloud: KerasTensor, order: KerasTensor, num_labels: int, dropout: float
) -> KerasTensor:
    """MLP(128, labels), in the caller's order."""
    logits = _logits(keras.layers.Dropout(dropout)(mlp(x, 128)), num_labels)
    return layers.RestoreOrder()([logits, order, cloud])


def _logits(x: KerasTensor, count: int) -> KerasTensor:
    return keras.layers.Dense(count, dtype=_full_precision(), name="logits")(x)


def _full_precision() -> str:
    """float32 under mixed precision too."""
    return keras.config.dtype_policy().variable_dtype
