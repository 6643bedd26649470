"""Checkpoints: single files, written atomically, whose checksums reveal damage."""

import dataclasses
import json
from pathlib import Path

import keras
import numpy as np
from absl import logging

from cpnet_tf import storage
from cpnet_tf.errors import InputError

_KEPT = 2


@dataclasses.dataclass
class Progress:
    """How far a run has come.

    Attributes:
        step: steps done.
        sums: each logged value, summed over this epoch's steps so far.
        history: one row for each finished epoch.
        best_epoch: the epoch whose weights the run will keep, from 1.
        best_weights: those weights, if a validation split chose them.
    """

    step: int = 0
    sums: dict[str, float] = dataclasses.field(default_factory=dict)
    history: list[dict[str, float]] = dataclasses.field(default_factory=list)
    best_epoch: int = 0
    best_weights: list[np.ndarray] = dataclasses.field(default_factory=list)


def save(folder: Path, variables: list[keras.Variable], progress: Progress) -> None:
    arrays = {f"variable_{i}": variable.numpy() for i, variable in enumerate(variables)}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise FloatingPointError(f"the weights turned NaN or infinite by step {progress.step}")
    arrays |= {f"best_{i}": weight for i, weight in enumerate(progress.best_weights)}
    arrays["progress"] = np.array(
        json.dumps(vars(progress) | {"best_weights": len(progress.best_weights)})
    )
    path = folder / f"step_{progress.step:09}.npz"
    with storage.atomically(path) as partial:
        np.savez(partial, allow_pickle=False, **arrays)
    for old in [other for other in _newest_first(folder) if other.name <= path.name][_KEPT:]:
        old.unlink()


def restore(folder: Path, variables: list[keras.Variable]) -> Progress | None:
    """Loads the newest checkpoint that is whole, if the run has written any."""
    paths = _newest_first(folder)
    for path in paths:
        try:
            with np.load(path) as stored:
                notes = json.loads(str(stored["progress"]))
                values = [stored[f"variable_{i}"] for i in range(len(variables))]
                notes["best_weights"] = [stored[f"best_{i}"] for i in range(notes["best_weights"])]
        except Exception as error:  # Damage shows as a dozen types of error, from zip to NumPy.
            logging.warning("Passing over the damaged checkpoint %s (%s)", path, error)
            continue
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)
        return Progress(**notes)
    if paths:
        raise InputError(
            f"every checkpoint in {folder} is damaged: delete that folder to start again, or go on"
            " from the run's model.keras with --init_from and a new --out"
        )
    return None


def _newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob("step_*.npz"), reverse=True)
