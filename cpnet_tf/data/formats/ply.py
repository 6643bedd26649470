"""PLY, as text and as binary of either byte order.

NumPy parses the body. trimesh's loader cannot tell a face row from a vertex row, and refuses
binary files that mix triangles and quads.
"""

import dataclasses
import itertools
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from cpnet_tf.data.formats import checks, storage, text
from cpnet_tf.data.formats.cloud import Cloud
from cpnet_tf.data.formats.contents import Contents, from_columns
from cpnet_tf.data.formats.polygons import read_polygons, triangulate
from cpnet_tf.errors import InputError

_TYPES = {
    "char": "int8",
    "uchar": "uint8",
    "short": "int16",
    "ushort": "uint16",
    "int": "int32",
    "uint": "uint32",
    "float": "float32",
    "double": "float64",
}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


@dataclasses.dataclass
class _Element:
    """One block of rows. `lengths` has the type of the length of each property that is a list."""

    name: str
    count: int
    dtypes: dict[str, np.dtype] = dataclasses.field(default_factory=dict)
    lengths: dict[str, np.dtype] = dataclasses.field(default_factory=dict)

    @property
    def corners(self) -> str | None:
        """The property that lists each face's vertices."""
        if self.name != "face" or not self.count:
            return None
        named = (name for name in self.lengths if name.lower().startswith("vertex_ind"))
        return next(itertools.chain(named, self.lengths), None)

    @property
    def rows(self) -> str:
        return {"vertex": "vertices", "face": "faces"}.get(self.name, f"{self.name} rows")


def read(path: Path) -> Contents:
    """Reads the vertices with their scalar properties, and the faces."""
    with text.open_text(path) as file:
        lines = filter(str.strip, file)
        is_text, elements = _read_header(lines)
        if is_text:
            return _read_text(lines, elements)
    with path.open("rb") as binary:
        next(line for line in binary if line.strip().lower() == b"end_header")
        return _read_binary(binary, elements, path.stat().st_size)


def _read_header(lines: Iterator[str]) -> tuple[bool, list[_Element]]:
    if next(lines, "").strip().lower() != "ply":
        raise InputError("is not a PLY file: the first line is not 'ply'")
    order = "="
    elements: list[_Element] = []
    for line in lines:
        keyword, *words = line.split()
        try:
            match keyword.lower(), words:
                case "format", _:
                    order = _BYTE_ORDERS[words[0].lower()]
                case "element", _:
                    elements.append(_Element(words[0].lower(), int(words[1])))
                case "property", ["list", length, item, name]:
                    elements[-1].lengths[name] = _dtype(length, order)
                    elements[-1].dtypes[name] = _dtype(item, order)
                case "property", _:
                    name = "_".join(words[1:])
                    while name in elements[-1].dtypes:
                        name += "_"
                    elements[-1].dtypes[name] = _dtype(words[0], order)
                case "end_header", _:
                    break
        except (LookupError, TypeError, ValueError):
            raise InputError(f"cannot read the header line {line.strip()[:60]!r}") from None
    else:
        raise InputError("the header has no 'end_header' line: the file is cut short")
    vertices = next((element.count for element in elements if element.name == "vertex"), 0)
    checks.check_limit(vertices)
    if not vertices:
        raise InputError("holds no points")
    if any(element.count < 0 for element in elements):
        raise InputError("the header declares a negative count")
    return order == "=", [element for element in elements if element.count and element.dtypes]


def _dtype(name: str, order: str) -> np.dtype:
    return np.dtype(order + np.dtype(_TYPES.get(name.lower(), name.lower())).str[1:])


def _read_text(lines: Iterator[str], elements: list[_Element]) -> Contents:
    contents, faces = Contents(np.empty((0, 3))), None
    for element in elements:
        if element.name == "vertex":
            scalars = {k: v for k, v in element.dtypes.items() if k not in element.lengths}
            rows = (_without_lists(line, element) for line in lines) if element.lengths else lines
            table = text.load_rows(rows, element.count, element.rows, len(scalars))
            contents = text.from_typed_rows(table, scalars)
        elif element.corners:
            before = itertools.takewhile(element.corners.__ne__, element.dtypes)
            faces = read_polygons(lines, element.count, [k in element.lengths for k in before])
        elif (found := sum(1 for _ in itertools.islice(lines, element.count))) != element.count:
            raise checks.count_error(element.count, found, element.rows)
    text.check_no_more(lines)
    return dataclasses.replace(contents, faces=faces)


