"""How a table spells its rows: the separator, the decimal mark and empty cells."""

import csv
import dataclasses
import math
import re
from collections.abc import Sequence

from cpnet_tf.errors import InputError

# None is any run of white space. Commas come last, because they may be decimal marks.
SEPARATORS = (";", "|", None, "\t", ",")
COMMENT = re.compile(r'\s*"?(#(?!N/A)|//|%)[#/%\s]*')
_MISSING = re.compile(r"|-|na|#?n/a|null|none|[+-]?nan\(\w*\)|[+-]?1\.#(qnan|ind|inf)\d*", re.I)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([,.' \u00a0\u202f\u2019])\d{3}(\1\d{3})*(?=$|[.,])")


@dataclasses.dataclass(frozen=True)
class Dialect:
    """A separator and a decimal mark."""

    separator: str | None
    decimal: str = "."

    def split(self, line: str) -> list[str]:
        """Cuts a line into cells, without their quotes and padding."""
        if '"' not in line and self.separator is None:
            return [cell for cell in line.strip().replace("\t", " ").split(" ") if cell]
        if '"' not in line:
            return [cell.strip() for cell in line.split(self.separator)]
        line = line if self.separator else line.strip().replace("\t", " ")
        cells = next(csv.reader([line], delimiter=self.separator or " ", skipinitialspace=True))
        return [cell.strip() for cell in cells]

    def number(self, cell: str) -> float | None:
        """The value of a cell: NaN if it is empty, None if it is text."""
        cell = cell.replace("\u2212", "-")
        grouped = _THOUSANDS.match(cell)
        if grouped and grouped[1] != self.decimal:
            cell = cell.replace(grouped[1], "")
        try:
            return None if "_" in cell else float(cell.replace(self.decimal, "."))
        except ValueError:
            return math.nan if _MISSING.fullmatch(cell) else None

    def is_number(self, cell: str) -> bool:
        """Whether a cell holds a number with either decimal mark."""
        return bool(cell) and (
            self.number(cell) is not None or _DECIMAL_COMMA.number(cell) is not None
        )


_DECIMAL_COMMA = Dialect(None, ",")


def is_empty(line: str) -> bool:
    """Whether a line is blank, or is a spreadsheet's empty row."""
    return not line.strip(' \t\r\n,;|"\x1a\0\u00a0')


def sniff(lines: Sequence[str]) -> Dialect:
    """Finds the dialect under which the most lines, then the most cells, are numbers."""

    def numbers(separator: str | None) -> list[list[str]]:
        dialect = Dialect(separator)
        rows = [dialect.split(line) for line in lines]
        # "1, 2, 3, 4" cut at its spaces would pass for numbers with decimal commas.
        rows = [[c for c in row if c[-1:] != "," and dialect.is_number(c)] for row in rows]
        return [row for row in rows if len(row) >= 3]

    text = "".join(lines)
    found = {s: numbers(s) for s in SEPARATORS if s is None or s in text}
    # With as many rows, a real separator beats the spaces inside its cells.
    separator = max(found, key=lambda s: (len(found[s]), s is not None))
    if not found[separator]:
        raise InputError(
            f"has no rows of three or more numbers; one line is {lines[-1].strip()[:60]!r}"
        )
    return Dialect(separator, _decimal_mark([cell for row in found[separator] for cell in row]))


def _decimal_mark(cells: list[str]) -> str:
    if not any("," in cell for cell in cells):
        return "."
    # The last mark in a cell is the decimal one, unless it could be grouping thousands.
    marks = {
        max(",.", key=cell.rfind): cell
        for cell in cells
        if re.search("[,.]", cell) and not _THOUSANDS.fullmatch(cell)
    }
    if len(marks) == 1:
        return next(iter(marks))
    if marks:
        raise InputError(
            f"mixes decimal commas and points ({marks[',']} and {marks['.']}): use one"
        )
    example = next(cell for cell in cells if "," in cell)
    raise InputError(
        f"the comma in {example} may mark decimals or thousands: "
        "save it with decimal points and no thousands separators"
    )
