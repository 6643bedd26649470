"""Decides how a cloud's values are stored in a format with few types."""

from collections.abc import Collection, Mapping
from typing import BinaryIO

import numpy as np

from cpnet_tf.data.formats.cloud import Cloud
from cpnet_tf.data.formats.names import AXES, plain
from cpnet_tf.errors import InputError


def holds(dtype: np.dtype | type, values: np.ndarray) -> bool:
    """Whether a cast to the dtype and back changes no value."""
    with np.errstate(all="ignore"):
        cast = values.astype(dtype)
        # Both ways: a cast between signed and unsigned wraps, and wraps back.
        return all(
            np.array_equal(result, values, equal_nan=True)
            for result in (cast, cast.astype(values.dtype))
        )


def coordinates(cloud: Cloud) -> np.ndarray:
    """The [n, 3] points, as float32 if they were stored so and lose nothing by it."""
    single = cloud.single_precision and holds(np.float32, cloud.points)
    return cloud.points.astype(np.float32) if single else cloud.points


def check_labels_kept(cloud: Cloud, kept: Collection[str]) -> None:
    """Refuses to write a file that would lose the labels."""
    for name in ("label", "labels", "scalar_label"):
        if name in cloud.fields and name not in kept:
            raise InputError(f"this format cannot hold the field {name!r}: write CSV or NPZ")


def numeric_fields(cloud: Cloud) -> dict[str, np.ndarray]:
    """The fields that PLY, PCD and LAS can hold, in types that all their readers know."""
    kept: dict[str, np.ndarray] = {}
    for name, values in cloud.fields.items():
        kind, size = values.dtype.kind, values.dtype.itemsize
        options: list[type] = []
        if kind == "b":
            options = [np.uint8]
        elif kind == "f":
            options = [np.float32 if size <= 4 else np.float64]
        elif kind in "iu":
            options = [values.dtype.type] if size <= 4 else [np.int32, np.uint32, np.float64]
        dtype = next((option for option in options if holds(option, values)), None)
        if dtype is not None:
            kept[plain(name)] = values.astype(dtype, copy=False)
    check_labels_kept(cloud, kept)
    return kept


def to_records(cloud: Cloud, fields: Mapping[str, np.ndarray]) -> np.ndarray:
    """Packs x, y, z and the given fields into one little-endian structured array."""
    columns = dict(zip(AXES, coordinates(cloud).T, strict=True)) | dict(fields)
    dtype = [(name, values.dtype.newbyteorder("<")) for name, values in columns.items()]
    records = np.empty(len(cloud.points), dtype)
    for name, values in columns.items():
        records[name] = values
    return records


def color_levels(cloud: Cloud, dtype: type[np.unsignedinteger]) -> np.ndarray:
    """The [n, 3] colours, spread over the whole range of an unsigned type."""
    return np.rint(np.nan_to_num(cloud.feature("color")) * np.iinfo(dtype).max).astype(dtype)


def write_rows(
    file: BinaryIO, columns: list[np.ndarray], prefix: str = "", separator: str = " "
) -> None:
    """Writes [n] arrays side by side as text, each number in the fewest digits that read back."""
    step = 50_000
    for start in range(0, len(columns[0]), step):
        cells = [column[start : start + step].astype(str).tolist() for column in columns]
        rows = (f"{prefix}{separator.join(row)}\n" for row in zip(*cells, strict=True))
        file.write("".join(rows).encode())
