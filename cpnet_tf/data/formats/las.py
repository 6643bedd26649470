"""LAS and LAZ, through laspy."""

import copy
import re
from pathlib import Path
from typing import Any, BinaryIO

import laspy
import numpy as np

from cpnet_tf.data.formats import checks, laz_chunks, storage
from cpnet_tf.data.formats.cloud import Cloud
from cpnet_tf.data.formats.contents import Columns, Contents
from cpnet_tf.data.formats.names import COLOR, standard_names
from cpnet_tf.errors import InputError

_MODEL_TYPE_KEY, _GEOGRAPHIC_KEY, _PROJECTED_KEY = 1024, 2048, 3072
_GEOGRAPHIC_MODEL = 2
# Marks an extra dimension that stands in for a standard one whose type cannot hold the values.
_STAND_IN = "cpnet_"
_RECORD_HEADER_BYTES = 54
_LARGEST_STEP = 2**31 - 1


def read(path: Path) -> Contents:
    """Reads scaled coordinates and every dimension."""
    with path.open("rb") as file:
        _check_start(file.read(375), path.stat().st_size)
        file.seek(0)
        header = laspy.LasHeader.read_from(file)
        checks.check_limit(header.point_count)
        _check_count(file, header, path.stat().st_size)
    data = laspy.read(path)
    points = np.empty((len(data.points), 3))
    for axis, name in enumerate("XYZ"):
        np.multiply(data.points.array[name], header.scales[axis], out=points[:, axis])
        points[:, axis] += header.offsets[axis]
    return Contents(
        points, _columns(data), degrees=_is_geographic(data.header), las_header=data.header
    )


def _check_start(start: bytes, size: int) -> None:
    """laspy trusts the counts of metadata records, and would loop through billions."""
    if not start.startswith(b"LASF"):
        raise InputError("is not a LAS or LAZ file: it does not start with 'LASF'")
    records = int.from_bytes(start[100:104], "little")
    if start[25:26] >= b"\4":  # Version 1.4 adds extended records.
        records += int.from_bytes(start[243:247], "little")
    if records * _RECORD_HEADER_BYTES > size:
        raise InputError(f"the header declares {records:,} metadata records: it is damaged")


def _check_count(file: BinaryIO, header: Any, size: int) -> None:
    if header.are_points_compressed and header.point_count:
        laz_chunks.check_count(file, header, size)
        return
    later = (
        header.start_of_first_evlr * bool(header.number_of_evlrs),
        header.start_of_waveform_data_packet_record,
    )
    end = min([size, *(start for start in later if start >= header.offset_to_point_data)])
    found, rest = divmod(max(end - header.offset_to_point_data, 0), header.point_format.size)
    # Bytes after the points are legal, but whole records there mean a stale count.
    if found < header.point_count or (found > header.point_count and not rest):
        raise checks.count_error(header.point_count, found)


def _is_geographic(header: Any) -> bool:
    records = [*header.vlrs, *(header.evlrs or ())]
    for record in records:
        wkt = getattr(record, "string", "").upper()
        if re.search(r"\b(PROJCS|PROJCRS|PROJECTEDCRS|GEOCCS|LOCAL_CS|ENGCRS)\s*\[", wkt):
            return False
        if re.search(r"\b(GEOGCS|GEOGCRS|GEOGRAPHICCRS)\s*\[|\bCS\s*\[\s*ELLIPSOIDAL", wkt):
            return True
    keys = {k.id: k.value_offset for record in records for k in getattr(record, "geo_keys", ())}
    if _PROJECTED_KEY in keys and keys[_PROJECTED_KEY] not in (0, 32767):  # Unset, user-defined.
        return False
    if _MODEL_TYPE_KEY in keys:
        return bool(keys[_MODEL_TYPE_KEY] == _GEOGRAPHIC_MODEL)
    return _GEOGRAPHIC_KEY in keys and _PROJECTED_KEY not in keys


def _slots(point_format: Any) -> dict[str, tuple[Any, int | None]]:
    """Maps each field's name to its dimension, and to its place if that holds several values."""
    slots: dict[str, tuple[Any, int | None]] = {}
    for dimension in list(point_format.dimensions)[3:]:
        name = dimension.name.removeprefix(_STAND_IN)
        if dimension.num_elements == 1:
            slots[name] = (dimension, None)
        else:
            slots |= {f"{name}_{i}": (dimension, i) for i in range(dimension.num_elements)}
    return dict(zip(standard_names(["x", "y", "z", *slots])[3:], slots.values(), strict=True))


def _columns(data: Any) -> Columns:
    for name, (dimension, place) in _slots(data.point_format).items():
        values = np.asarray(data[dimension.name])
        yield name, values if place is None else values[:, place]


