"""The classes, parts and areas of the published sets."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cpnet_tf.data.options import DataOptions
from cpnet_tf.data.schema import Schema
from cpnet_tf.errors import InputError

# fmt: off
MODELNET10 = (
    "bathtub", "bed", "chair", "desk", "dresser", "monitor", "night_stand", "sofa", "table",
    "toilet",
)
SCANOBJECTNN = (
    "bag", "bin", "box", "cabinet", "chair", "desk", "display", "door", "shelf", "table", "bed",
    "pillow", "sink", "sofa", "toilet",
)
S3DIS = (
    "ceiling", "floor", "wall", "beam", "column", "window", "door", "table", "chair", "sofa",
    "bookcase", "board", "clutter",
)
SHAPENET_PARTS = {
    "Airplane": 4, "Bag": 2, "Cap": 2, "Car": 4, "Chair": 4, "Earphone": 3, "Guitar": 3,
    "Knife": 2, "Lamp": 4, "Laptop": 2, "Motorbike": 6, "Mug": 2, "Pistol": 3, "Rocket": 3,
    "Skateboard": 3, "Table": 3,
}
# fmt: on


def parts_schema(part_counts: dict[str, int], features: tuple[str, ...]) -> Schema:
    """Numbers the parts category by category."""
    numbers = itertools.count()
    categories = {name: [next(numbers) for _ in range(n)] for name, n in part_counts.items()}
    parts = tuple(f"{name}_{i}" for name, n in part_counts.items() for i in range(n))
    return Schema(parts, "parts", 2048, features, categories=categories)


def check_parts(labels: np.ndarray, category: int, schema: Schema, source: str) -> None:
    name, parts = list(schema.categories.items())[category]
    if labels.min() < parts[0] or labels.max() > parts[-1]:
        raise InputError(
            f"{source}: a shape of category {name} has parts {np.unique(labels).tolist()},"
            f" out of its range {parts[0]} to {parts[-1]}"
        )


def in_test_area(rooms: Sequence[str], options: DataOptions, folder: Path) -> np.ndarray:
    """Marks the rooms, named `Area_N_...`, of the area that is held out."""
    area = f"Area_{options.test_area or 5}"
    marks = np.array([room.startswith(f"{area}_") for room in rooms])
    if not marks.any():
        raise InputError(f"{folder} has no room of {area}: choose another with --test_area")
    return marks
