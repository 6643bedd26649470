"""Carries features from a few points, or from a whole cloud, to every point."""

import keras
import tensorflow as tf

from cpnet_tf.layers.base import PointLayer, Shape, serializable
from cpnet_tf.ops.execution import size, widened
from cpnet_tf.ops.indexing import gather_points
from cpnet_tf.ops.neighbours import nearest_neighbours


@serializable
class Interpolate(PointLayer):
    """Takes `[kept, indices, points]` to [B, n, c], undoing a sampler.

    Each of the points [B, n, 3] gets the mean of `kept` [B, k, c] over the three nearest of the
    kept points `indices` [B, k], weighted by inverse squared distance.
    """

    def __init__(self, **kwargs: object) -> None:
        super().__init__(**kwargs | {"autocast": False})

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        kept, indices, points = inputs
        points = tf.stop_gradient(widened(points))
        sources = gather_points(points, indices)
        nearest = nearest_neighbours(sources, min(3, kept.shape[1]), points)
        offsets = gather_points(sources, nearest) - points[:, :, None]
        weights = 1 / (tf.reduce_sum(tf.square(offsets), -1) + 1e-8)
        weights = tf.cast(weights / tf.reduce_sum(weights, -1, keepdims=True), kept.dtype)
        terms = [
            weights[..., i, None] * gather_points(kept, nearest[..., i])
            for i in range(nearest.shape[-1])
        ]
        return sum(terms[1:], terms[0])

    def compute_output_spec(self, inputs: list[keras.KerasTensor]) -> keras.KerasTensor:
        kept, _, points = inputs
        return keras.KerasTensor((*points.shape[:2], kept.shape[-1]), kept.dtype)


@serializable
class JoinSummary(PointLayer):
    """Takes `[x, summary]`, and appends the summary [B, c] to every point of x [B, n, d]."""

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        x, summary = inputs
        return tf.concat([x, tf.tile(summary[:, None], [1, size(x, 1), 1])], -1)

    def compute_output_shape(self, input_shape: list[tuple[int, ...]]) -> Shape:
        x, summary = input_shape
        return (*x[:2], x[-1] + summary[-1])
