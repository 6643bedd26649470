"""Looks inside a trained network: its critical points, and DPAM's assignments."""

import keras
import numpy as np
import tensorflow as tf

from cpnet_tf import layers
from cpnet_tf.data.schema import Schema
from cpnet_tf.errors import InputError
from cpnet_tf.models.blocks import CRITICAL_LAYER, ORDER_LAYER
from cpnet_tf.ops.preparation import resample


class CriticalPoints:
    """Runs a CP-Net as far as its sampler, at any ratio. It follows the model's live weights."""

    def __init__(self, model: keras.Model, schema: Schema, ratio: float | None = None) -> None:
        named = {layer.name: layer for layer in model.layers}
        if not isinstance(named.get(CRITICAL_LAYER), layers.Downsample) or ORDER_LAYER not in named:
            raise InputError(
                "this model has no critical points: train one with --layer=cpl or wcpl"
            )
        if ratio is not None and not 0 < ratio <= 1:
            raise InputError(f"ratio must be above 0 and at most 1, got {ratio}")
        trained = named[CRITICAL_LAYER]
        k = max(round(ratio * schema.points), 1) if ratio else trained.sampler.k
        downsample = layers.Downsample(trained.mlp, type(trained.sampler)(k), ordered=True)
        outputs = [named[ORDER_LAYER].output[1], downsample(trained.input)[1]]
        probe = keras.Model(model.inputs[0], outputs)

        def find(points: tf.Tensor) -> tf.Tensor:
            sample, rows = resample(points[None], schema.points)
            order, chosen = probe(schema.prepare(sample))
            return tf.gather(rows[0], tf.gather(order[0], chosen[0]))

        spec = tf.TensorSpec([None, schema.channels])
        self._find = tf.function(find, input_signature=[spec], autograph=False)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """The distinct critical rows of one cloud [n, channels], ascending."""
        return np.unique(self._find(points))


def assignments(model: keras.Model, prepared: tf.Tensor) -> tuple[np.ndarray, list[np.ndarray]]:
    """Runs a DPAM network's encoder on prepared clouds [B, n, channels].

    Returns:
        The clouds in the network's order, and each module's S as [B, parts, n / parts, m / parts].
    """
    modules = [layer for layer in model.layers if isinstance(layer, layers.DPAM)]
    if not modules or ORDER_LAYER not in [layer.name for layer in model.layers]:
        raise InputError("this model has no agglomeration: train one with --layer=dpam")
    outputs = [model.get_layer(ORDER_LAYER).output[0], *(module.output[1] for module in modules)]
    ordered, *found = (x.numpy() for x in keras.Model(model.inputs[0], outputs)(prepared))
    shapes = [(len(ordered), module.parts, -1, module.m // module.parts) for module in modules]
    return ordered, [s.reshape(shape) for s, shape in zip(found, shapes, strict=True)]
