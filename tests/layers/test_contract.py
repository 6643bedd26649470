"""Every layer works alone in a user's model, however that is run or saved."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from cpnet_tf import InputError, layers
from tests.support import clouds, disturb, grid, shuffled


def after_downsample(x):
    return layers.EdgeConv(6, 4)(list(layers.Downsample(layers.SharedMLP(16), layers.WCPL(8))(x)))


def interpolated(x):
    kept, _, indices = layers.CPL(8)(x)
    return layers.Interpolate()([kept, indices, x])


GRAPHS = {
    "cpl": lambda x: layers.CPL(8)(x)[0],
    "wcpl": lambda x: layers.WCPL(8)([x, x * 2])[0],
    "fps": lambda x: layers.FarthestPointSampler(8)(x)[0],
    "random": lambda x: layers.RandomSampler(8, seed=1)(x)[0],
    "batch_norm": lambda x: layers.BatchNorm()(x),
    "edge_conv": lambda x: layers.EdgeConv(6, 4, "double")(x),
    "downsample_and_wide_edge_conv": after_downsample,
    "edge_t_net": lambda x: layers.EdgeTNet(4)(x),
    "dpam_and_unpool": lambda x: layers.DPAMUnpool()(list(layers.DPAM(8, parts=2)(x))),
    "order": lambda x: layers.RestoreOrder()([*layers.CanonicalOrder("random", seed=1)(x), x]),
    "interpolate": interpolated,
}


def build(name, points=16):
    cloud = keras.Input((points, 3))
    y = GRAPHS[name](keras.layers.Dense(3)(cloud))
    return disturb(keras.Model(cloud, y))


@pytest.mark.parametrize("name", GRAPHS)
def test_runs_alike_eager_traced_compiled_and_reloaded(name, tmp_path):
    model, x = build(name), clouds(3, 16, 3)
    expected = model(x).numpy()
    assert expected.shape[1:] == model.output_shape[1:]
    traced = tf.function(model, input_signature=[tf.TensorSpec([None, 16, 3])], autograph=False)
    np.testing.assert_allclose(traced(x), expected, atol=1e-4)
    np.testing.assert_allclose(traced(x[1:2]), expected[1:2], atol=1e-4)
    compiled = tf.function(model, jit_compile=True, autograph=False)
    np.testing.assert_allclose(compiled(x), expected, atol=1e-4)
    model.save(tmp_path / "model.keras")
    np.testing.assert_array_equal(keras.saving.load_model(tmp_path / "model.keras")(x), expected)


@pytest.mark.parametrize("name", GRAPHS)
def test_takes_any_number_of_points_in_one_trace(name):
    model = build(name, points=None)
    traced = tf.function(model, input_signature=[tf.TensorSpec([None, None, 3])], autograph=False)
    for x in (clouds(2, 16, 3), clouds(1, 40, 3)):
        np.testing.assert_allclose(traced(x), model(x), atol=1e-4)


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_has_gradients_in_mixed_precision(name, policy):
    keras.config.set_dtype_policy(policy)
    try:
        model = build(name)
    finally:
        keras.config.set_dtype_policy("float32")
    with tf.GradientTape() as tape:
        y = model(clouds(4, 16, 3), training=True)
        loss = tf.reduce_mean(tf.sin(tf.cast(y, tf.float32)))
    assert y.dtype == model.output.dtype
    gradients = tape.gradient(loss, model.trainable_weights)
    assert all(np.isfinite(gradient).all() for gradient in gradients)
    assert np.abs(gradients[0]).max() > 0


@pytest.mark.parametrize("make", [lambda: layers.EdgeConv(8, 5), lambda: layers.EdgeTNet(5)])
@pytest.mark.parametrize("copies", [1, 5])
def test_per_point_outputs_follow_their_points_through_ties(make, copies):
    layer, x = make(), np.tile(grid(), copies)
    layer(x)
    moved, order = shuffled(x)
    np.testing.assert_allclose(disturb(layer)(moved), layer(x).numpy()[:, order], atol=1e-6)


@pytest.mark.parametrize(
    "layer", [layers.CPL(4), layers.EdgeConv(4, 4), layers.DPAM(4), layers.SharedMLP(4)]
)
def test_refuses_a_mask(layer):
    with pytest.raises(InputError, match="does not take a mask"):
        layer(keras.layers.Masking()(clouds(1, 8, 3)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: layers.CPL(0), "positive whole number for k"),
        (lambda: layers.WCPL(0.25), "positive whole number for k"),
        (lambda: layers.CPL(4)(clouds(8, 3)), r"expects \[batch, points, channels\]"),
        (lambda: layers.CPL(4)([clouds(1, 8, 3), clouds(1, 9, 3)]), "same points"),
        (lambda: layers.EdgeConv(4)(clouds(1, 8, 3)), "at least 20 points, got 8"),
        (lambda: layers.EdgeConv(4, kernel="single"), "double or triple"),
        (lambda: layers.DPAM(8, parts=4)(clouds(1, 18, 3)), "cannot cut 18 points into 4"),
        (lambda: layers.DPAM(6, parts=4), "cannot share 6"),
    ],
)
def test_says_what_is_wrong(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_frozen_layer_keeps_its_statistics():
    layer, x = layers.EdgeConv(4, 4), clouds(2, 8, 16)
    expected = layer(x)
    layer.trainable = False
    np.testing.assert_allclose(layer(x, training=True), expected, atol=1e-6)
    np.testing.assert_array_equal(layer.mlp.norm.moving_mean, 0)
