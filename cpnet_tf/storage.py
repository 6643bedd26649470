"""Files that are either whole or absent, even after a crash or a full disk."""

import contextlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cpnet_tf.errors import InputError

PARTIAL = ".partial-"
PathLike = str | os.PathLike[str]


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextlib.contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Gives a temporary path for a file or a folder, which becomes `path` if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield partial
        for written in partial.rglob("*") if partial.is_dir() else [partial]:
            if written.is_file():
                with written.open("rb+") as file:
                    os.fsync(file.fileno())
        partial.replace(path)
    finally:
        remove(partial)


def write_text(path: Path, text: str) -> None:
    with atomically(path) as partial:
        # File names need not be valid Unicode.
        partial.write_text(text, "utf-8", "backslashreplace", newline="")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from error


def read_lines(path: Path) -> list[str]:
    """The lines of a list file that are not blank, stripped."""
    try:
        text = path.read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    return [line.strip() for line in text.splitlines() if line.strip()]


def cache_folder() -> Path:
    """Where downloads and samples are kept."""
    import pooch

    return Path(os.environ.get("CPNET_CACHE") or pooch.os_cache("cpnet-tf"))
