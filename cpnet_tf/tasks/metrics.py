"""Counts and intervals that the tasks' scores are made of."""

import math
from collections.abc import Iterable

import numpy as np

from cpnet_tf.data.splits import IGNORED
from cpnet_tf.tasks.base import Outcome

Z_95 = 1.959964


def confusion_matrix(outcomes: Iterable[Outcome], classes: int) -> np.ndarray:
    """[true class, predicted class] counts, pooled over all outcomes."""
    counts = np.zeros(classes * classes, np.int64)
    for outcome in outcomes:
        truth, predicted = np.ravel(outcome.truth).astype(np.int64), np.ravel(outcome.predicted)
        known = truth != IGNORED
        counts += np.bincount(truth[known] * classes + predicted[known], minlength=len(counts))
    return counts.reshape(classes, classes)


def accuracies(confusion: np.ndarray) -> dict[str, float]:
    """Overall accuracy, and the mean over the classes that have a sample."""
    totals = confusion.sum(1)
    return {
        "overall_accuracy": float(confusion.trace() / totals.sum()),
        "mean_class_accuracy": float(
            np.mean(confusion.diagonal()[totals > 0] / totals[totals > 0])
        ),
    }


def wilson_interval(share: float, count: int) -> list[float]:
    """The 95% Wilson score interval of a share of `count` trials."""
    spread = Z_95**2 / count
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return [min(max((share + spread / 2 + side) / (1 + spread), 0), 1) for side in (-half, half)]
