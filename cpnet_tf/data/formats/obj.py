"""Wavefront OBJ: the `v`, `vn` and `f` lines.

trimesh's loader builds a mesh for each material, and repeats or drops vertices to do so.
"""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from cpnet_tf.data.formats import checks, storage, text
from cpnet_tf.data.formats.cloud import Cloud
from cpnet_tf.data.formats.contents import Columns, Contents
from cpnet_tf.data.formats.layouts import narrowed
from cpnet_tf.data.formats.names import COLOR, NORMALS
from cpnet_tf.data.formats.polygons import triangulate
from cpnet_tf.errors import InputError


def read(path: Path) -> Contents:
    """Reads every vertex once, in the file's order, whatever its groups and textures."""
    vertices: list[str] = []
    normals: list[str] = []
    polygons: list[list[int]] = []
    normals_follow_vertices = True
    with text.open_text(path) as file:
        for line in file:
            while line.endswith("\\\n") and not line.startswith("#"):
                line = f"{line[:-2]} {next(file, '')}"
            match line.partition("#")[0].split(maxsplit=1):
                case ["v", values]:
                    vertices.append(values)
                    checks.check_limit(len(vertices))
                case ["vn", values]:
                    normals.append(values)
                case ["f", values]:
                    corners = [corner.split("/") for corner in values.split()]
                    polygons.append([_index(corner[0], len(vertices)) for corner in corners])
                    normals_follow_vertices = normals_follow_vertices and all(
                        corner[2:] in ([], corner[:1]) for corner in corners
                    )
                    if len(corners) < 3 and not line.endswith("\n"):
                        raise InputError("the last face is cut short")
                case ["v" | "f"]:
                    raise InputError(
                        f"a {line.strip()!r} line has no values: the file is cut short"
                    )
    table = _parse_vertices(vertices)
    if len(normals) != len(vertices) or not normals_follow_vertices:
        normals = []  # They belong to the corners of faces.
    return Contents(table[:, :3], narrowed(_columns(table, normals)), triangulate(polygons))


def _index(cell: str, vertices_so_far: int) -> int:
    """Counts from 1, or back from the latest vertex. 0 becomes -1, which is out of range."""
    number = int(cell)
    return vertices_so_far + number if number < 0 else number - 1


def _parse_vertices(rows: list[str]) -> np.ndarray:
    try:
        table = text.load_numbers(rows)
        if table.shape[1] >= 3 or not rows:
            return table
    except ValueError:
        pass
    try:  # Only some objects may have colours.
        return text.load_numbers(rows, usecols=(0, 1, 2))
    except ValueError as error:
        raise InputError(f"a vertex is cut short or is not three numbers ({error})") from error


def _columns(table: np.ndarray, normals: list[str]) -> Columns:
    if table.shape[1] >= 6:
        yield from zip(COLOR, table.T[3:6], strict=True)
    if normals:
        yield from zip(NORMALS, text.load_numbers(normals).T, strict=True)


def write(file: BinaryIO, cloud: Cloud) -> None:
    """Writes vertices, colours from 0 to 1, normals and faces."""
    storage.check_labels_kept(cloud, ())
    colors = list(cloud.feature("color").T) if cloud.has("color") else []
    storage.write_rows(file, [*cloud.points.T, *colors], prefix="v ")
    if cloud.has("normals"):
        storage.write_rows(file, [cloud.fields[name] for name in NORMALS], prefix="vn ")
    if cloud.faces is not None:
        corners = (cloud.faces + 1).astype(str)
        if cloud.has("normals"):
            corners = np.char.add(np.char.add(corners, "//"), corners)
        storage.write_rows(file, list(corners.T), prefix="f ")
