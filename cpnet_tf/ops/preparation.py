"""Resampling, centring and scaling: the same for training, scoring and serving."""

import tensorflow as tf

from cpnet_tf.ops.indexing import gather_points
from cpnet_tf.ops.neighbours import nearest_neighbours
from cpnet_tf.ops.ordering import canonical_order

_GOLDEN = 0.6180339887498949
_PARTNERS = 6
_SPARSE = 1024


def resample(points: tf.Tensor, count: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Brings clouds [B, n, d] to `count` points, deterministically and whatever their order.

    Returns:
        The points [B, count, d], and the int32 row that each came from. If n is at most `count`,
        the first n of them are the cloud's own points.
    """
    order = canonical_order(points)
    ordered = gather_points(points, order)
    n = tf.shape(points)[1]

    def pick() -> tuple[tf.Tensor, tf.Tensor]:
        rows = tf.concat([tf.range(n * tf.cast(n < count, n.dtype)), _spread(n, count)], 0)
        return tf.gather(ordered, rows, axis=1), rows

    # Repeats would crowd a sparse cloud's real neighbours out, so it gets new points instead.
    sparse = (n < count) & (n <= max(_SPARSE, count // 4))
    sample, rows = tf.cond(sparse, lambda: _fill(ordered, count), pick)
    shape = [points.shape[0], count]
    return (
        tf.ensure_shape(sample, [*shape, points.shape[2]]),
        tf.ensure_shape(tf.gather(order, rows, axis=1), shape),
    )


def normalise(points: tf.Tensor, scale: float | None) -> tf.Tensor:
    """Centres the xyz of [B, n, d], and divides it by `scale`, or else by each cloud's radius."""
    xyz = tf.cast(points[..., :3], tf.float64)
    xyz -= tf.reduce_mean(xyz, 1, keepdims=True)
    if scale is None:
        squares = tf.reduce_sum(xyz * xyz, -1, keepdims=True)
        xyz = tf.math.divide_no_nan(xyz, tf.sqrt(tf.reduce_max(squares, 1, keepdims=True)))
    else:
        xyz /= scale
    return tf.concat([tf.cast(xyz, points.dtype), points[..., 3:]], -1)


def _scatter(steps: tf.Tensor) -> tf.Tensor:
    """Numbers in [0, 1) that never fall into a short cycle."""
    return (tf.cast(steps, tf.float64) * _GOLDEN + 0.5) % 1


def _spread(n: tf.Tensor, count: int) -> tf.Tensor:
    """Rows spread evenly over n: `count` of them, or as many as n falls short of that."""
    wanted = tf.cast(tf.where(n < count, count - n, count), tf.int64)
    steps, total = tf.range(wanted), tf.cast(n, tf.int64)
    starts, ends = steps * total // wanted, (steps + 1) * total // wanted
    # One row from each run, at a varying place: a fixed stride would pick one plane of a grid.
    offsets = tf.cast(_scatter(steps) * tf.cast(ends - starts, tf.float64), tf.int64)
    return tf.cast(starts + offsets, tf.int32)


def _fill(points: tf.Tensor, count: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Adds points, each less than half way from a real point to one of its neighbours."""
    n, xyz = tf.shape(points)[1], points[..., :3]
    rows = _spread(n, count)
    # A cloud of fewer points than partners is repeated until it has enough.
    enough = tf.gather(xyz, tf.range(tf.maximum(n, _PARTNERS + 1)) % n, axis=1)
    nearest = tf.reshape(nearest_neighbours(enough, _PARTNERS + 1, xyz), [tf.shape(xyz)[0], -1])
    steps = tf.range(count - n)
    partners = tf.gather(nearest, rows * (_PARTNERS + 1) + 1 + steps % _PARTNERS, axis=1) % n
    starts = tf.gather(points, rows, axis=1)
    shares = tf.cast(0.05 + 0.45 * _scatter(steps), points.dtype)[:, None]
    moved = starts[..., :3] + shares * (gather_points(xyz, partners) - starts[..., :3])
    added = tf.concat([moved, starts[..., 3:]], -1)
    return tf.concat([points, added], 1), tf.concat([tf.range(n), rows], 0)
