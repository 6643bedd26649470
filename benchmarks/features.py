"""Layers at scale, the input pipeline, and whole commands."""

import collections
import functools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tensorflow as tf

from benchmarks.networks import ours
from benchmarks.timing import in_new_process, megabytes, side_by_side, table
from cpnet_tf import export, layers, load, load_dataset, models
from cpnet_tf.data.schema import Schema
from cpnet_tf.ops.neighbours import nearest_neighbours
from cpnet_tf.training.recipes import make_recipe


def sampler_table(rounds: int) -> dict[str, str]:
    spec = [tf.TensorSpec([None, None, 64])]
    functions = {
        "`tf.argmax`": lambda x: tf.argmax(x, 1),
        "CPL": layers.CPL(256),
        "WCPL": layers.WCPL(256),
        "Farthest points": lambda x, layer=layers.FarthestPointSampler(256): layer(x[..., :3]),  # noqa: B008
    }
    traced = {
        k: tf.function(f, input_signature=spec, autograph=False) for k, f in functions.items()
    }
    rows = []
    for n in (1_000, 10_000, 100_000, 1_000_000):
        x = tf.nn.relu(tf.random.normal([1, n, 64]))
        seconds = side_by_side({k: functools.partial(f, x) for k, f in traced.items()}, rounds)
        rows.append([f"{n:,}", *(f"{1e3 * s:.2f} ms" for s in seconds.values())])
    return {"samplers": table(["Points, of 64 channels, to 256", *traced], rows)}


def large_cloud(channels: int | None) -> tuple[float, float]:
    """Seconds and the process's peak MB, for k-NN alone or an EdgeConv on so many channels."""
    work = layers.EdgeConv(128) if channels else functools.partial(nearest_neighbours, k=20)
    x = tf.random.normal([1, 100_000, channels or 3])
    start = time.perf_counter()
    tf.function(work, autograph=False)(x).numpy()
    return time.perf_counter() - start, megabytes("VmHWM")


def whole_room(folder: str, side: int) -> tuple[float, float]:
    room = np.random.default_rng(0).random((4000 * side**2, 3)) * [side, side, 3]
    model, start = load(folder), time.perf_counter()
    model.predict(room)
    return time.perf_counter() - start, megabytes("VmHWM")


def timed(work: object, *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def time_and_memory(work: object, *arguments: object) -> str:
    return "{:.1f} s, {:,.0f} MB".format(*in_new_process(work, *arguments))


def command(*arguments: object) -> str:
    line = [sys.executable, "-m", "cpnet_tf", *map(str, arguments)]
    return f"{timed(lambda: subprocess.run(line, check=True, capture_output=True)):.1f} s"


def feature_table(source: str, model: Path) -> dict[str, str]:
    rows = {}
    large = {"k-NN": None, "EdgeConv, 3 channels": 3, "EdgeConv, 64 channels": 64}
    for name, channels in large.items():
        rows[f"{name}, on 100,000 points"] = time_and_memory(large_cloud, channels)
    rows["`load_dataset` of ModelNet40"] = f"{timed(load_dataset, source):.1f} s"
    data = load_dataset(source)
    for name in ("paper", "modern"):
        recipe = make_recipe(name, data.schema, "published")
        stream = iter(recipe.batches(data.train, data.schema).stream())
        next(stream)
        seconds = timed(collections.deque, (next(stream) for _ in range(1000)), 0)
        rows[f"Input pipeline, `{name}` augmentation"] = f"{32_000 / seconds:,.0f} clouds a second"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        seconds = timed(export, ours("wcpl"), folder / "full")
        rows["`export` of the full-size WCP-Net"] = f"{seconds:.1f} s"
        scenes = models.dpam_segmenter(13, points=4096, channels=6, reductions=(4, 4, 8))
        export(scenes, folder / "scenes", schema=Schema(tuple("abcdefghijklm"), "scenes", 4096))
        for side in (5, 16):
            name = f"`predict` of a room of {4000 * side**2:,} points, full-size DPAM"
            rows[name] = time_and_memory(whole_room, str(folder / "scenes"), side)
        rows["`cpnet train --help`"] = command("train", "--help")
        rows["`cpnet train --layer=wcpl`, whole"] = command("train", f"--out={folder}/quick")
        shipped = f"--model={model}"
        rows["`cpnet evaluate` on ModelNet40"] = command("evaluate", shipped, f"--data={source}")
        for n in (1_000, 1_000_000):
            file, out = folder / f"{n}.npy", f"--out={folder}/{n}.ply"
            np.save(file, np.random.default_rng(0).normal(size=(n, 3)))
            rows[f"`cpnet predict` of {n:,} points"] = command("predict", shipped, file)
            rows[f"`cpnet downsample` of {n:,} points"] = command("downsample", shipped, file, out)
    return {"features": table(["", "Measured"], rows.items())}
