"""The tf.data stream of training batches, in which batch t is a function of the seed and t."""

import functools
import math

import numpy as np
import tensorflow as tf

from cpnet_tf.data.augmentation import Augmentation
from cpnet_tf.data.schema import Schema
from cpnet_tf.data.splits import IGNORED, Scenes, Split
from cpnet_tf.errors import InputError
from cpnet_tf.ops.preparation import resample


class Batches:
    """Makes `(inputs, labels, weights)` for any step of a run.

    Args:
        split: the training samples.
        schema: the network's points and preparation.
        augmentation: applied after the preparation.
        batch_size: clouds in a step, over all replicas. An epoch's last batch is topped up.
        seed: decides the order, the blocks and the augmentation.
        balance: draw every class equally often or, in scenes, weigh rare classes more.
        redraw: take other points of each cloud every time. The clouds must have some to spare.
    """

    def __init__(
        self,
        split: Split,
        schema: Schema,
        augmentation: Augmentation,
        batch_size: int,
        seed: int,
        balance: bool = False,
        redraw: bool = False,
    ) -> None:
        if redraw and (isinstance(split, Scenes) or split.points.shape[1] <= schema.points):
            raise InputError(
                f"redraw needs a published set of clouds with more than {schema.points} points"
            )
        self.split = split if redraw else split.with_points(schema.points)
        self.schema = schema
        self.augmentation = augmentation
        self.batch_size = batch_size
        self.seed = seed
        samples = self.split.epoch(schema)
        strata = self.split.strata[samples] if balance else np.zeros_like(samples)
        self._groups = [samples[strata == stratum] for stratum in np.unique(strata)]
        self.steps_per_epoch = math.ceil(len(samples) / batch_size)
        self._order = functools.lru_cache(2)(self._epoch_order)
        self._weights = np.ones(len(schema.class_names), np.float32)
        if balance and schema.task == "scenes":
            labels = split.all_labels()
            counts = np.bincount(labels[labels != IGNORED], minlength=len(self._weights))
            # The root, since full inverse frequencies would let a few rare points rule a batch.
            roots = np.sqrt(np.maximum(counts / counts.sum(), 1e-3))
            self._weights = (1 / roots / np.average(1 / roots, weights=counts)).astype(np.float32)

    def stream(
        self, start: int = 0, replicas: int = 1, worker: int = 0, workers: int = 1
    ) -> tf.data.Dataset:
        """Endless batches from step `start` on: one for each of this worker's replicas a step."""
        local = replicas // workers

        def make(i: tf.Tensor) -> tuple:
            return self.batch(i // local, worker * local + i % local, replicas)

        positions = tf.data.Dataset.range(start * local, 2**62)
        return positions.map(make, num_parallel_calls=2, deterministic=True).prefetch(2 * local)

    @tf.autograph.experimental.do_not_convert
    def batch(self, step: tf.Tensor, replica: tf.Tensor | int = 0, replicas: int = 1) -> tuple:
        """One replica's share of one step."""
        schema, size = self.schema, self.batch_size // replicas
        types = [tf.float32, tf.int32, tf.int32, tf.int32]
        points, counts, labels, categories = tf.numpy_function(
            self._draw, [step, replica, size], types, stateful=False
        )
        points = tf.ensure_shape(points, [size, schema.points, schema.channels])
        per_point = schema.task != "classification"
        labels = tf.ensure_shape(labels, points.shape[: 1 + per_point])
        if isinstance(self.split, Scenes):
            filled = (tf.TensorSpec(points.shape[1:]), tf.TensorSpec(labels.shape[1:], tf.int32))
            points, labels = tf.map_fn(_fill, (points, counts, labels), fn_output_signature=filled)
        position = tf.cast(step, tf.int64) * replicas + tf.cast(replica, tf.int64)
        seed = tf.stack([tf.constant(self.seed, tf.int64), position])
        points = self.augmentation(schema.prepare(points), schema, seed)
        known = tf.maximum(labels, 0)
        weights = tf.gather(self._weights, known) * tf.cast(labels != IGNORED, tf.float32)
        inputs = (points, tf.ensure_shape(categories, [size])) if schema.categories else points
        return inputs, known, weights

    def _draw(self, step: int, replica: int, size: int) -> list[np.ndarray]:
        epoch, position = divmod(int(step), self.steps_per_epoch)
        chosen = self._order(epoch)[position * self.batch_size + replica * size :][:size]
        rng = np.random.default_rng([self.seed, 1, int(step), int(replica)])
        points, *integers = self.split.draw(chosen, self.schema, rng)
        return [np.asarray(points, np.float32), *(array.astype(np.int32) for array in integers)]

    def _epoch_order(self, epoch: int) -> np.ndarray:
        rng = np.random.default_rng([self.seed, 0, epoch])
        total = self.steps_per_epoch * self.batch_size
        share = math.ceil(total / len(self._groups))
        drawn = [np.resize(rng.permutation(group), share) for group in self._groups]
        return rng.permutation(np.concatenate(drawn))[:total]


def _fill(block: tuple[tf.Tensor, tf.Tensor, tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
    points, count, labels = block
    sample, sources = resample(points[None, :count], points.shape[0])
    return sample[0], tf.gather(labels, sources[0])
