"""Polygons to triangles."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from cpnet_tf.data.formats import checks
from cpnet_tf.errors import InputError


def triangulate(polygons: np.ndarray | Sequence[Sequence[int]]) -> np.ndarray:
    """Cuts each polygon into a fan, giving [f, 3] int64. Points and edges give no triangle."""
    if isinstance(polygons, np.ndarray):
        fan = [(0, i, i + 1) for i in range(1, polygons.shape[1] - 1)]
        triangles = polygons if len(fan) == 1 else polygons[:, np.array(fan, np.int64)]
        return triangles.astype(np.int64).reshape(-1, 3)
    fans = [(p[0], p[i], p[i + 1]) for p in polygons for i in range(1, len(p) - 1)]
    return np.array(fans, np.int64).reshape(-1, 3)


def read_polygons(lines: Iterator[str], count: int, skip: Sequence[bool] = ()) -> np.ndarray:
    """Reads `count` text rows of a corner count and its indices, and triangulates them.

    Args:
        lines: the rows, with no empty ones. What follows the indices, such as a colour, is ignored.
        count: the number of rows that the header declares.
        skip: one entry for each property before the indices, true if it is a list.
    """
    polygons = []
    for number, line in enumerate(islice(lines, count)):
        cells = line.split()
        try:
            for is_list in skip:
                del cells[: 1 + (int(cells[0]) if is_list else 0)]
            polygons.append([int(cells[1 + corner]) for corner in range(int(cells[0]))])
        except (ValueError, IndexError):
            raise InputError(
                f"face {number} is {line.strip()[:60]!r}: "
                "the file is cut short or damaged, or a count in its header is wrong"
            ) from None
    if len(polygons) != count:
        raise checks.count_error(count, len(polygons), "faces")
    return triangulate(polygons)
