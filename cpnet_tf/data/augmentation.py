"""Random rotation, scaling, shift and jitter of whole batches."""

import dataclasses
import math

import tensorflow as tf

from cpnet_tf.data.schema import Schema


@dataclasses.dataclass(frozen=True)
class Augmentation:
    """How far clouds are changed. The default changes nothing.

    Attributes:
        rotate: turn by any angle about z.
        tilt: the standard deviation, in radians, of a turn about each axis. Clipped at 3 of them.
        stretch: the largest factor by which to grow or shrink.
        per_axis: draw that factor for each axis, and not once for all three.
        shift: the largest move along each axis.
        jitter: the standard deviation of each point's noise. Clipped at 5 of them.
        relocate: for a scene's blocks, mirror, swap and stretch their position in the scene, so
            that a network cannot learn one building's floor plan by heart.
    """

    rotate: bool = False
    tilt: float = 0.0
    stretch: float = 1.0
    per_axis: bool = False
    shift: float = 0.0
    jitter: float = 0.0
    relocate: bool = False

    def __call__(self, points: tf.Tensor, schema: Schema, seed: tf.Tensor) -> tf.Tensor:
        """Changes points [B, n, channels], as a pure function of the [2] seed."""
        seeds = iter(tf.unstack(tf.random.split(seed, 7)))
        batch = tf.shape(points)[0]

        def uniform(shape: list, low: float, high: float) -> tf.Tensor:
            return tf.random.stateless_uniform(shape, next(seeds), low, high)

        def normal(shape: list, deviation: float, limit: float) -> tf.Tensor:
            noise = tf.random.stateless_normal(shape, next(seeds))
            return deviation * tf.clip_by_value(noise, -limit, limit)

        turn = uniform([batch, 1], 0, 2 * math.pi * self.rotate) * [0, 0, 1]
        angles = turn + normal([batch, 3], self.tilt, 3)
        factors = uniform([batch, 1, 3 if self.per_axis else 1], 1 / self.stretch, self.stretch)
        points = transform(points, schema, angles, factors)
        xyz = points[..., :3] + uniform([batch, 1, 3], -self.shift, self.shift)
        if self.jitter:
            xyz += normal(tf.shape(xyz), self.jitter, 5)
        if self.relocate:
            mirror, swap = tf.split(uniform([batch, 1, 3], 0, 1) < 0.5, [2, 1], -1)
            plan = tf.where(mirror, 1 - points[..., -3:-1], points[..., -3:-1])
            height = points[..., -1:] * uniform([batch, 1, 1], 0.9, 1.1)
            plan = tf.where(swap, plan[..., ::-1], plan)
            points = tf.concat([points[..., :-3], plan, height], -1)
        return xyz if points.shape[-1] == 3 else tf.concat([xyz, points[..., 3:]], -1)


def transform(
    points: tf.Tensor, schema: Schema, angles: tf.Tensor, factors: tf.Tensor | float = 1.0
) -> tf.Tensor:
    """Turns points [B, n, channels] by Euler angles [B, 3], then stretches them. Normals follow."""
    from tensorflow_graphics.geometry.transformation import rotation_matrix_3d

    rotation = tf.linalg.matrix_transpose(rotation_matrix_3d.from_euler(angles))
    xyz = tf.matmul(points[..., :3], rotation * factors)
    if points.shape[-1] == 3:
        return xyz
    if "normals" not in schema.features:
        return tf.concat([xyz, points[..., 3:]], -1)
    columns = schema.columns("normals")
    before = points[..., columns]
    normals = tf.math.l2_normalize(tf.matmul(before, rotation / factors), -1)
    normals *= tf.norm(before, axis=-1, keepdims=True)
    return tf.concat(
        [xyz, points[..., 3 : columns.start], normals, points[..., columns.stop :]], -1
    )
