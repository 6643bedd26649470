"""PCD, the Point Cloud Library's format, through pypcd4."""

import dataclasses
import itertools
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pypcd4

from cpnet_tf.data.formats import checks, storage, text
from cpnet_tf.data.formats.cloud import Cloud, is_whole
from cpnet_tf.data.formats.contents import Columns, Contents, by_name, from_columns
from cpnet_tf.data.formats.names import COLOR, NORMALS
from cpnet_tf.errors import InputError

_PACKED = ("rgb", "rgba")
_SHIFTS = {"red": 16, "green": 8, "blue": 0, "alpha": 24}
_PADDING = "padding__"


def read(path: Path) -> Contents:
    """Reads text, binary and compressed files of any version."""
    with text.open_text(path) as file:
        lines = filter(str.strip, file)
        header = _read_header(lines)
        if header.data == pypcd4.Encoding.ASCII:
            contents = _read_text(lines, header)
        else:
            contents = from_columns(_read_binary(path, header))
    return dataclasses.replace(contents, columns=_unpacked(contents.columns))


def _read_header(lines: Iterator[str]) -> Any:
    entries: dict[str, list[str]] = {}
    for line in itertools.islice(lines, 1000):
        key, *words = line.split()
        entries[key.upper()] = words
        if "DATA" in entries:
            break
    names = entries.get("FIELDS") or entries.get("COLUMNS")
    if not names or not entries.get("DATA"):
        raise InputError("has no PCD header with FIELDS and DATA lines, or it is cut short")
    if "POINTS" in entries:
        count = int(entries["POINTS"][0])
    else:
        count = int(entries["WIDTH"][0]) * int(entries.get("HEIGHT", "1")[0])
    checks.check_limit(count)
    if not count:
        raise InputError("holds no points")
    # Versions before 0.7 may leave these lines out.
    defaults = {"SIZE": "4", "TYPE": "F", "COUNT": "1"}
    layout: dict[str, Any] = {
        key.lower(): entries.get(key, [value] * len(names)) for key, value in defaults.items()
    }
    if any(len(words) != len(names) for words in layout.values()):
        raise InputError("the header's FIELDS, SIZE, TYPE and COUNT lines differ in length")
    return pypcd4.MetaData(
        fields=tuple(f"{_PADDING}{i}" if name == "_" else name for i, name in enumerate(names)),
        points=count,
        width=count,
        data=pypcd4.Encoding(entries["DATA"][0].lower()),
        **layout,
    )


def _read_text(lines: Iterator[str], header: Any) -> Contents:
    dtype = header.build_dtype()
    dtypes = {name: dtype[name] for name in dtype.names}
    first = next(lines, "")
    if len(first.split()) < len(dtypes):  # PCL declares padding that it does not print.
        dtypes = {name: value for name, value in dtypes.items() if not name.startswith(_PADDING)}
    table = text.load_rows(itertools.chain([first], lines), header.points, "points", len(dtypes))
    text.check_no_more(lines)
    for (name, _), cell, values in zip(dtypes.items(), first.split(), table.T, strict=True):
        # Some writers declare a float colour and print its bits as an integer.
        if name.lower() in _PACKED and cell.isdigit() and is_whole(values).all():
            dtypes[name] = np.dtype(np.uint32)
    return text.from_typed_rows(table, dtypes)


def _read_binary(path: Path, header: Any) -> dict[str, np.ndarray]:
    dtype = header.build_dtype()
    with path.open("rb") as file:
        next(line for line in file if line.lstrip().upper().startswith(b"DATA"))
        bytes_left = path.stat().st_size - file.tell()
        if header.data == pypcd4.Encoding.BINARY:
            if bytes_left < header.points * dtype.itemsize:
                raise checks.count_error(header.points, bytes_left // dtype.itemsize)
            records = np.fromfile(file, dtype, header.points)
            checks.check_end(file)
            return by_name(records)
        packed, unpacked = struct.unpack("<II", file.read(8).ljust(8, b"\xff"))
    if packed > bytes_left - 8:
        raise InputError("the compressed points are cut short")
    if unpacked != header.points * dtype.itemsize:
        raise checks.count_error(header.points, unpacked // dtype.itemsize)
    arrays = iter(by_name(pypcd4.PointCloud.from_path(path).pc_data).values())
    columns: list[np.ndarray] = []
    for count in header.count:
        parts = list(itertools.islice(arrays, count))
        # A field of several values is stored point by point; pypcd4 cuts it into equal runs.
        columns += parts if count == 1 else list(np.concatenate(parts).reshape(-1, count).T)
    return dict(zip(dtype.names, columns, strict=True))


def _unpacked(columns: Columns) -> Columns:
    for name, values in columns:
        if name.lower() in _PACKED:
            is_bits = values.dtype.itemsize == 4
            bits = values.view(np.uint32) if is_bits else values.astype(np.int64)
            for channel in list(_SHIFTS)[: len(name)]:
                yield channel, (bits >> _SHIFTS[channel]).astype(np.uint8)
        elif not name.startswith(_PADDING):
            yield name, values


def write(file: BinaryIO, cloud: Cloud) -> None:
    """Writes binary, with 8-bit colours packed and normals named as PCL expects."""
    fields = storage.numeric_fields(cloud)
    channels = [name for name in _SHIFTS if name in fields and fields[name].dtype == np.uint8]
    if set(COLOR) <= set(channels):
        bits = np.zeros(len(cloud.points), np.uint32)
        for channel in channels:
            bits |= fields.pop(channel).astype(np.uint32) << _SHIFTS[channel]
        fields |= {"rgba": bits} if "alpha" in channels else {"rgb": bits.view(np.float32)}
    if cloud.has("normals"):
        fields |= {f"normal_{name[1]}": fields.pop(name) for name in NORMALS}
    columns = by_name(storage.to_records(cloud, fields))
    dtypes = [values.dtype for values in columns.values()]
    result = pypcd4.PointCloud.from_points(list(columns.values()), list(columns), dtypes)
    result.save(file, encoding=pypcd4.Encoding.BINARY)
