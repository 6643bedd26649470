import csv

import numpy as np

from cpnet_tf.data.formats import read_cloud, read_points, write_cloud


def test_files_match_their_index(real_data):
    with (real_data / "formats" / "index.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) >= 37
    for row in rows:
        path = real_data / "formats" / row["file"]
        cloud = read_cloud(path)
        assert len(cloud.points) == int(row["finite_points"]), path
        assert (0 if cloud.faces is None else len(cloud.faces)) == int(row["triangles"]), path
        box = np.array([row["bbox_min"].split(), row["bbox_max"].split()], float)
        found = [cloud.points.min(axis=0), cloud.points.max(axis=0)]
        np.testing.assert_allclose(found, box, rtol=1e-10, atol=1e-4, err_msg=path.name)
        np.testing.assert_array_equal(read_points(path), cloud.points)
        assert cloud.degrees == ("DEGREES" in row["special"]), path


def test_one_scan_has_the_same_colours_in_every_format(real_data):
    names = ["open3d_fragment_000.ply", *(p.name for p in real_data.glob("formats/cloudcompare*"))]
    colors = [read_cloud(real_data / "formats" / name).feature("color") for name in names]
    assert len(colors) == 4
    for other in colors[1:]:
        np.testing.assert_array_equal(other, colors[0])


def test_modelnet_files(real_data):
    fused = read_cloud(real_data / "modelnet_raw" / "monitor_0260.off")
    assert (len(fused.points), len(fused.faces)) == (106, 60)
    resampled = read_cloud(real_data / "modelnet_raw" / "chair_0391.txt")
    assert resampled.feature("normals").shape == (10_000, 3)


def test_a_subset_of_a_copc_file_is_plain_laz(real_data, tmp_path):
    cloud = read_cloud(real_data / "formats" / "laspy_simple.copc.laz").take([5, 1, 900])
    write_cloud(tmp_path / "out.laz", cloud)
    back = read_cloud(tmp_path / "out.laz")
    np.testing.assert_array_equal(back.points, cloud.points)
    assert [record.user_id for record in back.las_header.vlrs] == ["LASF_Projection"]
