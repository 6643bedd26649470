import keras
import numpy as np
import pytest
import tensorflow as tf

from cpnet_tf import InputError, load, load_dataset
from cpnet_tf.data import intake
from tests.support import clouds, grid


@pytest.fixture(scope="module")
def classifier(trained):
    return load(trained("shapes"))


def test_an_answer_ignores_order_and_the_rest_of_the_batch(classifier):
    for cloud in (grid(6)[0], clouds(200, 3), clouds(20, 3)):
        alone = classifier.predict(cloud)
        order = np.random.default_rng(0).permutation(len(cloud))
        moved = classifier.predict([cloud[::-1] * 2 + 1, cloud[order], clouds(9, 3)])[1]
        np.testing.assert_array_equal(moved["probabilities"], alone["probabilities"])
        np.testing.assert_array_equal(
            cloud[order][moved["critical_points"]], cloud[alone["critical_points"]]
        )


def test_critical_points_index_the_callers_points(classifier):
    cloud, model = clouds(1, 64, 3), classifier.keras_model()
    ordered = model.get_layer("canonical_order").output[0]
    probe = keras.Model(model.input, [ordered, model.get_layer("critical_points").output[1]])
    prepared = classifier.schema.prepare(tf.constant(cloud))
    points, indices = (x.numpy()[0] for x in probe(prepared))
    served = classifier.signature(points=tf.constant(cloud))["critical_points"][0]
    np.testing.assert_array_equal(prepared.numpy()[0][served], points[indices])


def test_far_coordinates_are_centred_in_float64_or_refused(classifier):
    cloud = clouds(300, 3, dtype=float)
    far = cloud * 3 + [5e5, 5e6, 100]
    np.testing.assert_allclose(
        classifier.predict(far)["probabilities"],
        classifier.predict(cloud)["probabilities"],
        atol=1e-3,
    )
    with pytest.raises(InputError, match="too coarse"):
        classifier.predict(far.astype(np.float32))


def test_a_huge_cloud_is_thinned_whatever_its_order(classifier, monkeypatch):
    monkeypatch.setattr(intake, "MAX_MODEL_POINTS", 800)
    cloud = clouds(1000, 3)
    forward, backward = classifier.predict([cloud, cloud[::-1]])
    np.testing.assert_array_equal(
        cloud[forward["critical_points"]], cloud[::-1][backward["critical_points"]]
    )


@pytest.mark.parametrize(
    ("cloud", "message"),
    [
        (np.zeros((0, 3)), "no points"),
        (np.ones((5, 3)), "no extent"),
        (clouds(5, 4), r"expected \[n, 3\]"),
        (clouds(5, 3) * np.nan, "NaN"),
    ],
)
def test_bad_arrays_are_named(classifier, cloud, message):
    with pytest.raises(InputError, match=f"cloud 1: .*{message}"):
        classifier.predict([clouds(5, 3), cloud])


@pytest.mark.parametrize("n", [30, 64, 500])
def test_parts_follow_their_points_and_keep_to_their_category(trained, n):
    model, test = load(trained("parts")), load_dataset("parts", points=n).test
    cloud, order = test.points[-1], np.random.default_rng(0).permutation(n)
    table, moved, lamp = model.predict(
        [cloud, cloud[order], cloud], category=["table", "Table", "lamp"]
    )
    np.testing.assert_allclose(moved["probabilities"], table["probabilities"][order], atol=1e-5)
    assert np.mean(table["label"] == test.labels[-1]) > 0.75
    assert set(lamp["label"]) <= {3, 4, 5}
    with pytest.raises(InputError, match="unknown category 'sofa': expected one of chair"):
        model.predict(cloud, category="sofa")
    with pytest.raises(InputError, match="unknown category"):
        model.run([cloud], ["sofa"])


def test_a_whole_room_is_labelled_in_the_callers_order(trained):
    model, room = load(trained("rooms")), load_dataset("rooms").test.scenes[0]
    rows = np.vstack([room.rows, [[30, 30, 1], [30, 30, 1], [-30, 0, 1]]])
    order = np.random.default_rng(0).permutation(len(rows))
    answer, moved = model.predict([rows, rows[order]])
    np.testing.assert_array_equal(moved["label"], answer["label"][order])
    np.testing.assert_allclose(answer["probabilities"].sum(1), 1, atol=1e-5)
