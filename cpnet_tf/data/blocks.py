"""Cuts scenes into square blocks, as PointNet does for S3DIS."""

from collections.abc import Iterator, Sequence

import numpy as np

from cpnet_tf.data.intake import bounds

_POINTS_IN_A_BLOCK = 4096


class Grid:
    """A scene's points, indexed for cutting.

    Attributes:
        order: the caller's row for each of `rows`.
        rows: [n, channels], sorted, with the scene's lowest corner at the origin.
    """

    def __init__(self, rows: np.ndarray) -> None:
        self.order = np.lexsort(rows.T[::-1])
        self.rows = rows[self.order]
        low, high = bounds(rows)
        self.rows[:, :3] -= low
        self.extent = high - low
        self._x = np.ascontiguousarray(self.rows[:, 0])

    def centres(self, size: float) -> np.ndarray:
        """[blocks, 2] centres, x-major, of blocks that between them hold every point."""
        counts = np.maximum(np.ceil(self.extent[:2] / size), 1)
        pitch = np.maximum(self.extent[:2].astype(np.float64) / counts, 1e-30)
        x, y = np.minimum(self.rows[:, :2] // pitch, counts - 1).T
        cells = np.divmod(np.unique(x * counts[1] + y), counts[1])
        return (np.stack(cells, 1) + 0.5) * pitch

    def inside(self, centre: np.ndarray, size: float) -> np.ndarray:
        """The rows of the block around an [x, y] centre."""
        strip = self._strip(centre[0], size)
        return strip[np.abs(self.rows[strip, 1] - centre[1]) <= self._reach(size)]

    def block(self, members: np.ndarray, centre: np.ndarray, size: float) -> np.ndarray:
        """The network's channels: x and y from the centre, z, features, position in the scene."""
        rows = self.rows[members]
        position = rows[:, :3] / np.maximum(self.extent, 1e-30)
        rows[:, :2] -= centre
        rows[:, :3] /= size
        return np.concatenate([rows, position], 1, dtype=np.float32)

    def tiles(self, size: float, points: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields (rows, block) of at most `points` points each, which together cover all."""
        centres, reach = self.centres(size), self._reach(size)
        for column in np.split(centres, np.flatnonzero(np.diff(centres[:, 0])) + 1):
            strip = self._strip(column[0, 0], size)
            strip = strip[np.argsort(self.rows[strip, 1], kind="stable")]
            y = self.rows[strip, 1].astype(np.float64)
            for centre in column:
                members = strip[slice(*np.searchsorted(y, [centre[1] - reach, centre[1] + reach]))]
                members = np.random.default_rng(0).permutation(members)
                for start in range(0, len(members), points):
                    # The last draw reaches back, so that it is as dense as the others.
                    drawn = members[max(min(start, len(members) - points), 0) :][:points]
                    yield drawn, self.block(drawn, centre, size)

    def _reach(self, size: float) -> float:
        """Half a side, and enough more that rounding leaves no point between two blocks."""
        return size / 2 + 4 * float(np.spacing(max(self.extent[:2].max(), np.float32(size))))

    def _strip(self, x: float, size: float) -> np.ndarray:
        ends = np.array([x - self._reach(size), x + self._reach(size)], np.float32)
        return np.arange(*np.searchsorted(self._x, ends))


def natural_block_size(grids: Sequence[Grid]) -> float:
    """The side of a block of about 4,096 points, and at least a third of the height."""
    sizes = []
    for grid in grids[:: max(len(grids) // 16, 1)]:
        size = float(grid.extent.max())
        # Only occupied ground counts towards the density, and that depends on the size in turn.
        for _ in range(3):
            pitch = size / 4
            area = len(grid.centres(pitch)) * pitch**2
            size = min(np.sqrt(_POINTS_IN_A_BLOCK * area / len(grid.rows)), size)
        sizes.append(max(size, grid.extent[2] / 3))
    return float(f"{np.median(sizes):.2g}")
