"""Orders that follow from the values of rows, and never from their positions."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from cpnet_tf.ops.execution import size, widened
from cpnet_tf.ops.indexing import batch_ids, first_in_slot, gather_points


def sort_order(keys: Sequence[tf.Tensor]) -> tf.Tensor:
    """Sorts by keys, each [B, n], ascending. Later keys break ties, and then the position.

    Returns:
        [B, n] int32 positions.
    """
    order = None
    for key in reversed(keys):
        if order is not None:
            key = tf.gather(key, order, batch_dims=1)
        step = tf.math.top_k(-key, size(key, 1)).indices
        order = step if order is None else tf.gather(order, step, batch_dims=1)
    return order


def inverse_order(order: tf.Tensor) -> tf.Tensor:
    """The [B, n] indices that undo the [B, n] permutations `order`."""
    return sort_order([tf.cast(order, tf.int64)])


def row_hash(x: tf.Tensor) -> tf.Tensor:
    """Hashes the bits of each row of x [B, n, d] to a non-negative int64 [B, n]."""
    words = tf.bitcast(widened(x), tf.int32)
    if words.shape.rank > 3:
        words = tf.reshape(words, [size(x, 0), size(x, 1), 2 * x.shape[-1]])
    # RandomState's stream is frozen, so the order is the same with every NumPy release.
    salt, odd = np.random.RandomState(0).randint(1, 2**30, (2, words.shape[-1]), np.int64) | 1
    mixed = (tf.cast(words, tf.int64) + salt) * odd
    # Folding the high bits down makes the sum non-linear; the mask keeps it from overflowing.
    mixed = tf.bitwise.bitwise_xor(mixed, tf.bitwise.right_shift(mixed, 21))
    return tf.reduce_sum(tf.bitwise.bitwise_and(mixed, 2**46 - 1), -1)


def hash_order(*tensors: tf.Tensor) -> tf.Tensor:
    """[B, n] positions that sort the rows of some [B, n, d] tensors by their hashes."""
    return sort_order([row_hash(x) for x in tensors])


def canonical_order(points: tf.Tensor, axis: int = 0) -> tf.Tensor:
    """[B, n] positions that sort points [B, n, d] along an axis, then along the other two.

    Any channels after the third break the ties that remain.
    """
    points = widened(points)
    others = [other for other in range(min(3, points.shape[-1])) if other != axis]
    keys = [points[..., column] for column in (axis, *others)]
    if points.shape[-1] > 3:
        keys.append(row_hash(points[..., 3:]))
    return sort_order(keys)


def first_copies(points: tf.Tensor) -> tf.Tensor:
    """[B, n] rows: for each of points [B, n, d], the first row that is equal to it."""
    order = canonical_order(points)
    ordered = gather_points(points, order)
    differs = tf.reduce_any(tf.not_equal(ordered[:, 1:], ordered[:, :-1]), -1)
    runs = tf.cumsum(tf.cast(tf.pad(tf.cast(differs, tf.float32), [[0, 0], [1, 0]]), tf.int64), 1)
    slots = tf.reshape(batch_ids(runs, size(points, 1)), [-1])
    firsts = tf.gather(
        tf.reshape(order, [-1]), tf.gather(first_in_slot(slots, tf.size(slots)), slots)
    )
    return tf.gather(tf.reshape(firsts, tf.shape(order)), inverse_order(order), batch_dims=1)
