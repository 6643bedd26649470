import numpy as np
import pytest
import tensorflow as tf

from cpnet_tf import layers
from cpnet_tf.ops import neighbours, pooling
from cpnet_tf.ops.execution import traced_for
from tests.support import clouds, disturb, grid


def brute_force(points, k):
    distances = ((points[:, :, None].astype(float) - points[:, None]) ** 2).sum(-1)
    return np.argsort(distances, -1, kind="stable")[..., :k]


@pytest.mark.parametrize("shape", [(2, 30, 3), (3, 300, 3), (2, 512, 20)])
@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_equals_brute_force(shape, device):
    points = clouds(*shape, dtype=float) + 50
    with traced_for(device):
        found = neighbours.nearest_neighbours(points, 20)
    np.testing.assert_array_equal(found, brute_force(points, 20))


def test_ties_go_to_the_first_rows():
    points = np.concatenate([grid(8), np.repeat(grid(8)[:, :1], 512, 1) + 7 / 16], 1)
    np.testing.assert_array_equal(
        neighbours.nearest_neighbours(points, 20), brute_force(points, 20)
    )


def test_a_dense_scan_far_from_its_centre_keeps_its_precision():
    from scipy.spatial import KDTree

    points = clouds(1, 5000, 3) * 0.05 + np.float32([200, 0, 0]) * np.sign(clouds(1, 5000, 1))
    found = neighbours.nearest_neighbours(points, 4)[0].numpy()
    distances = np.linalg.norm(points[0, found] - points[0, :, None], axis=-1)
    np.testing.assert_allclose(distances, KDTree(points[0]).query(points[0], 4)[0], atol=1e-6)


def test_nan_gives_valid_rows():
    found = neighbours.nearest_neighbours(np.full((1, 256, 3), np.nan, np.float32), 5).numpy()
    assert ((found >= 0) & (found < 256)).all()


@pytest.mark.parametrize("channels", [3, 16])
def test_tiles_change_nothing(channels, monkeypatch):
    layer, x = layers.EdgeConv(8, 5), clouds(3, 70, channels)
    layer(x)
    expected = disturb(layer)(x)
    monkeypatch.setattr(neighbours, "_CPU_TILE", 1000)
    monkeypatch.setattr(pooling, "_TILE", 1000)
    monkeypatch.setattr(layers.edge_conv, "_TILE", 1000)
    np.testing.assert_allclose(tf.function(layer, autograph=False)(x), expected, atol=1e-5)
