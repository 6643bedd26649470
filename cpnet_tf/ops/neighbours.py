"""Exact nearest neighbours, in memory that grows linearly with the cloud."""

from collections.abc import Callable

import tensorflow as tf

from cpnet_tf.ops.execution import for_cpu, in_tiles, size, under_xla, widened

_CPU_TILE = 2**21  # distances held at once
_GPU_TILE = 2**26
# Up to here points lie far enough apart for |a|^2 - 2ab + |b|^2 in float32.
_SPARSE_CLOUD = 4096
_GROUPS = 64


def nearest_neighbours(points: tf.Tensor, k: int, queries: tf.Tensor | None = None) -> tf.Tensor:
    """Finds each query's k nearest points. Of equally near ones, the first rows are taken.

    Args:
        points: [B, n, d], with n at least k.
        k: neighbours to find.
        queries: [B, q, d]. By default the points, each of which is then its own neighbour.

    Returns:
        [B, q, k] int32 rows of `points`, nearest first.
    """
    points = tf.stop_gradient(widened(points))
    queries = points if queries is None else tf.stop_gradient(widened(queries))
    n, q = size(points, 1), size(queries, 1)

    if under_xla():
        return _largest(_closeness_to(points)(queries), k)
    budget = _CPU_TILE if for_cpu() else _GPU_TILE

    def search_clouds(clouds: slice) -> tf.Tensor:
        some_queries, closeness = queries[clouds], _closeness_to(points[clouds])
        by_query = in_tiles(
            lambda rows: tf.transpose(_largest(closeness(some_queries[:, rows]), k), [1, 0, 2]),
            q,
            _at_least_one(budget // n),
            tf.TensorSpec([None, None, k], tf.int32),
        )
        return tf.transpose(by_query, [1, 0, 2])

    if for_cpu():
        spec = tf.TensorSpec([None, queries.shape[1], k], tf.int32)
        found = in_tiles(search_clouds, size(points, 0), _at_least_one(budget // n // q), spec)
    else:
        found = search_clouds(slice(None))
    return tf.ensure_shape(found, [points.shape[0], queries.shape[1], k])


def _at_least_one(count: int | tf.Tensor) -> int | tf.Tensor:
    return max(count, 1) if isinstance(count, int) else tf.maximum(count, 1)


def _closeness_to(points: tf.Tensor) -> Callable[[tf.Tensor], tf.Tensor]:
    """A function from queries to [B, q, n] values that fall as their distance to a point grows.

    What depends on the points alone is computed here, and not again for each tile of queries.
    """
    sparse = points.shape[1] is not None and points.shape[1] <= _SPARSE_CLOUD
    # A GPU multiplies matrices in TF32, which is too coarse for near points in space.
    if points.shape[-1] <= 3 and not (sparse and for_cpu()):
        axes = tf.unstack(points[:, None], axis=-1)

        def by_differences(queries: tf.Tensor) -> tf.Tensor:
            own = tf.unstack(queries[:, :, None], axis=-1)
            first, *others = map(tf.math.squared_difference, own, axes)
            return -sum(others, first)

        return by_differences

    centre = tf.reduce_mean(points, 1, keepdims=True)
    points -= centre
    halves = -0.5 * tf.reduce_sum(points * points, -1, keepdims=True)
    extended = tf.concat([points, halves], -1)

    def by_products(queries: tf.Tensor) -> tf.Tensor:
        queries = tf.concat([queries - centre, tf.ones_like(queries[..., :1])], -1)
        return tf.matmul(queries, extended, transpose_b=True)

    return by_products


def _largest(values: tf.Tensor, k: int) -> tf.Tensor:
    """The indices of `tf.math.top_k(values, k)` for values [B, q, n]."""
    n = values.shape[-1]
    if k == 1:
        return tf.argmax(values, -1, tf.int32)[..., None]
    if not for_cpu() or n is None or n < 4 * _GROUPS or 2 * k > _GROUPS:
        return tf.math.top_k(values, k).indices

    # A CPU's top_k pushes every value through a heap. The k-th largest of some groups' maxima is
    # a floor that few more than k values reach, and only those need the heap.
    rows = tf.reshape(values, [-1, n])
    grouped = tf.reshape(rows[:, : n - n % _GROUPS], [-1, n // _GROUPS, _GROUPS])
    floor = tf.raw_ops.NthElement(input=tf.reduce_max(grouped, 1), n=k - 1, reverse=True)
    hits = tf.cast(tf.where(tf.reshape(rows >= floor[:, None], [-1]))[:, 0], tf.int32)
    row_starts = tf.range(tf.shape(rows)[0] + 1) * n
    bounds = tf.searchsorted(hits, row_starts)
    width = tf.maximum(tf.reduce_max(bounds[1:] - bounds[:-1]), k)
    slots = bounds[:-1, None] + tf.range(width)
    hits = tf.pad(hits, [[0, width]])
    reached = tf.gather(tf.gather(tf.reshape(rows, [-1]), hits), slots)
    best = tf.math.top_k(tf.where(slots < bounds[1:, None], reached, rows.dtype.min), k).indices
    columns = tf.gather(hits, bounds[:-1, None] + best) - row_starts[:-1, None]
    # NaN reaches no floor. Its rows get valid indices, so that the NaN shows in the output.
    columns = tf.clip_by_value(columns, 0, n - 1)
    return tf.reshape(columns, [size(values, 0), size(values, 1), k])
