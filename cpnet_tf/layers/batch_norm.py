"""A batch norm that gives its scale and shift, so that other layers can fold them in."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from cpnet_tf.layers.base import PointLayer, Shape, serializable
from cpnet_tf.ops.moments import Moments, moments


@serializable
class BatchNorm(PointLayer):
    """Batch normalisation over the last axis.

    The momentum is a variable, so that a schedule can change it inside a traced step.

    Args:
        initial_momentum: the share of the moving statistics that an update keeps.
        epsilon: added to the variance.
    """

    def __init__(self, initial_momentum: float = 0.9, epsilon: float = 1e-3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.initial_momentum = initial_momentum
        self.epsilon = epsilon

    def build(self, input_shape: Shape) -> None:
        def add(name: str, value: float, shape: Shape = input_shape[-1:], **more: Any) -> Any:
            def filled(shape: Shape, dtype: str) -> tf.Tensor:
                return tf.constant(value, dtype, shape)

            return self.add_weight(shape, filled, name=name, autocast=False, **more)

        self.gamma = add("gamma", 1)
        self.beta = add("beta", 0)
        self.moving_mean = add("moving_mean", 0, trainable=False, aggregation="mean")
        self.moving_variance = add("moving_variance", 1, trainable=False, aggregation="mean")
        self.momentum = add("momentum", self.initial_momentum, (), trainable=False)

    def affine(self, batch_moments: Callable[[], Moments], training: bool) -> Moments:
        """Gives the [u] scale and shift. In training it also updates the moving statistics."""
        if training and self.trainable:
            mean, variance = batch_moments()
            for moving, now in ((self.moving_mean, mean), (self.moving_variance, variance)):
                moving.assign(self.momentum * moving + (1 - self.momentum) * tf.stop_gradient(now))
        else:
            mean, variance = self.moving_mean, self.moving_variance
        scale = self.gamma * tf.math.rsqrt(variance + self.epsilon)
        return scale, self.beta - mean * scale

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        scale, shift = self.affine(lambda: moments(x), training)
        return x * tf.cast(scale, x.dtype) + tf.cast(shift, x.dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        own = {"initial_momentum": self.initial_momentum, "epsilon": self.epsilon}
        return super().get_config() | own
