"""Dense, batch norm and ReLU, applied to every point."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from cpnet_tf.errors import InputError
from cpnet_tf.layers.base import PointLayer, Shape, serializable
from cpnet_tf.layers.batch_norm import BatchNorm
from cpnet_tf.ops import pooling
from cpnet_tf.ops.moments import Moments, linear_moments, moments

# Past this width the covariance costs more than a pass over the output.
_NARROW = 128


@serializable
class SharedMLP(PointLayer):
    """relu(batch_norm(x W + b)), from [..., d] to [..., units]."""

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.require_positive(units=units)
        self.units = units
        self.norm = BatchNorm(dtype=self.dtype_policy, name="norm")

    def build(self, input_shape: Shape) -> None:
        shape = (input_shape[-1], self.units)
        self.kernel = self.add_weight(shape, "glorot_uniform", name="kernel", autocast=False)
        self.bias = self.add_weight(shape[1:], "zeros", name="bias", autocast=False)
        self.norm.build(shape)

    def affine(self, product_moments: Callable[[], Moments], training: bool) -> Moments:
        """The scale and shift that take `x W` to the ReLU, given the batch moments of `x W`."""

        def with_bias() -> Moments:
            mean, variance = product_moments()
            return mean + self.bias, variance

        scale, shift = self.norm.affine(with_bias, training)
        return scale, shift + scale * self.bias

    def fold(self, x: tf.Tensor, training: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        """The kernel and bias with the batch norm folded in. Updates the statistics once."""
        kernel = tf.convert_to_tensor(self.kernel)
        scale, shift = self.affine(lambda: linear_moments(x, kernel), training)
        return kernel * scale, shift

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        rows, channels = tf.reshape(x, [-1, x.shape[-1]]), x.shape[-1]
        if x.shape.rank > 2 and (not training or channels <= min(_NARROW, self.units)):
            y = pooling.linear(rows, *self.fold(rows, training))
        else:
            product = pooling.linear(rows, self.kernel)
            scale, shift = self.affine(lambda: moments(product), training)
            y = tf.nn.bias_add(product * tf.cast(scale, x.dtype), tf.cast(shift, x.dtype))
        return pooling.unflatten(tf.nn.relu(y), x)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], self.units)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units}


@serializable
class PooledMLP(SharedMLP):
    """A SharedMLP, then the maximum over the last axis but one.

    It takes points [B, n, d] to [B, units], and edges [B, n, k, d] to [B, n, units].
    """

    def build(self, input_shape: Shape) -> None:
        if len(input_shape) not in (3, 4):
            raise InputError(f"PooledMLP expects points or edges, got shape {list(input_shape)}")
        super().build(input_shape)

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        kernel, bias = self.fold(x, training)
        edges = x.shape.rank == 4
        pool = pooling.linear_max_over_neighbours if edges else pooling.linear_max_over_points
        return tf.nn.relu(tf.nn.bias_add(pool(x, kernel, training), tf.cast(bias, x.dtype)))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-2], self.units)
