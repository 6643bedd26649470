"""From a folder of ordinary files to answers and pictures."""

import csv
import json
import shutil

import numpy as np
import pytest
from matplotlib.image import imread

from cpnet_tf import cli, evaluate, load, load_dataset, read_points
from cpnet_tf.data.formats import Cloud, read_cloud, write_cloud
from cpnet_tf.serving import downsampling
from tests.support import TINY, clouds, one_error

UTM = np.array([5e5, 5e6, 100])
TETRAHEDRON = "OFF4 4 0\n0 0 0\n9 0 0\n0 9 0\n0 0 9\n3 0 1 2\n3 0 1 3\n3 0 2 3\n3 1 2 3\n"
# Only size tells the first two apart, and only colour the last two.
KINDS = {"=big $_$": (5, 0), "small": (1, 0), "red": (1, 255)}


def blob(seed, size, red, n=100):
    colours = {
        "red": np.full(n, red, np.uint8),
        "green": np.full(n, 9, np.uint8),
        "blue": np.full(n, 9, np.uint8),
    }
    return Cloud(clouds(n, 3, seed=seed, dtype=float) * size + UTM, fields=colours)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    for k, (name, kind) in enumerate(KINDS.items()):
        for i, suffix in enumerate([".ply", ".pcd", ".laz", ".csv", ".npz"] * (1 + k % 2)):
            write_cloud(
                folder / "data" / name / f"{i}{suffix}", blob(10 * k + i, *kind, n=40 + 500 * i)
            )
    flags = [
        "--features=color",
        "--normalize=center",
        "--not_net",
        "--epochs=30",
        "--batch_size=8",
        "--up=y",
    ]
    assert (
        cli.main(["train", f"--data={folder / 'data'}", f"--out={folder / 'run'}", *TINY, *flags])
        == 0
    )
    return folder


def test_size_and_colour_reach_the_exported_model(own, cpnet, tmp_path):
    for seed, (name, kind) in enumerate(KINDS.items()):
        write_cloud(tmp_path / "new" / f"{name}.ply", blob(90 + seed, *kind))
    (tmp_path / "new" / "broken.ply").write_text("ply\n")
    outputs = f"--json={tmp_path / 'a.json'}", f"--csv={tmp_path / 'a.csv'}"
    result = cpnet("predict", f"--model={own / 'run'}", tmp_path / "new" / "*.ply", *outputs)
    one_error(result, "broken.ply")
    records = json.loads((tmp_path / "a.json").read_text())
    assert [record["class_name"] for record in records] == sorted(KINDS)
    assert records[0]["probability"] >= records[0]["top"][1]["probability"]
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert rows[0]["class_name"] == "'=big $_$"


def test_files_are_read_with_the_up_axis_of_training(own):
    model, path = load(own / "run"), own / "data" / "red" / "0.ply"
    default, y_up, z_up = (model.predict(path, up=up)["probability"] for up in (None, "y", "z"))
    assert default == y_up != z_up


def test_only_held_out_files_of_the_training_folder_are_scored(own, cpnet, tmp_path):
    assert "Scored 4 samples" in cpnet("evaluate", f"--model={own / 'run'}")[1]
    shutil.copytree(own / "data", tmp_path / "moved")
    for model in (own / "run", load(own / "run").keras_model()):
        scores = evaluate(model, tmp_path / "moved")
        assert (scores["samples"], "held out" in scores["scored"]) == (4, True)
    write_cloud(tmp_path / "fresh" / "red" / "0.ply", blob(99, 1, 255))
    assert evaluate(own / "run", tmp_path / "fresh")["scored"].startswith("all the files")


@pytest.mark.parametrize(
    ("classes", "head"), [((), "keeping its head"), (("--classes=box,torus",), "with a new head")]
)
def test_fine_tuning(trained, cpnet, tmp_path, classes, head):
    flags = (
        f"--init_from={trained('shapes')}",
        "--layer=cpl",
        "--epochs=1",
        "--learning_rate=1e-9",
        "--notest",
    )
    assert head in cpnet("train", f"--out={tmp_path}", *flags, *classes)[1]
    before, after = (load(f).keras_model().get_weights() for f in (trained("shapes"), tmp_path))
    np.testing.assert_allclose(after[0], before[0], atol=1e-6)
    assert (
        after[-1].shape == before[-1].shape and np.allclose(after[-1], before[-1], atol=1e-6)
    ) == (not classes)


def test_dpam_goes_on_with_more_points(trained, cpnet, tmp_path):
    flags = ("--data=parts", "--points=128", "--epochs=1", "--learning_rate=1e-9", "--notest")
    assert cpnet("train", f"--out={tmp_path}", f"--init_from={trained('parts')}", *flags)[0] == 0
    assert evaluate(tmp_path)["instance_miou"] > 0.5


