"""Which code handles which suffix. A format's module and library load on first use."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cpnet_tf.errors import InputError

READERS = {
    ".bin": "kitti.read",
    ".csv": "table.read",
    ".las": "las.read",
    ".laz": "las.read",
    ".npy": "arrays.read_npy",
    ".npz": "arrays.read_npz",
    ".obj": "obj.read",
    ".off": "off.read",
    ".pcd": "pcd.read",
    ".ply": "ply.read",
    ".pts": "table.read",
    ".stl": "stl.read",
    ".txt": "table.read",
    ".xyz": "table.read",
}
WRITERS = {
    ".bin": "kitti.write",
    ".csv": "table.write_csv",
    ".las": "las.write_las",
    ".laz": "las.write_laz",
    ".npy": "arrays.write_npy",
    ".npz": "arrays.write_npz",
    ".obj": "obj.write",
    ".off": "off.write",
    ".pcd": "pcd.write",
    ".ply": "ply.write",
    ".pts": "table.write_pts",
    ".txt": "table.write_xyz",
    ".xyz": "table.write_xyz",
}


def handler(path: Path, handlers: dict[str, str]) -> Callable[..., Any]:
    """Returns the function for the path's suffix, in any letter case."""
    if path.suffix.lower() not in handlers:
        raise InputError(f"the suffix {path.suffix!r} is not one of {' '.join(handlers)}")
    module, function = handlers[path.suffix.lower()].split(".")
    return getattr(importlib.import_module(f"{__package__}.{module}"), function)
