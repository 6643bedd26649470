"""The learning rate and the batch-norm momentum, as functions of the step."""

import dataclasses
from typing import Any

import keras
import tensorflow as tf

from cpnet_tf.training.recipes import Recipe

_HALVING_SAMPLES = 200_000
_HALVING_EPOCHS = 20


@dataclasses.dataclass
class _Halving(keras.optimizers.schedules.LearningRateSchedule):
    rate: float
    batch_size: int
    samples: int

    def __call__(self, step: tf.Tensor) -> tf.Tensor:
        halvings = tf.cast(step, tf.int64) * self.batch_size // self.samples
        return tf.maximum(self.rate * 0.5 ** tf.cast(halvings, tf.float32), min(self.rate, 1e-5))

    def get_config(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def learning_rate(
    recipe: Recipe, steps_per_epoch: int
) -> keras.optimizers.schedules.LearningRateSchedule:
    if recipe.schedule == "cosine":
        steps = recipe.epochs * steps_per_epoch
        warm_up = max(steps // 20, 1)
        return keras.optimizers.schedules.CosineDecay(
            recipe.learning_rate / (warm_up + 1),
            max(steps - warm_up, 1),
            warmup_target=recipe.learning_rate,
            warmup_steps=warm_up,
        )
    epochs = _HALVING_EPOCHS * steps_per_epoch * recipe.batch_size
    samples = _HALVING_SAMPLES if recipe.schedule == "samples" else epochs
    return _Halving(recipe.learning_rate, recipe.batch_size, samples)


def momentum(recipe: Recipe, step: int) -> float:
    if recipe.momentum is None:
        wanted = min(0.99, 1 - 0.5 * 0.5 ** (step * recipe.batch_size // _HALVING_SAMPLES))
    else:
        wanted = recipe.momentum
    # The first steps take a plain mean, so that a short run forgets the initial statistics.
    return min(wanted, step / (step + 1))
