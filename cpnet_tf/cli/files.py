"""Turns operands into input files, and names the output for each."""

import glob
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from cpnet_tf.cli.command import Settings, checked_output
from cpnet_tf.data.formats import WRITE_SUFFIXES
from cpnet_tf.errors import InputError

# Formats that keep any attribute. A copy of another is written as PLY.
_FULL_FORMATS = {".ply", ".pcd", ".las", ".laz", ".csv", ".txt", ".xyz", ".npz"}


def input_files(operands: Sequence[str]) -> list[Path]:
    """Expands folders and patterns. What matches nothing stays, to fail in its turn."""
    from cpnet_tf.data.samples import cloud_files

    if not operands:
        raise InputError("give at least one file, folder or pattern (see --help)")
    files: list[Path] = []
    for operand in operands:
        path = Path(operand).expanduser()
        matches = [] if path.exists() else sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
        for match in map(Path, matches or [str(path)]):
            files += (cloud_files(match) or [match]) if match.is_dir() else [match]
    return list(dict.fromkeys(files))


def output_files(settings: Settings, inputs: list[Path], mark: str) -> dict[Path, Path]:
    """Reads --out as a file's name if it has a cloud's suffix, and otherwise as a folder."""
    out = Path(settings.get("out", ".")).expanduser()
    if out.suffix and not out.is_dir():
        if out.suffix.lower() not in WRITE_SUFFIXES:
            raise InputError(
                f"cannot write {out}: use a folder, or one of {' '.join(sorted(WRITE_SUFFIXES))}"
            )
        if len(inputs) > 1:
            raise InputError(
                f"--out names one file, but there are {len(inputs)} inputs: give a folder"
            )
        return {inputs[0]: checked_output(out, settings, inputs)}
    # Mirroring the inputs' folders keeps files of one name apart.
    root = Path(os.path.commonpath([path.resolve().parent for path in inputs]))
    outputs = {}
    for path in inputs:
        full = path.suffix.lower() in _FULL_FORMATS
        name = (
            f"{path.stem}_{mark}{path.suffix}"
            if full
            else f"{path.stem}_{path.suffix[1:]}_{mark}.ply"
        )
        target = out / path.resolve().parent.relative_to(root) / name
        outputs[path] = checked_output(target, settings, inputs)
    return outputs


def for_each(files: Sequence[Path], work: Callable[[Path], None]) -> dict[Path, str]:
    """Reports each bad file and goes on to the rest. Gives the failures."""
    failures = {}
    for path in files:
        try:
            work(path)
        except (InputError, OSError) as error:
            failures[path] = str(error)
            print(f"error: {error}", file=sys.stderr)
    return failures
