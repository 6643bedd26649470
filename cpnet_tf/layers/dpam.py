"""The Dynamic Points Agglomeration Module, and its inverse."""

from typing import Any

import keras
import tensorflow as tf

from cpnet_tf.errors import InputError
from cpnet_tf.layers.base import PointLayer, Shape, serializable
from cpnet_tf.layers.shared_mlp import SharedMLP
from cpnet_tf.ops.agglomeration import (
    agglomerate,
    diversity_loss,
    join_parts,
    similarity,
    split_parts,
)
from cpnet_tf.ops.execution import size


@serializable
class DPAM(PointLayer):
    """Merges n points into m: F' = S^T F, where S = softmax(GCN(softmax(F F^T), F)).

    It takes F [B, n, d], and returns F' [B, m, d] and the assignment S [B, n, m / parts]. It adds
    the diversity loss `||I - S^T S||` to the model's losses.

    Args:
        m: points to give, in all.
        parts: equal runs of consecutive rows, which share the weights and never mix. The layer
            does not sort: put a `CanonicalOrder` first.
        diversity_weight: the weight of that loss.
        stabilized: compare points by their cosine, and give weighted means in place of sums. As
            the paper writes it, the longest rows of F draw all the attention and the largest
            sums win every later maximum, so that most columns of S end up unused.
    """

    def __init__(
        self,
        m: int,
        parts: int = 1,
        diversity_weight: float = 1e-3,
        stabilized: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.require_positive(m=m, parts=parts)
        if m % parts:
            raise InputError(f"DPAM cannot share {m} output points among {parts} equal parts")
        self.m = m
        self.parts = parts
        self.diversity_weight = diversity_weight
        self.stabilized = stabilized
        policy = self.dtype_policy
        self.convolutions = [SharedMLP(u, dtype=policy, name=f"gcn_{u}") for u in (128, 256, 512)]
        self.mlp = SharedMLP(128, dtype=policy, name="mlp")
        self.logits = keras.layers.Dense(m // parts, dtype=policy, name="logits")

    def build(self, input_shape: Shape) -> None:
        self._require_parts(input_shape)
        for layer in (*self.convolutions, self.mlp, self.logits):
            layer.build(input_shape)
            input_shape = layer.compute_output_shape(input_shape)

    def _require_parts(self, shape: Shape) -> None:
        self.require_clouds(shape)
        if shape[1] is not None and shape[1] % self.parts:
            raise InputError(f"DPAM cannot cut {shape[1]} points into {self.parts} equal parts")

    def assign(self, features: tf.Tensor, training: bool) -> tf.Tensor:
        """Equations 4 and 5: the assignment of each part [B * parts, n / parts, d]."""
        adjacency, hidden = similarity(features, cosine=self.stabilized), features
        for convolution in self.convolutions:
            hidden = convolution(tf.matmul(adjacency, hidden), training=training)
        return tf.nn.softmax(self.logits(self.mlp(hidden, training=training)))

    def call(self, x: tf.Tensor, training: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        self._require_parts(x.shape)
        if x.shape[1] is None:
            message = f"DPAM cannot cut the points into {self.parts} equal parts"
            tf.debugging.assert_equal(size(x, 1) % self.parts, 0, message)
        features = split_parts(x, self.parts)
        assignment = self.assign(features, training)
        if self.diversity_weight:
            self.add_loss(self.diversity_weight * diversity_loss(assignment))
        pooled = agglomerate(assignment, features, mean=self.stabilized)
        return join_parts(pooled, self.parts), join_parts(assignment, self.parts)

    def compute_output_shape(self, input_shape: Shape) -> tuple[Shape, Shape]:
        batch, n, channels = input_shape
        return (batch, self.m, channels), (batch, n, self.m // self.parts)

    def get_config(self) -> dict[str, Any]:
        names = ("m", "parts", "diversity_weight", "stabilized")
        return super().get_config() | {name: getattr(self, name) for name in names}


@serializable
class DPAMUnpool(PointLayer):
    """Takes `[F', S]`, with F' [B, m, d] and a DPAM's assignment S, back up to S F' [B, n, d]."""

    def build(self, input_shape: list[Shape]) -> None:
        pooled, assignment = input_shape
        self.require_clouds(pooled)
        self.require_clouds(assignment)
        if not pooled[1] or pooled[1] % (assignment[-1] or 1):
            raise InputError(
                f"DPAMUnpool got {pooled[1]} points for an assignment of {assignment[-1]} a part"
            )

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        pooled, assignment = inputs
        parts = pooled.shape[1] // assignment.shape[-1]
        spread = tf.matmul(split_parts(assignment, parts), split_parts(pooled, parts))
        return join_parts(spread, parts)

    def compute_output_shape(self, input_shape: list[Shape]) -> Shape:
        return (*input_shape[1][:2], input_shape[0][-1])
