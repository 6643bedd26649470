"""Works out from a table's first lines where its rows start and what its columns are."""

import collections
import dataclasses
import re
from collections.abc import Iterable

from cpnet_tf.data.formats import checks
from cpnet_tf.data.formats.dialect import (
    COMMENT,
    SEPARATORS,
    Dialect,
    cleaned,
    is_empty,
    is_number,
    sniff,
)
from cpnet_tf.data.formats.names import UNIT, plain
from cpnet_tf.errors import InputError

_SAMPLE_LINES = 100
_AXIS = r"((pos|position|points?|coords?|coordinate|vertex|p)_?)?{}(_?(pos|coord|coordinate))?"
_DEGREES = ("lon|long|lng|longitude", "lat|latitude")
# For each axis, its names from the surest to the least sure.
_AXIS_NAMES = (
    ("x", _AXIS.format("x"), "points_0", "easting|east|e", _DEGREES[0]),
    ("y", _AXIS.format("y"), "points_1", "northing|north|n", _DEGREES[1]),
    ("z", _AXIS.format("z"), "points_2", "elevation|elev|ele|altitude|alt", "height|h|up|depth"),
)


@dataclasses.dataclass(frozen=True)
class Head:
    """What the first lines say.

    Attributes:
        dialect: how rows are spelt.
        preamble: the lines before the first row.
        first_row: the cells of the first row.
        width: columns, without the empty ones that a separator at the end of a line makes.
        axes: positions of x, y and z.
        text_columns: positions of the columns that are not numbers.
        names: the header's names, or None without a header.
        named_axes: whether the header said which columns are the coordinates.
        degrees: whether it called them longitude and latitude.
        count: the number of points, if a line before the rows gives it.
    """

    dialect: Dialect
    preamble: list[str]
    first_row: list[str]
    width: int
    axes: list[int]
    text_columns: list[int]
    names: list[str] | None
    named_axes: bool
    degrees: bool
    count: int | None


def count_in(line: str) -> int | None:
    """The number on a line that holds one integer and nothing else."""
    match = re.fullmatch(r'"?(\d+)[\s,;|"]*', line.strip())
    return int(match[1]) if match else None


def read_head(file: Iterable[str]) -> Head:
    """Reads the first lines of a table."""
    lines: list[str] = []
    sample: dict[int, str] = {}
    for number, line in enumerate(file):
        lines.append(line)
        if not is_empty(line) and not COMMENT.match(line):
            sample[number] = cleaned(line)
        if len(sample) == _SAMPLE_LINES:
            break
    if not sample:
        raise InputError("holds no points")
    if "".join(lines).count("\0") > len(lines):
        raise InputError("is not a text file")
    dialect = sniff(list(sample.values()))
    rows = _data_rows({number: dialect.split(line) for number, line in sample.items()}, dialect)
    preamble = lines[: min(rows)]
    filled = [len(_trimmed(row)) for row in rows.values()]
    full_width = _usual(map(len, rows.values()))
    names, axes = _find_header(preamble, dialect, min(_usual(filled), full_width), full_width)
    width = len(names) if names else min(max(filled), full_width)
    cells = [[row[i] for row in rows.values() if row[i:] and row[i]] for i in range(width)]
    words = [sum(dialect.number(cell) is None for cell in column) for column in cells]
    numeric = [i for i in range(width) if cells[i] and words[i] <= len(cells[i]) / 2]
    positions = axes or numeric[:3]
    if len(positions) < 3:
        raise InputError("has fewer than three columns of numbers")
    counts = (count_in(line) for line in reversed(preamble))
    count = next((count for count in counts if count is not None), None)
    checks.check_limit(count or 0)
    return Head(
        dialect=dialect,
        preamble=preamble,
        first_row=rows[min(rows)],
        width=width,
        axes=positions,
        text_columns=[
            i
            for i in range(width)
            if i not in positions and words[i] and (names or i not in numeric)
        ],
        names=names,
        named_axes=axes is not None,
        degrees=bool(names and axes and _in_degrees(names[axes[0]])),
        count=count,
    )


def _usual(values: Iterable[int]) -> int:
    return collections.Counter(values).most_common(1)[0][0]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]


def _data_rows(rows: dict[int, list[str]], dialect: Dialect) -> dict[int, list[str]]:
    """Leaves out titles, headers and counts. A damaged row stays, to be reported."""
    numeric = {key: [is_number(cell) for cell in row if cell] for key, row in rows.items()}
    full = [key for key in rows if sum(numeric[key]) >= 3]
    width = _usual(len(rows[key]) for key in full)
    starts_with_number = _usual(numeric[key][0] for key in full)

    def is_row(key: int) -> bool:
        flags = numeric[key]
        if len(_trimmed(rows[key])) != width and starts_with_number and flags[:1] != [True]:
            return False
        return sum(flags) >= 3 or (sum(flags) == 2 and len(flags) <= 3)

    keys = [key for key in rows if is_row(key)]
    # pandas writes the column numbers as a header, after an empty cell if it writes its index.
    first = rows[keys[0]]
    numbers = [str(i) for i in range(len(first))]
    is_fractional = all(sum("." in cell for cell in rows[key]) >= 3 for key in keys[1:])
    if dialect.separator and keys[1:] and is_fractional and first in (numbers, ["", *numbers[:-1]]):
        del keys[0]
    return {key: rows[key] for key in keys}


def _find_axes(names: list[str]) -> list[int | None]:
    names = [plain(name) for name in names]
    return [
        next(
            (
                i
                for p in patterns
                for i, name in enumerate(names)
                if re.fullmatch(f"({p})(_([mc]?m|ft|deg))?", name)
            ),
            None,
        )
        for patterns in _AXIS_NAMES
    ]


def _in_degrees(name: str) -> bool:
    return bool(
        re.fullmatch(f"({_DEGREES[0]})(_deg)?", plain(name)) or re.search("deg|°", name.lower())
    )


def _find_header(
    preamble: list[str], dialect: Dialect, filled: int, width: int
) -> tuple[list[str] | None, list[int] | None]:
    """Returns the columns' names and the positions of x, y and z, as far as a header has them.

    Args:
        preamble: the lines before the rows.
        dialect: how the rows are spelt.
        filled: the usual number of cells in a row, up to the last that is not empty.
        width: the same with the empty cells.
    """
    unknown, problem = None, None
    for line in reversed(preamble):
        is_comment = bool(COMMENT.match(line))
        line = (
            re.sub(r"^[#/%\s]*((columns|fields|format)\s*:)?", "", line, flags=re.I)
            if is_comment
            else line
        )
        for separator in (dialect.separator, *SEPARATORS):
            # A unit is joined to its name, so that the space between them does not split it.
            names = _trimmed(
                Dialect(separator).split(UNIT.sub(lambda m: m[0].replace(" ", ""), line))
            )
            found = _find_axes(names)
            axes = [position for position in found if position is not None]
            fits = filled <= len(names) <= width
            if len(axes) == 3 and fits:
                return names, axes
            if (
                len(axes) == 3
                and not (is_comment and axes == [0, 1, 2])
                and (not is_comment or len(names) <= filled)
            ):
                problem = f"the header names {len(names)} columns, but the rows have {filled}"
            elif len(axes) == 2 and fits:
                problem = (
                    f"the header ({', '.join(names)}) names no {'xyz'[found.index(None)]} column"
                )
            elif fits and separator and separator == dialect.separator and not is_comment:
                unknown = unknown or names
    if problem:
        raise InputError(problem)
    return unknown, None
