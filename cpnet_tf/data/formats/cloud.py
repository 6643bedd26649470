"""The points of one file, with their attributes."""

import dataclasses
import re
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cpnet_tf.data.formats.names import AXES, COLOR, NORMALS, plain, standard_names
from cpnet_tf.errors import InputError

_FEATURES = {"color": COLOR, "normals": NORMALS, "intensity": ("intensity",)}


def is_whole(values: np.ndarray) -> np.ndarray:
    """Marks the values that are integers, whatever their dtype."""
    if values.dtype.kind != "f":
        return np.full(values.shape, values.dtype.kind in "biu")
    return np.isfinite(values) & (values == np.rint(values))


@dataclasses.dataclass(frozen=True, eq=False)
class Cloud:
    """A point cloud or a mesh.

    Attributes:
        points: [n, 3] float64 coordinates, as stored.
        faces: [f, 3] int64 triangles, or None.
        fields: the other attributes, [n] each, in their stored dtypes under lower-case names.
        dropped: rows of the file that were left out because a coordinate was not finite.
        degrees: whether the file declares x and y to be longitude and latitude.
        single_precision: whether the file stored its coordinates as float32 or less.
        name: the path, for messages.
        columns: the names of a table's or an array's columns, in the file's order.
        misfits: shapes of the arrays in an NPZ file that do not have one row a point.
        white: the stored value of a full colour channel; None to judge it from the values.
        las_header: the laspy header of a LAS or LAZ file.
    """

    points: np.ndarray
    faces: np.ndarray | None = None
    fields: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    dropped: int = 0
    degrees: bool = False
    single_precision: bool = False
    name: str = "the cloud"
    columns: tuple[str, ...] = ()
    misfits: dict[str, tuple[int, ...]] = dataclasses.field(default_factory=dict)
    white: int | None = None
    las_header: Any = None

    def __post_init__(self) -> None:
        points = np.asarray(self.points, np.float64)
        if points.ndim != 2 or points.shape[1] != 3:
            raise InputError(f"{self.name}: expected points of shape [n, 3], got {points.shape}")
        fields = {name.lower(): np.asarray(values) for name, values in self.fields.items()}
        object.__setattr__(self, "points", points)
        object.__setattr__(self, "fields", fields)
        for name, values in fields.items():
            if name in AXES:
                raise InputError(f"{self.name}: {name!r} is a coordinate, and cannot be a field")
            if values.shape != (len(points),):
                raise self._length_error(name, values.shape)

    def take(self, indices: ArrayLike) -> "Cloud":
        """Returns those rows with their attributes, and no faces."""
        rows = np.asarray(indices)
        rows = rows if rows.size else rows.astype(np.int64)
        return dataclasses.replace(
            self,
            points=self.points[rows],
            faces=None,
            fields={name: values[rows] for name, values in self.fields.items()},
            # A dark corner of a 16-bit scan must not pass for 8-bit.
            white=self._white() if self.has("color") else None,
        )

    def with_fields(self, **arrays: ArrayLike) -> "Cloud":
        """Returns a copy with these [n] fields added or replaced."""
        added = {name.lower(): np.asarray(values) for name, values in arrays.items()}
        white = self.white if added.keys().isdisjoint(COLOR) else None
        return dataclasses.replace(self, fields=self.fields | added, white=white)

    def has(self, feature: str) -> bool:
        """Whether the cloud has the feature "color", "normals" or "intensity"."""
        if feature not in _FEATURES:
            raise InputError(f"unknown feature {feature!r}: choose from {', '.join(_FEATURES)}")
        return all(
            name in self.fields and self.fields[name].dtype.kind in "biuf"
            for name in _FEATURES[feature]
        )

    def feature(self, name: str) -> np.ndarray:
        """Returns [n, c] float32 "color" (0 to 1), "normals" or "intensity" (both as stored)."""
        if not self.has(name):
            raise self._absent_error(name)
        values = np.stack([self.fields[part] for part in _FEATURES[name]], 1).astype(np.float32)
        return np.clip(values / self._white(), 0, 1) if name == "color" else values

    def labels(self, field: str | int) -> np.ndarray:
        """Returns [n] int64 labels from a field, or from a column of a table or an array.

        Args:
            field: a name in any letter case, or a column number from 0 (negative: from the end).
        """
        name = self._field_name(str(field).strip())
        values = self.fields[name]
        whole = is_whole(values)
        if values.dtype.kind in "uf":
            whole &= np.abs(values.astype(np.float64)) < 2.0**63
        if not whole.all():
            row = int(whole.argmin())
            raise InputError(
                f"{self.name}: labels must be integers, but {name!r} is "
                f"{values[row].item()!r} at point {row}"
            )
        return values.astype(np.int64)

    def _field_name(self, field: str) -> str:
        if re.fullmatch(r"[+-]?\d+", field):
            return self._column_name(int(field))
        name = plain(field)
        bare = name.removeprefix("scalar_")
        usual = standard_names([field])[0]
        for option in (
            field.lower(),
            name,
            bare,
            f"scalar_{bare}",
            usual,
            f"{bare}s",
            bare.removesuffix("s"),
        ):
            if option in self.fields:
                return option
            if option in self.misfits:
                raise self._length_error(option, self.misfits[option])
        raise self._absent_error(f"field {field!r}")

    def _column_name(self, number: int) -> str:
        count = len(self.columns)
        if not count:
            raise self._absent_error("numbered columns, so give the field's name")
        if not -count <= number < count:
            raise InputError(f"{self.name}: has no column {number}, only 0 to {count - 1}")
        if self.columns[number] not in self.fields:
            raise InputError(f"{self.name}: column {number} is a coordinate, not a label")
        return self.columns[number]

    def _white(self) -> int:
        if self.white is not None:
            return self.white
        channels = [self.fields[name] for name in COLOR]
        top = max(np.nanmax(channel, initial=0) for channel in channels)
        # Interpolated float colours overshoot 1 a little.
        if top < 2 and any(channel.dtype.kind == "f" for channel in channels):
            return 1
        return 255 if top < 256 else 65535

    def _absent_error(self, what: str) -> InputError:
        fields = ", ".join(self.fields) or "none"
        unnamed = any(name.startswith("column_") for name in self.fields)
        hint = "; a header row can name the columns" if unnamed else ""
        return InputError(f"{self.name}: has no {what} (its fields: {fields}){hint}")

    def _length_error(self, name: str, shape: tuple[int, ...]) -> InputError:
        return InputError(
            f"{self.name}: {name!r} has shape {list(shape)}, "
            f"but there are {len(self.points)} points and each needs one value"
        )
