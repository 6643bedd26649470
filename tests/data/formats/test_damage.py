"""Bad files, most of which the parsers alone would read without complaint."""

import pickle
import struct
import tracemalloc

import laspy
import numpy as np
import pypcd4
import pytest
import trimesh

from cpnet_tf.data.formats import (
    MAX_POINTS,
    READ_SUFFIXES,
    Cloud,
    checks,
    read_cloud,
    write_cloud,
)
from cpnet_tf.errors import InputError

SPHERE = trimesh.creation.icosphere(1)  # 42 vertices, 80 faces.
KINDS = [
    *["text.ply", "binary.ply", "a.off", "text.stl", "binary.stl", "a.pts", "a.npy", "a.npz"],
    *["text.pcd", "binary.pcd", "compressed.pcd", "old.las", "old.laz", "new.las", "new.laz"],
]


@pytest.fixture
def make(tmp_path):
    """Writes the sphere as one of KINDS, and returns the path."""

    def make(kind):
        path = tmp_path / kind
        if kind == "text.ply":
            path.write_bytes(SPHERE.export(file_type="ply", encoding="ascii"))
        elif path.suffix == ".stl":
            SPHERE.export(path, file_type="stl_ascii" if path.stem == "text" else "stl")
        elif kind in ("text.pcd", "compressed.pcd"):
            encoding = "ascii" if path.stem == "text" else "binary_compressed"
            pypcd4.PointCloud.from_xyz_points(SPHERE.vertices).save(path, pypcd4.Encoding(encoding))
        elif path.stem == "old":
            data = laspy.create(point_format=3)
            data.x, data.y, data.z = 100 * SPHERE.vertices.T
            data.write(path)
        else:
            write_cloud(path, Cloud(SPHERE.vertices, SPHERE.faces))
        return path

    return make


