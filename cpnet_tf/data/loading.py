"""Finds out what a data source is, and loads it."""

import collections
import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from cpnet_tf.data import downloads
from cpnet_tf.data.layouts import folders, generated, hdf5, names, scenes
from cpnet_tf.data.options import DataOptions
from cpnet_tf.data.splits import Clouds, Dataset
from cpnet_tf.errors import InputError
from cpnet_tf.storage import PathLike

_OBJECT_OPTIONS = frozenset({"points", "normalize", "features", "up"})
_CLASS_OPTIONS = _OBJECT_OPTIONS | {"classes"}
_SCENE_OPTIONS = frozenset({"points", "features", "block_size"})


@dataclasses.dataclass(frozen=True)
class Source:
    """A data set that has been recognised, but not yet read.

    Attributes:
        name: a built-in name, or an absolute path.
        task: "classification", "parts" or "scenes".
        origin: "generated", "published" or "own".
        read: reads the layout.
        options: the `DataOptions` that apply to it.
    """

    name: str
    task: str
    origin: str
    read: Callable[[DataOptions], Dataset]
    options: frozenset[str]

    def load(self, options: DataOptions) -> Dataset:
        for option in options.given().keys() - self.options:
            raise InputError(f"{option} does not apply to the {self.task} data in {self.name}")
        data = self.read(options)
        if classes := options.classes or ("modelnet10",) * (self.name == "modelnet10"):
            data = _with_classes(data, names.MODELNET10 if classes == ("modelnet10",) else classes)
        repeated = [
            n for n, count in collections.Counter(data.schema.class_names).items() if count > 1
        ]
        if repeated:
            raise InputError(f"{self.name} has two classes called {repeated[0]!r}")
        schema = dataclasses.replace(
            data.schema, points=options.points or data.schema.points, **_scales(data, options)
        )
        return dataclasses.replace(
            data, schema=schema, origin=self.origin, source=self.name, options=options
        )


def load_dataset(source: PathLike = "shapes", **options: Any) -> Dataset:
    """Loads a data set, with z up.

    Args:
        source: a folder; "modelnet40", "modelnet10", "shapenetpart" or "s3dis", which download;
            or the generated "shapes", "parts" or "rooms".
        options: the fields of `DataOptions`.
    """
    chosen = DataOptions(**options)
    return find_source(source, chosen.label_field is not None).load(chosen)


def find_source(source: PathLike, per_point: bool = False) -> Source:
    """Recognises a name or a folder. `per_point` says that its files carry their own labels."""
    built_in = {
        "shapes": ("classification", generated.shapes, {"normalize", "classes"}),
        "parts": ("parts", generated.parts, {"normalize"}),
        "rooms": ("scenes", generated.rooms, {"block_size"}),
    }
    known = isinstance(source, str) and (source in built_in or source in downloads.ARCHIVES)
    if known and Path(source).is_dir():
        raise InputError(
            f"{source} is both a built-in data set and a folder here: write ./{source} for the"
            " folder, or run from elsewhere for the built-in set"
        )
    if isinstance(source, str) and source in built_in:
        task, read, options = built_in[source]
        return Source(source, task, "generated", read, frozenset({"points", *options}))
    if isinstance(source, str) and source in downloads.ARCHIVES:
        found = _recognise(downloads.fetch(downloads.ARCHIVES[source]), per_point)
        return dataclasses.replace(found, name=source)
    folder = Path(source).expanduser().absolute()
    if not folder.is_dir():
        problem = (
            "is a file: give the folder that holds it" if folder.exists() else "does not exist"
        )
        listed = ", ".join([*downloads.ARCHIVES, *built_in])
        raise InputError(f"the data folder {source} {problem}. The built-in names are {listed}")
    return _recognise(folder, per_point)


def _recognise(folder: Path, per_point: bool) -> Source:
    def has(*patterns: str) -> bool:
        return any(any(folder.glob(pattern)) for pattern in patterns)

    def source(task: str, origin: str, read: Callable, options: frozenset[str]) -> Source:
        return Source(str(folder), task, origin, functools.partial(read, folder), options)

    if has("room_filelist.txt"):
        options = frozenset({"points", "features", "test_area"})
        return source("scenes", "published", hdf5.s3dis_blocks, options)
    if has("Area_*/*/Annotations"):
        return source("scenes", "published", scenes.s3dis_rooms, _SCENE_OPTIONS | {"test_area"})
    if has("*_hdf5_file_list.txt"):
        return source("parts", "published", hdf5.shapenetpart, _OBJECT_OPTIONS)
    if has("synsetoffset2category.txt"):
        return source("parts", "published", folders.shapenetpart_text, _OBJECT_OPTIONS)
    if has("train_files.txt", "test_files.txt"):
        return source("classification", "published", hdf5.modelnet, _CLASS_OPTIONS)
    if hdf5.scanobjectnn_files(folder):
        return source("classification", "published", hdf5.scanobjectnn, _CLASS_OPTIONS)
    if folders.resampled_list(folder):
        return source("classification", "published", folders.normal_resampled, _CLASS_OPTIONS)
    files = [file for split in folders.files_by_split(folder).values() for file in split]
    if not files:
        raise InputError(
            f"{folder} holds no point cloud files, and no published layout (an HDF5 set needs its"
            " train_files.txt, test_files.txt and shape_names.txt)"
        )
    if per_point or not any(class_folders for _, class_folders in files):
        options = _SCENE_OPTIONS | {"up", "label_field", "ignore_labels"}
        return source("scenes", "own", scenes.labelled_scenes, options)
    return source("classification", "own", folders.class_folders, _CLASS_OPTIONS)


def _with_classes(data: Dataset, classes: tuple[str, ...]) -> Dataset:
    for name in set(classes) - set(data.schema.class_names):
        raise InputError(f"the data has no class called {name!r}")
    numbers = np.array([classes.index(n) if n in classes else -1 for n in data.schema.class_names])
    splits: dict[str, Any] = {}
    for name, split in vars(data).items():
        if isinstance(split, Clouds):
            labels = numbers[split.labels]
            splits[name] = dataclasses.replace(split, labels=labels).subset(labels >= 0)
    schema = dataclasses.replace(data.schema, class_names=classes)
    return dataclasses.replace(data, schema=schema, **splits)


def _scales(data: Dataset, options: DataOptions) -> dict[str, Any]:
    """Constants, taken from the training data, that bring sizes and intensities near 1."""
    scales, split = {}, data.train or data.test or data.validation
    if options.normalize == "center" and isinstance(split, Clouds):
        xyz = split.points[..., :3]
        radii = np.linalg.norm(xyz - xyz.mean(1, keepdims=True), axis=-1).max(1)
        scales["scale"] = float(f"{np.median(radii):.3g}")
    if "intensity" in data.schema.features and split:
        column = data.schema.columns("intensity")
        largest = max(np.abs(rows[..., column]).max() for rows in split.arrays()[::2])
        scales["intensity_scale"] = float(largest) or 1.0
    return scales