def _without_lists(line: str, element: _Element) -> str:
    cells = line.split()
    position = 0
    for name in element.dtypes:
        if name in element.lengths:
            del cells[position : position + 1 + int(cells[position])]
        else:
            position += 1
    return " ".join(cells)


def _read_binary(file: BinaryIO, elements: list[_Element], size: int) -> Contents:
    contents, faces = Contents(np.empty((0, 3))), None
    for element in elements:
        columns = _read_element(file, element, size - file.tell())
        if element.name == "vertex":
            scalars = (name for name in columns if name not in element.lengths)
            contents = from_columns({name: np.asarray(columns[name]) for name in scalars})
        elif element.corners:
            faces = triangulate(columns[element.corners])
    checks.check_end(file)
    return dataclasses.replace(contents, faces=faces)


def _read_element(file: BinaryIO, element: _Element, bytes_left: int) -> dict[str, Any]:
    """Reads all rows at once if their lists are as long as the first row's, else one by one."""
    start = file.tell()
    shortest = sum(dtype.itemsize for dtype in (element.dtypes | element.lengths).values())
    if element.count * shortest > bytes_left:
        raise checks.count_error(element.count, bytes_left // shortest, element.rows)
    first = _walk(file, element, 1)
    layout: list[Any] = []
    for name, dtype in element.dtypes.items():
        if name in element.lengths:
            layout += [
                (f"{name} length", element.lengths[name]),
                (name, dtype, (len(first[name][0]),)),
            ]
        else:
            layout.append((name, dtype))
    file.seek(start)
    if element.count * np.dtype(layout).itemsize <= bytes_left:
        rows = np.fromfile(file, np.dtype(layout), element.count)
        if all((rows[f"{name} length"] == rows[name].shape[1]).all() for name in element.lengths):
            return {name: rows[name] for name in element.dtypes}
        file.seek(start)
    return _walk(file, element, element.count)


def _walk(file: BinaryIO, element: _Element, count: int) -> dict[str, Any]:
    def unpack(dtype: np.dtype, items: int = 1) -> tuple[Any, ...]:
        letter = {"l": "q", "L": "Q"}.get(dtype.char, dtype.char)  # struct's long is 4 bytes.
        code = f"{dtype.str[0].replace('|', '<')}{items}{letter}"
        return struct.unpack(code, file.read(min(max(items, 0), 1 << 20) * dtype.itemsize))

    columns: dict[str, Any] = {name: [] for name in element.dtypes}
    for row in range(count):
        try:
            for name, dtype in element.dtypes.items():
                if name in element.lengths:
                    columns[name].append(unpack(dtype, *unpack(element.lengths[name])))
                else:
                    columns[name] += unpack(dtype)
        except struct.error:
            raise checks.count_error(element.count, row, element.rows) from None
    return {
        name: values if name in element.lengths else np.array(values, element.dtypes[name])
        for name, values in columns.items()
    }


def write(file: BinaryIO, cloud: Cloud) -> None:
    """Writes little-endian binary, with every numeric field and the faces."""
    records = storage.to_records(cloud, storage.numeric_fields(cloud))
    types = {numpy_name: name for name, numpy_name in _TYPES.items()}
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(records)}"]
    header += [f"property {types[records[n].dtype.name]} {n}" for n in records.dtype.names or ()]
    faces = np.empty(0 if cloud.faces is None else len(cloud.faces), "u1, (3,)<i4")
    if len(faces):
        faces["f0"], faces["f1"] = 3, cloud.faces
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
    file.write("\n".join([*header, "end_header\n"]).encode())
    records.tofile(file)
    faces.tofile(file)
