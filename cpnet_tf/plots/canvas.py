"""Figures, and clouds on them."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cpnet_tf import storage

_MOST_DRAWN = 200_000


def text(name: str) -> str:
    """A user's name as plain text: Matplotlib would read what lies between dollars as maths."""
    return name.replace("$", r"\$")


def panels(rows: int, columns: int, size: float = 2.3) -> tuple[Figure, np.ndarray]:
    figure = Figure((columns * size + 0.3, rows * size + 0.3), dpi=120, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def save(figure: Figure, path: Path) -> None:
    with storage.atomically(path) as partial:
        figure.savefig(partial, format="png")


def project(points: np.ndarray, elevation: float = 25) -> np.ndarray:
    """[n, 3] right, up and nearness of z-up points, seen from the front right and above."""
    turn, tilt = np.radians([35, elevation])
    right = np.array([np.cos(turn), np.sin(turn), 0])
    toward = np.array([np.sin(turn) * np.cos(tilt), -np.cos(turn) * np.cos(tilt), np.sin(tilt)])
    return points[:, :3] @ np.stack([right, np.cross(toward, right), toward], 1)


def scatter(axes: Axes, view: np.ndarray, colours: Any, size: float) -> None:
    """Draws projected points from far to near, on a bare square."""
    drawn = np.random.default_rng(0).permutation(len(view))[:_MOST_DRAWN]
    drawn = drawn[np.argsort(view[drawn, 2])]
    colours = colours if isinstance(colours, str) else colours[drawn]
    axes.scatter(view[drawn, 0], view[drawn, 1], size, colours, linewidths=0)
    axes.set_aspect("equal", "datalim")
    axes.set(xticks=[], yticks=[], frame_on=False)
