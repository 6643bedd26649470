import numpy as np
import pytest
import tensorflow as tf

from cpnet_tf.data.augmentation import Augmentation
from cpnet_tf.data.blocks import Grid
from cpnet_tf.data.formats import Cloud
from cpnet_tf.data.meshes import sample_surface
from cpnet_tf.data.pipeline import Batches
from cpnet_tf.data.schema import Schema
from cpnet_tf.data.splits import Clouds, Scene, Scenes, hold_out
from cpnet_tf.errors import InputError
from tests.support import clouds

FULL = Augmentation(True, 0.06, 1.25, True, 0.1, 0.01)
SCHEMA = Schema(("a", "b"), points=16)


def take(stream, count):
    return [
        np.concatenate(column)
        for column in zip(*stream.take(count).as_numpy_iterator(), strict=True)
    ]


@pytest.mark.parametrize("scenes", [False, True])
def test_batch_t_depends_only_on_the_seed_and_t(scenes):
    split, schema = Clouds(clouds(10, 16, 3), np.arange(10) % 2), SCHEMA
    if scenes:
        split = Scenes([Scene(clouds(300, 3), np.arange(300) % 3 - 1)])
        schema = Schema(("a", "b"), "scenes", 32)
    first, again, other = (Batches(split, schema, FULL, 4, seed) for seed in (0, 0, 1))
    whole = take(first.stream(), 7)
    for a, b in zip(whole, take(again.stream(start=4), 3), strict=True):
        np.testing.assert_array_equal(a[16:], b)
    assert not np.allclose(whole[0], take(other.stream(), 7)[0])
    assert set(whole[2].ravel()) == ({0, 1} if scenes else {1})


def test_redrawing_takes_other_points_each_time_and_their_labels_follow():
    rows = np.arange(40)[None].repeat(2, 0)
    split = Clouds(np.float32(rows[..., None] * [1, 0, 0]), rows, evenly_ordered=True)
    schema = Schema(tuple(map(str, range(40))), "parts", 16, scale=1.0)
    points, labels, _ = take(Batches(split, schema, Augmentation(), 2, 0, redraw=True).stream(), 20)
    np.testing.assert_allclose(points[..., 0], labels - labels.mean(1, keepdims=True), atol=1e-5)
    assert {len(set(cloud)) for cloud in labels} == {16}
    assert set(labels.ravel()) == set(range(40))
    with pytest.raises(InputError, match="more than 16 points"):
        Batches(split.with_points(16), schema, Augmentation(), 2, 0, redraw=True)


def test_replicas_share_out_an_epoch():
    split, schema = (
        Clouds(clouds(16, 16, 3), np.arange(16)),
        Schema(tuple("abcdefghijklmnop"), points=16),
    )
    batches = Batches(split, schema, FULL, 8, 0)
    seen = [take(batches.stream(0, replicas=4, worker=w, workers=2), 4)[1] for w in (0, 1)]
    assert sorted(np.concatenate(seen)) == list(range(16))


@pytest.mark.parametrize(("balance", "share"), [(False, 0.1), (True, 0.5)])
def test_balancing_draws_classes_equally(balance, share):
    split = Clouds(clouds(40, 16, 3), (np.arange(40) < 4).astype(int))
    assert take(Batches(split, SCHEMA, FULL, 8, 0, balance).stream(), 5)[1].mean() == share


def test_holding_out_is_stratified_and_leaves_every_class_in_training():
    labels = np.repeat([0, 1, 2], [50, 3, 1])
    rest, held = hold_out(Clouds(clouds(54, 4, 3), labels), 0.2, 0)
    assert (np.bincount(rest.labels).tolist(), np.bincount(held.labels).tolist()) == (
        [40, 2, 1],
        [10, 1],
    )


def test_rotation_is_about_z_and_normals_stay_normal():
    schema, seed = Schema((), features=("intensity", "normals")), tf.constant([0, 1], tf.int64)
    plane = clouds(4, 30, 2) @ np.float32([[1, 0, -1], [0, 1, -1]])
    points = np.concatenate([plane, clouds(4, 30, 1), np.full((4, 30, 3), 3**-0.5, np.float32)], -1)
    turned = Augmentation(rotate=True)(tf.constant(points), schema, seed).numpy()
    np.testing.assert_allclose(turned[..., 2:4], points[..., 2:4], atol=1e-6)
    assert not np.allclose(turned[..., 0], points[..., 0], atol=0.1)
    bent = Augmentation(True, 0.2, 2.0, True)(tf.constant(points), schema, seed).numpy()
    np.testing.assert_allclose((bent[..., :3] * bent[..., 4:]).sum(-1), 0, atol=1e-5)


def test_relocating_moves_only_the_position_in_the_scene():
    block = tf.constant([[[1, 2, 3, 0.1, 0.3, 1]]] * 200)
    moved = Augmentation(relocate=True)(block, SCHEMA, tf.constant([0, 1], tf.int64)).numpy()[:, 0]
    np.testing.assert_array_equal(moved[:, :3], block[:, 0, :3])
    assert len(np.unique(moved[:, 3:5], axis=0)) == 8
    assert 0.9 <= moved[:, 5].min() < 0.95 < 1.05 < moved[:, 5].max() <= 1.1


@pytest.mark.parametrize("spread", [[3, 2, 1], [4000, 0, 1], [0, 0, 1]])
def test_tiles_cover_every_point_within_their_block(spread):
    rows = np.round(clouds(900, 3) * spread, 1).astype(np.float32)
    tiles = list(Grid(rows).tiles(0.7, 16))
    assert set(np.concatenate([members for members, _ in tiles])) == set(range(900))
    assert all(len(block) <= 16 and np.abs(block[:, :2]).max() < 0.52 for _, block in tiles)


def test_meshes_are_sampled_by_area_and_evenly():
    corners = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 5], [3, 0, 5], [0, 3, 5]]) + 5e6
    samples = sample_surface(
        Cloud(corners, np.array([[0, 1, 2], [3, 4, 5]])), 8000, add_normals=True
    )
    points = samples.points - 5e6
    assert np.mean(points[:, 2] == 5) == pytest.approx(0.9, abs=0.015)
    np.testing.assert_allclose(points[points[:, 2] == 5].mean(0), [1, 1, 5], atol=0.04)
    np.testing.assert_array_equal(samples.feature("normals")[0], [0, 0, 1])
