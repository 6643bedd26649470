"""What a format's reader hands back, before holes are dropped and names are unified."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from cpnet_tf.data.formats.names import AXES, plain
from cpnet_tf.errors import InputError

Columns = Iterable[tuple[str, np.ndarray]]


@dataclasses.dataclass(frozen=True)
class Contents:
    """The rows of a file. Attributes that share a name with Cloud's mean the same.

    Attributes:
        points: [n, 3] coordinates in any numeric dtype, holes included.
        columns: (stored name, [n] values) pairs; any named x, y or z only hold a place. Readers
            give a generator where attributes take work, which `read_points` then never does.
        numbered: whether the columns are a table's, in its order.
        soup: whether every three rows are a triangle, in place of `faces`.
    """

    points: np.ndarray
    columns: Columns = ()
    faces: np.ndarray | None = None
    numbered: bool = False
    soup: bool = False
    degrees: bool = False
    single_precision: bool = False
    misfits: dict[str, tuple[int, ...]] = dataclasses.field(default_factory=dict)
    las_header: Any = None


def is_single(dtype: np.dtype) -> bool:
    """Whether a dtype rounds as float32 does, or worse. Integers do not round."""
    return dtype.kind == "f" and dtype.itemsize <= 4


def axis_positions(names: Sequence[str]) -> list[int]:
    """Finds x, y and z among stored names, in any letter case."""
    plain_names = [plain(name) for name in names]
    if not set(AXES) <= set(plain_names):
        raise InputError(f"has no x, y and z (its fields: {', '.join(names) or 'none'})")
    return [plain_names.index(axis) for axis in AXES]


def pick_points(table: np.ndarray, positions: Sequence[int]) -> np.ndarray:
    """Takes three columns of an [n, c] table, without a copy when they are side by side."""
    first = positions[0]
    if list(positions) == [first, first + 1, first + 2]:
        return table[:, first : first + 3]
    return table[:, positions]


def from_columns(columns: Mapping[str, np.ndarray]) -> Contents:
    """Wraps named [n] arrays, three of which are x, y and z."""
    arrays = list(columns.values())
    axes = [arrays[position] for position in axis_positions(list(columns))]
    return Contents(
        np.stack(axes, axis=1, dtype=np.float64),
        columns.items(),
        single_precision=any(is_single(axis.dtype) for axis in axes[:2]),
    )


def by_name(records: np.ndarray) -> dict[str, np.ndarray]:
    """Views a structured array as its columns."""
    return {name: records[name] for name in records.dtype.names or ()}
