"""Whole scenes with a label for every point: a user's own scans, and S3DIS's raw rooms."""

import re
from pathlib import Path

import numpy as np

from cpnet_tf.data.blocks import natural_block_size
from cpnet_tf.data.formats import Cloud, read_cloud
from cpnet_tf.data.intake import point_rows
from cpnet_tf.data.layouts import names
from cpnet_tf.data.layouts.folders import files_by_split
from cpnet_tf.data.options import DataOptions
from cpnet_tf.data.samples import Sample, cloud_files, read_samples
from cpnet_tf.data.schema import Schema
from cpnet_tf.data.splits import IGNORED, Dataset, Scene, Scenes
from cpnet_tf.errors import InputError
from cpnet_tf.storage import read_lines

_MOST_CLASSES = 1000


def labelled_scenes(folder: Path, options: DataOptions) -> Dataset:
    features, up = options.features or (), options.up or "z"
    field = options.label_field or "label"

    def make(path: Path) -> Sample:
        cloud = read_cloud(path)
        if not options.label_field and not {"label", "labels"} & {*cloud.fields, *cloud.misfits}:
            raise InputError(
                f"{path} has no field called label: name its labels with --label_field or, to"
                " classify whole files, put them in a folder for each class"
            )
        rows = point_rows(cloud, features, up, options.block_size)
        return {"rows": rows, "labels": cloud.labels(field)}

    placed = [(split, path) for split, files in files_by_split(folder).items() for path, _ in files]
    paths = [path for _, path in placed]
    samples = read_samples(paths, make, (features, up, field, options.block_size))
    classes = _classes(folder, paths, samples, options.ignore_labels or ())
    codes = np.array(list(classes))
    splits: dict[str, Scenes] = {}
    for (split, path), sample in zip(placed, samples, strict=True):
        numbers = np.minimum(np.searchsorted(codes, sample["labels"]), len(codes) - 1)
        labels = np.where(codes[numbers] == sample["labels"], numbers, IGNORED).astype(np.int32)
        if (labels == IGNORED).all():
            raise InputError(
                f"{path} has no labelled point: all its labels are negative or ignored"
            )
        scene = Scene(sample["rows"], labels, str(sample["digest"]))
        splits.setdefault(split, Scenes([])).scenes.append(scene)
    sized_by = splits.get("train") or next(iter(splits.values()))
    schema = Schema(
        tuple(classes.values()),
        "scenes",
        4096,
        features,
        up=up,
        label_codes=tuple(classes),
        block_size=options.block_size or natural_block_size([s.grid for s in sized_by.scenes]),
    )
    return Dataset(schema, splits.get("train"), splits.get("test"), splits.get("validation"))


def s3dis_rooms(folder: Path, options: DataOptions) -> Dataset:
    features = ("color",) if options.features is None else options.features

    def make(annotations: Path) -> Sample:
        files = cloud_files(annotations)
        if not files:
            raise InputError(f"{annotations.parent} has no labelled point")
        objects = [read_cloud(file) for file in files]
        fields = set.intersection(*(set(part.fields) for part in objects))
        room = Cloud(
            np.concatenate([part.points for part in objects]),
            fields={f: np.concatenate([part.fields[f] for part in objects]) for f in fields},
            name=str(annotations),
        )
        kinds = [file.stem.rpartition("_")[0] for file in files]
        # The release also has a few "stairs", which the benchmark counts as clutter.
        labels = [names.S3DIS.index(kind if kind in names.S3DIS else "clutter") for kind in kinds]
        sizes = [len(part.points) for part in objects]
        return {
            "rows": point_rows(room, features, "z"),
            "labels": np.repeat(np.array(labels, np.int8), sizes),
        }

    rooms = sorted(folder.glob("Area_*/*/Annotations"))
    areas = [f"{room.parents[1].name}_" for room in rooms]
    in_test = names.in_test_area(areas, options, folder)
    samples = read_samples(rooms, make, (features, "rooms"))
    scenes = Scenes([Scene(s["rows"], s["labels"], str(s["digest"])) for s in samples])
    schema = Schema(names.S3DIS, "scenes", 4096, features, block_size=options.block_size or 1.0)
    return Dataset(schema, scenes.subset(~in_test), scenes.subset(in_test))


def _classes(
    folder: Path, paths: list[Path], samples: list[Sample], ignored: tuple[int, ...]
) -> dict[int, str]:
    """The name of each label that counts, by ascending code."""
    listed = _listed_classes(folder / "classes.txt")
    found = {}
    for path, sample in zip(paths, samples, strict=True):
        for code in np.unique(sample["labels"]).tolist():
            if listed and code >= 0 and code not in ignored and code not in listed:
                raise InputError(
                    f"{path}: label {code} is not in classes.txt: add it there, or pass"
                    f" --ignore_labels={code}"
                )
            found[code] = str(code)
    classes = {
        c: name for c, name in sorted((listed or found).items()) if c >= 0 and c not in ignored
    }
    if not classes:
        raise InputError(
            f"{paths[0]} has no labelled point: all its labels are negative or ignored"
        )
    if len(classes) > _MOST_CLASSES:
        raise InputError(
            f"{folder} has {len(classes)} different labels, and at most {_MOST_CLASSES} can be"
            " learned: check --label_field"
        )
    return classes


def _listed_classes(path: Path) -> dict[int, str]:
    """Reads lines of `name`, numbered from 0, or of `code name`."""
    lines = read_lines(path) if path.exists() else []
    coded = [re.fullmatch(r"(-?\d+)[\s,:;=]+(.+)", line) for line in lines]
    if all(coded):
        return {int(match[1]): match[2] for match in coded if match}
    return dict(enumerate(lines))
