"""OFF and its kinds with colours and normals. trimesh's loader drops both."""

import itertools
import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from cpnet_tf.data.formats import checks, storage, text
from cpnet_tf.data.formats.cloud import Cloud
from cpnet_tf.data.formats.contents import Contents
from cpnet_tf.data.formats.layouts import narrowed
from cpnet_tf.data.formats.names import COLOR, NORMALS
from cpnet_tf.data.formats.polygons import read_polygons
from cpnet_tf.errors import InputError

# The keyword is optional, and ModelNet has files with the counts fused to it: OFF106 60 0.
_KEYWORD = re.compile(r"\s*(?:(?P<kind>(?:ST)?[CN]{0,2})OFF)?\s*", re.IGNORECASE)


def read(path: Path) -> Contents:
    """Reads vertices, their colours and normals, and faces."""
    with text.open_text(path) as file:
        lines = filter(str.strip, (line.partition("#")[0] for line in file))
        first = next(lines, "")
        keyword = _KEYWORD.match(first)
        assert keyword is not None  # Every part of the pattern is optional.
        counts = (first[keyword.end() :] or next(lines, "")).split()
        if len(counts) not in (2, 3) or not all(count.isdigit() for count in counts):
            raise InputError("does not start with OFF and its counts of vertices and faces as text")
        vertices, polygons = int(counts[0]), int(counts[1])
        checks.check_limit(vertices)
        table = text.load_rows(lines, vertices, "vertices")
        faces = read_polygons(lines, polygons)
        text.check_no_more(lines)
    if vertices and table.shape[1] < 3:
        raise InputError(f"its vertices have {table.shape[1]} coordinates, not 3")
    kind = (keyword["kind"] or "").upper()
    extra = table.shape[1] - 3 - 2 * kind.startswith("ST")
    names = list(NORMALS if "N" in kind else ())
    if extra - len(names) >= 3:
        names += [*COLOR, "alpha"]
    columns = zip(itertools.islice(names, max(extra, 0)), table.T[3:], strict=False)
    return Contents(table[:, :3], narrowed(columns), faces)


def write(file: BinaryIO, cloud: Cloud) -> None:
    """Writes vertices, normals, 8-bit colours and faces."""
    storage.check_labels_kept(cloud, ())
    columns, keyword = list(cloud.points.T), "OFF"
    if cloud.has("normals"):
        columns, keyword = columns + [cloud.fields[name] for name in NORMALS], f"N{keyword}"
    if cloud.has("color"):
        alpha = cloud.fields.get("alpha", np.full(len(cloud.points), 255))
        columns += [*storage.color_levels(cloud, np.uint8).T, alpha]
        keyword = f"C{keyword}"
    faces = np.empty((0, 3), int) if cloud.faces is None else cloud.faces
    file.write(f"{keyword}\n{len(cloud.points)} {len(faces)} 0\n".encode())
    storage.write_rows(file, columns)
    storage.write_rows(file, list(faces.T), prefix="3 ")
