"""Equations 3, 4 and 6 of the DPAM paper, on clouds cut into parts."""

import tensorflow as tf

from cpnet_tf.ops.execution import size, widened


def split_parts(x: tf.Tensor, parts: int) -> tf.Tensor:
    """Cuts x [B, n, d] into runs of consecutive rows: [B * parts, n / parts, d]."""
    return tf.reshape(x, [-1, size(x, 1) // parts, x.shape[-1]])


def join_parts(x: tf.Tensor, parts: int) -> tf.Tensor:
    """Undoes `split_parts`."""
    return tf.reshape(x, [-1, size(x, 1) * parts, x.shape[-1]])


def similarity(x: tf.Tensor) -> tf.Tensor:
    """A = softmax(F F^T) for F [B, n, d]. Its logits are too large for half precision."""
    wide = widened(x)
    return tf.cast(tf.nn.softmax(tf.matmul(wide, wide, transpose_b=True)), x.dtype)


def diversity_loss(assignment: tf.Tensor) -> tf.Tensor:
    """The mean of ||I - S^T S||_F over S [B, n, m], with the columns of S normalised."""
    unit = tf.math.l2_normalize(widened(assignment), 1)
    gap = tf.eye(unit.shape[-1], dtype=unit.dtype) - tf.matmul(unit, unit, transpose_a=True)
    # The root has no gradient at zero, which a single column always reaches.
    return tf.reduce_mean(tf.sqrt(tf.maximum(tf.reduce_sum(tf.square(gap), [1, 2]), 1e-24)))
