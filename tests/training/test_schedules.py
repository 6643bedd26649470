import keras
import numpy as np
import pytest

from cpnet_tf import load_dataset, train
from cpnet_tf.data.schema import Schema
from cpnet_tf.training import schedules
from cpnet_tf.training.recipes import make_recipe
from tests.support import small_model, write_modelnet

OBJECTS = Schema(("a", "b"))


def test_cpnets_paper_recipe_counts_samples():
    recipe = make_recipe("paper", OBJECTS, "published")
    rate = schedules.learning_rate(recipe, 308)
    assert (recipe.epochs, recipe.batch_size, recipe.validation) == (400, 32, 0)
    steps = (6249, 6250, 12500, 100_000)
    assert [float(rate(step)) for step in steps] == pytest.approx([1e-3, 5e-4, 2.5e-4, 1e-5])
    assert [schedules.momentum(recipe, step) for step in steps] == [0.5, 0.75, 0.875, 0.99]


@pytest.mark.parametrize(
    ("task", "peak", "batch"),
    [("classification", 1e-3, 16), ("parts", 6e-3, 32), ("scenes", 3e-3, 12)],
)
def test_dpams_paper_recipe_halves_every_20_epochs(task, peak, batch):
    recipe = make_recipe("paper", Schema(("a",), task), "published", dpam=True)
    rate = schedules.learning_rate(recipe, 10)
    assert [recipe.batch_size, float(rate(199)), float(rate(200))] == pytest.approx(
        [batch, peak, peak / 2]
    )


def test_own_folders_are_balanced_turned_and_validated():
    own, published = (make_recipe("modern", OBJECTS, origin) for origin in ("own", "published"))
    assert (own.balance, own.augmentation.rotate, own.validation) == (True, True, 0.2)
    assert (published.balance, published.augmentation.rotate) == (False, False)


def test_the_schedules_act_inside_the_traced_step(tmp_path, monkeypatch):
    """From the second step on, the rate is at its floor and the statistics are frozen."""
    data, results = load_dataset(write_modelnet(tmp_path / "data")), []
    monkeypatch.setattr(schedules, "_HALVING_SAMPLES", 1)
    monkeypatch.setattr(schedules, "momentum", lambda _, step: min(step, 1.0))
    for epochs in (1, 3):
        keras.utils.set_random_seed(0)
        model = small_model(2)
        start, mlp = model.get_weights(), model.layers[1]
        train(
            model,
            data,
            tmp_path / str(epochs),
            "paper",
            epochs=epochs,
            batch_size=24,
            learning_rate=0.1,
        )
        results.append((mlp.kernel.numpy(), mlp.norm.moving_variance.numpy()))
    assert np.abs(results[0][0] - start[0]).max() > 0.05
    assert 0 < np.abs(results[1][0] - results[0][0]).max() < 1e-3
    np.testing.assert_array_equal(results[1][1], results[0][1])
    assert not np.allclose(results[0][1], 1)
