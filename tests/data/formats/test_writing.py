import laspy
import numpy as np
import pypcd4
import pytest
import trimesh

from cpnet_tf.data.formats import WRITE_SUFFIXES, Cloud, read_cloud, storage, write_cloud
from cpnet_tf.errors import InputError

NO_LABELS = {".bin", ".obj", ".off", ".pts"}
FEATURES = {
    ".bin": {"intensity"},
    ".obj": {"color", "normals"},
    ".off": {"color", "normals"},
    ".pts": {"color", "intensity"},
}


def random_cloud(seed, suffix):
    """Any size and scale; by turns georeferenced, float32 and float64."""
    rng = np.random.default_rng(seed)
    count = int(rng.choice([1, 2, 3, 40, 300]))
    points = rng.normal(size=(count, 3)) * 10.0 ** rng.integers(-3, 4)
    single = seed % 3 == 1 or suffix == ".bin"
    if single:
        points = points.astype(np.float32)
    elif seed % 3 == 0:
        points = np.round(points + np.array([665_187, 5_648_349, 240]), 3)
    normals = rng.normal(size=(3, count)).astype(np.float32)
    fields = dict(zip(["nx", "ny", "nz"], normals / np.linalg.norm(normals, axis=0), strict=True))
    fields |= {name: rng.integers(2, 256, count, np.uint8) for name in ("red", "green", "blue")}
    fields["intensity"] = rng.random(count, np.float32)
    if suffix not in NO_LABELS:
        fields |= {"label": rng.integers(-1, 70_000, count), "time": rng.random(count) * 1e9}
    faces = rng.integers(count, size=(5, 3)) if seed % 2 else None
    return Cloud(points, faces, fields if seed % 4 else {}, single_precision=single)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("suffix", sorted(WRITE_SUFFIXES))
def test_round_trip(tmp_path, suffix, seed):
    cloud, path = random_cloud(seed, suffix), tmp_path / f"a{suffix.upper() if seed else suffix}"
    write_cloud(path, cloud)
    back = read_cloud(path)
    if suffix in (".las", ".laz"):
        step = 0 if seed % 3 == 0 else 5e-9 * max(np.ptp(cloud.points, axis=0).max(), 1e-6)
        np.testing.assert_allclose(back.points, cloud.points, rtol=1e-15, atol=step + 1e-12)
    else:
        np.testing.assert_array_equal(back.points, cloud.points)
    if suffix in (".ply", ".obj", ".off", ".npz"):
        np.testing.assert_array_equal(back.faces, cloud.faces)
    if cloud.fields:
        for name in FEATURES.get(suffix, {"color", "normals", "intensity"}):
            np.testing.assert_allclose(back.feature(name), cloud.feature(name), atol=1e-7)
    for name in {"label", "time"} & set(cloud.fields):
        np.testing.assert_array_equal(back.fields[name], cloud.fields[name])
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", sorted(NO_LABELS))
def test_labels_are_never_dropped_silently(tmp_path, suffix):
    with pytest.raises(InputError, match="cannot hold the field 'label'"):
        write_cloud(tmp_path / f"a{suffix}", Cloud(np.eye(3)).with_fields(label=[1, 2, 3]))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".csv", ".xyz", ".npy", ".npz"])
def test_text_fields_survive(tmp_path, suffix):
    names = ["dining table", 'a "b", c', "Stühle"]
    write_cloud(tmp_path / f"a{suffix}", Cloud(np.eye(3)).with_fields(label=names))
    assert read_cloud(tmp_path / f"a{suffix}").fields["label"].tolist() == names


def test_kitti_refuses_to_round(tmp_path):
    with pytest.raises(InputError, match="would round these coordinates"):
        write_cloud(tmp_path / "a.bin", Cloud([[665187.522, 5648349.895, 1]]))


def test_degrees_survive_in_a_table(tmp_path):
    write_cloud(tmp_path / "a.xyz", Cloud(np.eye(3), degrees=True))
    assert read_cloud(tmp_path / "a.xyz").degrees


