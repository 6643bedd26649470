"""Writes a Cloud so that the path holds either the whole new file or what it held before."""

import os
import uuid
from pathlib import Path

import numpy as np

from cpnet_tf.data.formats import checks, registry
from cpnet_tf.data.formats.cloud import Cloud
from cpnet_tf.errors import InputError

WRITE_SUFFIXES = frozenset(registry.WRITERS)


def write_cloud(path: str | os.PathLike[str], cloud: Cloud, overwrite: bool = False) -> None:
    """Writes the format that the suffix names, with the attributes that it can hold.

    Raises:
        InputError: the file exists and `overwrite` is false, the format would lose the labels or
            the coordinates, or the path cannot be written.
    """
    path = Path(path)
    with checks.naming(path, "cannot be written"):
        writer = registry.handler(path, registry.WRITERS)
        _check_free(path, overwrite)
        if not len(cloud.points) or not np.isfinite(cloud.points).all():
            raise InputError("the cloud to write is empty, or has coordinates that are not finite")
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with partial.open("x+b") as file:
                writer(file, cloud)
            _check_free(path, overwrite)  # A large file takes long enough for another to appear.
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _check_free(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise InputError("is a folder, not a file")
    if os.path.lexists(path) and not overwrite:
        raise InputError("already exists, and overwriting was not asked for")
