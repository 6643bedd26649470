import json
import os

import h5py
import numpy as np
import pytest

from cpnet_tf import InputError, load_dataset
from cpnet_tf.data.layouts import folders, names
from tests.support import clouds, write_h5, write_modelnet


def save(path, rows, delimiter=" "):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, rows, "%.6f", delimiter)


def test_modelnet_turns_y_up_to_z_up_and_takes_the_first_rows(tmp_path):
    data = load_dataset(write_modelnet(tmp_path))
    assert (data.schema.class_names, len(data.train), len(data.test)) == (("rod", "plate"), 24, 9)
    with h5py.File(tmp_path / "train0.h5") as file:
        stored = file["data"][:]
    np.testing.assert_array_equal(data.train.with_points(16).points, stored[:, :16, [0, 2, 1]])
    np.testing.assert_array_equal(load_dataset(tmp_path, up="z").train.points, stored)


def test_a_subset_of_classes_is_renumbered(tmp_path):
    write_modelnet(tmp_path, ("rod", "lamp", *names.MODELNET10), train=24, test=12)
    data = load_dataset(tmp_path, classes=["modelnet10"])
    assert data.schema.class_names == names.MODELNET10
    assert data.test.labels.tolist() == list(range(10))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"data": clouds(2, 9, 3), "label": [0, 2]}, "label 2 is out of range 0 to 1"),
        ({"data": clouds(2, 9, 3), "label": [0, -1]}, "label -1 is out of range"),
        ({"data": clouds(2, 9, 3), "label": [0, 1, 1]}, r"labels of shape \[2\]"),
        ({"data": clouds(2, 9, 3) * [[[1]], [[np.nan]]], "label": [0, 1]}, "cloud 1 holds NaN"),
        ({"data": clouds(2, 9, 2), "label": [0, 1]}, r"expected shape \[clouds, points, 3\]"),
        ({"data": np.ones((2, 9, 3)), "label": [0, 1]}, "cloud 0 has no extent"),
        ({"points": clouds(2, 9, 3), "label": [0, 1]}, "no array of numbers called 'data'"),
    ],
)
def test_bad_hdf5_content_is_named(tmp_path, arrays, message):
    write_h5(write_modelnet(tmp_path) / "test0.h5", **arrays)
    with pytest.raises(InputError, match=f"test0.h5.*{message}"):
        load_dataset(tmp_path)


def test_scanobjectnn(tmp_path):
    for split in ("training", "test"):
        path = tmp_path / "main_split" / f"{split}_objectdataset_augmentedrot_scale75.h5"
        write_h5(path, data=clouds(3, 20, 3), label=[0, 4, 14])
    data = load_dataset(tmp_path)
    assert [data.schema.class_names[i] for i in data.test.labels] == ["bag", "chair", "toilet"]


def test_shapenetpart_hdf5(tmp_path):
    for split in ("train", "val", "test"):
        write_h5(
            tmp_path / f"{split}.h5",
            data=clouds(2, 4, 3),
            label=[[0], [15]],
            pid=[[0, 1, 2, 3], [47, 48, 49, 49]],
        )
        (tmp_path / f"{split}_hdf5_file_list.txt").write_text(f"{split}.h5\r\n")
    data = load_dataset(tmp_path)
    assert data.schema.categories["Table"] == [47, 48, 49]
    assert data.validation.categories.tolist() == [0, 15]
    write_h5(tmp_path / "test.h5", data=clouds(1, 2, 3), label=[[1]], pid=[[4, 6]])
    with pytest.raises(InputError, match="category Bag has parts"):
        load_dataset(tmp_path)


