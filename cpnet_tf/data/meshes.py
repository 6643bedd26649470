"""Samples the surface of a mesh by area."""

import dataclasses
import functools

import numpy as np
import tensorflow as tf

from cpnet_tf.data.formats import Cloud
from cpnet_tf.data.formats.names import COLOR, NORMALS
from cpnet_tf.errors import InputError


def sample_surface(mesh: Cloud, count: int, add_normals: bool = False) -> Cloud:
    """Gives the same `count` points every time, in the mesh's coordinates and with its attributes.

    With `add_normals`, a mesh that has none gives each point its triangle's.
    """
    assert mesh.faces is not None
    a, b, c = (mesh.points[corner] for corner in mesh.faces.T)
    normals = np.cross(b - a, c - a)
    areas = np.linalg.norm(normals, axis=1)
    if not areas.any():
        raise InputError(f"{mesh.name}: has no extent to sample, since its triangles have no area")
    faces, weights = (x.numpy() for x in _sampler()(areas / areas.max(), np.int32(count)))
    corners = mesh.faces[faces]
    # From one corner, so that weights which miss 1 by a rounding cannot move far coordinates.
    offsets = mesh.points[corners] - a[faces, None]
    points = a[faces] + np.einsum("sv,svc->sc", weights, offsets)
    # Labels cannot be blended, so a point takes those of its nearest corner.
    samples = mesh.take(corners[np.arange(count), weights.argmax(1)])
    fields = dict(samples.fields)
    for name in fields.keys() & {*COLOR, *NORMALS, "intensity"}:
        blended = np.einsum("sv,sv->s", weights, mesh.fields[name][corners])
        dtype = fields[name].dtype
        fields[name] = (blended if dtype.kind == "f" else blended.round()).astype(dtype)
    if add_normals and not mesh.has("normals"):
        fields |= dict(zip(NORMALS, (normals[faces] / areas[faces, None]).T, strict=True))
    return dataclasses.replace(samples, points=points, fields=fields)


@functools.cache
def _sampler() -> tf.types.experimental.PolymorphicFunction:
    from tensorflow_graphics.geometry.representation.mesh import sampler

    def draw(areas: tf.Tensor, count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        # Two seeds, so that the place in a triangle is independent of the choice of triangle.
        faces = sampler.generate_random_face_indices(count, areas, seed=[0, 1], stateless=True)
        # A point of the triangle between the unit vectors is its own barycentric weights.
        weights, _ = sampler.area_weighted_random_sample_triangle_mesh(
            tf.eye(3), tf.constant([[0, 1, 2]]), count, seed=[0, 2], stateless=True
        )
        return faces, weights

    specs = [tf.TensorSpec([None], tf.float64), tf.TensorSpec([], tf.int32)]
    return tf.function(draw, input_signature=specs, autograph=False)