def test_a_segmenter_from_las_classes_keeps_their_codes(cpnet, tmp_path):
    for i in range(3):
        points = np.random.default_rng(i).random((3000, 3)) * [20, 20, 4]
        codes = np.select([points[:, 0] < 1, points[:, 2] < 2], [1, 2], 17).astype(np.uint8)
        write_cloud(
            tmp_path / "data" / f"{i}.las", Cloud(points + UTM, fields={"classification": codes})
        )
    flags = (
        "--label_field=Classification",
        "--ignore_labels=1",
        "--block_size=5",
        "--epochs=8",
        "--not_net",
    )
    assert (
        cpnet("train", f"--data={tmp_path / 'data'}", f"--out={tmp_path / 'run'}", *TINY, *flags)[0]
        == 0
    )
    assert (
        cpnet(
            "predict", f"--model={tmp_path / 'run'}", tmp_path / "data", f"--out={tmp_path / 'out'}"
        )[0]
        == 0
    )
    copy = read_cloud(tmp_path / "out" / "2_labelled.las")
    np.testing.assert_array_equal(copy.points, read_points(tmp_path / "data" / "2.las"))
    assert set(copy.labels("label")) == {2, 17}
    assert np.mean(copy.labels("label") == copy.labels("classification")) > 0.75
    assert evaluate(tmp_path / "run")["samples"] == 1


def test_parts_of_a_mesh_label_its_vertices(trained, cpnet, tmp_path):
    (tmp_path / "a.off").write_text(TETRAHEDRON)
    arguments = (
        "predict",
        f"--model={trained('parts')}",
        tmp_path / "a.off",
        f"--out={tmp_path / 'a.ply'}",
    )
    one_error(cpnet(*arguments), "needs a category")
    assert cpnet(*arguments, "--category=lamp")[0] == 0
    copy = read_cloud(tmp_path / "a.ply")
    assert (len(copy.faces), set(copy.labels("label")) <= {3, 4, 5}) == (4, True)


@pytest.mark.parametrize(("name", "n"), [("shapes", 50), ("shapes", 3000), ("rooms", 3000)])
def test_downsample_keeps_distinct_rows_with_their_attributes(trained, cpnet, tmp_path, name, n):
    cloud = Cloud(clouds(n, 3, dtype=float) / 2 + UTM, fields={"row": np.arange(n, dtype=np.int32)})
    write_cloud(tmp_path / "in.ply", cloud)
    arguments = (
        "downsample",
        f"--model={trained(name)}",
        tmp_path / "in.ply",
        f"--out={tmp_path / 'out.pcd'}",
    )
    status, printed, _ = cpnet(*arguments, "--chamfer")
    kept = read_cloud(tmp_path / "out.pcd")
    assert (status, "farthest" in printed) == (0, True)
    assert 3 < len(set(kept.fields["row"])) == len(kept.points) < n / 2
    np.testing.assert_array_equal(kept.points, cloud.points[kept.fields["row"]])
    one_error(cpnet(*arguments), "--overwrite")
    assert cpnet(*arguments, "--overwrite", "--ratio=0.03")[0] == 0
    assert len(read_points(tmp_path / "out.pcd")) < len(kept.points)
    one_error(cpnet(*arguments, "--overwrite", f"--out={tmp_path / 'in.ply'}"), "is an input")


def test_downsample_agrees_with_the_signature(trained, cpnet, tmp_path):
    cloud = load_dataset("shapes", points=64).test.points[30]
    np.save(tmp_path / "in.npy", cloud)
    cpnet(
        "downsample",
        f"--model={trained('shapes')}",
        tmp_path / "in.npy",
        f"--out={tmp_path / 'out.npy'}",
    )
    expected = np.unique(load(trained("shapes")).predict(cloud)["critical_points"])
    np.testing.assert_array_equal(read_points(tmp_path / "out.npy"), cloud[expected])


def test_both_ways_to_the_chamfer_distance_agree(monkeypatch):
    a, b = np.array([[0.0, 0, 0], [4, 0, 0]]), np.array([[1.0, 0, 0]])
    assert downsampling.chamfer_distance(a, b) == (1 + 9) / 2 + 1
    monkeypatch.setattr(downsampling, "_DENSE_CHAMFER", 0)
    assert downsampling.chamfer_distance(a, b) == (1 + 9) / 2 + 1


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("shapes", ["FILE"]),
        ("shapes", ["epochs", "FILE"]),
        ("shapes", ["curves"]),
        ("own", ["confusion"]),
        ("parts", ["agglomeration", "FILE"]),
        ("parts", ["FILE", "--category=chair"]),
        ("rooms", ["segmentation", "FILE"]),
    ],
)
def test_pictures_are_drawn(trained, own, cpnet, tmp_path, name, words):
    mesh = tmp_path / r"$\nonsense{$.off"
    mesh.write_text(TETRAHEDRON)
    folder = own / "run" if name == "own" else trained(name)
    words = [mesh if word == "FILE" else word for word in words]
    assert cpnet("show", f"--model={folder}", f"--out={tmp_path / 'a.png'}", *words)[0] == 0
    assert (np.ptp(imread(tmp_path / "a.png")[..., :3], axis=-1) > 0.2).sum() > 20


def test_unusable_coordinates_are_refused_with_the_reason(trained, cpnet, tmp_path):
    (tmp_path / "degrees.csv").write_text("longitude,latitude,z\n8.1,47.1,400\n8.2,47.3,420\n")
    np.save(tmp_path / "coarse.npy", (clouds(50, 3) + UTM).astype(np.float32))
    np.save(tmp_path / "dot.npy", np.ones((5, 3)))
    for file, reason in (
        ("degrees.csv", "degrees"),
        ("coarse.npy", "too coarse"),
        ("dot.npy", "no extent"),
        ("gone.ply", ""),
    ):
        one_error(cpnet("predict", f"--model={trained('shapes')}", tmp_path / file), file, reason)
