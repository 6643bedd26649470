"""What the two tasks with a label for every point share."""

from typing import Any, ClassVar

import keras
import tensorflow as tf

from cpnet_tf import models
from cpnet_tf.data.schema import Schema
from cpnet_tf.models.architecture import Architecture
from cpnet_tf.ops.indexing import gather_points
from cpnet_tf.ops.neighbours import nearest_neighbours
from cpnet_tf.ops.ordering import inverse_order
from cpnet_tf.tasks.base import Answer, Task


class Segmentation(Task):
    dpam_defaults: ClassVar[dict[str, Any]] = {}

    def network(self, architecture: Architecture, schema: Schema) -> keras.Model:
        settings: dict[str, Any] = architecture.arguments() | {
            "num_categories": len(schema.categories),
            "points": schema.points,
            "channels": schema.channels,
        }
        if architecture.layer == "dpam":
            return models.dpam_segmenter(len(schema.class_names), **self.dpam_defaults | settings)
        return models.cpnet_segmenter(len(schema.class_names), architecture.layer, **settings)

    def logits_shape(self, schema: Schema) -> tuple[int, ...]:
        return (schema.points, len(schema.class_names))

    def outputs(
        self,
        logits: tf.Tensor,
        points: tf.Tensor,
        sample: tf.Tensor,
        sources: tf.Tensor,
        schema: Schema,
    ) -> Answer:
        n = tf.shape(points)[1]
        # A point that was not sampled takes the answer of the nearest one that was.
        rows = tf.cond(
            n <= schema.points,
            lambda: inverse_order(sources[:, :n]),
            lambda: nearest_neighbours(sample[..., :3], 1, points[..., :3])[..., 0],
        )
        return {
            "probabilities": gather_points(tf.nn.softmax(logits), rows),
            "label": tf.gather(tf.gather(schema.codes, tf.argmax(logits, -1)), rows, batch_dims=1),
        }
