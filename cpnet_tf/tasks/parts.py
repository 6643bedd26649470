"""A part for each point of an object whose category is known."""

import collections
from collections.abc import Iterable
from typing import Any

import numpy as np

from cpnet_tf.data.formats import Cloud
from cpnet_tf.data.intake import object_rows
from cpnet_tf.data.schema import Schema
from cpnet_tf.tasks.base import Outcome
from cpnet_tf.tasks.metrics import Z_95
from cpnet_tf.tasks.segmentation import Segmentation


class PartSegmentation(Segmentation):
    selection_metric = "instance_miou"

    def intake(self, cloud: Cloud, schema: Schema, up: str) -> tuple[np.ndarray, np.ndarray | None]:
        return object_rows(cloud, schema.features, up, schema.points)

    def score(self, outcomes: Iterable[Outcome], schema: Schema) -> dict[str, Any]:
        by_category, accuracies = collections.defaultdict(list), []
        for truth, predicted, category in outcomes:
            assert category is not None
            parts = np.array(schema.categories[category])[:, None]
            both = ((truth == parts) & (predicted == parts)).sum(1)
            either = ((truth == parts) | (predicted == parts)).sum(1)
            # A part that is absent from both the truth and the prediction counts as 1.
            by_category[category].append(np.where(either, both / np.maximum(either, 1), 1).mean())
            accuracies.append(np.mean(truth == predicted))
        shapes = np.concatenate(list(by_category.values()))
        half = Z_95 * shapes.std() / np.sqrt(max(len(shapes) - 1, 1))
        return {
            "instance_miou": float(shapes.mean()),
            "class_miou": float(np.mean([np.mean(ious) for ious in by_category.values()])),
            "overall_accuracy": float(np.mean(accuracies)),
            "interval_95": np.clip([shapes.mean() - half, shapes.mean() + half], 0, 1).tolist(),
            "samples": len(shapes),
            "per_class": {
                name: {"miou": float(np.mean(ious)), "samples": len(ious)}
                for name, ious in sorted(by_category.items())
            },
        }
