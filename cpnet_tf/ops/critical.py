"""Algorithms 1 and 2 of the CP-Net paper, on a whole batch at once."""

import tensorflow as tf

from cpnet_tf.ops.execution import size, under_xla, widened
from cpnet_tf.ops.indexing import batch_ids, first_in_slot, gather_points, merge_equal
from cpnet_tf.ops.ordering import hash_order, sort_order


def critical_indices(
    features: tf.Tensor, k: int, weighted: bool, carried: tf.Tensor | None = None
) -> tf.Tensor:
    """Chooses k critical points, whatever the order of the rows.

    Args:
        features: [B, n, d], the paper's F_S.
        k: points to choose.
        weighted: repeat each point by its votes, as WCPL does.
        carried: [B, n, c], the paper's F_I. It breaks ties between equal rows of `features`.

    Returns:
        [B, k] int32 rows, least important first.
    """
    features = tf.stop_gradient(widened(features))
    maxima = tf.reduce_max(features, 1)
    voting = voting_columns(maxima, tf.reduce_min(features, 1))
    rows = _contenders(features, maxima, voting)
    tensors = [gather_points(x, rows) for x in (features, carried) if x is not None]
    order = hash_order(*tensors)
    # argmax is ten times faster over the last axis.
    winners = tf.argmax(tf.transpose(gather_points(tensors[0], order), [0, 2, 1]), -1)
    chosen = rank_winners(winners, maxima, voting, size(rows, 1), k, weighted)
    return tf.gather(tf.gather(rows, order, batch_dims=1), chosen, batch_dims=1)


def voting_columns(maxima: tf.Tensor, minima: tf.Tensor) -> tf.Tensor:
    """[B, d] bool. A constant column names no point, so it votes only if all are constant."""
    varying = maxima > minima
    return varying | ~tf.reduce_any(varying, 1, keepdims=True)


def rank_winners(
    winners: tf.Tensor,
    maxima: tf.Tensor,
    voting: tf.Tensor,
    n: int | tf.Tensor,
    k: int,
    weighted: bool,
) -> tf.Tensor:
    """Ranks the columns' winners by the sum of the maxima that each owns, and resizes to k.

    Args:
        winners: [B, d] int64, the row that holds each column's maximum.
        maxima: [B, d].
        voting: [B, d] bool, the columns that count.
        n: rows in a cloud.
        k: points to choose.
        weighted: list a point once for each column that it wins, and not just once.

    Returns:
        [B, k] int32 rows. Of two with one score, the earlier row comes first.
    """
    shape = tf.shape(winners)
    # Columns without a vote all name a spare row, so that they add to no point's score.
    ids = batch_ids(tf.where(voting, winners, tf.cast(n, tf.int64)), n + 1)
    points, slots = merge_equal(tf.reshape(ids, [-1]), bound=shape[0] * (n + 1))
    owned = tf.reshape(tf.cast(maxima, tf.float64), [-1])
    scores = tf.gather(tf.math.unsorted_segment_sum(owned, slots, tf.size(points)), slots)
    listed = voting
    if not weighted:
        first = tf.gather(first_in_slot(slots, tf.size(points)), slots)
        listed &= tf.reshape(tf.equal(first, tf.range(tf.size(slots, tf.int64))), shape)
    ranking = sort_order([tf.where(listed, tf.reshape(scores, shape), tf.float64.max), winners])
    positions = resize_positions(tf.reduce_sum(tf.cast(listed, tf.int64), 1), k)
    columns = tf.gather(ranking, positions, batch_dims=1)
    chosen = tf.cast(tf.gather(winners, columns, batch_dims=1), tf.int32)
    return tf.ensure_shape(chosen, [winners.shape[0], k])


def resize_positions(length: tf.Tensor, k: int) -> tf.Tensor:
    """[B, k] nearest-neighbour positions in lists of [B] lengths, with both ends aligned."""
    last = length[:, None] - 1
    if k == 1:
        return last
    # Rounds halves up in integers, which every device does alike.
    return (2 * tf.range(k, dtype=tf.int64) * last + k - 1) // (2 * (k - 1))


def _contenders(features: tf.Tensor, maxima: tf.Tensor, voting: tf.Tensor) -> tf.Tensor:
    """[B, c] rows that include every holder of a maximum. Only they need to be hashed."""
    if under_xla():
        return tf.broadcast_to(tf.range(size(features, 1)), tf.shape(features)[:2])
    targets = tf.where(voting, maxima, tf.constant(float("nan"), maxima.dtype))
    holds = tf.cast(tf.reduce_any(tf.equal(features, targets[:, None]), -1), tf.float32)
    most = tf.cast(tf.maximum(tf.reduce_max(tf.reduce_sum(holds, 1)), 1), tf.int32)
    return tf.math.top_k(holds, most).indices
