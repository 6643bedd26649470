"""Text tables: XYZ, PTS, TXT and CSV."""

import array
import math
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np

from cpnet_tf.data.formats import checks, layouts, storage, text
from cpnet_tf.data.formats.cloud import Cloud
from cpnet_tf.data.formats.contents import Columns, Contents, pick_points
from cpnet_tf.data.formats.dialect import COMMENT, cleaned, is_empty, is_number
from cpnet_tf.data.formats.names import AXES, plain
from cpnet_tf.data.formats.table_head import Head, count_in, read_head
from cpnet_tf.errors import InputError


def read(path: Path) -> Contents:
    """Reads a table in one call to NumPy if it is regular, and otherwise line by line."""
    with text.open_text(path) as file:
        head = read_head(file)
        text.check_line_limit(path)
        file.seek(0)
        rows = _Rows(head)
        table = _read_regular(path, file, head)
        if table is None:
            file.seek(0)
            table = rows.read(file)
    if rows.declared not in (None, len(table)):
        raise checks.count_error(rows.declared or 0, len(table))
    _refuse_row_numbers(table, head)
    columns = _columns(table, rows.words, head, leica=path.suffix.lower() == ".pts")
    points = pick_points(table, head.axes)
    return Contents(points, layouts.narrowed(columns), numbered=True, degrees=head.degrees)


def _read_regular(path: Path, file: TextIO, head: Head) -> np.ndarray | None:
    dialect = head.dialect
    if (
        head.text_columns
        or len(head.first_row) != head.width
        or dialect.separator == dialect.decimal
    ):
        return None
    source: Path | Iterable[str] = path  # NumPy reads a path in blocks, which is faster than lines.
    if dialect.decimal == ",":
        # A point would group thousands: spoil it, so that the careful reader gets the file.
        source = (line.replace(".", "!").replace(",", ".") for line in file)
    try:
        table = text.load_numbers(
            source,
            delimiter=dialect.separator,
            quotechar='"',
            skiprows=len(head.preamble),
            encoding=file.encoding,
        )
    except ValueError:
        return None
    return table if table.shape[1] == head.width else None


class _Rows:
    """Reads the rows that NumPy refuses, or says which line is at fault."""

    def __init__(self, head: Head) -> None:
        self.head = head
        self.declared = head.count
        self.words: dict[int, list[str]] = {column: [] for column in head.text_columns}

    def read(self, file: Iterable[str]) -> np.ndarray:
        """Returns [n, width] numbers, with NaN in the text columns, which go to `words`."""
        head = self.head
        values = array.array("d")
        repeats = {line.strip() for line in head.preamble}
        footer = None
        for number, line in islice(enumerate(file, 1), len(head.preamble), None):
            if is_empty(line) or COMMENT.match(line):
                continue
            # A PTS file has a count before each of its scans.
            if self.declared == len(values) // head.width and (count := count_in(line)) is not None:
                self.declared += count
                continue
            try:
                values.extend(self._parse(line))
            except InputError as error:
                if line.strip() in repeats:  # Files that were joined keep their headers.
                    continue
                footer = footer or InputError(f"line {number} {error}")
                if self._is_note(line):
                    continue
            if footer:
                raise footer
        return np.frombuffer(values).reshape(-1, head.width)

    def _is_note(self, line: str) -> bool:
        """Whether a line is words, such as may follow the last row."""
        cells = self.head.dialect.split(line)
        numbers = [is_number(cell) for cell in cells if cell]
        return line.strip('" \t')[:1].isalpha() and sum(numbers) < 2 and not self.words

    def _parse(self, line: str) -> list[float]:
        dialect, width = self.head.dialect, self.head.width
        # A stray control character sits inside a number, or has taken the place of a space.
        cells = dialect.split(cleaned(line))
        if len(cells) < width:
            cells = dialect.split(cleaned(line, dialect.separator or " "))
        if len(cells) < width or any(cells[width:]):
            raise InputError(
                f"has {len(cells)} values where {width} are expected, "
                f"so it is cut short or damaged: {line.strip()[:60]!r}"
            )
        row = []
        for column, cell in enumerate(cells[:width]):
            value = math.nan if column in self.words else dialect.number(cell)
            if value is None:
                raise InputError(f"has {cell[:40]!r} where a number is expected")
            row.append(value)
        for column, words in self.words.items():
            words.append(cells[column])
        return row


def _refuse_row_numbers(table: np.ndarray, head: Head) -> None:
    first = head.axes[0]
    if head.names or head.width - first < 4 or len(table) < 5:
        return
    is_integer = "".join(head.first_row[first : first + 1]).isdigit()
    if is_integer and (np.diff(table[:1000, first]) == 1).all():
        raise InputError(
            "the first column counts the rows, so it may be an id or x: "
            "add a header that names the columns, such as id,x,y,z"
        )


def _columns(table: np.ndarray, words: dict[int, list[str]], head: Head, leica: bool) -> Columns:
    names = list(head.names or [""] * head.width)
    if head.names is None:
        extra = [i for i in range(head.axes[-1] + 1, head.width) if i not in words]
        step = max(1, len(table) // 10_000)
        for position, name in zip(
            extra, layouts.guess_names(table[::step, extra], leica), strict=True
        ):
            names[position] = name
    names = ["" if plain(name) in AXES else name for name in names]
    for position, axis in zip(head.axes, AXES, strict=True):
        names[position] = axis
    for position, name in enumerate(names):
        yield name, np.array(words[position]) if position in words else table[:, position]


def write_csv(file: BinaryIO, cloud: Cloud) -> None:
    """Writes commas, under a header."""
    _write(file, cloud, "", ",")


def write_xyz(file: BinaryIO, cloud: Cloud) -> None:
    """Writes spaces. Any header is a comment, so that tools which expect none skip it."""
    _write(file, cloud, "# " if cloud.fields or cloud.degrees else None, " ")


def _write(file: BinaryIO, cloud: Cloud, header_mark: str | None, separator: str) -> None:
    axes = ("longitude", "latitude", "z") if cloud.degrees else AXES
    if header_mark is not None:
        file.write(f"{header_mark}{separator.join([*axes, *map(plain, cloud.fields)])}\n".encode())
    fields = [_as_cells(values) for values in cloud.fields.values()]
    storage.write_rows(file, [*cloud.points.T, *fields], separator=separator)


def _as_cells(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "biuf":
        return values.astype(np.uint8) if values.dtype.kind == "b" else values
    quoted = (" ".join(cell.splitlines()).replace('"', '""') for cell in values.astype(str))
    return np.array([f'"{cell}"' for cell in quoted])


def write_pts(file: BinaryIO, cloud: Cloud) -> None:
    """Writes Leica's layout: the count, then x, y, z, and any intensity and 8-bit colour."""
    storage.check_labels_kept(cloud, ())
    columns = list(cloud.points.T)
    if cloud.has("intensity"):
        columns.append(cloud.fields["intensity"])
    if cloud.has("color"):
        columns += list(storage.color_levels(cloud, np.uint8).T)
    file.write(f"{len(cloud.points)}\n".encode())
    storage.write_rows(file, columns)
