"""Rows of numbers in the text formats."""

import itertools
import json
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from cpnet_tf.data.formats import checks
from cpnet_tf.data.formats.contents import (
    Columns,
    Contents,
    axis_positions,
    is_single,
    pick_points,
)
from cpnet_tf.errors import InputError


def open_text(path: Path) -> TextIO:
    """Opens a text file. Only numbers matter, so a comment in another code page does no harm."""
    with path.open("rb") as file:
        return path.open(encoding=json.detect_encoding(file.read(4)), errors="replace")


def check_line_limit(path: Path) -> None:
    """Refuses a table with too many rows for the price of a scan, since no header says so."""
    shortest_row = len("0 0 0\n")
    if path.stat().st_size > shortest_row * checks.MAX_POINTS:
        with path.open("rb") as file:
            blocks = iter(lambda: file.read(1 << 20), b"")
            checks.check_limit(sum(block.count(b"\n") for block in blocks))


def load_numbers(lines: Path | Iterable[str], **options: Any) -> np.ndarray:
    """Parses lines of equal width into [n, c] float64. Raises ValueError for any others."""
    with warnings.catch_warnings(action="ignore"):  # About an empty input, which callers count.
        return np.loadtxt(lines, ndmin=2, comments=None, **options)


def load_rows(lines: Iterator[str], count: int, what: str, width: int | None = None) -> np.ndarray:
    """Parses the next `count` lines, and refuses fewer lines or another width."""
    try:
        table = load_numbers(itertools.islice(lines, count))
    except ValueError as error:
        detail = str(error).split(";")[0].rstrip(".")
        raise InputError(
            f"the header declares {count:,} {what}, but {detail}: "
            "the file is cut short or damaged, or the count is wrong"
        ) from error
    if len(table) != count:
        raise checks.count_error(count, len(table), what)
    if count and width not in (None, table.shape[1]):
        raise InputError(f"the header declares {width} values a row, the file has {table.shape[1]}")
    return table


def check_no_more(lines: Iterator[str]) -> None:
    """Refuses rows after the last one that the header declares."""
    if any(line.strip("\0\x1a \t\r\n") for line in lines):
        raise checks.surplus_error()


def from_typed_rows(table: np.ndarray, dtypes: Mapping[str, np.dtype]) -> Contents:
    """Wraps an [n, c] table whose header gave each column a name and a type."""
    positions = axis_positions(list(dtypes))
    points = pick_points(table, positions)
    single = is_single(list(dtypes.values())[positions[0]])
    # Scripts declare `float` and then print doubles. Values that float32 would merge show it.
    sample = np.unique(points[:10_000])
    single = single and len(np.unique(sample.astype(np.float32))) == len(sample)
    return Contents(points, _typed(table, dtypes), single_precision=single)


def _typed(table: np.ndarray, dtypes: Mapping[str, np.dtype]) -> Columns:
    for (name, dtype), values in zip(dtypes.items(), table.T, strict=True):
        cast = values.astype(dtype)
        yield name, cast if dtype.kind == "f" or np.array_equal(cast, values) else values
