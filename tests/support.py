"""Small clouds, files and runs that several test modules use."""

import itertools
import socket
from pathlib import Path

import h5py
import keras
import numpy as np

from cpnet_tf import layers

ROOT = Path(__file__).parents[1]
TINY = ("--points=32", "--bottleneck=16", "--neighbours=4")
TINY_RUNS = {
    "shapes": ("--points=64", "--bottleneck=32", "--neighbours=6", "--epochs=4"),
    "parts": ("--data=parts", "--layer=dpam", "--points=64", "--bottleneck=32", "--epochs=2"),
    "rooms": ("--data=rooms", "--points=128", "--bottleneck=32", "--neighbours=6", "--epochs=2"),
}


def clouds(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng(seed).normal(size=shape).astype(dtype)


def grid(side=4):
    """[1, side^3, 3] points in which nearly every distance and coordinate is tied."""
    return np.float32([list(itertools.product(range(side), repeat=3))]) / side


def shuffled(x, seed=1):
    order = np.random.default_rng(seed).permutation(x.shape[1])
    return x[:, order], order


def disturb(model, seed=0):
    """Moves the weights off their start, where batch norms and T-Nets do nothing."""
    rng = np.random.default_rng(seed)
    for weight in model.weights:
        if weight.name == "gamma":
            weight.assign(rng.normal(0.5, 1, weight.shape))
        elif weight.name != "momentum":
            weight.assign(weight.numpy() + rng.normal(0, 0.03, weight.shape))
    return model


def small_model(classes, points=32, channels=3):
    """A user's own model, with WCPL inside."""
    cloud = keras.Input((points, channels))
    kept, _, _ = layers.WCPL(8)(layers.SharedMLP(16)(cloud))
    summary = keras.layers.GlobalMaxPooling1D()(layers.SharedMLP(32)(kept))
    return keras.Model(cloud, keras.layers.Dense(classes)(keras.layers.Dropout(0.1)(summary)))


def write_h5(path, **arrays):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.update(arrays)


def write_modelnet(folder, classes=("rod", "plate"), train=24, test=9, points=48):
    """Rods along the up axis, which is y, and plates across it; in the published layout."""
    for seed, (split, count) in enumerate({"train": train, "test": test}.items()):
        labels = np.arange(count) % len(classes)
        sizes = np.float32([[0.1, 1, 0.1] if name == "rod" else [1, 0.1, 1] for name in classes])
        data = clouds(count, points, 3, seed=seed) * sizes[labels, None]
        write_h5(folder / f"{split}0.h5", data=data, label=labels[:, None].astype(np.uint8))
        (folder / f"{split}_files.txt").write_text(f"data/elsewhere/{split}0.h5\n")
    (folder / "shape_names.txt").write_text("\n".join(classes) + "\n")
    return folder


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def one_error(result, *phrases):
    """Asserts that a command failed with one line that holds all the phrases."""
    status, _, errors = result
    assert status == 1
    assert errors.startswith("error: ")
    assert errors.count("\n") == 1
    for phrase in phrases:
        assert str(phrase) in errors
