"""Gathering rows, and merging equal ones."""

import tensorflow as tf

from cpnet_tf.ops.execution import size, under_xla


def batch_ids(indices: tf.Tensor, n: int | tf.Tensor) -> tf.Tensor:
    """Turns [B, ...] indices into clouds of n rows into int64 indices into the whole batch."""
    starts = tf.range(tf.shape(indices, tf.int64)[0]) * tf.cast(n, tf.int64)
    return tf.cast(indices, tf.int64) + tf.reshape(starts, [-1] + [1] * (indices.shape.rank - 1))


def take(x: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
    """Rows `ids` of x, counted through all its axes but the last."""
    # The reshape also makes the gradient dense at once, which beats joining sparse ones.
    return tf.gather(tf.reshape(x, [-1, size(x, -1)]), ids)


def gather_points(x: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
    """Gives [B, ..., d] from x [B, n, d] and each cloud's own indices [B, ...]."""
    return take(x, batch_ids(indices, size(x, 1)))


def merge_equal(ids: tf.Tensor, bound: tf.Tensor | None = None) -> tuple[tf.Tensor, tf.Tensor]:
    """Finds `distinct` and `slots` such that `distinct[slots] == ids`.

    XLA would turn `tf.unique` into a serial loop, so there nothing is merged: with a `bound`
    every id below it gets a slot, and without one every entry does.

    Args:
        ids: [N] int64.
        bound: a number above every id. Give it when equal ids must share a slot.
    """
    if not under_xla():
        return tuple(tf.unique(ids, out_idx=tf.int64))
    if bound is None:
        return ids, tf.range(tf.size(ids, tf.int64))
    return tf.range(tf.cast(bound, tf.int64)), ids


def first_in_slot(slots: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """The first position in `slots` [N] of each of `count` slots."""
    # A GPU has this reduction for floats only.
    positions = tf.cast(tf.range(tf.size(slots, tf.int64)), tf.float64)
    return tf.cast(tf.math.unsorted_segment_min(positions, slots, count), tf.int64)