def set_count(path, count):
    content = bytearray(path.read_bytes())
    if path.suffix in (".las", ".laz"):
        struct.pack_into(
            *(("<I", content, 107) if path.stem == "old" else ("<Q", content, 247)), count
        )
    elif path.suffix == ".stl":
        struct.pack_into("<I", content, 80, count)
    elif path.suffix == ".npy":
        content = content.replace(b"(42, 3), }" + b" " * 12, f"({count}, 3), }}".ljust(22).encode())
    else:
        content = content.replace(b"42", str(count).encode(), 2 if path.suffix == ".pcd" else 1)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_cut_anywhere_is_refused(make, refused, kind):
    path = make(kind)
    content = path.read_bytes()
    path.write_bytes(content[: len(content) * 4 // 5])
    refused(path, "cut short")
    # A text file cut inside its last number is still a valid file.
    for size in np.random.default_rng(0).integers(1, len(content) - 30, 25):
        path.write_bytes(content[:size])
        refused(path, "")


@pytest.mark.parametrize("kind", ["text.ply", "a.off", "text.pcd", "a.pts"])
def test_a_missing_last_row_is_refused(make, refused, kind):
    path = make(kind)
    path.write_text("\n".join(path.read_text().strip().splitlines()[:-1]) + "\n")
    refused(path, "cut short")


COUNTED = [kind for kind in KINDS if kind not in ("text.stl", "a.npz")]


@pytest.mark.parametrize("count", [30, 45, 5_000_000])
@pytest.mark.parametrize("kind", COUNTED)
def test_a_wrong_count_is_refused(make, refused, kind, count):
    refused(set_count(make(kind), count), "count")


@pytest.mark.parametrize("count", [MAX_POINTS, MAX_POINTS + 1, 4_000_000_000])
@pytest.mark.parametrize("kind", COUNTED)
def test_a_huge_count_allocates_nothing(make, refused, kind, count):
    path = make(kind)
    read_cloud(path)  # Imports the parser.
    set_count(path, count)
    tracemalloc.start()
    try:
        refused(path, "limit" if count > MAX_POINTS and path.suffix != ".stl" else "count")
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("suffix", [".xyz", ".obj", ".bin", ".npz"])
def test_the_limit_holds_without_a_declared_count(tmp_path, refused, monkeypatch, suffix):
    write_cloud(tmp_path / f"a{suffix}", Cloud(np.ones((11, 3))))
    monkeypatch.setattr(checks, "MAX_POINTS", 10)
    refused(tmp_path / f"a{suffix}", "past the limit of 10")


@pytest.mark.parametrize("suffix", sorted(READ_SUFFIXES))
def test_files_that_are_not_clouds(tmp_path, save, refused, suffix):
    refused(tmp_path / f"absent{suffix}", "no such file")
    refused(save(f"empty{suffix}", ""), "is empty")
    refused(save(f"noise{suffix}", np.random.default_rng(0).bytes(4000)), "")
    refused(save(f"page{suffix}", "<html><body>404 Not Found</body></html>".ljust(64)), "")
    (tmp_path / f"folder{suffix}").mkdir()
    refused(tmp_path / f"folder{suffix}", "is a folder")


def test_an_unknown_suffix_lists_the_known_ones(save, refused):
    refused(save("a.e57", "1 2 3"), "'.e57' is not one of .bin .csv")


@pytest.mark.parametrize(
    ("name", "face", "cause"),
    [
        ("a.obj", "f 1 2 4\n", "out of range"),
        ("a.obj", "f 0 1 2\n", "out of range"),
        ("a.obj", "f -4 1 2\n", "out of range"),
        ("a.obj", "f 1 2", "cut short"),
        ("a.obj", "v 1 2", "cut short"),
        ("a.off", "3 0 1 3\n", "out of range"),
        ("a.off", "3 0 1 -1\n", "out of range"),
    ],
)
def test_bad_faces(save, refused, name, face, cause):
    start = {"a.obj": "v 0 0 0\nv 1 0 0\nv 0 1 0\n", "a.off": "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n"}
    refused(save(name, start[name] + face), cause)


@pytest.mark.parametrize("shift", [0, 100])
@pytest.mark.parametrize("width", [3, 4, 5, 6])
def test_only_four_column_scans_pass_as_kitti(save, refused, width, shift):
    rng = np.random.default_rng(0)
    xyz = rng.normal([shift, shift, shift / 10], [15, 15, 1], (800, 3))
    table = np.hstack([xyz, rng.integers([256, 32, 9], size=(800, 3))])[:, :width].astype("f4")
    path = save("scan.bin", table.tobytes())
    if width == 4:
        np.testing.assert_array_equal(read_cloud(path).points, table[:, :3])
    else:
        refused(path, f"seems to have {width} columns")


class Tripwire:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


def test_pickles_are_never_loaded(tmp_path, save, refused):
    np.save(tmp_path / "a.npy", np.array([Tripwire()]))
    np.savez(tmp_path / "a.npz", points=np.array([Tripwire()]))
    for path in (tmp_path / "a.npy", tmp_path / "a.npz", save("b.npy", pickle.dumps(Tripwire()))):
        refused(path, "pickle")


@pytest.mark.parametrize("shape", [(5,), (5, 2), (4, 10, 3), (3, 100)])
def test_arrays_that_are_not_one_cloud(tmp_path, refused, shape):
    np.save(tmp_path / "a.npy", np.ones(shape))
    refused(tmp_path / "a.npy", str(list(shape)))


def test_an_npz_with_two_candidates(tmp_path):
    np.savez(tmp_path / "a.npz", source=np.ones((5, 3)), target=np.ones((5, 3)))
    with pytest.raises(InputError, match=r"cannot tell which array.*source \[5, 3\], target"):
        read_cloud(tmp_path / "a.npz")


@pytest.mark.parametrize("position", [102, 245])
def test_a_damaged_count_of_las_records(make, refused, position):
    path = make("new.las")
    content = bytearray(path.read_bytes())
    content[position] = 200
    path.write_bytes(content)
    refused(path, "metadata records")


@pytest.mark.parametrize("point_format", [1, 6])
@pytest.mark.parametrize("count", [50_000, 50_001])
def test_the_chunk_check_passes_whole_laz_files(tmp_path, point_format, count):
    data = laspy.create(point_format=point_format)
    data.x, data.y, data.z = np.zeros((3, count))
    data.write(tmp_path / "a.laz")
    assert len(read_cloud(tmp_path / "a.laz").points) == count
