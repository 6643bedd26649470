import itertools
from fractions import Fraction

import numpy as np
import pytest
import tensorflow as tf

from cpnet_tf import layers
from tests.support import clouds, shuffled


def oracle(cloud, k, weighted):
    """Algorithms 1 and 2 for a cloud without ties."""
    owned = {}
    for column in cloud.T:
        if column.max() > column.min():
            owned.setdefault(int(column.argmax()), []).append(float(column.max()))
    ranked = sorted(owned, key=lambda point: sum(owned[point]))
    listed = [point for point in ranked for _ in (owned[point] if weighted else [0])]
    places = (
        [Fraction(i * (len(listed) - 1), k - 1) for i in range(k)] if k > 1 else [len(listed) - 1]
    )
    return [listed[int(place + Fraction(1, 2))] for place in places]


def running(layer, mode):
    return layer if mode == "eager" else tf.function(layer, jit_compile=True, autograph=False)


@pytest.mark.parametrize("kind", [layers.CPL, layers.WCPL])
@pytest.mark.parametrize(
    ("n", "d", "k", "mode"),
    [
        (50, 16, 8, "eager"),
        (20, 90, 7, "eager"),
        (9, 4, 30, "eager"),
        (30, 9, 1, "eager"),
        (1, 3, 2, "eager"),
        (40, 60, 11, "xla"),
    ],
)
def test_equals_the_algorithms(kind, n, d, k, mode):
    f_s, f_i = np.maximum(clouds(3, n, d), -0.2), clouds(3, n, 5, seed=1)
    f_s[:, :, 1] = 7
    kept, summary, indices = running(kind(k), mode)([f_s, f_i])
    expected = [oracle(cloud, k, kind.weighted) if n > 1 else [0] * k for cloud in f_s]
    np.testing.assert_array_equal(indices, expected)
    np.testing.assert_array_equal(kept, np.take_along_axis(f_i, np.array(expected)[..., None], 1))
    np.testing.assert_array_equal(summary, np.max(kept, 1))


def test_a_case_worked_by_hand():
    # Point 0 owns 9; point 1 owns 1, 2 and 3, which sum to 6; point 2 owns nothing.
    f_s = np.float32([[[9, 0, 0, 0], [0, 1, 2, 3], [1, 0.5, 1, 1]]])
    assert layers.CPL(4)(f_s)[2].numpy().tolist() == [[1, 1, 0, 0]]
    assert layers.WCPL(4)(f_s)[2].numpy().tolist() == [[1, 1, 1, 0]]


@pytest.mark.parametrize(
    "kind", [layers.CPL, layers.WCPL, layers.FarthestPointSampler, layers.RandomSampler]
)
@pytest.mark.parametrize("levels", [1, 2, 4])
def test_ties_do_not_depend_on_the_order(kind, levels):
    f_s = np.random.default_rng(0).integers(levels, size=(2, 40, 6)).astype(np.float32)
    f_i = clouds(2, 40, 2)
    layer = kind(9)
    for seed in range(4):
        moved, order = shuffled(f_s, seed)
        np.testing.assert_array_equal(layer(moved)[0], layer(f_s)[0])
        np.testing.assert_array_equal(layer([moved, f_i[:, order]])[0], layer([f_s, f_i])[0])


def test_rows_that_are_permutations_of_each_other_are_told_apart():
    f_s = np.float32([list(itertools.permutations([0, 1, 2, 3]))])
    for seed in range(4):
        np.testing.assert_array_equal(
            layers.WCPL(4)(shuffled(f_s, seed)[0])[0], layers.WCPL(4)(f_s)[0]
        )


def test_xla_breaks_ties_as_eager_does_and_has_no_loop():
    f_s = tf.constant(np.round(clouds(3, 40, 12)))
    compiled = running(layers.WCPL(9), "xla")
    np.testing.assert_array_equal(compiled(f_s)[0], layers.WCPL(9)(f_s)[0])
    assert " while(" not in compiled.experimental_get_compiler_ir(f_s)(stage="hlo")


def test_is_built_on_the_stock_operations():
    graph = tf.function(layers.WCPL(9)).get_concrete_function(tf.TensorSpec([None, None, 8])).graph
    used = {op.type for op in graph.get_operations()}
    assert {"TopKV2", "Unique", "GatherV2"} <= used
    assert not used & {"While", "StatelessWhile", "PyFunc", "EagerPyFunc"}


def test_gradients_reach_only_the_kept_rows():
    f_s = tf.constant(clouds(1, 20, 4))
    with tf.GradientTape() as tape:
        tape.watch(f_s)
        kept, _, indices = layers.WCPL(6)(f_s)
    np.testing.assert_array_equal(
        tape.gradient(kept, f_s)[0, :, 0], np.bincount(indices[0], minlength=20)
    )


def test_farthest_points_equal_a_plain_loop():
    points = clouds(1, 60, 3)
    chosen = [points[0, :, 0].argmin()]
    while len(chosen) < 12:
        chosen.append(
            np.linalg.norm(points[0, :, None] - points[0, chosen], axis=2).min(1).argmax()
        )
    np.testing.assert_array_equal(layers.FarthestPointSampler(12)(points)[2][0], chosen)


def test_random_points_are_fresh_only_in_training():
    layer, points = layers.RandomSampler(10), clouds(1, 60, 3)
    first, second = (layer(points, training=True)[2].numpy() for _ in range(2))
    assert len(set(first[0])) == 10
    assert (first != second).any()
    np.testing.assert_array_equal(
        layer(points)[2], running(layers.RandomSampler(10), "xla")(points)[2]
    )
