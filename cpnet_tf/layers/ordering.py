"""Puts points in a canonical order, and per-point results back in the caller's."""

from typing import Any

import keras
import tensorflow as tf

from cpnet_tf.errors import InputError
from cpnet_tf.layers.base import PointLayer, Shape, serializable
from cpnet_tf.ops.indexing import gather_points
from cpnet_tf.ops.ordering import canonical_order, first_copies, inverse_order
from cpnet_tf.ops.sampling import shuffled_indices

AXES = ("x", "y", "z", "random")


@serializable
class CanonicalOrder(PointLayer):
    """Sorts points [B, n, d], so that nothing after it depends on their order.

    It returns the sorted points and the [B, n] int32 rows that they came from.

    Args:
        axis: "x", "y" or "z", with ties broken by the other two. "random" shuffles the sorted
            points: afresh in training, and otherwise always in the same way.
        seed: for that shuffle.
    """

    def __init__(self, axis: str = "x", seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"autocast": False})
        if axis not in AXES:
            raise InputError(f"axis must be one of {', '.join(AXES)}, got {axis!r}")
        self.axis = axis
        self.seed = seed
        if axis == "random":
            self.seed_generator = keras.random.SeedGenerator(seed)

    def build(self, input_shape: Shape) -> None:
        self.require_clouds(input_shape)

    def call(self, points: tf.Tensor, training: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        order = canonical_order(points, AXES.index(self.axis) % 3)
        if self.axis == "random":
            shuffled = shuffled_indices(points, self.seed_generator.next() if training else None)
            order = tf.gather(order, shuffled, batch_dims=1)
        return gather_points(points, order), order

    def compute_output_spec(self, points: Any, training: bool = False) -> tuple[Any, Any]:
        order = keras.KerasTensor(points.shape[:2], "int32")
        return keras.KerasTensor(points.shape, points.dtype), order

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"axis": self.axis, "seed": self.seed}


@serializable
class RestoreOrder(PointLayer):
    """Takes `[values, order, points]`, and undoes the CanonicalOrder of points on values [B, n, c].

    Equal points all get the values of the first, since no order could tell them apart.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"autocast": False})

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        values, order, points = inputs
        rows = tf.gather(inverse_order(order), first_copies(points), batch_dims=1)
        return gather_points(values, tf.ensure_shape(rows, order.shape))

    def compute_output_spec(self, inputs: list[keras.KerasTensor]) -> keras.KerasTensor:
        return keras.KerasTensor(inputs[0].shape, inputs[0].dtype)
