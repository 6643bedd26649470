"""Batch statistics, with gradients written to pass over the data as few times as they can."""

from collections.abc import Callable

import tensorflow as tf

from cpnet_tf.ops.execution import widened

Moments = tuple[tf.Tensor, tf.Tensor]


def moments(x: tf.Tensor, weights: tf.Tensor | None = None) -> Moments:
    """The [d] mean and variance of the rows of x [..., d], with optional [rows] weights."""
    rows = tf.reshape(widened(x), [-1, x.shape[-1]])
    shares = _shares(rows, weights)

    @tf.custom_gradient
    def compute(rows: tf.Tensor) -> tuple[Moments, Callable]:
        mean = tf.matmul(shares, rows, transpose_a=True)[0]
        centred = rows - mean

        def gradient(d_mean: tf.Tensor, d_variance: tf.Tensor) -> tf.Tensor:
            if weights is None:
                return tf.nn.bias_add(centred * (2 * shares[0] * d_variance), shares[0] * d_mean)
            return tf.nn.bias_add(centred * (2 * d_variance), d_mean) * shares

        return (mean, tf.matmul(shares, tf.square(centred), transpose_a=True)[0]), gradient

    return compute(rows)


def linear_moments(x: tf.Tensor, kernel: tf.Tensor) -> Moments:
    """The [u] moments of `x @ kernel`, from the covariance of x [..., d] and with no product."""
    rows = tf.reshape(widened(x), [-1, x.shape[-1]])
    shares = _shares(rows, None)

    @tf.custom_gradient
    def compute(rows: tf.Tensor) -> tuple[Moments, Callable]:
        mean = tf.matmul(shares, rows, transpose_a=True)[0]
        centred = tf.nn.bias_add(rows, -mean)

        def gradient(d_mean: tf.Tensor, d_covariance: tf.Tensor) -> tf.Tensor:
            symmetric = shares[0] * (d_covariance + tf.transpose(d_covariance))
            return tf.nn.bias_add(tf.matmul(centred, symmetric), shares[0] * d_mean)

        return (mean, shares[0] * tf.matmul(centred, centred, transpose_a=True)), gradient

    mean, covariance = compute(rows)
    variance = tf.reduce_sum(kernel * tf.matmul(covariance, kernel), 0)
    return tf.matmul(mean[None], kernel)[0], tf.maximum(variance, 0)


def _shares(rows: tf.Tensor, weights: tf.Tensor | None) -> tf.Tensor:
    """[rows, 1] weights that sum to 1."""
    if weights is None:
        count = tf.shape(rows)[0]
        return tf.fill([count, 1], 1 / tf.cast(count, rows.dtype))
    weights = tf.cast(weights, rows.dtype)[:, None]
    return weights / tf.reduce_sum(weights)
