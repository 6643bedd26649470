"""Works out from a table's first lines where its rows start and what its columns are."""

import collections
import dataclasses
import re
from collections.abc import Iterable

from cpnet_tf.data.formats import checks
from cpnet_tf.data.formats.dialect import (
    COMMENT,
    Dialect,
    cleaned,
    is_empty,
    is_number,
    sniff,
    trimmed,
)
from cpnet_tf.data.formats.table_names import find_axes, find_header, in_degrees
from cpnet_tf.errors import InputError

_SAMPLE_LINES = 100
_NUMBER_START = re.compile(r"[-+(.]*\d")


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
        degrees: whether the header calls the coordinates longitude and latitude.
        count: the number of points, if a line before the rows gives it.
    """

    dialect: Dialect
    preamble: list[str]
    first_row: list[str]
    width: int
    axes: list[int]
    text_columns: list[int]
    names: list[str] | None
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
    filled = [len(trimmed(row)) for row in rows.values()]
    full_width = _usual(map(len, rows.values()))
    header = find_header(preamble, dialect, min(_usual(filled), full_width), full_width)
    names, axes = header or (None, None)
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
        degrees=bool(names and axes and in_degrees(names[axes[0]])),
        count=count,
    )


def _usual(values: Iterable[int]) -> int:
    return collections.Counter(values).most_common(1)[0][0]


def _data_rows(rows: dict[int, list[str]], dialect: Dialect) -> dict[int, list[str]]:
    """Leaves out titles, headers and counts. A damaged row stays, to be reported."""
    numeric = {key: [is_number(cell) for cell in row if cell] for key, row in rows.items()}
    full = [key for key in rows if sum(numeric[key]) >= 3]
    width = _usual(len(rows[key]) for key in full)
    starts_with_number = _usual(numeric[key][0] for key in full)

    worded = (key for key in rows if numeric[key].count(False) >= 3)
    header = next((key for key in worded if None not in find_axes(rows[key])), -1)

    def is_row(key: int) -> bool:
        flags = numeric[key]
        if len(rows[key]) == width and all(_NUMBER_START.match(cell) for cell in rows[key]):
            return True
        may_be_title = key <= header or (starts_with_number and len(trimmed(rows[key])) != width)
        if may_be_title and flags[:1] != [True]:
            return False
        return sum(flags) >= 3 or (sum(flags) == 2 and len(flags) <= 3)

    keys = [key for key in rows if is_row(key)]
    if not keys:
        raise InputError("has no rows after its header")
    # pandas writes the column numbers as a header, after an empty cell if it writes its index.
    first = rows[keys[0]]
    numbers = [str(i) for i in range(len(first))]
    is_fractional = all(sum("." in cell for cell in rows[key]) >= 3 for key in keys[1:])
    if dialect.separator and keys[1:] and is_fractional and first in (numbers, ["", *numbers[:-1]]):
        del keys[0]
    return {key: rows[key] for key in keys}
