"""Layers that keep k of a cloud's points. They hold no weights and are interchangeable."""

from typing import Any, ClassVar

import keras
import tensorflow as tf

from cpnet_tf.layers.base import PointLayer, pair, serializable
from cpnet_tf.ops import critical, pooling
from cpnet_tf.ops.execution import size, widened
from cpnet_tf.ops.indexing import gather_points
from cpnet_tf.ops.ordering import canonical_order
from cpnet_tf.ops.sampling import farthest_indices, shuffled_indices


class Sampler(PointLayer):
    """Chooses k rows by F_S [B, n, d], and gathers them from F_I [B, n, c].

    It takes `F_S`, which then serves as F_I too, or `[F_S, F_I]`. It returns the kept rows
    F_O [B, k, c], their maximum f_O [B, c], and their int32 indices [B, k]. F_O and f_O do not
    depend on the order of the rows.
    """

    def __init__(self, k: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"autocast": False})
        self.require_positive(k=k)
        self.k = k

    def choose(self, features: tf.Tensor, carried: tf.Tensor | None, training: bool) -> tf.Tensor:
        """The [B, k] indices to keep."""
        raise NotImplementedError

    def choose_ordered(
        self, x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, training: bool
    ) -> tf.Tensor:
        """The same for F_S = relu(x kernel + bias), where the rows are in a canonical order."""
        return self.choose(tf.nn.relu(pooling.linear(x, kernel, bias)), None, training)

    def build(self, input_shape: Any) -> None:
        self.require_clouds(*(shape for shape in pair(input_shape) if shape is not None))

    def call(self, inputs: Any, training: bool = False) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        features, carried = pair(inputs)
        self.require_clouds(*(x.shape for x in (features, carried) if x is not None))
        indices = self.choose(features, carried, training)
        kept = gather_points(features if carried is None else carried, indices)
        return kept, tf.reduce_max(kept, 1), indices

    def compute_output_spec(self, inputs: Any, training: bool = False) -> tuple[Any, ...]:
        source = keras.tree.flatten(inputs)[-1]
        batch, _, channels = source.shape
        return (
            keras.KerasTensor((batch, self.k, channels), source.dtype),
            keras.KerasTensor((batch, channels), source.dtype),
            keras.KerasTensor((batch, self.k), "int32"),
        )

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"k": self.k}


@serializable
class CPL(Sampler):
    """The Critical Points Layer (Algorithm 1).

    Each column's maximum names a point. Those points are ranked by the sum of the maxima that
    they own, and the list is resized to k. At most d distinct points can be critical, however
    large k is: the rest are repeats. See `Sampler` for the inputs and outputs.
    """

    weighted: ClassVar[bool] = False

    def choose(self, features: tf.Tensor, carried: tf.Tensor | None, training: bool) -> tf.Tensor:
        return critical.critical_indices(features, self.k, self.weighted, carried)

    def choose_ordered(
        self, x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, training: bool
    ) -> tf.Tensor:
        # The bias and the ReLU keep each column's order, so only its two ends need them.
        columns = pooling.columns(widened(x), kernel)
        winners = tf.argmax(columns, -1)
        maxima = tf.nn.relu(tf.gather(columns, winners, batch_dims=2) + bias)
        voting = critical.voting_columns(maxima, tf.nn.relu(tf.reduce_min(columns, -1) + bias))
        return critical.rank_winners(winners, maxima, voting, size(x, 1), self.k, self.weighted)


@serializable
class WCPL(CPL):
    """The Weighted Critical Points Layer (Algorithm 2).

    As CPL, but each point is listed once for every column that it wins. At most d distinct
    points can be critical, however large k is.
    """

    weighted = True


def _in_canonical_order(features: tf.Tensor, carried: tf.Tensor | None) -> tf.Tensor:
    if carried is None:
        return canonical_order(features)
    features = widened(features)
    return canonical_order(tf.concat([features, tf.cast(carried, features.dtype)], -1))


@serializable
class FarthestPointSampler(Sampler):
    """Keeps the point farthest in F_S from those kept so far, from the lowest in x on."""

    def choose(self, features: tf.Tensor, carried: tf.Tensor | None, training: bool) -> tf.Tensor:
        order = _in_canonical_order(features, carried)
        chosen = farthest_indices(gather_points(features, order), self.k)
        return tf.gather(order, chosen, batch_dims=1)


@serializable
class RandomSampler(Sampler):
    """Keeps k random points: fresh ones in training, and otherwise always the same ones."""

    def __init__(self, k: int, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(k, **kwargs)
        self.seed = seed
        self.seed_generator = keras.random.SeedGenerator(seed)

    def choose(self, features: tf.Tensor, carried: tf.Tensor | None, training: bool) -> tf.Tensor:
        shuffled = shuffled_indices(features, self.seed_generator.next() if training else None)
        chosen = tf.gather(shuffled, tf.range(self.k) % size(features, 1), axis=1)
        return tf.gather(_in_canonical_order(features, carried), chosen, batch_dims=1)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"seed": self.seed}
