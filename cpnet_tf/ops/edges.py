"""The edge function h(x_i, x_j - x_i, (x_j - x_i)^2) of EdgeConv, written two ways."""

import dataclasses

import tensorflow as tf

from cpnet_tf.ops.execution import size, under_xla
from cpnet_tf.ops.indexing import batch_ids, first_in_slot, gather_points, merge_equal, take
from cpnet_tf.ops.pooling import linear


def edge_features(x: tf.Tensor, neighbours: tf.Tensor, kernels: int) -> tf.Tensor:
    """[B, n, k, kernels * d] features of the edges from x [B, n, d] to neighbours [B, n, k]."""
    own = tf.broadcast_to(tf.range(size(x, 1))[:, None], tf.shape(neighbours))
    centres = gather_points(x, tf.ensure_shape(own, neighbours.shape))
    offsets = gather_points(x, neighbours) - centres
    return tf.concat([centres, offsets, tf.square(offsets)][:kernels], -1)


@dataclasses.dataclass(frozen=True)
class Graph:
    """The neighbour graph of a whole batch, over its N distinct points.

    Attributes:
        nodes: [N, d] features.
        neighbours: [N, k] nodes.
        copies: [N] rows of the batch that each node stands for, or None if each stands for one.
        node_of_row: [B * n], or None likewise.
    """

    nodes: tf.Tensor
    neighbours: tf.Tensor
    copies: tf.Tensor | None = None
    node_of_row: tf.Tensor | None = None


def distinct_graph(x: tf.Tensor, neighbours: tf.Tensor, origins: tf.Tensor | None) -> Graph:
    """Merges the rows of x [B, n, d] whose `origins` [B, n] are equal."""
    rows = tf.reshape(batch_ids(neighbours, size(x, 1)), [-1, neighbours.shape[-1]])
    if origins is None or under_xla():
        return Graph(tf.reshape(x, [-1, x.shape[-1]]), rows)
    ids, node_of_row = merge_equal(tf.reshape(batch_ids(origins, 2**31 - 1), [-1]))
    first = first_in_slot(node_of_row, tf.size(ids))
    ones = tf.ones_like(node_of_row, tf.float32)
    copies = tf.math.unsorted_segment_sum(ones, node_of_row, tf.size(ids))
    return Graph(
        take(x, first), tf.gather(node_of_row, tf.gather(rows, first)), copies, node_of_row
    )


def squared_offset_terms(graph: Graph, rows: slice, kernel: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """Computes `(x_j - x_i)^2 @ kernel` once for each unordered pair among some nodes' edges.

    Returns:
        The [pairs, u] products, and the [nodes, k] pair of each edge.
    """
    count = tf.shape(graph.nodes, tf.int64)[0]
    ends = graph.neighbours[rows]
    starts = tf.range(count)[rows, None]
    ids = tf.minimum(starts, ends) * count + tf.maximum(starts, ends)
    # Every edge from a node to itself has a zero offset, as the pair (0, 0) has.
    ids *= tf.cast(tf.not_equal(starts, ends), tf.int64)
    pairs, slots = merge_equal(tf.reshape(ids, [-1]))
    offsets = take(graph.nodes, pairs // count) - take(graph.nodes, pairs % count)
    return linear(tf.square(offsets), kernel), tf.reshape(slots, [-1, ends.shape[-1]])
