"""Objects in ordinary files: class folders, `normal_resampled`, and ShapeNetPart's text."""

import collections
from collections.abc import Callable
from pathlib import Path

import numpy as np

from cpnet_tf.data.formats import read_cloud
from cpnet_tf.data.intake import object_rows, resampled
from cpnet_tf.data.layouts import names
from cpnet_tf.data.options import DataOptions
from cpnet_tf.data.samples import Sample, cloud_files, read_samples
from cpnet_tf.data.schema import Schema
from cpnet_tf.data.splits import Clouds, Dataset
from cpnet_tf.errors import InputError
from cpnet_tf.storage import read_json, read_lines

_SPLIT_NAMES = {
    "train": "train",
    "training": "train",
    "test": "test",
    "testing": "test",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
}
# Each split's files, with their classes.
Listing = dict[str, list[tuple[Path, str]]]


def files_by_split(folder: Path) -> dict[str, list[tuple[Path, list[str]]]]:
    """Each split's files, with the other folders on the way to each. No split means train."""
    files = [(path, list(path.relative_to(folder).parts[:-1])) for path in cloud_files(folder)]
    depth = 0 if _splits_come_first([folders for _, folders in files if folders]) else 1
    found, unplaced = collections.defaultdict(list), []
    for path, folders in files:
        if len(folders) > depth and folders[depth].lower() in _SPLIT_NAMES:
            found[_SPLIT_NAMES[folders.pop(depth).lower()]].append((path, folders))
        else:
            unplaced.append((path, folders))
    stray = [path for path, folders in unplaced if folders]
    if found and stray:
        raise InputError(f"{stray[0]} is in no train or test folder, though other files are")
    return dict(found) or ({"train": unplaced} if unplaced else {})


def _splits_come_first(paths: list[list[str]]) -> bool:
    """Tells `train/<class>` from a class that is called train, beside car and bus."""
    tops = {folders[0].lower() for folders in paths}
    below = {
        name.lower() for top, *rest in paths if top.lower() in _SPLIT_NAMES for name in rest[:1]
    }
    splits = tops & _SPLIT_NAMES.keys()
    return splits == tops or len(splits) > 1 or bool(below - _SPLIT_NAMES.keys())


def class_folders(folder: Path, options: DataOptions) -> Dataset:
    listing = {
        split: [(path, folders[0]) for path, folders in files if folders]
        for split, files in files_by_split(folder).items()
    }
    return _classified(listing, options, options.up or "z", options.up or "z")


def resampled_list(folder: Path) -> str | None:
    """The prefix of a `normal_resampled` folder's lists."""
    prefixes = ("modelnet40", "modelnet10")
    return next((p for p in prefixes if (folder / f"{p}_train.txt").is_file()), None)


def normal_resampled(folder: Path, options: DataOptions) -> Dataset:
    listing: Listing = {}
    for split in ("train", "test"):
        shapes = read_lines(folder / f"{resampled_list(folder)}_{split}.txt")
        classes = [shape.rpartition("_")[0] for shape in shapes]
        listing[split] = [
            (folder / c / f"{s}.txt", c) for s, c in zip(shapes, classes, strict=True)
        ]
    return _classified(listing, options, options.up or "y", "z")


def shapenetpart_text(folder: Path, options: DataOptions) -> Dataset:
    schema = names.parts_schema(names.SHAPENET_PARTS, options.features or ())
    lines = read_lines(folder / "synsetoffset2category.txt")
    category_of = {line.split()[-1]: line.split()[0] for line in lines}
    # Never fewer than the usual 2,048, so that scores do not depend on the network's size.
    points, up = max(options.points or 0, schema.points), options.up or "y"
    splits: dict[str, Clouds | None] = {}
    for split in ("train", "val", "test"):
        listed = read_json(folder / "train_test_split" / f"shuffled_{split}_file_list.json")
        paths = [folder.joinpath(*f"{entry}.txt".split("/")[-2:]) for entry in listed]
        categories = []
        for path in paths:
            category = category_of.get(path.parent.name, path.parent.name)
            if category not in schema.categories:
                raise InputError(f"{path}: {category!r} is an unknown ShapeNetPart category")
            categories.append(list(schema.categories).index(category))
        settings = (schema.features, up, points, "parts")
        samples = read_samples(paths, _sampler(schema.features, up, points, "-1"), settings)
        for path, sample, number in zip(paths, samples, categories, strict=True):
            names.check_parts(sample["labels"], number, schema, str(path))
        splits[split] = _stacked(samples, [s["labels"] for s in samples], np.array(categories))
    return Dataset(schema, splits["train"], splits["test"], splits["val"])


def _classified(listing: Listing, options: DataOptions, up: str, up_of_files: str) -> Dataset:
    classes = sorted({name for files in listing.values() for _, name in files})
    features, points = options.features or (), options.points or 1024
    paths = [path for files in listing.values() for path, _ in files]
    samples = iter(read_samples(paths, _sampler(features, up, points), (features, up, points)))
    splits = {
        split: _stacked([next(samples) for _ in files], [classes.index(c) for _, c in files])
        for split, files in listing.items()
    }
    schema = Schema(tuple(classes), points=points, features=features, up=up_of_files)
    return Dataset(schema, splits.get("train"), splits.get("test"), splits.get("validation"))


def _sampler(
    features: tuple[str, ...], up: str, points: int, label_field: str | None = None
) -> Callable[[Path], Sample]:
    def make(path: Path) -> Sample:
        cloud = read_cloud(path)
        rows, kept = object_rows(cloud, features, up, points)
        (sample,), (sources,) = resampled(rows[None], points)
        if label_field is None or kept is None:
            return {"points": sample}
        return {"points": sample, "labels": cloud.labels(label_field)[kept[sources]]}

    return make


def _stacked(
    samples: list[Sample], labels: list, categories: np.ndarray | None = None
) -> Clouds | None:
    if not samples:
        return None
    points, digests = (np.stack([s[key] for s in samples]) for key in ("points", "digest"))
    return Clouds(points, np.array(labels, np.int32), categories, digests)