def test_shapenetpart_text_keeps_labels_with_their_points(tmp_path):
    rows = clouds(2500, 6)
    save(tmp_path / "02773838" / "a.txt", np.c_[rows, 4 + (rows[:, 1] > 0)])
    (tmp_path / "synsetoffset2category.txt").write_text("Bag\t02773838\n")
    (tmp_path / "train_test_split").mkdir()
    for split in ("train", "val", "test"):
        listed = json.dumps(["shape_data/02773838/a"])
        (tmp_path / "train_test_split" / f"shuffled_{split}_file_list.json").write_text(listed)
    test = load_dataset(tmp_path).test
    high = test.points[0, :, 2]
    assert high[test.labels[0] == 5].min() > high[test.labels[0] == 4].max()
    (tmp_path / "synsetoffset2category.txt").write_text("Purse\t02773838\n")
    with pytest.raises(InputError, match="'Purse' is an unknown ShapeNetPart category"):
        load_dataset(tmp_path)


def test_s3dis_blocks_by_area_and_colour(tmp_path):
    blocks = clouds(3, 8, 9)
    write_h5(tmp_path / "all_0.h5", data=blocks, label=np.ones((3, 8), np.uint8))
    (tmp_path / "all_files.txt").write_text("indoor3d_sem_seg_hdf5_data/all_0.h5\n")
    (tmp_path / "room_filelist.txt").write_text("Area_1_office_1\nArea_5_office_1\nArea_1_WC_5\n")
    np.testing.assert_array_equal(load_dataset(tmp_path).test.points, blocks[1:2])
    plain = load_dataset(tmp_path, test_area=1, features=())
    np.testing.assert_array_equal(plain.test.points, blocks[::2][..., [0, 1, 2, 6, 7, 8]])
    with pytest.raises(InputError, match="no room of Area_2"):
        load_dataset(tmp_path, test_area=2)


def test_s3dis_raw_rooms(tmp_path):
    for area in ("Area_1", "Area_5"):
        for seed, name in enumerate(("floor_1", "stairs_1")):
            path = tmp_path / area / "office_1" / "Annotations" / f"{name}.txt"
            save(path, np.c_[clouds(5, 3, seed=seed), np.full((5, 3), 51)])
    data = load_dataset(tmp_path)
    (room,) = data.test.scenes
    assert [data.schema.class_names[i] for i in room.labels[::5]] == ["floor", "clutter"]
    np.testing.assert_allclose(room.rows[:, 3:], 0.2)
    assert (data.schema.channels, load_dataset(tmp_path, features=()).schema.channels) == (9, 6)


def test_normal_resampled_turns_normals_too(tmp_path):
    for split in ("train", "test"):
        rows = np.c_[clouds(50, 3) * [1, 9, 1], np.tile([0, 1, 0], (50, 1))]
        save(tmp_path / "night_stand" / f"night_stand_{split}.txt", rows, ",")
        (tmp_path / f"modelnet40_{split}.txt").write_text(f"night_stand_{split}\n")
    data = load_dataset(tmp_path, points=32, features=["normals"])
    assert (data.schema.class_names, data.schema.up) == (("night_stand",), "z")
    assert data.test.points[0].std(0).argmax() == 2
    np.testing.assert_array_equal(data.test.points[0, 0, 3:], [0, 0, 1])


@pytest.mark.parametrize("layout", ["{name}/{split}", "{split}/{name}", "{name}"])
def test_class_folders(tmp_path, layout):
    for seed, (name, split) in enumerate(
        (n, s) for n in ("car", "tree") for s in ("train", "test")
    ):
        folder = tmp_path / layout.format(name=name, split=split)
        save(folder / f"{split}.xyz", clouds(40 + 10_000 * seed, 3, seed=seed))
        (folder / ".DS_Store").write_bytes(b"\0")
        (folder / f"._{split}.xyz").write_bytes(b"\0")
        (folder / "README.txt").write_text("Scanned in May.")
    data = load_dataset(tmp_path, points=64)
    assert data.schema.class_names == ("car", "tree")
    assert data.train.points.shape == (2 if "split" in layout else 4, 64, 3)
    assert (data.test is None) == ("split" not in layout)


