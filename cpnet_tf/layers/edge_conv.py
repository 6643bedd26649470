"""EdgeConv with the double or the triple kernel."""

import functools
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from cpnet_tf.errors import InputError
from cpnet_tf.layers.base import PointLayer, Shape, pair, serializable
from cpnet_tf.layers.shared_mlp import PooledMLP
from cpnet_tf.ops import edges
from cpnet_tf.ops.execution import for_cpu, in_tiles, size
from cpnet_tf.ops.indexing import gather_points, take
from cpnet_tf.ops.moments import moments
from cpnet_tf.ops.neighbours import nearest_neighbours
from cpnet_tf.ops.ordering import hash_order, inverse_order
from cpnet_tf.ops.pooling import linear, max_over_neighbours, unflatten

_NARROW = 12  # up to this many channels, writing every edge out is cheapest
_TILE = 2**23  # edge values held at once
_RUN = 4  # neighbours pooled at once: few enough for their terms to stay in the cache


def kernel_count(kernel: str) -> int:
    if kernel not in ("double", "triple"):
        raise InputError(f"kernel must be double or triple, got {kernel!r}")
    return 2 if kernel == "double" else 3


@serializable
class EdgeConv(PointLayer):
    """y_i = max over neighbours j of relu(batch_norm([x_i, x_j - x_i, (x_j - x_i)^2] W + b)).

    It takes x [B, n, d] to [B, n, units]. Given `[x, indices]`, where equal indices [B, n] mean
    equal rows, as a sampler's do, it gives the same result and computes each distinct row once.

    Args:
        units: output channels.
        neighbours: nearest rows of x to take, the row itself included.
        kernel: "triple", or "double" to leave out the squares.
        search_channels: find neighbours in the first so many channels only. By default, in all.
        ordered: promises that rows come in a canonical order, which then breaks ties between
            equally near rows. Otherwise a hash of the rows does.
    """

    def __init__(
        self,
        units: int,
        neighbours: int = 20,
        kernel: str = "triple",
        search_channels: int | None = None,
        ordered: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs | {"autocast": False})
        self.require_positive(units=units, neighbours=neighbours)
        self._kernels = kernel_count(kernel)
        self.units = units
        self.neighbours = neighbours
        self.kernel = kernel
        self.search_channels = search_channels
        self.ordered = ordered
        self.mlp = PooledMLP(units, dtype=self.dtype_policy, name="mlp")

    def build(self, input_shape: Any) -> None:
        shape, _ = pair(input_shape)
        self.require_clouds(shape, points=self.neighbours)
        self.mlp.build((*shape[:2], self.neighbours, self._kernels * shape[-1]))

    def call(self, inputs: Any, training: bool = False) -> tf.Tensor:
        x, origins = pair(inputs)
        if self.ordered:
            return self._convolve(x, origins, training)
        order = hash_order(x)
        if origins is not None:
            origins = tf.gather(origins, order, batch_dims=1)
        y = self._convolve(gather_points(x, order), origins, training)
        return gather_points(y, inverse_order(order))

    def _convolve(self, x: tf.Tensor, origins: tf.Tensor | None, training: bool) -> tf.Tensor:
        neighbours = nearest_neighbours(x[..., : self.search_channels], self.neighbours)
        if x.shape[-1] <= _NARROW:
            features = edges.edge_features(x, neighbours, self._kernels)
            return self.mlp(features, training=training)
        graph = edges.distinct_graph(tf.cast(x, self.compute_dtype), neighbours, origins)
        y = self._convolve_graph(graph, training)
        return unflatten(y if graph.node_of_row is None else take(y, graph.node_of_row), x)

    def _convolve_graph(self, graph: edges.Graph, training: bool) -> tf.Tensor:
        """Uses x_i W1 + (x_j - x_i) W2 = (x_i W1 - x_i W2) + x_j W2: two products a point."""
        dtype = graph.nodes.dtype
        kernels = tf.split(self.mlp.kernel, self._kernels)
        # The maximum can precede the batch norm once channels with a negative scale are flipped.
        sign = tf.where(self.mlp.norm.gamma < 0, tf.constant(-1, dtype), tf.constant(1, dtype))
        as_neighbour = linear(graph.nodes, kernels[1]) * sign
        as_centre = linear(graph.nodes, kernels[0]) * sign - as_neighbour
        of_squares = [tf.cast(kernel, dtype) * sign for kernel in kernels[2:]]

        def edge_terms(rows: slice, run: int) -> Iterator[tf.Tensor]:
            """The [nodes, run, units] terms of each run of these nodes' neighbours."""
            tables = [(as_neighbour, graph.neighbours[rows])]
            tables += [edges.squared_offset_terms(graph, rows, kernel) for kernel in of_squares]
            for start in range(0, self.neighbours, run):
                found = (take(table, ids[:, start : start + run]) for table, ids in tables)
                yield functools.reduce(tf.add, found)

        def pool(rows: slice) -> tf.Tensor:
            return functools.reduce(tf.maximum, map(max_over_neighbours, edge_terms(rows, _RUN)))

        def batch_moments() -> tuple[tf.Tensor, tf.Tensor]:
            weights = None if graph.copies is None else tf.repeat(graph.copies, self.neighbours)
            mean, variance = moments(terms + tf.expand_dims(as_centre, 1), weights)
            return mean * tf.cast(sign, mean.dtype), variance

        if training or not for_cpu():
            (terms,) = edge_terms(slice(None), self.neighbours)
            pooled = max_over_neighbours(terms)
        else:
            width = self.neighbours * max(self.units, graph.nodes.shape[-1])
            spec = tf.TensorSpec([None, self.units], dtype)
            pooled = in_tiles(pool, size(graph.nodes, 0), max(_TILE // width, 1), spec)
        scale, shift = (tf.cast(v, dtype) for v in self.mlp.affine(batch_moments, training))
        return tf.nn.relu((pooled + as_centre) * (scale * sign) + shift)

    def compute_output_shape(self, input_shape: Any) -> Shape:
        return (*pair(input_shape)[0][:2], self.units)

    def get_config(self) -> dict[str, Any]:
        names = ("units", "neighbours", "kernel", "search_channels", "ordered")
        return super().get_config() | {name: getattr(self, name) for name in names}
