"""Reads many files into samples, and caches each until its file changes."""

import contextlib
import hashlib
import re
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from cpnet_tf import storage
from cpnet_tf.data.formats import READ_SUFFIXES
from cpnet_tf.errors import InputError

Sample = dict[str, np.ndarray]
_CACHE_VERSION = 1
_NOTES = re.compile(r"(readme|licen[cs]e|notes?|classes|shape_names|filelist)\b.*\.txt", re.I)
_NAMED_FAILURES = 10


def visible(folder: Path) -> list[Path]:
    """A folder's entries, without the hidden ones that systems and editors leave."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__", "~$")))


def cloud_files(folder: Path) -> list[Path]:
    """The point cloud files in and below a folder."""
    found = []
    for path in visible(folder):
        if path.is_dir():
            found += cloud_files(path)
        elif path.suffix.lower() in READ_SUFFIXES and not _NOTES.fullmatch(path.name):
            found.append(path)
    return found


def read_samples(
    paths: Sequence[Path], make: Callable[[Path], Sample], settings: object
) -> list[Sample]:
    """Gives `make(path)` for every path, with a "digest" of its content added.

    Args:
        paths: files, or folders of files.
        make: reads one.
        settings: all that changes what `make` gives. Its repr is part of the cache's key.

    Raises:
        InputError: names the files that cannot be read, once all have been tried.
    """
    samples, failures, cache = [], [], storage.cache_folder() / "samples"
    for path in tqdm(paths, "Reading", unit=" files", delay=2, leave=False, disable=None):
        try:
            samples.append(_cached(path, make, settings, cache))
        except InputError as error:
            failures.append(str(error))
        except OSError as error:
            failures.append(f"{path}: {error.strerror}")
    if len(failures) == 1:
        raise InputError(failures[0])
    if failures:
        named = "\n  ".join(failures[:_NAMED_FAILURES])
        more = len(failures) - _NAMED_FAILURES
        rest = f"\n  and {more} more" if more > 0 else ""
        raise InputError(f"{len(failures)} files cannot be used:\n  {named}{rest}")
    return samples


def _cached(path: Path, make: Callable[[Path], Sample], settings: object, cache: Path) -> Sample:
    key = hashlib.sha256(repr((_CACHE_VERSION, path.resolve(), settings)).encode()).hexdigest()
    entry = cache / key[:2] / f"{key[2:32]}.npz"
    files = cloud_files(path) if path.is_dir() else [path]
    # The change time too, since copying tools put the old modification time back.
    stamp = np.array([(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, files)])
    with contextlib.suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        with np.load(entry) as stored:
            sample = dict(stored)
        if np.array_equal(sample.pop("stamp"), stamp):
            return sample
    sample, digest = make(path), hashlib.sha256()
    for file in files:
        with file.open("rb") as content:
            digest.update(hashlib.file_digest(content, "sha256").digest())
    sample["digest"] = np.array(digest.hexdigest()[:16])
    # A cache that cannot be written only costs time.
    with contextlib.suppress(OSError), storage.atomically(entry) as partial:
        np.savez(partial, allow_pickle=False, stamp=stamp, **sample)
    return sample
