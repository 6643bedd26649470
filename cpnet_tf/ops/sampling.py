"""Samplers that learn nothing."""

import numpy as np
import tensorflow as tf

from cpnet_tf.ops.execution import size, widened


def farthest_indices(points: tf.Tensor, k: int) -> tf.Tensor:
    """Farthest-point sampling of points [B, n, d] from the first row on. Gives [B, k] int32."""
    points = tf.stop_gradient(widened(points))
    columns = tf.transpose(points, [0, 2, 1])

    def add_one(
        i: tf.Tensor, gaps: tf.Tensor, chosen: tf.TensorArray
    ) -> tuple[tf.Tensor, tf.Tensor, tf.TensorArray]:
        farthest = tf.argmax(gaps, 1, tf.int32)
        point = tf.gather(points, farthest, batch_dims=1)
        squares = tf.unstack(tf.math.squared_difference(columns, point[..., None]), axis=1)
        nearer = tf.minimum(gaps, sum(squares[1:], squares[0]))
        return i + 1, tf.ensure_shape(nearer, gaps.shape), chosen.write(i, farthest)

    start = (0, tf.ones_like(points[..., 0]) * points.dtype.max, tf.TensorArray(tf.int32, k))
    *_, chosen = tf.while_loop(lambda i, *_: i < k, add_one, start, maximum_iterations=k)
    return tf.ensure_shape(tf.transpose(chosen.stack()), [points.shape[0], k])


def shuffled_indices(x: tf.Tensor, seed: tf.Tensor | None) -> tf.Tensor:
    """[B, n] permutations of the rows of x: fresh ones from a [2] seed, or else one fixed one."""
    batch, n = size(x, 0), size(x, 1)
    if seed is not None:
        return tf.math.top_k(tf.random.stateless_uniform([batch, n], seed), n).indices
    # Integer arithmetic, because XLA and plain TensorFlow draw different numbers from one seed.
    keys = tf.range(tf.cast(n, tf.int64))
    for odd in np.array([0x45D9F3B, 0x2C1B3C6D, 0x297A2D39], np.int64):
        keys = tf.bitwise.bitwise_and((keys + 1) * odd, 2**32 - 1)
        keys = tf.bitwise.bitwise_xor(keys, tf.bitwise.right_shift(keys, 15))
    return tf.broadcast_to(tf.math.top_k(keys, n).indices, [batch, n])
