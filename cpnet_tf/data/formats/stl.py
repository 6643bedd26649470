"""STL, text and binary, through trimesh."""

import io
import re
from pathlib import Path

import numpy as np
from trimesh.exchange import stl

from cpnet_tf.data.formats import checks, text
from cpnet_tf.data.formats.contents import Contents
from cpnet_tf.errors import InputError

_HEADER_BYTES = 84
_TRIANGLE_BYTES = 50


def read(path: Path) -> Contents:
    """Reads three vertices for each triangle, as the format stores them."""
    with text.open_text(path) as file:
        start = file.read(512)
        # Binary files may start with "solid" too, but their triangle count has a zero byte.
        if start.lstrip().lower().startswith("solid") and "\0" not in start:
            return _read_text((start + file.read()).lower())
    size = path.stat().st_size
    with path.open("rb") as binary:
        header = binary.read(_HEADER_BYTES)
        if len(header) < _HEADER_BYTES:
            raise InputError("is shorter than an STL header: it is cut short")
        count = int.from_bytes(header[-4:], "little")
        found, padding = divmod(size - _HEADER_BYTES, _TRIANGLE_BYTES)
        if found != count:
            raise checks.count_error(count, found, "triangles")
        checks.check_limit(3 * count)
        binary.seek(0)
        mesh = stl.load_stl_binary(io.BytesIO(binary.read(size - padding)) if padding else binary)
    return Contents(mesh.get("vertices", np.empty((0, 3))), soup=True, single_precision=True)


def _read_text(source: str) -> Contents:
    if "endsolid" not in source[source.rfind("vertex") + 1 :]:
        raise InputError("has no closing 'endsolid' line: it is cut short")
    count = len(re.findall(r"^\s*endfacet", source, re.MULTILINE))
    checks.check_limit(3 * count)
    # trimesh would take a keyword inside a solid's name for the start of another.
    source = re.sub(r"solid.*", "solid", source)
    loaded = stl.load_stl_ascii(io.BytesIO(source.encode()))
    solids = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    points = np.concatenate([np.empty((0, 3)), *(solid["vertices"] for solid in solids)])
    if len(points) != 3 * count:
        raise InputError(f"has {count:,} facets but {len(points):,} vertices: it is damaged")
    return Contents(points, soup=True)
