"""The published HDF5 layouts: ModelNet, ScanObjectNN, ShapeNetPart and S3DIS blocks."""

import dataclasses
from pathlib import Path, PureWindowsPath

import h5py
import numpy as np

from cpnet_tf.data.intake import swap_y_and_z
from cpnet_tf.data.layouts import names
from cpnet_tf.data.options import DataOptions
from cpnet_tf.data.schema import Schema
from cpnet_tf.data.splits import Clouds, Dataset
from cpnet_tf.errors import InputError
from cpnet_tf.storage import read_lines

_SCANOBJECTNN_FILES = ("{}_objectdataset_augmentedrot_scale75.h5", "{}_objectdataset.h5")


def modelnet(folder: Path, options: DataOptions) -> Dataset:
    classes = tuple(read_lines(folder / "shape_names.txt"))
    train, test = (
        _objects(_listed(folder / f"{split}_files.txt"), len(classes), options)
        for split in ("train", "test")
    )
    return Dataset(Schema(classes, features=options.features or ()), train, test)


def scanobjectnn_files(folder: Path) -> list[Path]:
    """The training and test files of the hardest variant present, or nothing."""
    for base in (folder / "main_split", folder):
        for pattern in _SCANOBJECTNN_FILES:
            files = [base / pattern.format(split) for split in ("training", "test")]
            if any(file.is_file() for file in files):
                return files
    return []


def scanobjectnn(folder: Path, options: DataOptions) -> Dataset:
    classes = names.SCANOBJECTNN
    train, test = (_objects([file], len(classes), options) for file in scanobjectnn_files(folder))
    return Dataset(Schema(classes, features=options.features or ()), train, test)


def shapenetpart(folder: Path, options: DataOptions) -> Dataset:
    schema = names.parts_schema(names.SHAPENET_PARTS, options.features or ())
    train, validation, test = (
        _objects(_listed(folder / f"{split}_hdf5_file_list.txt"), 16, options, schema)
        for split in ("train", "val", "test")
    )
    return Dataset(schema, train, test, validation)


def s3dis_blocks(folder: Path, options: DataOptions) -> Dataset:
    features = ("color",) if options.features is None else options.features
    if features not in ((), ("color",)):
        raise InputError(f"{folder}: S3DIS blocks have color, and no other feature")
    points, labels = [], []
    for path in _listed(folder / "all_files.txt") or ():
        arrays = _read(path, "data", "label")
        points.append(_clouds(path, arrays["data"], 9))
        labels.append(_labels(path, arrays["label"], points[-1].shape[:2], len(names.S3DIS)))
    rooms = read_lines(folder / "room_filelist.txt")
    blocks = Clouds(_joined(points, folder), np.concatenate(labels), evenly_ordered=True)
    if len(rooms) != len(blocks):
        raise InputError(
            f"{folder}: room_filelist.txt names {len(rooms)} blocks, but there are {len(blocks)}"
        )
    if not features:
        blocks = dataclasses.replace(blocks, points=blocks.points[..., [0, 1, 2, 6, 7, 8]])
    in_test = names.in_test_area(rooms, options, folder)
    schema = Schema(names.S3DIS, "scenes", 4096, features)
    return Dataset(schema, blocks.subset(~in_test), blocks.subset(in_test))


def _listed(list_file: Path) -> list[Path] | None:
    """The files that a list names. Its folder prefixes are those of the publisher's machine."""
    if not list_file.exists():
        return None
    files = [list_file.parent / PureWindowsPath(line).name for line in read_lines(list_file)]
    if not files:
        raise InputError(f"{list_file} lists no files")
    return files


def _objects(
    files: list[Path] | None, classes: int, options: DataOptions, parts: Schema | None = None
) -> Clouds | None:
    if files is None:
        return None
    features = options.features or ()
    if features not in ((), ("normals",)):
        raise InputError(f"{files[0]}: the only feature that this layout can hold is normals")
    points, labels, part_labels = [], [], []
    for path in files:
        arrays = _read(path, "data", "label", *["pid"] * bool(parts), *["normal"] * len(features))
        clouds = _clouds(path, arrays["data"], 3)
        if features:
            if arrays["normal"].shape != clouds.shape:
                raise InputError(f"{path}: 'normal' and 'data' differ in shape")
            clouds = np.concatenate([clouds, _clouds(path, arrays["normal"], 3)], -1)
        flat = np.flatnonzero(
            (clouds[..., :3] == clouds[:, :1, :3]).reshape(len(clouds), -1).all(1)
        )
        if flat.size:
            raise InputError(f"{path}: cloud {flat[0]} has no extent")
        points.append(clouds if options.up == "z" else swap_y_and_z(clouds, features))
        labels.append(_labels(path, arrays["label"], clouds.shape[:1], classes))
        if parts:
            part_labels.append(_labels(path, arrays["pid"], clouds.shape[:2], 50))
            for shape, category in zip(part_labels[-1], labels[-1], strict=True):
                names.check_parts(shape, category, parts, str(path))
    joined = _joined(points, files[0].parent)
    if parts:
        return Clouds(joined, np.concatenate(part_labels), np.concatenate(labels), None, True)
    return Clouds(joined, np.concatenate(labels), evenly_ordered=True)


def _read(path: Path, *keys: str) -> dict[str, np.ndarray]:
    if not path.is_file():
        raise InputError(f"{path} is missing")
    try:
        with h5py.File(path) as file:
            arrays = {key: np.asarray(file[key]) for key in keys if key in file}
    except (OSError, KeyError, RuntimeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not an HDF5 file: {error}") from error
    for key in keys:
        if key not in arrays or arrays[key].dtype.kind not in "fiu":
            raise InputError(f"{path} has no array of numbers called {key!r}")
    return arrays


def _clouds(path: Path, data: np.ndarray, channels: int) -> np.ndarray:
    if data.ndim != 3 or data.shape[2] != channels or not data.size:
        raise InputError(
            f"{path}: expected shape [clouds, points, {channels}], got {list(data.shape)}"
        )
    finite = np.isfinite(data).reshape(len(data), -1).all(1)
    if not finite.all():
        raise InputError(f"{path}: cloud {finite.argmin()} holds NaN or infinity")
    if channels == 3 and data.dtype.itemsize > 4:
        # Far coordinates would lose their detail in the cast. Unit normals are never that far.
        data = data - data[:, :1] * (np.abs(data[:, :1]) > 1e3)
    return data.astype(np.float32, copy=False)


def _labels(path: Path, labels: np.ndarray, shape: tuple[int, ...], classes: int) -> np.ndarray:
    if labels.shape not in (shape, (*shape, 1)):
        raise InputError(
            f"{path}: expected labels of shape {list(shape)}, got {list(labels.shape)}"
        )
    wrong = ~((labels >= 0) & (labels < classes) & (labels % 1 == 0))
    if wrong.any():
        raise InputError(f"{path}: label {labels[wrong][0]} is out of range 0 to {classes - 1}")
    return labels.reshape(shape).astype(np.int32)


def _joined(points: list[np.ndarray], folder: Path) -> np.ndarray:
    sizes = sorted({clouds.shape[1] for clouds in points})
    if len(sizes) != 1:
        raise InputError(f"{folder}: expected one number of points in every file, got {sizes}")
    return np.concatenate(points)
