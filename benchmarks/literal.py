"""Both papers' networks written out step by step in stock Keras, with no saving of work.

They are the peers in the benchmark, and the reference in the equality tests. Their weights come
in the same order as those of `cpnet_tf.models`, less the batch norms' momentum variables.
"""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf
from keras import KerasTensor, layers


class Apply(layers.Layer):
    """Runs a TensorFlow function, whose output shape tracing finds."""

    def __init__(self, function: Callable) -> None:
        super().__init__()
        self.function = function

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.function(x)


def mlp(x: KerasTensor, *widths: int) -> KerasTensor:
    for width in widths:
        x = layers.ReLU()(layers.BatchNormalization(momentum=0.9)(layers.Dense(width)(x)))
    return x


def edge_features(x: KerasTensor, k: int = 20, kernels: int = 3) -> KerasTensor:
    def write_out(x: tf.Tensor) -> tf.Tensor:
        closeness = 2 * x @ tf.transpose(x, [0, 2, 1]) - tf.reduce_sum(x * x, -1)[:, None]
        x_j = tf.gather(x, tf.math.top_k(closeness, k).indices, batch_dims=1)
        x_i = tf.tile(tf.expand_dims(x, 2), [1, 1, k, 1])
        offsets = x_j - x_i
        return tf.concat([x_i, offsets, offsets * offsets][:kernels], -1)

    return Apply(write_out)(x)


def edge_conv(x: KerasTensor, width: int, k: int = 20, kernels: int = 3) -> KerasTensor:
    return keras.ops.max(mlp(edge_features(x, k, kernels), width), 2)


def critical_points(x: KerasTensor, k: int, weighted: bool) -> KerasTensor:
    """Algorithms 1 and 2, cloud by cloud. Constant columns cast no vote; ties go to early rows."""

    def choose(cloud: tf.Tensor) -> tf.Tensor:
        maxima = tf.reduce_max(cloud, 0)
        votes = maxima > tf.reduce_min(cloud, 0)
        winners, maxima = tf.argmax(cloud, 0)[votes], tf.cast(maxima[votes], tf.float64)
        counts = tf.math.bincount(tf.cast(winners, tf.int32))
        points = tf.where(counts > 0)[:, 0]
        scores = tf.gather(tf.math.unsorted_segment_sum(maxima, winners, tf.size(counts)), points)
        ranked = tf.gather(points, tf.math.top_k(-scores, tf.size(points)).indices)
        if weighted:
            ranked = tf.repeat(ranked, tf.gather(counts, ranked))
        positions = tf.range(k, dtype=tf.float64) * tf.cast(tf.size(ranked) - 1, tf.float64)
        return tf.gather(ranked, tf.cast(tf.floor(positions / (k - 1) + 0.5), tf.int32))

    def keep(x: tf.Tensor) -> tf.Tensor:
        rows = tf.map_fn(
            choose, tf.stop_gradient(x), fn_output_signature=tf.TensorSpec([k], tf.int64)
        )
        return tf.gather(x, rows, batch_dims=1)

    return Apply(keep)(x)


def transformed(points: KerasTensor, features: KerasTensor) -> KerasTensor:
    summary = mlp(keras.ops.max(mlp(features, 1024), 1), 512, 256)
    change = layers.Reshape((3, 3))(layers.Dense(9, kernel_initializer="zeros")(summary))
    return Apply(lambda pair: pair[0] + pair[0] @ pair[1])([points, change])


def head(x: KerasTensor, classes: int, dropout: float) -> KerasTensor:
    for width in (512, 256):
        x = layers.Dropout(dropout)(mlp(x, width))
    return layers.Dense(classes)(x)


def cpnet(
    layer: str,
    points: int = 1024,
    bottleneck: int = 1024,
    neighbours: int = 20,
    dropout: float = 0.5,
    t_net: bool = True,
    sampler: Callable[[KerasTensor], KerasTensor] | None = None,
) -> keras.Model:
    """Fig. 3. XLA cannot compile the literal sampler, so another can be given."""
    x = cloud = keras.Input((points, 3))
    if t_net:
        x = transformed(x, keras.ops.max(mlp(edge_features(x, neighbours), 64, 128), 2))
    x = mlp(edge_conv(x, 128, neighbours), bottleneck)
    x = sampler(x) if sampler else critical_points(x, points // 4, layer == "wcpl")
    x = keras.ops.max(edge_conv(x, bottleneck, neighbours), 1)
    return keras.Model(cloud, head(x, 40, dropout))


class Diversity(layers.Layer):
    def call(self, assignment: tf.Tensor) -> tf.Tensor:
        unit = tf.math.l2_normalize(assignment, 1)
        gram = tf.matmul(unit, unit, transpose_a=True)
        self.add_loss(1e-3 * tf.reduce_mean(tf.norm(np.eye(gram.shape[-1]) - gram, axis=[1, 2])))
        return assignment


def agglomerate(x: KerasTensor, parts: int) -> KerasTensor:
    _, n, channels = x.shape
    hidden = x = keras.ops.reshape(x, (-1, n // parts, channels))
    adjacency = Apply(lambda f: tf.nn.softmax(tf.matmul(f, f, transpose_b=True)))(x)
    for width in (128, 256, 512):
        hidden = mlp(Apply(lambda pair: pair[0] @ pair[1])([adjacency, hidden]), width)
    assignment = Diversity()(layers.Softmax()(layers.Dense(n // parts // 2)(mlp(hidden, 128))))
    merged = Apply(lambda pair: tf.matmul(*pair, transpose_a=True))([assignment, x])
    return keras.ops.reshape(merged, (-1, n // 2, channels))


def dpam(points: int = 1024, dropout: float = 0.3) -> keras.Model:
    cloud = keras.Input((points, 3))
    x = Apply(lambda x: tf.gather(x, tf.argsort(x[..., 0]), batch_dims=1))(cloud)
    levels = [mlp(transformed(x, mlp(x, 64, 128)), 64, 128)]
    for parts, width in ((8, 128), (4, 256), (1, 1024)):
        levels.append(mlp(agglomerate(levels[-1], parts), width))
    summary = layers.Concatenate()([keras.ops.max(level, 1) for level in levels])
    return keras.Model(cloud, head(summary, 40, dropout))
