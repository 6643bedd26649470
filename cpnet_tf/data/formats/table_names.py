"""Finds a table's header among the lines before its rows, and the coordinates in the header."""

import re

from cpnet_tf.data.formats.dialect import COMMENT, SEPARATORS, Dialect, trimmed
from cpnet_tf.data.formats.names import AXES, UNIT, plain
from cpnet_tf.errors import InputError

_AXIS = r"((pos|position|points?|coords?|coordinate|vertex|p)_?)?{}(_?(pos|coord|coordinate))?"
_LONGITUDE = "lon|long|lng|longitude"
# For each axis, its names from the surest to the least sure.
_AXIS_NAMES = (
    ("x", _AXIS.format("x"), "points_0", "easting|east|e", _LONGITUDE),
    ("y", _AXIS.format("y"), "points_1", "northing|north|n", "lat|latitude"),
    ("z", _AXIS.format("z"), "points_2", "elevation|elev|ele|altitude|alt", "height|h|up|depth"),
)
_COMMENT_START = re.compile(r"^[#/%\s]*((columns|fields|format)\s*:)?", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"(v|var|col|column|field)?_?\d*")
_NOT_X = ("id", "no", "nr", "pt", "index", "t", "time", "timestamp", "frame")


def _find(patterns: tuple[str, ...], names: list[str]) -> int | None:
    for pattern in patterns:
        for position, name in enumerate(names):
            if re.fullmatch(f"({pattern})(_([mc]?m|ft|deg))?", name):
                return position
    return None


def find_axes(names: list[str]) -> list[int | None]:
    """The positions of x, y and z among a header's names."""
    return [_find(patterns, [plain(name) for name in names]) for patterns in _AXIS_NAMES]


def in_degrees(name: str) -> bool:
    """Whether the name of the x column declares a longitude."""
    return _find((_LONGITUDE,), [plain(name)]) == 0 or bool(re.search("deg|°", name.lower()))


def find_header(
    preamble: list[str], dialect: Dialect, filled: int, width: int
) -> tuple[list[str], list[int]] | None:
    """Returns the columns' names and the positions of x, y and z, or None without a header.

    Args:
        preamble: the lines before the rows.
        dialect: how the rows are spelt.
        filled: the usual number of cells in a row, up to the last that is not empty.
        width: the same with the empty cells.
    """
    problem = None
    for line in reversed(preamble):
        is_comment = bool(COMMENT.match(line))
        # A unit is joined to its name, so that the space between them does not split it.
        line = UNIT.sub(lambda unit: unit[0].replace(" ", ""), _COMMENT_START.sub("", line))
        for separator in (dialect.separator, *SEPARATORS):
            names = trimmed(Dialect(separator).split(line))
            found = find_axes(names)
            axes = [position for position in found if position is not None]
            if filled <= len(names) <= width:
                if len(axes) == 3:
                    return names, axes
                is_cells = separator is not None and separator == dialect.separator
                if len(axes) == 2 or (not is_comment and _hides_axes(names, is_cells)):
                    problem = (
                        f"the header ({', '.join(names)}) names no {AXES[found.index(None)]} "
                        "column: call the coordinates x, y and z"
                    )
            elif len(axes) == 3:
                # A comment may be prose, or may name only the first columns.
                is_loose = is_comment and (axes == [0, 1, 2] or len(names) > filled)
                if not is_loose:
                    problem = f"the header names {len(names)} columns, but the rows have {filled}"
    if problem:
        raise InputError(problem)
    return None


def _hides_axes(names: list[str], is_cells: bool) -> bool:
    """Whether unknown names leave it open which three of the columns are the coordinates."""
    if len(names) == 3 or all(_PLACEHOLDER.fullmatch(plain(name)) for name in names):
        return False
    # Words between spaces are more likely a title that has as many words as there are columns.
    return is_cells or plain(names[0]) in _NOT_X
