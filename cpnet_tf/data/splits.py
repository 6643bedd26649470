"""Data sets in memory."""

import dataclasses
import functools
import hashlib
from typing import NamedTuple

import numpy as np

from cpnet_tf.data.blocks import Grid
from cpnet_tf.data.intake import resampled
from cpnet_tf.data.options import DataOptions
from cpnet_tf.data.schema import Schema
from cpnet_tf.errors import InputError

IGNORED = -1


class Batch(NamedTuple):
    """Clouds [B, points, channels], of which the first `counts` [B] rows are real."""

    points: np.ndarray
    counts: np.ndarray
    labels: np.ndarray
    categories: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class Clouds:
    """Clouds of one size, with z up: objects, or blocks that are already cut.

    Attributes:
        points: [N, n, channels] float32.
        labels: [N], or [N, n] for segmentation.
        categories: [N], for parts.
        digests: [N] hashes of the files that they came from, if any.
        evenly_ordered: whether the first rows of a cloud are a fair sample of it.
    """

    points: np.ndarray
    labels: np.ndarray
    categories: np.ndarray | None = None
    digests: np.ndarray | None = None
    evenly_ordered: bool = False

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def strata(self) -> np.ndarray:
        """[N] groups, to be held out and balanced alike."""
        if self.categories is not None:
            return self.categories
        return self.labels if self.labels.ndim == 1 else np.zeros(len(self), int)

    def subset(self, chosen: np.ndarray) -> "Clouds":
        arrays = {k: v[chosen] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return dataclasses.replace(self, **arrays)

    def with_points(self, count: int) -> "Clouds":
        stored, per_point = self.points.shape[1], self.labels.ndim == 2
        if stored == count:
            return self
        if stored > count and self.evenly_ordered:
            labels = self.labels[:, :count] if per_point else self.labels
            return dataclasses.replace(self, points=self.points[:, :count], labels=labels)
        pieces = [resampled(self.points[i : i + 64], count) for i in range(0, len(self), 64)]
        points, sources = map(np.concatenate, zip(*pieces, strict=True))
        labels = np.take_along_axis(self.labels, sources, 1) if per_point else self.labels
        return dataclasses.replace(self, points=points, labels=labels, evenly_ordered=False)

    def epoch(self, schema: Schema) -> np.ndarray:
        """The samples that one epoch draws."""
        return np.arange(len(self))

    def draw(self, chosen: np.ndarray, schema: Schema, rng: np.random.Generator) -> Batch:
        """The chosen clouds, with random points of each if they have more than the schema."""
        points, labels = self.points[chosen], self.labels[chosen]
        if points.shape[1] > schema.points:
            rows = rng.random(points.shape[:2]).argpartition(schema.points)[:, : schema.points]
            picked = np.arange(len(chosen))[:, None], rows
            points, labels = points[picked], labels[picked] if labels.ndim == 2 else labels
        return Batch(points, np.full(len(chosen), schema.points), labels, self.strata[chosen])

    def arrays(self) -> list[np.ndarray]:
        return [self.points, self.labels]

    def all_labels(self) -> np.ndarray:
        return self.labels.ravel()


@dataclasses.dataclass(frozen=True, eq=False)
class Scene:
    """A whole room or scan: rows [n, channels] with z up, and labels [n]."""

    rows: np.ndarray
    labels: np.ndarray
    digest: str = ""

    @functools.cached_property
    def grid(self) -> Grid:
        return Grid(self.rows)

    @functools.cached_property
    def labelled(self) -> np.ndarray:
        """Rows of the grid that have a label."""
        return np.flatnonzero(self.labels[self.grid.order] != IGNORED)


@dataclasses.dataclass(frozen=True, eq=False)
class Scenes:
    """Scenes of any sizes, from which training draws blocks."""

    scenes: list[Scene]

    def __len__(self) -> int:
        return len(self.scenes)

    @property
    def strata(self) -> np.ndarray:
        return np.zeros(len(self), int)

    @property
    def digests(self) -> np.ndarray:
        return np.array([scene.digest for scene in self.scenes])

    def subset(self, chosen: np.ndarray) -> "Scenes":
        return Scenes([self.scenes[i] for i in np.arange(len(self))[chosen]])

    def with_points(self, count: int) -> "Scenes":
        return self

    def epoch(self, schema: Schema) -> np.ndarray:
        """Each scene once for every block that it takes to tile it."""
        tiles = [len(scene.grid.centres(schema.block_size)) for scene in self.scenes]
        return np.repeat(np.arange(len(self)), tiles)

    def draw(self, chosen: np.ndarray, schema: Schema, rng: np.random.Generator) -> Batch:
        """One block from each chosen scene, centred on a random labelled point."""
        points = np.zeros((len(chosen), schema.points, schema.channels), np.float32)
        labels, counts = np.zeros(points.shape[:2], int), np.zeros(len(chosen), int)
        for i, scene in enumerate(self.scenes[index] for index in chosen):
            centre = scene.grid.rows[rng.choice(scene.labelled), :2]
            members = scene.grid.inside(centre, schema.block_size)
            counts[i] = min(len(members), schema.points)
            members = rng.choice(members, counts[i], replace=False)
            points[i, : counts[i]] = scene.grid.block(members, centre, schema.block_size)
            labels[i, : counts[i]] = scene.labels[scene.grid.order[members]]
        return Batch(points, counts, labels, np.zeros_like(counts))

    def arrays(self) -> list[np.ndarray]:
        return [array for scene in self.scenes for array in (scene.rows, scene.labels)]

    def all_labels(self) -> np.ndarray:
        return np.concatenate([scene.labels for scene in self.scenes])


Split = Clouds | Scenes


@dataclasses.dataclass(frozen=True, eq=False)
class Dataset:
    """Splits, and the schema that they follow.

    Attributes:
        origin: "generated", "published" or "own", which decides the default recipe.
        source: the name or the path that `load_dataset` was given.
    """

    schema: Schema
    train: Split | None
    test: Split | None = None
    validation: Split | None = None
    origin: str = "own"
    source: str = "arrays"
    options: DataOptions = dataclasses.field(default_factory=DataOptions)

    def fingerprint(self) -> str:
        """Changes whenever the data that training sees does."""
        digest = hashlib.sha256()
        for split in (self.train, self.validation):
            for array in split.arrays() if split else ():
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:16]


def hold_out(split: Split, share: float, seed: int) -> tuple[Split, Split | None]:
    """Sets aside a share of every class that has two samples or more: (the rest, those)."""
    if not 0 <= share < 1:
        raise InputError(f"validation must be at least 0 and below 1, got {share}")
    rng, held = np.random.default_rng(seed), np.zeros(len(split), bool)
    for stratum in np.unique(split.strata) if share else ():
        members = rng.permutation(np.flatnonzero(split.strata == stratum))
        held[members[: min(max(round(share * len(members)), 1), len(members) - 1)]] = True
    return (split.subset(~held), split.subset(held)) if held.any() else (split, None)
