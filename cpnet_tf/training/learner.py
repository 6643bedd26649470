"""The Keras model that `fit` trains. The network inside it stays free of optimizer state."""

from typing import Any

import keras
import tensorflow as tf

from cpnet_tf.training.devices import Devices
from cpnet_tf.training.optimizers import make_optimizer
from cpnet_tf.training.recipes import Recipe


class Learner(keras.Model):
    """Trains a network on `(inputs, labels, weights)`, and logs each step's loss and accuracy."""

    def __init__(
        self, network: keras.Model, recipe: Recipe, steps_per_epoch: int, devices: Devices
    ) -> None:
        super().__init__(name="learner", autocast=False)
        self.network = network
        self.smoothing = recipe.label_smoothing
        self.devices = devices
        self.built = True
        optimizer = make_optimizer(network, recipe, steps_per_epoch)
        compiled = devices.kind == "gpu" and devices.replicas == 1
        self.compile(optimizer, jit_compile=compiled, auto_scale_loss=False)

    def state(self) -> list[keras.Variable]:
        """All that the next step depends on: weights, random generators and the optimizer."""
        return [*self.network.variables, *self.optimizer.variables]

    def call(self, inputs: Any, training: bool = False) -> tf.Tensor:
        return self.network(
            list(inputs) if isinstance(inputs, tuple) else inputs, training=training
        )

    def train_step(self, data: tuple) -> dict[str, tf.Tensor]:
        inputs, labels, weights = data
        with tf.GradientTape() as tape:
            logits = tf.cast(self(inputs, training=True), tf.float32)
            classes = logits.shape[-1]
            targets = tf.one_hot(labels, classes) * (1 - self.smoothing) + self.smoothing / classes
            losses = -tf.reduce_sum(targets * tf.nn.log_softmax(logits), -1)
            shares = tf.math.divide_no_nan(weights, tf.reduce_sum(weights))
            loss = tf.reduce_sum(losses * shares)
            loss += sum(tf.cast(extra, tf.float32) for extra in self.network.losses)
            scaled = self.optimizer.scale_loss(loss / self.devices.replicas)
        variables = self.network.trainable_weights
        self.optimizer.apply_gradients(
            zip(tape.gradient(scaled, variables), variables, strict=True)
        )
        right = tf.cast(tf.argmax(logits, -1, tf.int32) == labels, tf.float32)
        return {"loss": loss, "accuracy": tf.reduce_sum(right * shares)}

    def make_train_function(self, force: bool = False) -> None:
        """Keras's own version fails on several workers, where it takes scalars for batches."""
        if self.train_function is not None and not force:
            return
        strategy = self.devices.strategy

        @tf.function(jit_compile=self.jit_compile)
        @tf.autograph.experimental.do_not_convert
        def step(batch: tuple) -> dict[str, tf.Tensor]:
            logs = strategy.run(self.train_step, (batch,))
            return {name: strategy.reduce("MEAN", value, None) for name, value in logs.items()}

        self.train_function: Any = lambda iterator: step(next(iterator))

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        """All is built already, and Keras's attempt fails on several workers."""
