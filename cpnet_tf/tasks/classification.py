"""One class for each cloud."""

from collections.abc import Iterable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from cpnet_tf import models
from cpnet_tf.data.formats import Cloud
from cpnet_tf.data.intake import object_rows
from cpnet_tf.data.schema import Schema
from cpnet_tf.models.architecture import Architecture
from cpnet_tf.tasks import metrics
from cpnet_tf.tasks.base import Answer, Outcome, Task


class Classification(Task):
    selection_metric = "mean_class_accuracy"

    def network(self, architecture: Architecture, schema: Schema) -> keras.Model:
        settings = architecture.arguments()
        settings.update(points=schema.points, channels=schema.channels)
        if architecture.layer == "dpam":
            return models.dpam_classifier(len(schema.class_names), **settings)
        return models.cpnet(len(schema.class_names), architecture.layer, **settings)

    def logits_shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(schema.class_names),)

    def outputs(
        self,
        logits: tf.Tensor,
        points: tf.Tensor,
        sample: tf.Tensor,
        sources: tf.Tensor,
        schema: Schema,
    ) -> Answer:
        label = tf.argmax(logits, -1)
        return {
            "probabilities": tf.nn.softmax(logits),
            "label": label,
            "class_name": tf.gather(tf.constant(schema.class_names), label),
        }

    def intake(self, cloud: Cloud, schema: Schema, up: str) -> tuple[np.ndarray, np.ndarray | None]:
        return object_rows(cloud, schema.features, up, schema.points)

    def score(self, outcomes: Iterable[Outcome], schema: Schema) -> dict[str, Any]:
        confusion = metrics.confusion_matrix(outcomes, len(schema.class_names))
        totals, scores = confusion.sum(1).tolist(), metrics.accuracies(confusion)
        return {
            **scores,
            "interval_95": metrics.wilson_interval(scores["overall_accuracy"], sum(totals)),
            "samples": sum(totals),
            "per_class": {
                name: {"accuracy": int(confusion[i, i]) / totals[i], "samples": totals[i]}
                for i, name in enumerate(schema.class_names)
                if totals[i]
            },
            "confusion": confusion.tolist(),
        }