def test_a_plain_array_stays_plain(tmp_path):
    table = np.random.default_rng(0).random((20, 4), np.float32)
    np.save(tmp_path / "a.npy", table)
    write_cloud(tmp_path / "b.npy", read_cloud(tmp_path / "a.npy").take([3, 1]))
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), table[[3, 1]], strict=True)


def test_other_libraries_read_what_is_written(tmp_path):
    cloud = random_cloud(7, ".obj")
    for suffix in (".ply", ".obj", ".pcd"):
        write_cloud(tmp_path / f"a{suffix}", cloud)
    for suffix in (".ply", ".obj"):
        mesh = trimesh.load_mesh(tmp_path / f"a{suffix}", process=False)
        np.testing.assert_array_equal(mesh.triangles, cloud.points[cloud.faces])
    packed = pypcd4.PointCloud.from_path(tmp_path / "a.pcd").pc_data["rgb"]
    np.testing.assert_array_equal(pypcd4.PointCloud.decode_rgb(packed)[:, 0], cloud.fields["red"])


@pytest.fixture(params=[1, 3, 8])
def survey(request, tmp_path):
    """A LAS file with a CRS, extra dimensions and random bytes in every record."""
    header = laspy.LasHeader(point_format=request.param)
    header.scales, header.offsets = np.array([0.01, 0.01, 0.00025]), np.array([6e5, 5e6, 0.5])
    header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr('PROJCS["UTM 10N"]'))
    header.add_extra_dim(laspy.ExtraBytesParams("Echo Width", "i2", scales=[0.1], offsets=[0]))
    header.add_extra_dim(laspy.ExtraBytesParams("triple", "3u1"))
    header.add_extra_dim(laspy.ExtraBytesParams("Label", "u1"))
    noise = bytearray(np.random.default_rng(0).bytes(20 * header.point_format.size))
    data = laspy.LasData(header, laspy.PackedPointRecord.from_buffer(noise, header.point_format))
    data.write(tmp_path / "survey.las")
    return tmp_path / "survey.las"


@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_las_from_las_keeps_every_byte(survey, tmp_path, suffix):
    write_cloud(tmp_path / f"b{suffix}", read_cloud(survey).take([7, 2, 11]))
    source, copy = laspy.read(survey), laspy.read(tmp_path / f"b{suffix}")
    assert copy.points.array.tobytes() == source.points.array[[7, 2, 11]].tobytes()
    np.testing.assert_array_equal(copy.xyz, source.xyz[[7, 2, 11]])
    assert copy.vlrs.get("WktCoordinateSystemVlr")[0].string == 'PROJCS["UTM 10N"]'


def test_las_widens_a_label_and_refuses_a_class_that_does_not_fit(survey, tmp_path):
    cloud = read_cloud(survey).take([0, 1])
    write_cloud(tmp_path / "b.las", cloud.with_fields(label=[-1, 999], classification=[2, 6]))
    back = read_cloud(tmp_path / "b.las")
    assert back.labels("label").tolist() == [-1, 999]
    assert back.labels("Classification").tolist() == [2, 6]
    with pytest.raises(InputError, match="'classification' holds integers from 0 to"):
        write_cloud(tmp_path / "c.las", cloud.with_fields(classification=[2, 300]))


def test_an_existing_file_is_replaced_only_on_request(save):
    path = save("a.xyz", "1 2 3\n")
    with pytest.raises(InputError, match="already exists"):
        write_cloud(path, Cloud(np.eye(3)))
    assert path.read_text() == "1 2 3\n"
    write_cloud(path, Cloud(np.eye(3)), overwrite=True)
    assert len(read_cloud(path).points) == 3


def test_a_failed_write_leaves_the_old_file(tmp_path, save, monkeypatch):
    def fill_the_disk(file, *args, **kwargs):
        file.write(b"4 5")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(storage, "write_rows", fill_the_disk)
    path = save("a.xyz", "1 2 3\n")
    with pytest.raises(InputError, match="no space left on device"):
        write_cloud(path, Cloud(np.eye(3)), overwrite=True)
    assert path.read_text() == "1 2 3\n"
    assert list(tmp_path.iterdir()) == [path]
