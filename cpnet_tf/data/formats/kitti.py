"""KITTI's `.bin`: float32 rows of x, y, z and intensity, with no header."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from cpnet_tf.data.formats import checks, storage
from cpnet_tf.data.formats.cloud import Cloud
from cpnet_tf.data.formats.contents import Contents
from cpnet_tf.data.formats.names import AXES
from cpnet_tf.errors import InputError

_ROW_BYTES = 16
_OTHER_WIDTHS = (3, 5, 6, 7)
_PERIOD = 420  # A whole number of rows at every width.
_EXPECTED = "KITTI's 4 float32 columns (x, y, z, intensity)"


def read(path: Path) -> Contents:
    """Reads four columns, and refuses files whose values show another layout."""
    size = path.stat().st_size
    checks.check_limit(size // _ROW_BYTES)
    sample = np.fromfile(path, "<f4", 20 * _PERIOD).astype(np.float64)
    width = 5 if path.name.lower().endswith(".pcd.bin") else _likely_width(sample, size // 4)
    if width != 4:
        source = ", as nuScenes has" if width == 5 else ""
        raise InputError(
            f"seems to have {width} columns{source}, not {_EXPECTED}: "
            f"save np.fromfile(path, 'float32').reshape(-1, {width}) as NPY"
        )
    if size % _ROW_BYTES:
        raise InputError(f"is cut short, or does not have {_EXPECTED}")
    if (sample[3::4] < 0).any() or (np.abs(sample[np.isfinite(sample)]) > 1e12).any():
        raise InputError(f"does not have {_EXPECTED}: it has negative intensities or huge values")
    table = np.fromfile(path, "<f4").reshape(-1, 4)
    columns = zip([*AXES, "intensity"], table.T, strict=True)
    return Contents(table[:, :3], columns, numbered=True, single_precision=True)


def _likely_width(sample: np.ndarray, total: int) -> int:
    """At the true width each column is one quantity, and varies less than a mixture of them."""
    sample = np.where(np.isfinite(sample), sample, 0)[: len(sample) // _PERIOD * _PERIOD]
    if not sample.any():
        return 4

    def spread(width: int) -> float:
        variances = sample.reshape(-1, width).var(axis=0)
        # The last term breaks the tie between a width and its double.
        return float(np.log(variances + 1e-6 * np.mean(sample**2)).mean()) + 0.01 * width

    best = min((width for width in _OTHER_WIDTHS if total % width == 0), key=spread, default=4)
    # The margin is well above the chance differences between columns of 60 values.
    return best if spread(best) < spread(4) - 0.25 else 4


def write(file: BinaryIO, cloud: Cloud) -> None:
    """Writes the four columns, with zeros where there is no intensity that KITTI allows."""
    storage.check_labels_kept(cloud, ())
    if not storage.holds(np.float32, cloud.points):
        raise InputError("KITTI's float32 would round these coordinates: write PLY or NPY")
    table = np.zeros((len(cloud.points), 4), "<f4")
    table[:, :3] = cloud.points
    if cloud.has("intensity") and not (cloud.fields["intensity"] < 0).any():
        table[:, 3] = cloud.fields["intensity"]
    table.tofile(file)
