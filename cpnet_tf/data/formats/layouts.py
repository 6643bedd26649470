"""Names and types for the columns of tables and arrays, which often declare neither."""

import numpy as np

from cpnet_tf.data.formats.cloud import is_whole
from cpnet_tf.data.formats.contents import Columns
from cpnet_tf.data.formats.names import AXES, COLOR, NORMALS, standard_names

# What may follow x, y and z, likeliest first: Colour, Normals, Intensity, Label.
_LAYOUTS = "I IL N C NL NI IN CL IC CI NLL CLL ICL CIL CN NC CNL NCL ICN CIN INC ICNL".split()  # noqa: SIM905
_NAMES = {"C": COLOR, "N": NORMALS, "I": ("intensity",), "L": ("label",)}
_SAMPLE_ROWS = 10_000
_MOST_LABELS = 64


def guess_names(extra: np.ndarray, leica: bool = False) -> list[str]:
    """Names the columns after x, y and z from their values.

    Args:
        extra: [n, c] values.
        leica: whether this is a PTS file, where intensity comes before colour.

    Returns:
        c names. A column whose meaning is not clear gets an empty one.
    """
    width = extra.shape[1]
    sample = extra[:: max(1, len(extra) // _SAMPLE_ROWS)].astype(np.float64)
    fitting = [layout for layout in _LAYOUTS if _fits(layout, sample)]
    exact = [layout for layout in fitting if len(_expand(layout)) == width]
    if leica:
        exact = [layout for layout in exact if layout.startswith("IC")] or exact
    # Four columns of bytes are a colour and something else, in an order that only labels betray.
    unclear = {layout[:2] for layout in exact} >= {"IC", "CI"} or {"ICN", "CIN"} <= set(exact)
    if exact and ("N" in exact[0][:2] or exact[0].startswith("CL") or not unclear):
        best = exact[0]
    else:
        best = max((k for k in fitting if k in ("N", "CN", "NC")), key=len, default="")
    names = _expand(best)
    names = [name if name not in names[:i] else "" for i, name in enumerate(names)]
    return names + [""] * (width - len(names))


def _expand(layout: str) -> list[str]:
    return [name for letter in layout for name in _NAMES[letter]]


def _fits(layout: str, sample: np.ndarray) -> bool:
    if len(_expand(layout)) > sample.shape[1]:
        return False
    start = 0
    for letter in layout:
        block = sample[:, start : start + len(_NAMES[letter])]
        if letter == "N" and not _are_normals(block):
            return False
        if letter == "C" and not _are_colors(block):
            return False
        if letter == "L" and not (is_whole(block).all() and len(np.unique(block)) <= _MOST_LABELS):
            return False
        # A label that could as well be blue must have far fewer values than the column before.
        may_be_blue = start == 3 and layout.startswith("CL") and _are_colors(sample[:, 1:4])
        if may_be_blue and 2 * len(np.unique(block)) > len(np.unique(sample[:, 2])):
            return False
        start += block.shape[1]
    return True


def _are_normals(block: np.ndarray) -> bool:
    lengths = np.linalg.norm(block, axis=1)
    lengths = lengths[lengths > 0]  # Estimators leave zeros or NaN where they fail.
    return len(lengths) > 0 and bool(np.mean(np.abs(lengths - 1) < 0.02) >= 0.9)


def _are_colors(block: np.ndarray) -> bool:
    block = block[~np.isnan(block).any(axis=1)]
    if not block.size or block.min() < 0:
        return False
    if not is_whole(block).all():
        return bool(block.max() <= 1)
    # Channels have one depth, which tells a 16-bit intensity from the 8-bit colour beside it.
    tops = block.max(axis=0)
    return bool(tops.max() <= 255 or (tops.min() > 255 and tops.max() <= 65535))


def headerless(table: np.ndarray, leica: bool = False) -> Columns:
    """Yields the columns of an [n, c] table that starts with x, y and z, under guessed names."""
    yield from zip([*AXES, *guess_names(table[:, 3:], leica)], table.T, strict=True)


def narrowed(columns: Columns) -> Columns:
    """Gives columns of text that hold only integers the smallest integer type."""
    pairs = list(columns)
    named = dict(zip(standard_names([k for k, _ in pairs]), (v for _, v in pairs), strict=True))
    floats = {*AXES, *NORMALS}
    channels = [named[name] for name in COLOR if name in named]
    # Pure colours on a scale of 0 to 1 are whole numbers too.
    if not all(is_whole(c).all() for c in channels) or all((c <= 1).all() for c in channels):
        floats.update(COLOR)
    for name, values in named.items():
        if name not in floats and is_whole(values).all() and np.abs(values).max() < 2**53:
            low, high = values.min(), values.max()
            options = (np.uint8, np.uint16, np.int32, np.int64)
            dtype = next(t for t in options if np.iinfo(t).min <= low and high <= np.iinfo(t).max)
            values = values.astype(dtype)
        yield name, values
