"""Linear maps of points, and their maxima."""

import tensorflow as tf

from cpnet_tf.ops.execution import for_cpu, in_tiles, size
from cpnet_tf.ops.indexing import gather_points

_TILE = 2**22  # products held at once


def linear(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor | None = None) -> tf.Tensor:
    """`x @ kernel + bias` for x [..., d], as one matrix product in the type of x."""
    y = tf.matmul(tf.reshape(x, [-1, x.shape[-1]]), tf.cast(kernel, x.dtype))
    if bias is not None:
        y = tf.nn.bias_add(y, tf.cast(bias, x.dtype))
    return unflatten(y, x)


def unflatten(rows: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    """Gives rows [N, u] the leading axes of `like` [..., d]."""
    if like.shape.rank == 2:
        # Even an idle reshape would stop TensorFlow from fusing a product with its ReLU.
        return rows
    leading = [size(like, axis) for axis in range(like.shape.rank - 1)]
    return tf.reshape(rows, [*leading, rows.shape[-1]])


def columns(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """`x @ kernel` transposed to [B, u, n], because reductions are fastest over the last axis."""
    return tf.matmul(tf.cast(kernel, x.dtype)[None], x, transpose_a=True, transpose_b=True)


def max_over_neighbours(edges: tf.Tensor) -> tf.Tensor:
    """Reduces edges [N, k, u] to [N, u]."""
    if not for_cpu():
        return tf.reduce_max(edges, 1)
    # Pooling remembers its winners, which makes it twice as fast as reduce_max in both passes.
    window = (1, edges.shape[1])
    pooled = tf.nn.max_pool2d(tf.expand_dims(edges, 0), window, window, "VALID")
    return tf.squeeze(pooled, [0, 2])


def linear_max_over_neighbours(edges: tf.Tensor, kernel: tf.Tensor, training: bool) -> tf.Tensor:
    """The [B, n, u] maximum of `edges @ kernel` over the k of edges [B, n, k, d]."""
    k, units = edges.shape[2], kernel.shape[1]
    flat = tf.reshape(edges, [-1, k, edges.shape[3]])

    def pool(rows: slice) -> tf.Tensor:
        return max_over_neighbours(linear(flat[rows], kernel))

    if training or not for_cpu():
        pooled = max_over_neighbours(linear(flat, kernel))
    else:
        spec = tf.TensorSpec([None, units], edges.dtype)
        pooled = in_tiles(pool, size(flat, 0), max(_TILE // (k * units), 1), spec)
    return tf.reshape(pooled, [size(edges, 0), size(edges, 1), units])


def linear_max_over_points(x: tf.Tensor, kernel: tf.Tensor, training: bool) -> tf.Tensor:
    """The [B, u] maximum of `x @ kernel` over the points of x [B, n, d]."""
    if not training:
        return tf.reduce_max(columns(x, kernel), -1)
    # One point a channel has a gradient, so only those products are made again under the tape.
    winners = tf.argmax(columns(tf.stop_gradient(x), tf.stop_gradient(kernel)), -1)
    return tf.reduce_sum(gather_points(x, winners) * tf.cast(tf.transpose(kernel), x.dtype), -1)