def write_las(file: BinaryIO, cloud: Cloud) -> None:
    """Writes LAS. A cloud from a LAS file keeps its grid, CRS and dimensions."""
    _to_las(cloud).write(file, do_compress=False)


def write_laz(file: BinaryIO, cloud: Cloud) -> None:
    """Writes the same, compressed."""
    _to_las(cloud).write(file, do_compress=True)


def _to_las(cloud: Cloud) -> Any:
    fields = storage.numeric_fields(cloud)
    if cloud.las_header is None:
        header = laspy.LasHeader(version="1.4", point_format=7 if cloud.has("color") else 6)
        if cloud.has("color"):
            fields |= dict(zip(COLOR, storage.color_levels(cloud, np.uint16).T, strict=True))
        ones = np.ones(len(cloud.points), np.uint8)  # The format counts returns from 1.
        fields = {"return_number": ones, "number_of_returns": ones} | fields
    else:
        header = copy.deepcopy(cloud.las_header)
        # A COPC index describes the old order of the points.
        for records in (header.vlrs, header.evlrs or []):
            records[:] = [record for record in records if record.user_id != "copc"]
        if header.version.minor == 0:  # laspy reads LAS 1.0 but does not write it.
            header.version = laspy.header.Version(1, 1)
        fields |= {
            k: v for k, v in cloud.fields.items() if v.dtype.kind in "iu" and k not in fields
        }
    if cloud.las_header is None or not _on_grid(cloud.points, header.scales, header.offsets):
        header.scales, header.offsets = _choose_grid(cloud.points)
    _add_dimensions(header, fields)
    data = laspy.LasData(
        header, laspy.ScaleAwarePointRecord.zeros(len(cloud.points), header=header)
    )
    data.X, data.Y, data.Z = _steps(cloud.points, header.scales, header.offsets).astype(np.int32).T
    for name, (dimension, place) in _slots(header.point_format).items():
        if name in fields and place is None:
            data[dimension.name] = fields[name].astype(_dtype(dimension))
        elif name in fields:
            data[dimension.name][:, place] = fields[name]
    return data


def _dtype(dimension: Any) -> np.dtype:
    if dimension.scales is not None:
        return np.dtype(np.float64)
    return np.dtype(np.uint8) if dimension.dtype is None else dimension.dtype.base


def _add_dimensions(header: Any, fields: dict[str, np.ndarray]) -> None:
    """Gives an extra dimension to each field that the point format has no room for."""
    slots = _slots(header.point_format)
    for name, values in fields.items():
        if name in slots:
            dimension, place = slots[name]
            is_bits = dimension.dtype is None
            if storage.holds(_dtype(dimension), values) and not (
                is_bits and values.max() > dimension.max
            ):
                continue
            if name == "classification" or place is not None:
                raise InputError(
                    f"{name!r} holds integers from 0 to {dimension.max} in this kind of "
                    "LAS file: use a field of another name"
                )
            if not dimension.is_standard:
                header.remove_extra_dim(dimension.name)
            if name in header.point_format.standard_dimension_names:
                name = _STAND_IN + name
        if len(name.encode()) > 32:
            raise InputError(f"the field name {name!r} is longer than the 32 bytes that LAS allows")
        header.add_extra_dim(laspy.ExtraBytesParams(name, values.dtype))


def _steps(points: np.ndarray, scales: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return np.rint((points - offsets) / scales)


def _on_grid(points: np.ndarray, scales: np.ndarray, offsets: np.ndarray) -> bool:
    """Whether 32-bit steps give the points back, to the rounding of float64."""
    steps = _steps(points, scales, offsets)
    rounding = 4 * np.spacing(np.abs(points).max(axis=0) + np.abs(offsets))
    exact = (np.abs(steps * scales + offsets - points) <= rounding).all()
    return bool(exact and np.abs(steps).max() <= _LARGEST_STEP)


def _choose_grid(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each axis, the coarsest decimal grid that holds the points, or else the finest."""
    scales, offsets = np.ones(3), np.zeros(3)
    for axis, values in enumerate(points.T):
        middle, reach = (values.max() + values.min()) / 2, np.ptp(values) / 2
        finest = int(np.log10(_LARGEST_STEP / (2 * max(reach, 1e-6))) // 1)
        for digits in range(min(2, finest), finest + 1):
            scales[axis], offsets[axis] = (
                10.0**-digits,
                round(middle, min(digits, max(finest - 9, 0))),
            )
            if _on_grid(values, scales[axis], offsets[axis]):
                break
    return scales, offsets
