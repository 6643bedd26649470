"""Times `read_points` against the parsing library alone, and prints a Markdown table.

Both sides end with float64 [n, 3]. Each runs in a fresh process, after a first call that loads
its modules. Time is the least CPU time of a few calls, and memory is the rise in peak resident
size during the first, which needs Linux.

    python benchmarks/reading.py [--points 1000000 10000000] [--formats ply las ...]
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import laspy
import numpy as np
import pypcd4
from trimesh.exchange import obj, off, ply, stl

from cpnet_tf.data.formats import Cloud, read_points, write_cloud

Reader = Callable[[Path], np.ndarray]
_SECONDS_OF_REPEATS = 4.0


def _trimesh(path: Path) -> np.ndarray:
    loaders = {
        ".ply": ply.load_ply,
        ".off": off.load_off,
        ".obj": obj.load_obj,
        ".stl": stl.load_stl,
    }
    with path.open("rb") as file:
        return loaders[path.suffix](file)["vertices"]


def _pypcd4(path: Path) -> np.ndarray:
    return pypcd4.PointCloud.from_path(path).numpy(("x", "y", "z"))


def _laspy(path: Path) -> np.ndarray:
    return laspy.read(path).xyz


def _loadtxt(path: Path) -> np.ndarray:
    return np.loadtxt(path, delimiter=",", skiprows=1)[:, :3]


def _load(path: Path) -> np.ndarray:
    return np.load(path)["points"] if path.suffix == ".npz" else np.load(path)[:, :3]


def _fromfile(path: Path) -> np.ndarray:
    return np.fromfile(path, np.float32).reshape(-1, 4)[:, :3]


LIBRARIES: dict[str, tuple[str, Reader]] = {
    "ply": ("trimesh", _trimesh),
    "pcd": ("pypcd4", _pypcd4),
    "las": ("laspy", _laspy),
    "laz": ("laspy", _laspy),
    "npy": ("np.load", _load),
    "npz": ("np.load", _load),
    "bin": ("np.fromfile", _fromfile),
    "csv": ("np.loadtxt", _loadtxt),
    "stl": ("trimesh", _trimesh),
    "off": ("trimesh", _trimesh),
    "obj": ("trimesh", _trimesh),
}


def write_sample(path: Path, count: int) -> None:
    """Writes a scan of 100 m with intensities."""
    rng = np.random.default_rng(0)
    if path.suffix in (".csv", ".off", ".obj"):
        # Formatting numbers takes longer than parsing them, so one block is repeated.
        row = {".csv": "{},{},{},7\n", ".off": "{} {} {}\n", ".obj": "v {} {} {}\n"}[path.suffix]
        block = "".join(row.format(*point) for point in (100 * rng.random((1000, 3))).round(3))
        header = {".csv": "x,y,z,intensity\n", ".off": f"OFF\n{count} 0 0\n", ".obj": ""}
        path.write_text(header[path.suffix] + block * (count // 1000))
        return
    points = 100 * rng.random((count, 3), np.float32)
    if path.suffix == ".stl":
        triangles = np.zeros(count // 3, "(3,)<f4, (9,)<f4, <u2")
        triangles["f1"] = points[: 3 * len(triangles)].reshape(-1, 9)
        path.write_bytes(bytes(80) + len(triangles).to_bytes(4, "little") + triangles.tobytes())
    else:
        fields = {"intensity": rng.integers(256, size=count).astype(np.float32)}
        write_cloud(path, Cloud(points, fields=fields, single_precision=True))


def _megabytes(key: str) -> float:
    match = re.search(rf"{key}:\s+(\d+)", Path("/proc/self/status").read_text())
    assert match is not None
    return int(match[1]) * 1024 / 1e6


def measure(read: Reader, small: Path, path: Path) -> tuple[float, float]:
    """Returns CPU seconds and megabytes."""
    read(small)
    before = _megabytes("VmRSS")
    times: list[float] = []
    peaks: list[float] = []
    while sum(times) < _SECONDS_OF_REPEATS and len(times) < 7:
        start = time.process_time()
        np.asarray(read(path), np.float64)
        times.append(time.process_time() - start)
        peaks.append(_megabytes("VmHWM") - before)
    # Later peaks depend on what the allocator kept from earlier calls.
    return min(times), peaks[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--formats", nargs="+", choices=LIBRARIES, default=list(LIBRARIES))
    args = parser.parse_args()
    print("| Format | Library | Points | Seconds | Library's | Ratio | MB | Library's | Ratio |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for suffix in args.formats:
            library, alone = LIBRARIES[suffix]
            for count in args.points:
                with tempfile.TemporaryDirectory() as folder:
                    small, path = Path(folder, f"small.{suffix}"), Path(folder, f"large.{suffix}")
                    write_sample(small, 3000)
                    write_sample(path, count)
                    seconds, memory = pool.apply(measure, (read_points, small, path))
                    its_seconds, its_memory = pool.apply(measure, (alone, small, path))
                print(
                    f"| {suffix.upper()} | {library} | {count:,} "
                    f"| {seconds:.3f} | {its_seconds:.3f} | {seconds / its_seconds:.2f} "
                    f"| {memory:.0f} | {its_memory:.0f} | {memory / max(its_memory, 1):.2f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
