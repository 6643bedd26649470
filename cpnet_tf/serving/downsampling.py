"""Down-samples a cloud of any size to its critical points, piece by piece."""

import math
from collections.abc import Iterator

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from cpnet_tf.data.blocks import Grid
from cpnet_tf.data.formats import Cloud
from cpnet_tf.data.intake import bounds, point_rows
from cpnet_tf.data.schema import Schema
from cpnet_tf.ops.sampling import farthest_indices
from cpnet_tf.serving.inspection import CriticalPoints

# A region this many network inputs large is still sampled as one whole object.
_PIECES_IN_A_REGION = 16
_DENSE_CHAMFER = 2**22


def critical_rows(
    find: CriticalPoints, cloud: Cloud, schema: Schema, up: str
) -> tuple[np.ndarray, list[tuple[np.ndarray, int]]]:
    """Gives the cloud's distinct critical rows, and each piece's rows with how many it kept."""
    kept, record = [], []
    pieces = _pieces(point_rows(cloud, schema.features, up), schema)
    for members, piece in tqdm(pieces, "Pieces", unit="", delay=2, leave=False, disable=None):
        kept.append(members[find(piece)])
        record.append((members, len(kept[-1])))
    return np.unique(np.concatenate(kept)), record


def chamfer_report(
    cloud: Cloud, kept: np.ndarray, pieces: list[tuple[np.ndarray, int]]
) -> dict[str, float]:
    """The Chamfer distance to the whole cloud of its critical, farthest and random points."""
    points = cloud.points - bounds(cloud.points).mean(0)
    farthest = tf.function(farthest_indices, autograph=False, reduce_retracing=True)
    most = max(count for _, count in pieces)
    if len(points) * len(kept) <= 2**31:
        spread = farthest(points[None].astype(np.float32), len(kept))[0].numpy()
    else:
        # Farthest-point sampling is quadratic, so a large scan gets it piece by piece too.
        spread = np.concatenate(
            [rows[farthest(points[rows][None], most)[0].numpy()[:count]] for rows, count in pieces]
        )
    random = np.random.default_rng(0).choice(len(points), len(kept), replace=False)
    chosen = {"critical": kept, "farthest": spread, "random": random}
    return {name: chamfer_distance(points, points[rows]) for name, rows in chosen.items()}


def chamfer_distance(a: np.ndarray, b: np.ndarray) -> float:
    """The mean squared distance from each set to the nearest point of the other, summed."""
    if len(a) * len(b) <= _DENSE_CHAMFER:
        from tensorflow_graphics.nn.loss import chamfer_distance

        return float(chamfer_distance.evaluate(a, b))
    # That holds every pair in memory, which a scan does not allow.
    from scipy.spatial import KDTree

    return float(sum(np.mean(KDTree(x).query(y, workers=-1)[0] ** 2) for x, y in ((a, b), (b, a))))


def _pieces(rows: np.ndarray, schema: Schema) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields (rows of the cloud, network input), with every point in some piece."""
    grid = Grid(rows)
    if schema.task == "scenes":
        for members, block in grid.tiles(schema.block_size, schema.points):
            yield grid.order[members], block
        return
    regions = [grid.order]
    while regions:
        region = regions.pop()
        if len(region) > _PIECES_IN_A_REGION * schema.points:
            xyz = rows[region, :3]
            along = xyz[:, np.ptp(bounds(xyz), axis=0).argmax()]
            regions += np.array_split(region[np.argpartition(along, len(along) // 2)], 2)
            continue
        shuffled = np.random.default_rng(0).permutation(region)
        for members in np.array_split(shuffled, math.ceil(len(region) / schema.points)):
            yield members, rows[members]
