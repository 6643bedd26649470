"""A SharedMLP and a sampler, fused so that only the kept points carry gradients."""

from typing import Any

import keras
import tensorflow as tf

from cpnet_tf.layers.base import PointLayer, pair, serializable
from cpnet_tf.layers.samplers import Sampler
from cpnet_tf.layers.shared_mlp import SharedMLP
from cpnet_tf.ops.indexing import gather_points
from cpnet_tf.ops.pooling import linear


@serializable
class Downsample(PointLayer):
    """Equals `sampler(mlp(x))`, and returns its kept rows [B, k, u] and indices [B, k].

    Given `[x, guide]`, the sampler chooses by the guide, as in `sampler([guide, mlp(x)])`.

    Args:
        mlp: widens x [B, n, d].
        sampler: chooses the rows.
        ordered: promises that rows come in a canonical order, which then breaks ties.
    """

    def __init__(
        self, mlp: SharedMLP, sampler: Sampler, ordered: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs | {"autocast": False})
        self.mlp = mlp
        self.sampler = sampler
        self.ordered = ordered

    def build(self, input_shape: Any) -> None:
        shape, guide = pair(input_shape)
        self.require_clouds(shape, guide or shape)
        if not self.mlp.built:
            self.mlp.build(shape)
        self.sampler.build(guide or self.mlp.compute_output_shape(shape))

    def call(self, inputs: Any, training: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        x, guide = pair(inputs)
        x = tf.cast(x, self.mlp.compute_dtype)
        kernel, bias = self.mlp.fold(x, training)
        frozen = [tf.stop_gradient(tensor) for tensor in (x, kernel, bias)]
        if guide is not None:
            indices = self.sampler.choose(guide, None if self.ordered else frozen[0], training)
        elif self.ordered:
            indices = self.sampler.choose_ordered(frozen[0], frozen[1], frozen[2], training)
        else:
            indices = self.sampler.choose(tf.nn.relu(linear(*frozen)), None, training)
        return tf.nn.relu(linear(gather_points(x, indices), kernel, bias)), indices

    def compute_output_spec(self, inputs: Any, training: bool = False) -> tuple[Any, Any]:
        kept = (pair(inputs)[0].shape[0], self.sampler.k)
        return (
            keras.KerasTensor((*kept, self.mlp.units), self.mlp.compute_dtype),
            keras.KerasTensor(kept, "int32"),
        )

    def get_config(self) -> dict[str, Any]:
        own = {"mlp": self.mlp, "sampler": self.sampler, "ordered": self.ordered}
        return super().get_config() | keras.saving.serialize_keras_object(own)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Downsample":
        inner = {name: keras.layers.deserialize(config[name]) for name in ("mlp", "sampler")}
        return cls(**config | inner)
