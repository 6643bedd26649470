import numpy as np
import pytest

from cpnet_tf.data.formats import read_cloud
from cpnet_tf.errors import InputError

POINTS = [[100.5, 200.5, 300.5], [-1234.25, 5.0, 6.5], [7.5, 800.5, 900.0]]
CSV = "x,y,z,label\n100.5,200.5,300.5,1\n-1234.25,5,6.5,2\n7.5,800.5,900,3\n"
SAVED = {
    "plain": CSV,
    "upper case": CSV.upper(),
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "utf-16": CSV.replace(",", "\t").encode("utf-16"),
    "latin-1 title": f"Relevé du 3 mai 2024\n\n{CSV}".encode("latin-1"),
    "numbers in a title": f"Scan 1 of 4 at 20 C\n{CSV}".replace(",", " "),
    "title as wide as a row": f"Scan,2024,1,5\n{CSV}",
    "open quote in a title": f'"Pipe, 12 inch\n\n{CSV}',
    "spaces": CSV.replace(",", "   "),
    "aligned tabs": CSV.replace(",5,", "\t\t5\t\t").replace(",", "\t"),
    "padded": CSV.replace(",", " , "),
    "comma and space": CSV.replace(",", ", "),
    "bars": CSV.replace(",", "|"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CSV.replace(",", " ").replace(".", ","),
    "thousands": CSV.replace("-1234.25", '"-1,234.25"'),
    "german thousands": CSV.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines()),
    "excel hint": "sep=,\n" + CSV,
    "empty rows": CSV.replace("\n", "\n,,,\n\n"),
    "trailing separator": CSV.replace("\n", ",\n"),
    "comments": "# made by a scanner\n" + CSV.replace(",1\n", ",1 # first\n// next\n"),
    "header in a comment": "# " + CSV.replace("x,y,z,label", "x y z label"),
    "cloudcompare": "//" + CSV.replace("label\n", "Label\n3\n"),
    "units": CSV.replace("x,y,z", "X (m),Y (m),Z [m]").replace(",", " "),
    "units row": CSV.replace("label\n", "label\nm,m,m,-\n"),
    "survey names": CSV.replace("x,y,z", "Easting,Northing,Elevation"),
    "footer": CSV + "End of export\n",
    "repeated header": CSV.replace("7.5", "x,y,z,label\n7.5"),
    "other order": "name,z,label,y,x\n"
    "a b,300.5,1,200.5,100.5\nc,6.5,2,5,-1234.25\nd,900,3,800.5,7.5",
    "row index": "".join(f"{i - 1 if i else ''},{r}\n" for i, r in enumerate(CSV.splitlines())),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_is_saved(save, form):
    cloud = read_cloud(save("table.CSV", SAVED[form]))
    assert cloud.points.tolist() == POINTS
    assert cloud.labels("label").tolist() == [1, 2, 3]
    assert cloud.dropped == 0


@pytest.mark.parametrize(
    "content",
    [
        "100,5 200,5 300,5\n400,5 500,5 600,5\n",
        "100.5 200.5 300.5\t1\t2\t3\n400.5 500.5 600.5\t4\t5\t6\n",
        "0,1,2\n100.5,200.5,300.5\n400.5,500.5,600.5\n",
        "V1,V2,V3,V4\n100.5,200.5,300.5,1\n400.5,500.5,600.5,2\n",
        "A scan here\n100.5 200.5 300.5\n400.5 500.5 600.5",
        "1\n100.5 200.5 300.5\n1\n400.5 500.5 600.5\n",
        "100.5 200.\x105 300.5\n400.5 500.5\x00600.5\n",
    ],
)
def test_tables_without_names(save, content):
    points = read_cloud(save("table.txt", content)).points
    assert points.tolist() == [[100.5, 200.5, 300.5], [400.5, 500.5, 600.5]]


def test_a_stray_control_character_far_into_a_room_file(save):
    rows = [f"{i}.5 2.5 3.5 10 20 30" for i in range(500)]
    rows[400] = "400.5 2.5 3.5 1\x100 20 30"
    cloud = read_cloud(save("ceiling_1.txt", "\n".join(rows)))
    assert len(cloud.points) == 500
    assert set(cloud.fields["red"]) == {10}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1,234;2,345;3,456\n", "decimals or thousands"),
        ("1,5;2.5;3,5\n", "mixes decimal commas and points"),
        ("x,y,z\n1,5,2,5,3,5\n", "header names 3 columns, but the rows have 6"),
        ("ID,Rechtswert,Hochwert,Hoehe\n7,1,2,3\n", "call the coordinates x, y and z"),
        ("ID Rechtswert Hochwert Hoehe\n7 1 2 3\n", "call the coordinates x, y and z"),
        ("x,y,label\n1,2,3\n", "names no z column"),
        ("".join(f"{i} 0.5 1.5 2.5\n" for i in range(9)), "first column counts the rows"),
        ("1 2 3\n4 5 6\n7 8", "line 3 has 2 values where 3 are expected"),
        ("1.5- 2.5- 3\n4 5 6\n", "line 1 has '1.5-'"),
        ("1 2\n4 5 6\n7 8 9\n", "line 1 has 2 values"),
        ("1 2 3\n4 five 6\n7 8 9\n", "line 2 has 'five'"),
        ("1 2 3\nsecond scan\n7 8 9\n", "line 2"),
        ("3\n1 2 3\n4 5 6\n", "declares 3 points, the file holds 2"),
        ("x,y,z\n", "no rows of three or more numbers"),
        ("1 2\n3 4\n", "no rows of three or more numbers"),
        ("\n# nothing\n", "holds no points"),
        ("nan nan nan\n1 inf 2\n", "none of its 2 points has finite coordinates"),
    ],
)
def test_unclear_tables_are_refused(save, refused, content, cause):
    refused(save("table.txt", content), cause)


