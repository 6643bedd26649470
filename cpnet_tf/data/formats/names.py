"""One spelling for each field, whatever tool wrote the file."""

import re
from collections.abc import Sequence

AXES = ("x", "y", "z")
COLOR = ("red", "green", "blue")
NORMALS = ("nx", "ny", "nz")
UNIT = re.compile(r"\s*[(\[][^)\]]*[)\]]")

# A group is renamed only as a whole: an `r` on its own is as likely a range as red.
_SPELLINGS = {
    COLOR: [
        "r g b",
        "diffuse_red diffuse_green diffuse_blue",
        "rf gf bf",
        "color_r color_g color_b",
    ],
    NORMALS: [
        "normal_x normal_y normal_z",
        "normalx normaly normalz",
        "normals_0 normals_1 normals_2",
        "n_x n_y n_z",
    ],
    ("intensity",): ["scalar_intensity", "intensities", "i", "reflectance", "remission"],
}


def plain(name: str) -> str:
    """Lower case, no unit, and underscores between words: `GPS time (s)` is gps_time."""
    return re.sub(r"\W+", "_", UNIT.sub("", name).lower()).strip("_")


def standard_names(stored: Sequence[str]) -> list[str]:
    """Gives each of a file's columns a distinct name, in the usual spelling where it has one."""
    names: list[str] = []
    for number, name in enumerate(stored):
        name = plain(name) or f"column_{number}"
        while name in names:
            name = f"{name}_{number}"
        names.append(name)
    for usual, others in _SPELLINGS.items():
        for other in map(str.split, others):
            if set(other) <= set(names) and set(usual).isdisjoint(names):
                renamed = dict(zip(other, usual, strict=True))
                names = [renamed.get(name, name) for name in names]
    return names
