"""Compares what a header declares with what a file holds, and gives every failure a name."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from cpnet_tf.errors import InputError

MAX_POINTS = 100_000_000


@contextlib.contextmanager
def naming(path: Path, failure: str) -> Iterator[None]:
    """Turns any error in the block into a one-line InputError that starts with the path."""
    try:
        yield
    except Exception as error:  # The parsers raise all kinds, and document none.
        if isinstance(error, InputError):
            cause = str(error)
        elif isinstance(error, OSError) and error.strerror:
            cause = error.strerror.lower()
        elif isinstance(error, MemoryError):
            cause = "does not fit in memory"
        else:
            cause = f"{failure} ({str(error)[:200] or type(error).__name__})"
        raise InputError(f"{path}: {' '.join(cause.split())}") from error


def check_limit(count: int) -> None:
    """Refuses a number of points that is too large, before memory is set aside for it."""
    if count < 0:
        raise InputError(f"the header declares {count} points")
    if count > MAX_POINTS:
        raise InputError(f"a count of {count:,} points is past the limit of {MAX_POINTS:,}")


def count_error(declared: int, found: int, what: str = "points") -> InputError:
    """The error for a header and a body that disagree."""
    cause = "it is cut short, or the count is wrong" if found < declared else "the count is wrong"
    return InputError(f"the header declares {declared:,} {what}, the file holds {found:,}: {cause}")


def surplus_error() -> InputError:
    """The error for a body that goes on after all that its header declares."""
    return InputError("the file holds more than its header declares: a count is wrong")


def check_end(file: BinaryIO) -> None:
    """Refuses data after the last record. Writers do pad with zeros or a line break."""
    while block := file.read(1 << 20):
        if block.strip(b"\0\r\n "):
            raise surplus_error()
