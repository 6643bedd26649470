import keras
import numpy as np
import pytest
import tensorflow as tf

from cpnet_tf import InputError, models
from cpnet_tf.data.schema import Schema
from cpnet_tf.models.architecture import Architecture, architecture_of
from cpnet_tf.tasks import TASKS
from tests.support import clouds, disturb, grid, shuffled

SMALL = {"points": 64, "neighbours": 4}
NETWORKS = {
    **{
        layer: lambda layer=layer: models.cpnet(
            5, layer, bottleneck=16, t_net=layer == "wcpl", **SMALL
        )
        for layer in ("cpl", "wcpl", "fps", "random", "none")
    },
    "cascade": lambda: models.cpnet_cascade(5, "fps", widths=(16, 24), t_net=False, **SMALL),
    "cp_segmenter": lambda: models.cpnet_segmenter(5, bottleneck=16, t_net=False, **SMALL),
    "dpam": lambda: models.dpam_classifier(5, points=64, axis="z", bottleneck=16),
    "dpam_segmenter": lambda: models.dpam_segmenter(
        5, points=64, axis="random", t_net=False, bottleneck=16, stabilized=True
    ),
}


def test_fig_3_has_the_papers_size():
    model = models.cpnet()
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == 4_755_889
    assert (model.input_shape, model.output_shape) == ((None, 1024, 3), (None, 40))
    assert model.get_layer("critical_points").output[0].shape == (None, 256, 1024)


@pytest.mark.parametrize("name", NETWORKS)
def test_answers_ignore_order_and_batch_and_survive_saving(name, tmp_path):
    model = disturb(NETWORKS[name]())
    x = np.concatenate([grid(), clouds(1, 32, 3).repeat(2, 1), clouds(1, 64, 3)])
    expected = model(x).numpy()
    moved, order = shuffled(x)
    np.testing.assert_allclose(
        model(moved), expected if expected.ndim == 2 else expected[:, order], atol=1e-6
    )
    np.testing.assert_allclose(model(x[2:]), expected[2:], rtol=1e-3, atol=1e-4)
    model.save(tmp_path / "model.keras")
    np.testing.assert_array_equal(keras.saving.load_model(tmp_path / "model.keras")(x), expected)


@pytest.mark.parametrize("name", NETWORKS)
def test_the_training_step_compiles_with_no_serial_loop(name):
    model, x = NETWORKS[name](), tf.constant(clouds(2, 64, 3))

    @tf.function(jit_compile=True, autograph=False)
    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.sin(model(x, training=True))) + sum(model.losses)
        return tape.gradient(loss, model.trainable_weights)

    assert all(np.isfinite(gradient).all() for gradient in step(x))
    lowered = step.experimental_get_compiler_ir(x)(stage="hlo")
    # Farthest-point sampling is a loop by definition.
    assert (" while(" in lowered) == (name in ("fps", "cascade"))


@pytest.mark.parametrize("task", ["classification", "parts"])
@pytest.mark.parametrize(
    "settings",
    [
        Architecture("cpl", 24, True, 0.1, 0.5, 4, "double"),
        Architecture("none", 24, False, 0.2, None, 5, "triple"),
        Architecture(
            "dpam", 24, False, 0.1, parts=(4, 2, 1), axis="y", diversity_weight=0.5, stabilized=True
        ),
    ],
)
def test_the_architecture_can_be_read_back(task, settings):
    assert architecture_of(TASKS[task].network(settings, Schema(("a", "b"), task, 64))) == settings


def test_the_category_changes_the_parts():
    model = disturb(models.dpam_segmenter(5, num_categories=3, points=64, t_net=False))
    logits = model([clouds(1, 64, 3).repeat(2, 0), np.int32([0, 2])]).numpy()
    assert np.abs(logits[0] - logits[1]).max() > 1e-4


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: models.cpnet(layer="max"), "one of cpl, wcpl"),
        (lambda: models.cpnet(ratio=2), "at most 1"),
        (lambda: models.cpnet(points=64), "keeps 16 of 64 points"),
        (lambda: models.cpnet_cascade(widths=(8,)), "a width and a ratio"),
        (lambda: models.dpam_classifier(points=1000), "multiple of 16"),
    ],
)
def test_says_what_is_wrong(build, message):
    with pytest.raises(InputError, match=message):
        build()
