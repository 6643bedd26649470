"""The recipe's optimizer."""

from typing import Any

import keras
import tensorflow as tf

from cpnet_tf.training import schedules
from cpnet_tf.training.recipes import Recipe


class Muon(keras.optimizers.Muon):
    """Orthogonalises in bfloat16 if the network does its own products so, which is much faster."""

    # Muon's own version assigns inside each replica, and so does not suit `tf.distribute`.
    _apply_weight_decay = keras.optimizers.Optimizer._apply_weight_decay

    def __init__(self, *args: Any, product_dtype: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.product_dtype = product_dtype

    def zeropower_via_newtonschulz5(self, x: tf.Tensor, steps: int) -> tf.Tensor:
        unit = tf.cast(tf.math.l2_normalize(x, epsilon=1e-24), self.product_dtype)
        return tf.cast(super().zeropower_via_newtonschulz5(unit, steps), x.dtype)


def make_optimizer(
    network: keras.Model, recipe: Recipe, steps_per_epoch: int
) -> keras.optimizers.Optimizer:
    """An optimizer that is built for the network's trainable weights."""
    rate, decay = schedules.learning_rate(recipe, steps_per_epoch), recipe.weight_decay or None
    dtypes = {layer.compute_dtype for layer in network.layers}
    if recipe.optimizer == "muon":
        optimizer = Muon(
            rate,
            weight_decay=decay,
            # Muon suits hidden layers. Those that give logits or a T-Net's matrix get AdamW.
            exclude_layers=["logits/", "change/"],
            product_dtype="bfloat16" if "bfloat16" in dtypes else "float32",
        )
    else:
        optimizer = keras.optimizers.Adam(rate, weight_decay=decay)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    if "float16" in dtypes:
        optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
    optimizer.build(network.trainable_weights)
    return optimizer
