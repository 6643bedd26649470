"""The fast layers and networks equal literal ones in float64: outputs, gradients, statistics."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from benchmarks import literal
from cpnet_tf import layers, models
from cpnet_tf.ops.execution import traced_for
from tests.support import clouds, disturb

pytestmark = pytest.mark.usefixtures("float64")


def model_of(graph, *shape):
    x = keras.Input(shape)
    return keras.Model(x, graph(x))


def observe(model, x, training, compiled=False):
    """The output, the extra losses, and the gradients of a mix of both."""

    def step(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = model(x, training=training)
            extra = sum(model.losses, tf.zeros([], tf.float64))
            loss = tf.reduce_sum(y * clouds(*y.shape, seed=5, dtype=float)) + extra
        return [
            y,
            extra,
            *map(tf.convert_to_tensor, tape.gradient(loss, [x, *model.trainable_weights])),
        ]

    return (tf.function(step, jit_compile=True, autograph=False) if compiled else step)(
        tf.constant(x)
    )


def assert_equal_models(fast, plain, x, modes=(True, False), compiled=False):
    weights = [w for w in disturb(fast).weights if w.name != "momentum"]
    plain.set_weights([w.numpy() for w in weights])
    for training in modes:
        actual = [*observe(fast, x, training, compiled), *weights]
        expected = [*observe(plain, x, training), *plain.weights]
        for a, b in zip(actual, expected, strict=True):
            np.testing.assert_allclose(a, b, rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize("channels", [3, 20])
@pytest.mark.parametrize(("kernel", "kernels"), [("double", 2), ("triple", 3)])
@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_edge_conv(channels, kernel, kernels, device):
    fast = model_of(layers.EdgeConv(7, 5, kernel), 24, channels)
    plain = model_of(lambda x: literal.edge_conv(x, 7, 5, kernels), 24, channels)
    with traced_for(device):
        assert_equal_models(fast, plain, clouds(3, 24, channels, dtype=float))


@pytest.mark.parametrize("shape", [(9, 4), (9, 12), (4,)])
def test_shared_mlp(shape):
    fast, plain = (
        model_of(layers.SharedMLP(8), *shape),
        model_of(lambda x: literal.mlp(x, 8), *shape),
    )
    assert_equal_models(fast, plain, clouds(5, *shape, dtype=float) + 3)


@pytest.mark.parametrize("kind", [layers.CPL, layers.WCPL])
@pytest.mark.parametrize("ordered", [False, True])
def test_downsample_is_the_sampler_after_the_mlp(kind, ordered):
    fast = model_of(
        lambda x: layers.Downsample(layers.SharedMLP(20), kind(8), ordered)(x)[0], 30, 5
    )
    plain = model_of(lambda x: kind(8)(literal.mlp(x, 20))[0], 30, 5)
    assert_equal_models(fast, plain, clouds(3, 30, 5, dtype=float))


def test_downsample_by_a_guide():
    def fused(x):
        return layers.Downsample(layers.SharedMLP(9), layers.FarthestPointSampler(6))(
            [x, x[..., :3]]
        )[0]

    plain = model_of(
        lambda x: layers.FarthestPointSampler(6)([x[..., :3], literal.mlp(x, 9)])[0], 20, 5
    )
    assert_equal_models(model_of(fused, 20, 5), plain, clouds(2, 20, 5, dtype=float))


@pytest.mark.parametrize(("layer", "compiled"), [("cpl", False), ("wcpl", False), ("wcpl", True)])
def test_whole_cpnet(layer, compiled):
    settings = {"points": 48, "bottleneck": 24, "neighbours": 5, "dropout": 0.0}
    fast, plain = models.cpnet(40, layer, **settings), literal.cpnet(layer, **settings)
    modes = (True,) if compiled else (True, False)
    assert_equal_models(fast, plain, clouds(4, 48, 3, dtype=float), modes, compiled)


def test_whole_dpam():
    fast, plain = models.dpam_classifier(points=64, dropout=0.0), literal.dpam(64, 0.0)
    assert_equal_models(fast, plain, clouds(4, 64, 3, dtype=float))