def test_a_class_may_be_called_train(tmp_path):
    for name in ("bus", "train"):
        save(tmp_path / name / "0.xyz", clouds(40, 3))
    assert load_dataset(tmp_path, points=32).schema.class_names == ("bus", "train")
    save(tmp_path / "test" / "0.xyz", clouds(40, 3))
    with pytest.raises(InputError, match="is in no train or test folder"):
        load_dataset(tmp_path)


def test_loose_files_without_labels_get_advice(tmp_path):
    save(tmp_path / "0.xyz", clouds(40, 3))
    with pytest.raises(InputError, match="a folder for each class"):
        load_dataset(tmp_path)


def test_samples_are_cached_until_their_file_changes(tmp_path, monkeypatch):
    paths = [tmp_path / name / "one.xyz" for name in "ab"]
    for path in paths:
        save(path, np.abs(clouds(40, 3)))
    before = load_dataset(tmp_path, points=32).train.points
    stamp, read = paths[1].stat(), []
    save(paths[1], np.abs(clouds(40, 3, seed=1)))
    os.utime(paths[1], ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    reader = folders.read_cloud
    monkeypatch.setattr(folders, "read_cloud", lambda path: read.append(path) or reader(path))
    after = load_dataset(tmp_path, points=32).train.points
    assert read == paths[1:]
    assert [np.array_equal(a, b) for a, b in zip(before, after, strict=True)] == [True, False]


def test_every_unusable_file_is_named(tmp_path):
    save(tmp_path / "a" / "good.xyz", clouds(40, 3))
    save(tmp_path / "a" / "dot.xyz", np.ones((40, 3)))
    (tmp_path / "a" / "empty.ply").touch()
    with pytest.raises(InputError, match=r"(?s)2 files.*dot.xyz: has no extent.*empty.ply"):
        load_dataset(tmp_path)


def scan(path, side, n=20_000, labels=(2, 6, 9), **more):
    path.parent.mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    np.savez(
        path,
        **{"points": rng.random((n, 3)) * [side, side, 1], "labels": rng.choice(labels, n)} | more,
    )


def test_own_scenes_keep_sparse_codes_and_ignore_labels(tmp_path):
    scan(tmp_path / "train" / "a.npz", 5, labels=(-1, 0, 2, 6))
    (tmp_path / "classes.txt").write_text("2 ground\n6 building\n")
    with pytest.raises(InputError, match=r"a\.npz: label 0 is not in classes\.txt"):
        load_dataset(tmp_path)
    data = load_dataset(tmp_path, ignore_labels=[0])
    assert (data.schema.class_names, data.schema.label_codes) == (("ground", "building"), (2, 6))
    assert set(data.train.scenes[0].labels) == {-1, 0, 1}


@pytest.mark.parametrize("side", [5, 500])
def test_the_block_size_follows_the_density(tmp_path, side):
    scan(tmp_path / "a.npz", side)
    in_a_block = 20_000 * (load_dataset(tmp_path).schema.block_size / side) ** 2
    assert 3000 < in_a_block < 6000


@pytest.mark.parametrize(
    ("labels", "message"),
    [(np.full(20_000, -1), "has no labelled point"), (np.zeros(7, int), "20000 points")],
)
def test_bad_scene_labels(tmp_path, labels, message):
    scan(tmp_path / "a.npz", 5)
    np.savez(tmp_path / "b.npz", points=clouds(20_000, 3), labels=labels)
    with pytest.raises(InputError, match=f"b.npz.*{message}"):
        load_dataset(tmp_path)


def test_an_option_that_would_do_nothing_is_refused():
    with pytest.raises(InputError, match="test_area does not apply"):
        load_dataset("shapes", test_area=2)


def test_real_modelnet(real_data):
    data = load_dataset(real_data / "modelnet40_ply_hdf5_1024", classes=["modelnet10"])
    assert (len(data.train), len(data.test)) == (3991, 908)
