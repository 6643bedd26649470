"""Equations 3, 4 and 6 of the DPAM paper, on clouds cut into parts."""

import tensorflow as tf

from cpnet_tf.ops.execution import size, widened

_COSINE_LENGTH = 32**0.5
_LEAST_MASS = 1e-3


def split_parts(x: tf.Tensor, parts: int) -> tf.Tensor:
    """Cuts x [B, n, d] into runs of consecutive rows: [B * parts, n / parts, d]."""
    return tf.reshape(x, [-1, size(x, 1) // parts, x.shape[-1]])


def join_parts(x: tf.Tensor, parts: int) -> tf.Tensor:
    """Undoes `split_parts`."""
    return tf.reshape(x, [-1, size(x, 1) * parts, x.shape[-1]])


def similarity(x: tf.Tensor, cosine: bool = False) -> tf.Tensor:
    """A = softmax(F F^T) for F [B, n, d], optionally with the rows of F scaled to one length."""
    # The logits are too large for half precision.
    wide = widened(x)
    if cosine:
        wide *= _COSINE_LENGTH * tf.math.rsqrt(tf.reduce_sum(tf.square(wide), -1, True) + 1e-12)
    return tf.cast(tf.nn.softmax(tf.matmul(wide, wide, transpose_b=True)), x.dtype)


def agglomerate(assignment: tf.Tensor, x: tf.Tensor, mean: bool = False) -> tf.Tensor:
    """F' = S^T F for S [B, n, m] and F [B, n, d], optionally over each column's sum."""
    if mean:
        assignment /= tf.reduce_sum(assignment, 1, keepdims=True) + _LEAST_MASS
    return tf.matmul(assignment, x, transpose_a=True)


def diversity_loss(assignment: tf.Tensor) -> tf.Tensor:
    """The mean of ||I - S^T S||_F over S [B, n, m], with the columns of S normalised."""
    unit = tf.math.l2_normalize(widened(assignment), 1)
    gap = tf.eye(unit.shape[-1], dtype=unit.dtype) - tf.matmul(unit, unit, transpose_a=True)
    # The root has no gradient at zero, which a single column always reaches.
    return tf.reduce_mean(tf.sqrt(tf.maximum(tf.reduce_sum(tf.square(gap), [1, 2]), 1e-24)))
