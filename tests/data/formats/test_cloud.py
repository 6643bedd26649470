import subprocess
import sys

import numpy as np
import pytest

from cpnet_tf.data.formats import Cloud
from cpnet_tf.errors import InputError

POINTS = np.arange(9).reshape(3, 3)


def grey(values, dtype):
    channel = np.array(values, dtype)
    return Cloud(POINTS).with_fields(red=channel, green=channel, blue=channel)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([0, 51, 255], "u1"),
        ([0, 51, 255], "u2"),
        ([0, 13107, 65535], "u2"),
        ([0, 0.2, 1.0001], "f4"),
        ([0, 51, 255], "f8"),
    ],
)
def test_colour_runs_from_0_to_1(values, dtype):
    color = grey(values, dtype).feature("color")
    assert color.dtype == np.float32
    np.testing.assert_allclose(color, [[0] * 3, [0.2] * 3, [1] * 3], atol=1e-6)


def test_a_dark_subset_keeps_its_colour_scale():
    cloud = grey([10, 200, 60000], "u2")
    np.testing.assert_array_equal(cloud.take([0, 1]).feature("color"), cloud.feature("color")[:2])


def test_take_drops_faces_and_with_fields_keeps_them():
    mesh = Cloud(POINTS, np.array([[0, 1, 2]])).with_fields(Label=[7, 8, 9])
    assert mesh.faces.tolist() == [[0, 1, 2]]
    part = mesh.take([2, 0])
    assert part.faces is None
    assert part.points.tolist() == [[6, 7, 8], [0, 1, 2]]
    assert part.labels("label").tolist() == [9, 7]


@pytest.mark.parametrize("stored", ["label", "labels", "scalar_label"])
@pytest.mark.parametrize("asked", ["label", "LABEL", "scalar_Label"])
def test_label_names(stored, asked):
    labels = Cloud(POINTS, fields={stored: np.array([2.0, -1, 40])}).labels(asked)
    assert labels.dtype == np.int64
    assert labels.tolist() == [2, -1, 40]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.feature("color"), r"has no color \(its fields: part, kind\)"),
        (lambda c: c.labels("class"), r"has no field 'class' \(its fields: part, kind\)"),
        (lambda c: c.labels("part"), "must be integers, but 'part' is 0.5 at point 1"),
        (lambda c: c.labels("kind"), "must be integers, but 'kind' is 'a'"),
        (lambda c: c.labels("-1"), "no numbered columns"),
        (lambda c: c.with_fields(label=[1, 2]), "there are 3 points"),
    ],
)
def test_errors_name_the_file(call, message):
    cloud = Cloud(POINTS, name="scan.ply").with_fields(part=[1, 0.5, 2], kind=list("abc"))
    with pytest.raises(InputError, match=f"^scan.ply: .*{message}"):
        call(cloud)


def test_importing_loads_no_parser():
    code = "import sys, cpnet_tf.data.formats; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert {"trimesh", "laspy", "pypcd4", "tensorflow"}.isdisjoint(loaded.stdout.split())
