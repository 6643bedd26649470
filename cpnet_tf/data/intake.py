"""Takes a caller's file or array to float32 rows that a model can use, or says why it cannot."""

import functools

import numpy as np
import tensorflow as tf

from cpnet_tf.data.formats import Cloud
from cpnet_tf.data.formats.names import COLOR, NORMALS
from cpnet_tf.data.meshes import sample_surface
from cpnet_tf.data.schema import feature_columns
from cpnet_tf.errors import InputError
from cpnet_tf.ops.preparation import resample

# Coordinates must resolve this many steps across a cloud.
RESOLUTION = 1000
FLOAT32_STEP = float(np.finfo(np.float32).eps)
MAX_MODEL_POINTS = 2**20
_FIELDS = {"color": COLOR, "normals": NORMALS}


def cloud_from_array(array: np.ndarray, features: tuple[str, ...], name: str) -> Cloud:
    """Names the channels of an [n, channels] array."""
    fields = [
        field
        for i, feature in enumerate(features)
        for field in _FIELDS.get(feature, [feature if feature == "intensity" else f"extra_{i}"])
    ]
    expected = f"[n, {3 + len(fields)}] numbers ({' '.join(['x', 'y', 'z', *fields])})"
    try:
        array = np.asarray(array)
    except ValueError as error:
        raise InputError(f"{name}: expected {expected}, got rows of different lengths") from error
    if array.ndim != 2 or array.shape[1] != 3 + len(fields) or array.dtype.kind not in "fiu":
        raise InputError(f"{name}: expected {expected}, got {array.dtype} {list(array.shape)}")
    if not np.isfinite(array).all():
        raise InputError(f"{name}: holds NaN or infinity")
    return Cloud(
        array[:, :3],
        fields=dict(zip(fields, array[:, 3:].T, strict=True)),
        single_precision=array.dtype.kind == "f" and array.dtype.itemsize <= 4,
        name=name,
    )


def point_rows(
    cloud: Cloud,
    features: tuple[str, ...],
    up: str,
    detail: float | None = None,
    centre: np.ndarray | None = None,
) -> np.ndarray:
    """Gives [n, channels] float32 rows with z up, centred in float64 on their bounding box.

    Args:
        cloud: the points, or a mesh's vertices.
        features: the channels to add.
        up: the cloud's up axis.
        detail: the length that the coordinates must resolve. By default, the cloud's extent.
        centre: the [3] point to move to the origin, if not the middle of the box.
    """
    if not len(cloud.points):
        raise InputError(f"{cloud.name}: has no points")
    if cloud.degrees:
        raise InputError(
            f"{cloud.name}: x and y are degrees of longitude and latitude, which are not lengths:"
            " project the cloud to metres (UTM, for example) first"
        )
    low, high = bounds(cloud.points)
    extent, farthest = (high - low).max(), np.abs([low, high]).max()
    if extent == 0:
        raise InputError(f"{cloud.name}: has no extent, since all its points are the same")
    length = min(extent, detail or extent)
    if cloud.single_precision and farthest * FLOAT32_STEP * RESOLUTION > length:
        raise InputError(
            f"{cloud.name}: float32 coordinates near {farthest:.6g} have steps of"
            f" {np.spacing(np.float32(farthest)):.2g}, too coarse for a size of {length:.3g}:"
            " export the cloud again in float64, or centred"
        )
    columns = [(cloud.points - ((low + high) / 2 if centre is None else centre)).astype(np.float32)]
    for i, feature in enumerate(features):
        if f"extra_{i}" in cloud.fields:
            columns.append(cloud.fields[f"extra_{i}"][:, None].astype(np.float32))
        else:
            columns.append(cloud.feature(feature))
    rows = np.concatenate(columns, 1)
    if not np.isfinite(rows).all():
        raise InputError(f"{cloud.name}: has NaN, or values too large for float32")
    return swap_y_and_z(rows, features) if up == "y" else rows


def object_rows(
    cloud: Cloud, features: tuple[str, ...], up: str, count: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """Like `point_rows`, but a mesh gives `count` samples and a huge cloud is thinned.

    Returns:
        The rows, and the cloud's own row for each, or None for a mesh's samples.
    """
    if cloud.faces is not None:
        samples = sample_surface(cloud, count, "normals" in features)
        return point_rows(samples, features, up, centre=bounds(cloud.points).mean(0)), None
    rows = point_rows(cloud, features, up)
    if len(rows) <= MAX_MODEL_POINTS:
        return rows, np.arange(len(rows))
    # A hash of the coordinates chooses, so that the choice ignores the order.
    keys = np.zeros(len(rows), np.uint64)
    for column in rows[:, :3].view(np.uint32).T:
        keys = (keys ^ (keys >> np.uint64(29)) ^ column) * np.uint64(0x9E3779B97F4A7C15)
    kept = np.sort(np.argpartition(keys, MAX_MODEL_POINTS // 8)[: MAX_MODEL_POINTS // 8])
    return rows[kept], kept


def bounds(points: np.ndarray) -> np.ndarray:
    """[2, 3] lowest and highest x, y and z. NumPy reduces one column far faster than three."""
    return np.array([(column.min(), column.max()) for column in points.T[:3]]).T


def swap_y_and_z(rows: np.ndarray, features: tuple[str, ...] = ()) -> np.ndarray:
    order = np.arange(rows.shape[-1])
    for vector in (slice(0, 3), feature_columns(features, "normals")):
        order[vector][1:] = order[vector][:0:-1].copy()
    return np.ascontiguousarray(rows[..., order])


def resampled(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """`ops.preparation.resample` for NumPy clouds [B, n, channels]."""
    sample, sources = _resampler(count, rows.shape[-1])(rows)
    return sample.numpy(), sources.numpy()


@functools.cache
def _resampler(count: int, channels: int) -> tf.types.experimental.PolymorphicFunction:
    spec = tf.TensorSpec([None, None, channels])
    return tf.function(
        functools.partial(resample, count=count), input_signature=[spec], autograph=False
    )
