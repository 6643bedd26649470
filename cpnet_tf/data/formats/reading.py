"""The steps that every format shares on the way from a path to a Cloud."""

import dataclasses
import os
from pathlib import Path

import numpy as np

from cpnet_tf.data.formats import checks, registry
from cpnet_tf.data.formats.cloud import Cloud
from cpnet_tf.data.formats.contents import Contents
from cpnet_tf.data.formats.names import AXES, standard_names
from cpnet_tf.errors import InputError

READ_SUFFIXES = frozenset(registry.READERS)


def read_cloud(path: str | os.PathLike[str]) -> Cloud:
    """Reads a file's points, faces and attributes. No coordinate is changed.

    Raises:
        InputError: the file cannot be used. The message names it and the cause.
    """
    return _read(Path(path), with_fields=True)


def read_points(path: str | os.PathLike[str]) -> np.ndarray:
    """Returns [n, 3] float64: a file's finite points, or a mesh's vertices, as stored.

    Raises:
        InputError: the file cannot be used. The message names it and the cause.
    """
    return _read(Path(path), with_fields=False).points


def _read(path: Path, with_fields: bool) -> Cloud:
    # Holes and stray bit patterns make NumPy warn in casts and sums.
    with checks.naming(path, "is damaged or cut short"), np.errstate(all="ignore"):
        if path.is_dir():
            raise InputError("is a folder, not a file")
        size = path.stat().st_size
        reader = registry.handler(path, registry.READERS)
        if not size:
            raise InputError("is empty")
        contents: Contents = reader(path)
        checks.check_limit(len(contents.points))
        if not len(contents.points):
            raise InputError("holds no points")
        faces = _checked_faces(contents)
        if contents.soup and with_fields:
            faces = np.arange(len(contents.points), dtype=np.int64).reshape(-1, 3)
        columns = list(contents.columns) if with_fields else []
        names = standard_names([name for name, _ in columns])
        cloud = Cloud(
            points=contents.points,
            faces=faces,
            fields={
                name: values.astype(values.dtype.newbyteorder("="), copy=False)
                for name, (_, values) in zip(names, columns, strict=True)
                if name not in AXES
            },
            degrees=contents.degrees,
            single_precision=contents.single_precision,
            name=str(path),
            columns=tuple(names) if contents.numbered else (),
            misfits=contents.misfits,
            las_header=contents.las_header,
        )
        return _without_holes(cloud)


def _checked_faces(contents: Contents) -> np.ndarray | None:
    faces, count = contents.faces, len(contents.points)
    if faces is None or not len(faces):
        return None
    for index in (faces.min(), faces.max()):
        if not 0 <= index < count:
            raise InputError(
                f"a face's vertex index is out of range: {index} is not in 0 to {count - 1}"
            )
    return faces.astype(np.int64, copy=False)


def _without_holes(cloud: Cloud) -> Cloud:
    # One pass and no mask for the usual file: any hole makes the sum NaN or infinite.
    if np.isfinite(np.einsum("ij->", cloud.points)):
        return cloud
    finite = np.isfinite(cloud.points).all(axis=1)
    if not finite.any():
        raise InputError(f"none of its {len(finite):,} points has finite coordinates")
    faces = cloud.faces
    if faces is not None:
        faces = (np.cumsum(finite) - 1)[faces[finite[faces].all(axis=1)]]
        faces = faces if len(faces) else None
    return dataclasses.replace(cloud.take(finite), faces=faces, dropped=int((~finite).sum()))
