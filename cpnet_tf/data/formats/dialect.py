"""How a table spells its rows: the separator, the decimal mark and empty cells."""

import csv
import dataclasses
import math
import re
from collections import Counter
from collections.abc import Sequence

from cpnet_tf.errors import InputError

# None is any run of white space. Earlier ones win ties: a cell may hold spaces, and commas may be
# decimal marks.
SEPARATORS = (";", "|", "\t", None, ",")
COMMENT = re.compile(r'\s*"?(#(?!N/A)|//|%)[#/%\s]*')
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
# Only after nothing but numbers: in a row with text, "room #3" is a value.
_END_COMMENT = re.compile(r"^([-+.,;|\d\seE]*)\s(#(?!N/A)|//).*")
_MISSING = re.compile(r"|na|#?n/a|null|none|[+-]?nan\(\w*\)|[+-]?1\.#(qnan|ind|inf)\d*", re.I)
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


def is_number(cell: str) -> bool:
    """Whether a cell holds a number with either decimal mark."""
    return bool(cell) and any(Dialect(None, mark).number(cell) is not None for mark in ".,")


def cleaned(line: str, filler: str = "") -> str:
    """Removes a comment after a row, and puts the filler in place of control characters."""
    line = _CONTROL.sub(filler, line)
    return _END_COMMENT.sub(r"\1", line) if "#" in line or "//" in line else line


def trimmed(cells: list[str]) -> list[str]:
    """Leaves out the empty cells at the end of a row."""
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]


def is_empty(line: str) -> bool:
    """Whether a line is blank, or is a spreadsheet's empty row."""
    return not line.strip(' \t\r\n,;|"\x1a\0\u00a0')


def sniff(lines: Sequence[str]) -> Dialect:
    """Finds the dialect under which the most lines are rows of numbers of one width."""
    text = "".join(lines)
    rows = {
        separator: [row for row in map(Dialect(separator).split, lines) if _is_numbers(row)]
        for separator in SEPARATORS
        if separator is None or separator in text
    }
    separator = max(rows, key=lambda s: max(Counter(map(len, rows[s])).values(), default=0))
    if not rows[separator]:
        example = lines[-1].strip()[:60]
        raise InputError(f"has no rows of three or more numbers; one line is {example!r}")
    numbers = [cell for row in rows[separator] for cell in row if is_number(cell)]
    return Dialect(separator, _decimal_mark(numbers))


def _is_numbers(cells: list[str]) -> bool:
    """Whether three cells are numbers, and none shows that the line was cut at the wrong places."""
    words = [cell for cell in cells if cell and not is_number(cell)]
    if len(cells) - cells.count("") - len(words) < 3:
        return False
    is_uncut = any(all(map(is_number, word.split())) for word in words)
    is_overcut = any(cell.strip(",") != cell and cell not in words for cell in cells)
    return not (is_uncut or is_overcut or "," in words)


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