def test_holes_are_dropped_with_their_attributes(save):
    cloud = read_cloud(save("a.csv", "x,y,z,label\n1,2,3,7\n,2,3,8\nnan,1,1,9\n4,5,6,10\n"))
    assert (cloud.dropped, cloud.labels("-1").tolist()) == (2, [7, 10])


def test_longitude_is_x_wherever_it_stands(save):
    cloud = read_cloud(save("a.csv", "Latitude,Longitude,Altitude (m)\n51.5,-0.1,11\n"))
    assert cloud.degrees
    assert cloud.points.tolist() == [[-0.1, 51.5, 11]]
    assert not read_cloud(save("b.csv", "lon,lat,x,y,z\n1,2,3,4,5\n")).degrees


def extra_columns(layout):
    rng = np.random.default_rng(0)
    normals = rng.normal(size=(200, 3))
    blocks = {
        "N": normals / np.linalg.norm(normals, axis=1, keepdims=True),
        "C": rng.integers(256, size=(200, 3)),
        "F": rng.random((200, 3)),
        "B": rng.integers(256, size=(200, 1)),
        "I": rng.integers(4096, size=(200, 1)),
        "L": rng.integers(13, size=(200, 1)),
    }
    return np.hstack([rng.normal(size=(200, 3)), *(blocks[letter] for letter in layout)])


@pytest.mark.parametrize("suffix", [".txt", ".npy"])
@pytest.mark.parametrize(
    ("layout", "names"),
    [
        ("I", "intensity"),
        ("IL", "intensity label"),
        ("C", "red green blue"),
        ("F", "red green blue"),
        ("N", "nx ny nz"),
        ("NL", "nx ny nz label"),
        ("CL", "red green blue label"),
        ("IC", "intensity red green blue"),
        ("CI", "red green blue intensity"),
        ("CN", "red green blue nx ny nz"),
        ("NCL", "nx ny nz red green blue label"),
        ("BC", "column_3 column_4 column_5 column_6"),
    ],
)
def test_columns_without_a_header(tmp_path, suffix, layout, names):
    table, path = extra_columns(layout), tmp_path / f"a{suffix}"
    (np.save if suffix == ".npy" else np.savetxt)(path, table)
    cloud = read_cloud(path)
    assert list(cloud.fields) == names.split()
    np.testing.assert_array_equal(np.column_stack(list(cloud.fields.values())), table[:, 3:])


def test_pts_has_intensity_before_colour(tmp_path):
    np.savetxt(tmp_path / "a.pts", extra_columns("BC"), header="200", comments="")
    assert list(read_cloud(tmp_path / "a.pts").fields) == ["intensity", "red", "green", "blue"]


def test_pure_colours_on_a_scale_of_one(save):
    cloud = read_cloud(save("a.csv", "x,y,z,r,g,b\n0,0,0,1.0,0.0,1.0\n"))
    assert cloud.feature("color").tolist() == [[1, 0, 1]]


def test_column_numbers(save):
    cloud = read_cloud(save("a.txt", "0.5 1.5 2.5 7 9\n"))
    assert [cloud.labels(column)[0] for column in ("3", "4", "-1", "-2")] == [7, 9, 9, 7]
    with pytest.raises(InputError, match="column 2 is a coordinate"):
        cloud.labels("2")
    with pytest.raises(InputError, match="no column 5, only 0 to 4"):
        cloud.labels("5")
