"""What every layer of the package shares."""

from typing import Any

import keras

from cpnet_tf.errors import InputError

serializable = keras.saving.register_keras_serializable(package="cpnet_tf")
Shape = tuple[int | None, ...]


class PointLayer(keras.layers.Layer):
    """A layer over whole clouds. It refuses a mask, since padding would count as points."""

    def compute_mask(self, inputs: Any, previous_mask: Any) -> None:
        if any(mask is not None for mask in keras.tree.flatten(previous_mask)):
            raise InputError(
                f"{type(self).__name__} does not take a mask: resample clouds to one size instead"
            )

    def require_positive(self, **counts: int) -> None:
        for name, count in counts.items():
            if isinstance(count, bool) or not hasattr(count, "__index__") or count < 1:
                raise InputError(
                    f"{type(self).__name__} needs a positive whole number for {name}, got {count!r}"
                )

    def require_clouds(self, *shapes: Shape, points: int = 1) -> None:
        """Checks for [B, n, d] shapes with one n, of at least `points`, and known d."""
        name = type(self).__name__
        for shape in shapes:
            if len(shape) != 3 or shape[-1] is None:
                raise InputError(f"{name} expects [batch, points, channels], got {list(shape)}")
            if shape[1] is not None and shape[1] < points:
                raise InputError(f"{name} needs at least {points} points, got {shape[1]}")
        if len({shape[1] for shape in shapes} - {None}) > 1:
            counts = [shape[1] for shape in shapes]
            raise InputError(f"{name} expects inputs with the same points, got {counts} points")


def pair(inputs: Any) -> tuple[Any, Any]:
    """Reads `x` or `[x, y]`, as tensors or as shapes, into x and an optional y."""
    if not isinstance(inputs, list | tuple) or isinstance(inputs[0], int | None):
        return inputs, None
    if len(inputs) != 2:
        raise InputError(f"expected one tensor or a list of two, got a list of {len(inputs)}")
    return inputs[0], inputs[1]
