"""Spatial transformers: each cloud is multiplied by a 3 x 3 matrix predicted from it."""

from typing import Any

import keras
import tensorflow as tf

from cpnet_tf.errors import InputError
from cpnet_tf.layers.base import PointLayer, Shape, serializable
from cpnet_tf.layers.edge_conv import kernel_count
from cpnet_tf.layers.shared_mlp import PooledMLP, SharedMLP
from cpnet_tf.ops.edges import edge_features
from cpnet_tf.ops.execution import widened
from cpnet_tf.ops.indexing import gather_points
from cpnet_tf.ops.neighbours import nearest_neighbours
from cpnet_tf.ops.ordering import hash_order


@serializable
class TNet(PointLayer):
    """PointNet's T-Net: 64, 128, 1024, max, 512, 256, 9. It starts as the identity.

    It transforms the first three channels of [B, n, d], and passes on the others.
    """

    _second: type[SharedMLP] = SharedMLP

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"autocast": False})
        kinds: tuple[type[SharedMLP], ...] = (
            SharedMLP,
            self._second,
            PooledMLP,
            SharedMLP,
            SharedMLP,
        )
        self.stack = [
            kind(units, dtype=self.dtype_policy, name=f"mlp_{units}")
            for kind, units in zip(kinds, (64, 128, 1024, 512, 256), strict=True)
        ]
        self.change = keras.layers.Dense(
            9, kernel_initializer="zeros", dtype=self.variable_dtype, name="change"
        )

    def describe(self, xyz: tf.Tensor) -> tf.Tensor:
        """What the matrix is predicted from."""
        return xyz

    def description_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:2], 3)

    def build(self, input_shape: Shape) -> None:
        self.require_clouds(input_shape)
        if (input_shape[-1] or 0) < 3:
            raise InputError(f"a T-Net needs x, y and z, got {input_shape[-1]} channels")
        shape = self.description_shape(input_shape)
        for layer in (*self.stack, self.change):
            layer.build(shape)
            shape = layer.compute_output_shape(shape)

    def call(self, points: tf.Tensor, training: bool = False) -> tf.Tensor:
        points = tf.cast(points, self.variable_dtype)
        xyz = points[..., :3]
        x = self.describe(widened(xyz))
        for layer in self.stack:
            x = layer(x, training=training)
        # Adding the change keeps the identity exact in TF32, and safe from weight decay.
        moved = xyz + tf.matmul(xyz, tf.reshape(self.change(x), [-1, 3, 3]))
        return moved if points.shape[-1] == 3 else tf.concat([moved, points[..., 3:]], -1)

    def compute_output_spec(self, points: Any, training: bool = False) -> keras.KerasTensor:
        return keras.KerasTensor(points.shape, self.variable_dtype)


@serializable
class EdgeTNet(TNet):
    """CP-Net's T-Net, which reads edge features and pools over neighbours after the 128.

    The arguments are as for `EdgeConv`.
    """

    _second = PooledMLP

    def __init__(
        self, neighbours: int = 20, kernel: str = "triple", ordered: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.require_positive(neighbours=neighbours)
        self.neighbours = neighbours
        self.kernel = kernel
        self.ordered = ordered
        self._kernels = kernel_count(kernel)

    def describe(self, xyz: tf.Tensor) -> tf.Tensor:
        if not self.ordered:
            xyz = gather_points(xyz, hash_order(xyz))
        return edge_features(xyz, nearest_neighbours(xyz, self.neighbours), self._kernels)

    def description_shape(self, input_shape: Shape) -> Shape:
        self.require_clouds(input_shape, points=self.neighbours)
        return (*input_shape[:2], self.neighbours, 3 * self._kernels)

    def get_config(self) -> dict[str, Any]:
        own = {"neighbours": self.neighbours, "kernel": self.kernel, "ordered": self.ordered}
        return super().get_config() | own
