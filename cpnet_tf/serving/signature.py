"""The `serving_default` function: from a caller's raw points to the task's answers."""

import keras
import numpy as np
import tensorflow as tf

from cpnet_tf.data.intake import FLOAT32_STEP, MAX_MODEL_POINTS, RESOLUTION
from cpnet_tf.data.schema import Schema
from cpnet_tf.layers import DPAM
from cpnet_tf.models.blocks import CRITICAL_LAYER, ORDER_LAYER
from cpnet_tf.ops.execution import for_cpu, traced_for
from cpnet_tf.ops.preparation import resample
from cpnet_tf.serving.description import input_shapes
from cpnet_tf.tasks import TASKS
from cpnet_tf.tasks.base import Answer


def make_signature(
    model: keras.Model, schema: Schema, device: str | None = None
) -> tf.types.experimental.ConcreteFunction:
    """Traces the signature for "cpu" or "gpu"; by default, for the device at hand."""
    probe = _with_critical_points(model)

    def answer(points: tf.Tensor, category: tf.Tensor | None = None) -> Answer:
        sample, sources = resample(points, schema.points)
        prepared = schema.prepare(sample)
        inputs = prepared if category is None else [prepared, category]
        logits, *steps = keras.tree.flatten(probe(inputs, training=False))
        logits = tf.cast(logits, tf.float32)
        if category is not None:
            logits = _limit_to_category(logits, category, schema)
        outputs = TASKS[schema.task].outputs(logits, points, sample, sources, schema)
        for indices in steps:
            outputs["critical_points"] = sources = tf.gather(sources, indices, batch_dims=1)
        return outputs

    def answer_one(inputs: list[tf.Tensor]) -> Answer:
        return {name: value[0] for name, value in answer(*(x[None] for x in inputs)).items()}

    def serve(points: tf.Tensor, category: tf.Tensor | None = None) -> Answer:
        inputs = [_checked(points, schema)]
        if category is not None:
            inputs.append(_category_numbers(category, inputs[0], schema))
        if not for_cpu() or any(isinstance(layer, DPAM) for layer in model.layers):
            return answer(*inputs)
        # A last bit can change which points are neighbours or critical, and one cloud at a time
        # gives the same bits in any batch. DPAM makes no such choices, and is faster whole.
        types = {"probabilities": tf.float32, "label": tf.int64}
        if schema.task == "classification":
            types["class_name"] = tf.string
        if probe is not model:
            types["critical_points"] = tf.int32
        return tf.map_fn(answer_one, inputs, fn_output_signature=types, parallel_iterations=2)

    specs = [tf.TensorSpec([None, None, schema.channels], name="points")]
    if schema.categories:
        specs.append(tf.TensorSpec([None], tf.string, name="category"))
    with traced_for(device):
        return tf.function(serve, autograph=False).get_concrete_function(*specs)


def _with_critical_points(model: keras.Model) -> keras.Model:
    """The model, also giving the indices that lead from its input to its critical points."""
    named = {layer.name: layer for layer in model.layers}
    if CRITICAL_LAYER not in named or not input_shapes(model):
        return model
    steps = [named[name].output[-1] for name in (ORDER_LAYER, CRITICAL_LAYER) if name in named]
    return keras.Model(model.input, [*model.outputs, *steps])


def _checked(points: tf.Tensor, schema: Schema) -> tf.Tensor:
    """Fails with InvalidArgument on points that would give a meaningless answer."""
    # A server does not enforce the signature's shape, so nothing may assume it before this.
    points = tf.ensure_shape(points, points.shape, name="points_must_be_batch_by_n_by_channels")

    def after(*checks: tuple[tf.Tensor, str]) -> tf.Tensor:
        with tf.control_dependencies([tf.debugging.Assert(ok, [why]) for ok, why in checks]):
            return tf.identity(points)

    points = after(
        (tf.size(points) > 0, "points is empty"),
        (tf.shape(points)[1] <= MAX_MODEL_POINTS, f"a cloud has over {MAX_MODEL_POINTS} points"),
    )
    points = after((tf.reduce_all(tf.math.is_finite(points)), "points holds NaN or infinity"))
    axes = tf.transpose(points[..., :3], [0, 2, 1])
    high, low = tf.reduce_max(axes, -1), tf.reduce_min(axes, -1)
    extent, farthest = tf.reduce_max(high - low, 1), tf.reduce_max(tf.maximum(high, -low), 1)
    if schema.task == "scenes":
        # Blocks are not scaled up, and one at the edge of a scan may well hold a single point.
        extent = tf.where((extent > 0) | (tf.shape(points)[1] == 1), 1.0, 0.0)
    points = after((tf.reduce_all(extent > 0), "a cloud has no extent: its points are all equal"))
    fine = tf.reduce_all(farthest * (FLOAT32_STEP * RESOLUTION) <= extent)
    return after((fine, "a cloud is too coarse in float32 for its extent: centre it in float64"))


def _category_numbers(category: tf.Tensor, points: tf.Tensor, schema: Schema) -> tf.Tensor:
    category = tf.ensure_shape(category, [None])
    names = [name.lower() for name in schema.categories]
    matches = tf.equal(tf.strings.lower(category, "utf-8")[:, None], names)
    checks = [
        tf.debugging.Assert(
            tf.size(category) == tf.shape(points)[0], ["give one category a cloud"]
        ),
        tf.debugging.Assert(
            tf.reduce_all(tf.reduce_any(matches, 1)),
            [f"unknown category: expected one of {', '.join(schema.categories)}"],
        ),
    ]
    with tf.control_dependencies(checks):
        return tf.argmax(tf.cast(matches, tf.float32), 1, tf.int32)


def _limit_to_category(logits: tf.Tensor, category: tf.Tensor, schema: Schema) -> tf.Tensor:
    labels = np.arange(len(schema.class_names))
    allowed = np.array([np.isin(labels, parts) for parts in schema.categories.values()])
    return tf.where(tf.gather(allowed, category)[:, None], logits, tf.float32.min)
