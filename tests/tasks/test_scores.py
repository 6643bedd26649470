import numpy as np
import pytest

from cpnet_tf.data.schema import Schema
from cpnet_tf.tasks import TASKS
from cpnet_tf.tasks.base import Outcome
from cpnet_tf.tasks.metrics import wilson_interval


def score(task, pairs, **schema):
    outcomes = [Outcome(np.array(t), np.array(p), *rest) for t, p, *rest in pairs]
    return TASKS[task].score(outcomes, Schema(tuple("abcde"), task, **schema))


def test_classification():
    scores = score("classification", [(0, 0), (0, 0), (0, 4), (1, 1)])
    assert scores["overall_accuracy"] == 3 / 4
    assert scores["mean_class_accuracy"] == pytest.approx((2 / 3 + 1) / 2)
    assert list(scores["per_class"]) == ["a", "b"]


def test_the_interval_is_wilsons():
    from scipy.stats import binomtest

    expected = binomtest(2150, 2468).proportion_ci(method="wilson")
    assert wilson_interval(2150 / 2468, 2468) == pytest.approx(list(expected))


def test_parts_count_an_absent_part_as_one():
    shapes = [
        ([0, 0, 1, 1], [0, 1, 1, 1], "mug"),  # 1/2, 2/3, and part 2 is in neither
        ([0, 0, 0, 0], [0, 0, 0, 2], "mug"),  # 3/4, 1, 0
        ([3, 4], [4, 4], "cap"),  # 0, 1/2
    ]
    first, second, third = (1 / 2 + 2 / 3 + 1) / 3, (3 / 4 + 1) / 3, 1 / 4
    scores = score("parts", shapes, categories={"mug": [0, 1, 2], "cap": [3, 4]})
    assert scores["instance_miou"] == pytest.approx((first + second + third) / 3)
    assert scores["class_miou"] == pytest.approx(((first + second) / 2 + third) / 2)


def test_scenes_pool_their_counts_before_the_iou():
    scores = score("scenes", [([0, 0, 0, -1], [0, 0, 0, 3]), ([0, 1, 1], [1, 1, 2])])
    assert scores["miou"] == pytest.approx((3 / 4 + 1 / 3 + 0) / 3)
    assert (scores["overall_accuracy"], scores["points"], scores["samples"]) == (4 / 6, 6, 2)
