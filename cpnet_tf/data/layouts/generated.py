"""Small generated data sets, for trying each task with no download. They are not real data."""

from collections.abc import Callable

import numpy as np

from cpnet_tf.data.layouts.names import parts_schema
from cpnet_tf.data.options import DataOptions
from cpnet_tf.data.schema import Schema
from cpnet_tf.data.splits import Clouds, Dataset, Scene, Scenes

Rng = np.random.Generator
# A piece of an object: its part, its share of the points, and a maker of n of them.
Piece = tuple[int, float, Callable[[int], np.ndarray]]


def _box(rng: Rng, size: list[float], centre: list[float]) -> Callable[[int], np.ndarray]:
    def sample(n: int) -> np.ndarray:
        points = rng.uniform(-0.5, 0.5, (n, 3))
        areas = 1 / np.array(size)
        points[np.arange(n), rng.choice(3, n, p=areas / areas.sum())] = rng.choice([-0.5, 0.5], n)
        return points * size + centre

    return sample


def _revolved(rng: Rng, radii: object, heights: object) -> Callable[[int], np.ndarray]:
    """The surface that a line through (radius, height) points sweeps about z."""
    r, z = np.asarray(radii, float), np.asarray(heights, float)
    swept = np.append(0, np.cumsum(np.hypot(np.diff(r), np.diff(z)) * (r[1:] + r[:-1])))

    def sample(n: int) -> np.ndarray:
        along, angle = rng.uniform(0, swept[-1], n), rng.uniform(0, 2 * np.pi, n)
        radius = np.interp(along, swept, r)
        return np.stack(
            [radius * np.cos(angle), radius * np.sin(angle), np.interp(along, swept, z)], 1
        )

    return sample


def _table(rng: Rng, low: float = 0.7, high: float = 1.4) -> list[Piece]:
    width, depth, height = rng.uniform([low, low, 0.45], [high, high, 0.8])
    legs = [
        (1, 0.08, _box(rng, [0.06, 0.06, height], [x * width, y * depth, height / 2]))
        for x in (-0.45, 0.45)
        for y in (-0.45, 0.45)
    ]
    return [(0, 0.68, _box(rng, [width, depth, 0.05], [0, 0, height])), *legs]


def _chair(rng: Rng) -> list[Piece]:
    height = rng.uniform(0.4, 0.7)
    return [
        *_table(rng, 0.45, 0.55),
        (2, 0.6, _box(rng, [0.5, 0.05, height], [0, 0.25, 0.65 + height / 2])),
    ]


def _lamp(rng: Rng) -> list[Piece]:
    base, shade, height = rng.uniform([0.15, 0.2, 0.6], [0.3, 0.4, 1.2])
    return [
        (0, 0.25, _revolved(rng, [0, base, base, 0], [0, 0, 0.05, 0.05])),
        (1, 0.2, _revolved(rng, [0.02, 0.02], [0.05, height])),
        (2, 0.55, _revolved(rng, [shade, shade / 2], [height, height + 0.3])),
    ]


def _solid(rng: Rng, name: str) -> list[Piece]:
    a, b = rng.uniform(0.7, 1.3, 2)
    turn = np.linspace(0, 2 * np.pi, 41)
    surfaces = {
        "box": _box(rng, [1, a, b], [0, 0, 0]),
        "cone": _revolved(
            rng, [0, a / 2, *np.linspace(a / 2, 0, 9)], [0, 0, *np.linspace(0, b, 9)]
        ),
        "cylinder": _revolved(rng, [0, a / 2, a / 2, 0], [0, 0, 1.5 * b, 1.5 * b]),
        "sphere": _revolved(rng, np.sin(turn / 2), a * np.cos(turn / 2)),
        "torus": _revolved(rng, 1 + 0.3 * a * np.cos(turn), 0.3 * b * np.sin(turn)),
    }
    return [(0, 1, surfaces[name])]


_FURNITURE: dict[str, Callable[[Rng], list[Piece]]] = {
    "chair": _chair,
    "lamp": _lamp,
    "table": _table,
}
_SHAPES = ("box", "chair", "cone", "cylinder", "lamp", "sphere", "table", "torus")


def _object(rng: Rng, name: str, n: int) -> tuple[np.ndarray, np.ndarray]:
    """n noisy points of a shape, in random order, and the part of each."""
    pieces = _FURNITURE[name](rng) if name in _FURNITURE else _solid(rng, name)
    parts, shares, makers = zip(*pieces, strict=True)
    counts = rng.multinomial(n, np.array(shares) / sum(shares))
    points = np.concatenate([make(count) for make, count in zip(makers, counts, strict=True)])
    order = rng.permutation(n)
    points = points[order] + rng.normal(0, 0.005, (n, 3))
    return points.astype(np.float32), np.repeat(parts, counts)[order]


def shapes(options: DataOptions) -> Dataset:
    def split(seed: int, each: int) -> Clouds:
        rng, labels = np.random.default_rng(seed), np.repeat(range(len(_SHAPES)), each)
        points = [_object(rng, _SHAPES[label], options.points or 1024)[0] for label in labels]
        return Clouds(np.stack(points), labels, evenly_ordered=True)

    return Dataset(Schema(_SHAPES), split(0, 100), split(1, 25))


def parts(options: DataOptions) -> Dataset:
    schema = parts_schema({"chair": 3, "lamp": 3, "table": 2}, ())
    names = list(schema.categories)

    def split(seed: int, each: int) -> Clouds:
        rng, categories = np.random.default_rng(seed), np.repeat(range(len(names)), each)
        made = [_object(rng, names[c], options.points or schema.points) for c in categories]
        points, labels = map(np.stack, zip(*made, strict=True))
        first_parts = np.array([numbers[0] for numbers in schema.categories.values()])
        return Clouds(points, labels + first_parts[categories, None], categories, None, True)

    return Dataset(schema, split(0, 200), split(1, 30))


def rooms(options: DataOptions) -> Dataset:
    classes = ("floor", "ceiling", "wall", *_FURNITURE)

    def room(seed: int) -> Scene:
        rng = np.random.default_rng(seed)
        size = rng.uniform([3, 3, 2.4], [5, 5, 3])
        shell = _box(rng, list(size), list(size / 2))(5000)
        points = [shell]
        labels = [np.select([shell[:, 2] < 1e-6, shell[:, 2] > size[2] - 1e-6], [0, 1], 2)]
        for name, corner in zip(
            rng.permutation(list(_FURNITURE)), ([1, 1], [1, 3], [3, 2]), strict=True
        ):
            points.append(_object(rng, name, 600)[0] + np.append(size[:2] * corner / 4, 0))
            labels.append(np.full(600, classes.index(name)))
        return Scene(np.concatenate(points).astype(np.float32), np.concatenate(labels))

    train, test = (Scenes([room(seed) for seed in seeds]) for seeds in (range(30), range(30, 36)))
    schema = Schema(classes, "scenes", 4096, block_size=options.block_size or 1.5)
    return Dataset(schema, train, test)
