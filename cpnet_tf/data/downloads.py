"""Fetches published data sets into the cache."""

import dataclasses
import zipfile
from pathlib import Path

from absl import logging

from cpnet_tf import storage
from cpnet_tf.errors import InputError

_STANFORD = "https://shapenet.cs.stanford.edu/media"
_MODELNET_MIRROR = (
    "https://huggingface.co/datasets/Msun/modelnet40/resolve/"
    "d5dc795541800feeb7a4b3bd3142729a0d2adf7a"
)


@dataclasses.dataclass(frozen=True)
class Archive:
    """A zip file, and the SHA-256 of the copy in each folder that serves it, best host first."""

    file_name: str
    mirrors: dict[str, str]


_MODELNET = Archive(
    "modelnet40_ply_hdf5_2048.zip",
    {
        _MODELNET_MIRROR: "f01b8189281fae5790e39deb9f3eca86e446b771bdc665c6ad05f28d039b20e7",
        _STANFORD: "07670e237db72ece0f723b9abb571534c9ad655a6456b389646587dc72bb8bae",
    },
)
ARCHIVES = {
    "modelnet40": _MODELNET,
    "modelnet10": _MODELNET,
    "shapenetpart": Archive(
        "shapenetcore_partanno_segmentation_benchmark_v0_normal.zip",
        {_STANFORD: "0e26411700bae2da38ee8ecc719ba4db2e6e0133486e258665952ad5dfced0fe"},
    ),
    "s3dis": Archive(
        "indoor3d_sem_seg_hdf5_data.zip",
        {_STANFORD: "587bb63b296d542c24910c384c41028f2caa1d749042ae891d0d64968c773185"},
    ),
}


def fetch(archive: Archive) -> Path:
    """Gives the unpacked folder, downloading the archive first if need be."""
    import filelock

    zipped = storage.cache_folder() / archive.file_name
    folder = zipped.with_suffix("")
    if not folder.is_dir():
        zipped.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(zipped.with_suffix(".lock")):
            if not folder.is_dir():
                _download(archive, zipped)
                with storage.atomically(folder) as partial, zipfile.ZipFile(zipped) as contents:
                    contents.extractall(partial)
    inner = [path for path in folder.iterdir() if not path.name.startswith(("__MACOSX", "."))]
    return inner[0] if len(inner) == 1 and inner[0].is_dir() else folder


def _download(archive: Archive, zipped: Path) -> None:
    import pooch

    if zipped.exists():
        if pooch.file_hash(str(zipped)) not in archive.mirrors.values():
            raise InputError(
                f"{zipped} does not have the checksum of a published copy: delete it to download"
                " again, or unpack it and pass that folder as --data"
            )
        return
    failures = []
    for host, checksum in archive.mirrors.items():
        url = f"{host}/{archive.file_name}"
        logging.info("Downloading %s", url)
        downloader = pooch.HTTPDownloader(progressbar=True, timeout=30, chunk_size=2**20)
        try:
            pooch.retrieve(url, checksum, zipped.name, zipped.parent, downloader=downloader)
            return
        except (OSError, ValueError) as error:
            reason = "wrong checksum" if "hash" in str(error) else type(error).__name__
            failures.append(f"{url} ({reason})")
    raise InputError(
        f"could not download {' or '.join(failures)}. Fetch {archive.file_name} yourself,"
        f" save it as {zipped}, and run this again"
    )
