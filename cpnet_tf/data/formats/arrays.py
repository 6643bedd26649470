"""NumPy's NPY and NPZ. Headers are read first, and pickles never."""

import dataclasses
import math
import zipfile
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from cpnet_tf.data.formats import checks, layouts, storage
from cpnet_tf.data.formats.cloud import Cloud
from cpnet_tf.data.formats.contents import Columns, Contents, by_name, from_columns, is_single
from cpnet_tf.data.formats.names import AXES, COLOR, NORMALS
from cpnet_tf.data.formats.polygons import triangulate
from cpnet_tf.errors import InputError

_POINT_KEYS = ("points", "xyz", "vertices", "coords", "coord", "pos", "point_cloud", "pc")
_FACE_KEYS = ("faces", "triangles")
_COLOR_KEYS = ("colors", "color", "colours", "colour", "rgb", "rgba", "vertex_colors")
_NORMAL_KEYS = ("normals", "normal", "vertex_normals")
_MOST_COLUMNS = 256


@dataclasses.dataclass(frozen=True)
class _Header:
    shape: tuple[int, ...]
    dtype: np.dtype
    bytes_left: int

    @property
    def is_table(self) -> bool:
        """Whether the array is [n, c >= 3] numbers, perhaps as a batch of one."""
        shape = self.shape
        is_matrix = len(shape) == 2 or (len(shape) == 3 and shape[0] == 1)
        return is_matrix and shape[-1] >= 3 and self.dtype.kind in "iuf"

    def check_size(self) -> None:
        if self.dtype.hasobject:
            raise InputError("holds pickled Python objects, which are never loaded: save numbers")
        count = math.prod(self.shape)
        if count * self.dtype.itemsize != self.bytes_left:
            raise checks.count_error(count, self.bytes_left // self.dtype.itemsize, "values")

    def check_points(self) -> None:
        checks.check_limit(math.prod(self.shape[:-1] if self.is_table else self.shape[:1]))
        self.check_size()
        if self.dtype.names:
            return
        if not self.is_table:
            raise InputError(
                f"expected numbers of shape [n, 3 or more], got {self.dtype} {list(self.shape)}"
            )
        rows, width = self.shape[-2:]
        if width > _MOST_COLUMNS or (rows in (3, 4, 6) and width > 16):
            raise InputError(f"has shape {list(self.shape)}: save it with one row for each point")


def _read_header(file: IO[bytes], size: int) -> _Header:
    if file.read(len(npy.MAGIC_PREFIX)) != npy.MAGIC_PREFIX:
        raise InputError("is not a NumPy array (a pickle is never loaded)")
    parse = npy.read_array_header_1_0 if file.read(2)[:1] == b"\1" else npy.read_array_header_2_0
    shape, _, dtype = parse(file)
    return _Header(shape, dtype, size - file.tell())


def _from_array(array: np.ndarray) -> Contents:
    if array.dtype.names:
        parts = by_name(array.reshape(-1))
        columns = dict(pair for name in parts for pair in _split(name, parts[name]))
        return dataclasses.replace(from_columns(columns), numbered=True)
    table = array.reshape(array.shape[-2:])
    return Contents(
        table[:, :3],
        layouts.headerless(table),
        numbered=True,
        single_precision=is_single(table.dtype),
    )


def _split(key: str, array: np.ndarray) -> Columns:
    """Cuts an [n, ...] array into named [n] columns."""
    table = array.reshape(len(array), math.prod(array.shape[1:]))
    width = table.shape[1]
    names = [key] if width == 1 else [f"{key}_{i}" for i in range(width)]
    if key.lower() in _COLOR_KEYS and width in (3, 4):
        names = [*COLOR, "alpha"][:width]
    elif key.lower() in _NORMAL_KEYS and width == 3:
        names = list(NORMALS)
    return zip(names, table.T, strict=True)


def read_npy(path: Path) -> Contents:
    """Reads an [n, c] array, or a structured one with x, y and z."""
    with path.open("rb") as file:
        _read_header(file, path.stat().st_size).check_points()
    return _from_array(np.load(path, allow_pickle=False))


def read_npz(path: Path) -> Contents:
    """Reads the points, the faces, and every other array with one row a point."""
    if not zipfile.is_zipfile(path):
        raise InputError("is not an NPZ archive, or it is cut short")
    headers = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.filename.endswith(".npy"):
                with archive.open(member) as file:
                    headers[member.filename[:-4]] = _read_header(file, member.file_size)
    keys = {key.lower(): key for key in headers}
    used = _point_keys(headers, keys)
    if len(used) == 1:
        headers[used[0]].check_points()
        contents = _from_array(_load(path, used[0], headers))
    else:
        contents = from_columns({key: _load(path, key, headers).reshape(-1) for key in used})
    faces = None
    for key in (keys[name] for name in _FACE_KEYS if name in keys):
        if len(headers[key].shape) == 2 and headers[key].dtype.kind in "iu":
            faces = triangulate(_load(path, key, headers))
            used.append(key)
    others = {k: h for k, h in headers.items() if k not in used and not h.dtype.hasobject}
    count = len(contents.points)
    fitting = [
        key
        for key, header in others.items()
        if count in header.shape[:1] or header.shape == (1, count)
    ]

    def columns() -> Columns:
        named = [
            pair for k in fitting for pair in _split(k, _load(path, k, headers).reshape(count, -1))
        ]
        taken = {name.lower() for name, _ in named}
        # A name that the file gives wins over one guessed from a column's values.
        yield from (("" if name in taken - {*AXES} else name, v) for name, v in contents.columns)
        yield from named

    misfits = {key.lower(): header.shape for key, header in others.items() if key not in fitting}
    return dataclasses.replace(contents, columns=columns(), faces=faces, misfits=misfits)


def _point_keys(headers: dict[str, _Header], keys: dict[str, str]) -> list[str]:
    """The one array that holds the points, or the three that hold x, y and z."""
    for name in _POINT_KEYS:
        if name in keys:
            return [keys[name]]
    if set(AXES) <= set(keys):
        return [keys[axis] for axis in AXES]
    known = (*_FACE_KEYS, *_COLOR_KEYS, *_NORMAL_KEYS)
    tables = [
        key for key, header in headers.items() if header.is_table and key.lower() not in known
    ]
    if len(tables) != 1 and len(headers) != 1:
        listing = ", ".join(f"{key} {list(header.shape)}" for key, header in headers.items())
        raise InputError(
            f"cannot tell which array holds the points: name it 'points' ({listing or 'no arrays'})"
        )
    return tables or list(headers)


def _load(path: Path, key: str, headers: dict[str, _Header]) -> np.ndarray:
    checks.check_limit(max(headers[key].shape, default=0))
    headers[key].check_size()
    with np.load(path, allow_pickle=False) as archive:
        return archive[key]


def _without_objects(cloud: Cloud) -> dict[str, np.ndarray]:
    return {k: v.astype(str) if v.dtype.hasobject else v for k, v in cloud.fields.items()}


def write_npy(file: BinaryIO, cloud: Cloud) -> None:
    """Writes [n, c] if that reads back with the same names and types, else a structured array."""
    points, fields = storage.coordinates(cloud), _without_objects(cloud)
    array = storage.to_records(cloud, fields)
    if all(values.dtype == points.dtype for values in fields.values()):
        table = np.column_stack([points, *fields.values()])
        names = layouts.guess_names(table[:, 3:])
        if [name or f"column_{i}" for i, name in enumerate(names, 3)] == list(fields):
            array = table
    np.save(file, array, allow_pickle=False)


def write_npz(file: BinaryIO, cloud: Cloud) -> None:
    """Writes `points`, `faces`, `colors` and `normals`, and each other field under its name."""
    arrays: dict[str, Any] = _without_objects(cloud)
    for feature, key, names in (("color", "colors", COLOR), ("normals", "normals", NORMALS)):
        if cloud.has(feature) and key not in arrays:
            arrays[key] = np.column_stack([arrays.pop(name) for name in names])
    if "points" in arrays:
        raise InputError("a field named 'points' would take the place of the coordinates")
    arrays["points"] = storage.coordinates(cloud)
    if cloud.faces is not None:
        arrays["faces"] = cloud.faces
    # np.savez would take a field named `file` for its own argument.
    with zipfile.ZipFile(file, "w") as archive:
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
