import numpy as np
import pytest
from scipy.special import softmax

from cpnet_tf import layers
from tests.support import clouds, disturb

pytestmark = pytest.mark.usefixtures("float64")


def dense_norm_relu(layer, x):
    kernel, bias, gamma, beta, mean, variance, _ = layer.get_weights()
    return np.maximum((x @ kernel + bias - mean) / np.sqrt(variance + 1e-3) * gamma + beta, 0)


def equations(layer, f):
    """Equations 3 to 6 for one part [n, d]."""
    a, h = softmax(f @ f.T, 1), f
    for convolution in layer.convolutions:
        h = dense_norm_relu(convolution, a @ h)
    kernel, bias = layer.logits.get_weights()
    s = softmax(dense_norm_relu(layer.mlp, h) @ kernel + bias, 1)
    unit = s / np.linalg.norm(s, axis=0)
    return s.T @ f, s, np.linalg.norm(np.eye(s.shape[1]) - unit.T @ unit)


def built(x, **settings):
    layer = layers.DPAM(12, parts=3, **settings)
    layer(x)
    return disturb(layer)


def test_equals_the_papers_equations():
    x = clouds(2, 24, 5, dtype=float)
    layer = built(x, diversity_weight=0.5)
    pooled, assignment = layer(x)
    f, s, diversity = zip(*(equations(layer, part) for part in x.reshape(6, 8, 5)), strict=True)
    np.testing.assert_allclose(pooled, np.reshape(f, (2, 12, 5)), atol=1e-10)
    np.testing.assert_allclose(assignment, np.reshape(s, (2, 24, 4)), atol=1e-10)
    np.testing.assert_allclose(layer.losses, [0.5 * np.mean(diversity)])
    spread = layers.DPAMUnpool()([pooled, assignment])
    np.testing.assert_allclose(spread, np.matmul(s, f).reshape(2, 24, 5), atol=1e-10)


@pytest.mark.parametrize("stabilized", [False, True])
def test_rows_sum_to_one_and_parts_do_not_mix(stabilized):
    x = clouds(1, 24, 5, dtype=float)
    layer = built(x, stabilized=stabilized)
    pooled, assignment = layer(x)
    np.testing.assert_allclose(np.sum(assignment, -1), 1)
    x[:, 8:16] += 1
    changed = np.abs(layer(x)[0] - pooled).max(-1)[0] > 1e-12
    assert changed.tolist() == [False] * 4 + [True] * 4 + [False] * 4


def test_a_stabilized_layer_takes_means_and_not_sums():
    x = np.ones((1, 24, 5)) * 3
    assert np.abs(built(x)(x)[0] - 3).max() > 1
    pooled, assignment = built(x, stabilized=True)(x)
    used = np.sum(np.reshape(assignment, (3, 8, 4)), 1).ravel() > 0.2
    np.testing.assert_allclose(pooled.numpy()[0, used], 3, rtol=0.01)
