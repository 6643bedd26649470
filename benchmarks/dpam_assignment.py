"""Checks whether a trained DPAM classifier's assignment is learned, and what it is worth.

python -m benchmarks.dpam_assignment MODEL DATA [RETRAIN_FOLDER]

If MODEL is a training run's folder, a third argument repeats that run there with S fixed.
"""

import sys
import warnings
from unittest import mock

import numpy as np
import tensorflow as tf
from scipy.special import entr

from cpnet_tf import evaluate, layers, load, load_dataset
from cpnet_tf.serving.inspection import assignments
from cpnet_tf.training.jobs import Job, run_job

UNUSED = 0.1  # of a column's fair share of the points


def consecutive_mean(layer: layers.DPAM, features: tf.Tensor, training: bool) -> tf.Tensor:
    """An assignment that sends each run of consecutive points to one column."""
    columns = layer.m // layer.parts
    fixed = tf.repeat(tf.eye(columns), features.shape[1] // columns, 0)
    return tf.tile(fixed[None], [tf.shape(features)[0], 1, 1])


def main(folder: str, source: str, retrain: str | None = None) -> None:
    predictor = load(folder)
    model, schema, config = predictor.keras_model(), predictor.schema, predictor.folder.config()
    data = load_dataset(source, points=schema.points)
    clouds = data.test.with_points(schema.points).points[::10]
    for level, s in enumerate(assignments(model, schema.prepare(tf.constant(clouds)))[1]):
        unused = np.mean(s.sum(2) < UNUSED * s.shape[2] / s.shape[3])
        print(
            f"module {level + 1}: row entropy {entr(s).sum(-1).mean():.2f} of a possible"
            f" {np.log(s.shape[3]):.2f} nats, {unused:.1%} of columns unused"
        )
    print(f"learned S: {evaluate(model, data)['overall_accuracy']:.2%}")
    with mock.patch.object(layers.DPAM, "assign", consecutive_mean):
        print(f"fixed S, same weights: {evaluate(model, data)['overall_accuracy']:.2%}")
        if retrain:
            warnings.filterwarnings("ignore", "Gradients do not exist")
            recipe = config["training"]["recipe"]
            job = Job(
                source,
                retrain,
                "modern",
                network=config["architecture"],
                data_options=config["data_options"],
                recipe_changes={k: v for k, v in recipe.items() if k != "augmentation"},
            )
            print(f"fixed S, retrained: {evaluate(run_job(job)[0].folder)['overall_accuracy']:.2%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
