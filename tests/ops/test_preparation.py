import numpy as np
import pytest

from cpnet_tf.data.intake import resampled
from cpnet_tf.ops.preparation import normalise
from tests.support import clouds, grid, shuffled


@pytest.mark.parametrize(("n", "count"), [(2, 64), (40, 1024), (64, 64), (1500, 2048), (999, 64)])
def test_resampling_ignores_order_and_keeps_track_of_rows(n, count):
    points = np.concatenate([np.round(clouds(2, n, 3), 1), clouds(2, n, 1, seed=3)], -1)
    sample, sources = resampled(points, count)
    assert sample.shape == (2, count, 4)
    np.testing.assert_array_equal(resampled(shuffled(points)[0], count)[0], sample)
    origins, own = np.take_along_axis(points, sources[..., None], 1), min(n, count)
    np.testing.assert_array_equal(sample[:, :own], origins[:, :own])
    np.testing.assert_array_equal(sample[..., 3], origins[..., 3])
    assert len(set(sources[0, :own])) == own


def test_a_sparse_cloud_is_filled_with_new_points_near_it():
    points = clouds(1, 40, 3)
    sample, sources = resampled(points, 1024)
    assert len(np.unique(sample[0], axis=0)) == 1024
    sixth = np.sort(np.linalg.norm(points[0, :, None] - points[0], axis=-1), 1)[:, 6]
    assert (
        np.linalg.norm(sample[0] - points[0, sources[0]], axis=-1) <= sixth[sources[0]] / 2
    ).all()


def test_thinning_a_grid_reaches_all_its_planes():
    sample, _ = resampled(grid(16), 256)
    assert [len(np.unique(column)) for column in sample[0].T] == [16, 16, 16]


def test_normalising_centres_and_scales_only_xyz():
    points = clouds(2, 50, 4) * 3 + 10
    unit, metric = normalise(points, None).numpy(), normalise(points, 2.0).numpy()
    np.testing.assert_allclose(np.linalg.norm(unit[..., :3], axis=-1).max(1), 1, atol=1e-6)
    centred = points[..., :3] - points[..., :3].mean(1, keepdims=True)
    np.testing.assert_allclose(metric[..., :3], centred / 2, atol=1e-5)
    np.testing.assert_array_equal(unit[..., 3], points[..., 3])
