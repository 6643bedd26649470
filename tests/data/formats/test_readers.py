"""Files as other tools write them."""

import struct

import laspy
import numpy as np
import pypcd4
import pytest
import trimesh

from cpnet_tf.data.formats import read_cloud
from cpnet_tf.errors import InputError

SQUARE = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
ROWS = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n"
VERTICES = "".join(f"v {row}\n" for row in ROWS.splitlines())
FAN = [[0, 1, 2], [0, 2, 3]]


def ply_header(kind, body):
    return f"ply\nformat {kind} 1.0\n{body}end_header\n"


XYZ = "element vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
CORNERS = "property list uchar int vertex_indices\n"
MESHES = {
    "fused.off": f"OFF4 1 0\n{ROWS}4 0 1 2 3\n",
    "comments.off": f"# a square\nOFF\n\n4 1 4\n{ROWS}4 0 1 2 3 0.5 0.5 0.5 # grey\n",
    "byte_order_mark.obj": f"\ufeff{VERTICES}f 1 2 3 4\n",
    "relative.obj": "v 0 0 0\nv 1 0 0\nv 1 1 0\nf -3 -2 -1\nv 0 1 0\nf -4 -2 \\\n -1\n",
    "textured.obj": f"mtllib absent.mtl\n{VERTICES}vt 0 0\nvt 1 1\n"
    "usemtl a\nf 1/1 2/1 3/1\nusemtl b\nf 1/2 3/2 4/2\n",
    "textured.ply": ply_header(
        "ascii", f"{XYZ}element face 2\nproperty list uchar float texcoord\n{CORNERS}"
    )
    + f"{ROWS}6 0 0 0 1 1 1 3 0 1 2\n6 .5 .5 .2 .2 1 0 3 0 2 3\n",
    "vertex_lists.ply": ply_header(
        "ascii", f"{XYZ}property list uchar int views\nelement face 1\n{CORNERS}"
    )
    + "0 0 0 0\n1 0 0 2 5 6\n1 1 0 1 5\n0 1 0 0\n4 0 1 2 3\n",
}


@pytest.mark.parametrize("name", MESHES)
def test_meshes_keep_each_vertex_once(save, name):
    mesh = read_cloud(save(name, MESHES[name]))
    assert (mesh.points.tolist(), mesh.faces.tolist()) == (SQUARE, FAN)


@pytest.mark.parametrize(("kind", "order"), [("little", "<"), ("big", ">")])
def test_binary_ply_with_triangles_and_quads(save, kind, order):
    header = ply_header(f"binary_{kind}_endian", f"{XYZ}element face 2\n{CORNERS}")
    body = np.array(SQUARE, f"{order}f4").tobytes()
    body += struct.pack(f"{order}B3iB4i", 3, 3, 2, 1, 4, 0, 1, 2, 3)
    mesh = read_cloud(save("a.ply", header.encode() + body + b"\n"))
    assert (mesh.points.tolist(), mesh.faces.tolist()) == (SQUARE, [[3, 2, 1], *FAN])
    assert mesh.single_precision


@pytest.mark.parametrize("kind", ["ply", "off", "obj", "stl", "stl_ascii"])
def test_meshes_that_trimesh_writes(save, kind):
    sphere = trimesh.creation.icosphere(1)
    mesh = read_cloud(save(f"a.{kind[:3].upper()}", sphere.export(file_type=kind)))
    np.testing.assert_allclose(mesh.points[mesh.faces], sphere.triangles, atol=1e-6)


def test_a_hole_takes_its_faces_with_it(save):
    mesh = read_cloud(save("a.off", "OFF\n4 2 0\n0 0 0\nnan 0 0\n1 1 0\n0 1 0\n3 0 1 2\n3 0 2 3\n"))
    assert (mesh.dropped, mesh.faces.tolist()) == (1, [[0, 1, 2]])


def test_doubles_printed_under_a_float_header_are_kept(save):
    rows = "".join(f"665187.52{i} 5648349.89{i} 1\n" for i in range(4))
    cloud = read_cloud(save("a.ply", ply_header("ascii", XYZ) + rows))
    assert cloud.points[3].tolist() == [665187.523, 5648349.893, 1]
    assert not cloud.single_precision


@pytest.mark.parametrize("packed", ["4279246896", repr(float(np.uint32(0x102030).view("f4")))])
def test_old_organised_pcd_with_packed_colour(save, packed):
    header = "VERSION .5\nFIELDS X Y Z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nWIDTH 1\nHEIGHT 2\n"
    cloud = read_cloud(save("a.pcd", f"{header}DATA ascii\nnan nan nan {packed}\n1 2 3 {packed}\n"))
    assert (cloud.points.tolist(), cloud.dropped) == ([[1, 2, 3]], 1)
    assert {k: v.tolist() for k, v in cloud.fields.items()} == {
        "red": [16],
        "green": [32],
        "blue": [48],
    }


def test_binary_pcd_with_padding(save):
    header = "FIELDS x y z _ label\nSIZE 4 4 4 1 4\nTYPE F F F U U\nCOUNT 1 1 1 4 1\nPOINTS 1\n"
    body = struct.pack("<3f4xI", 1, 2, 3, 9) + bytes(4000)
    cloud = read_cloud(save("a.pcd", f"{header}DATA binary\n".encode() + body))
    assert (cloud.points.tolist(), list(cloud.fields)) == ([[1, 2, 3]], ["label"])
    assert cloud.labels("label").tolist() == [9]


def test_compressed_pcd(tmp_path):
    table = np.random.default_rng(0).integers(4, size=(500, 4)).astype("f4")
    pypcd4.PointCloud.from_xyzi_points(table).save(
        tmp_path / "a.pcd", pypcd4.Encoding.BINARY_COMPRESSED
    )
    cloud = read_cloud(tmp_path / "a.pcd")
    np.testing.assert_array_equal(np.hstack([cloud.points, cloud.feature("intensity")]), table)


@pytest.mark.parametrize(
    ("wkt", "degrees"),
    [
        ('GEOGCS["WGS 84"]', True),
        ('COMPD_CS["a",GEOGCS["NAD83"],VERT_CS["b"]]', True),
        ('GEOGCRS["WGS 84",CS[ellipsoidal,2]]', True),
        ('PROJCS["UTM 10N",GEOGCS["WGS 84"]]', False),
        ('PROJCRS["UTM 10N",BASEGEOGCRS["WGS 84"]]', False),
    ],
)
def test_las_declares_degrees(tmp_path, wkt, degrees):
    data = laspy.create(point_format=6)
    data.x, data.y, data.z = np.eye(3)
    data.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(wkt))
    data.write(tmp_path / "a.las")
    assert read_cloud(tmp_path / "a.las").degrees == degrees


def test_npz_arrays_become_fields(tmp_path):
    colors = np.arange(12, dtype="u1").reshape(4, 3)
    np.savez(
        tmp_path / "a.npz",
        scan=np.array(SQUARE, "f4"),
        colors=colors,
        normals=np.ones((4, 3)),
        Labels=np.arange(4)[:, None],
        parts=np.arange(3),
        faces=FAN,
        notes={"pickled": True},
    )
    cloud = read_cloud(tmp_path / "a.npz")
    assert (cloud.points.tolist(), cloud.faces.tolist()) == (SQUARE, FAN)
    assert list(cloud.fields) == ["red", "green", "blue", "nx", "ny", "nz", "labels"]
    assert cloud.labels("labels").tolist() == [0, 1, 2, 3]
    with pytest.raises(InputError, match=r"'parts' has shape \[3\], but there are 4 points"):
        cloud.labels("parts")
