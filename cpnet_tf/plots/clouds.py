"""Critical points, agglomerations and segmentations."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cpnet_tf.plots.canvas import panels, project, scatter, text

_GREY = "#d5d8dc"


def critical_points(clouds: dict[str, np.ndarray], chosen: dict[str, list[np.ndarray]]) -> Figure:
    """CP-Net's Fig. 4: a row for each cloud, and a column for each title's rows of every cloud."""
    figure, axes = panels(len(clouds), len(chosen) + 1)
    for row, (name, cloud) in enumerate(clouds.items()):
        view = project(cloud)
        colours = _by_depth(view)
        scatter(axes[row, 0], view, colours, 4)
        axes[row, 0].set_ylabel(text(name))
        axes[row, 0].set_xlabel(f"{len(view):,} points", fontsize=8)
        for panel, rows in zip(axes[row, 1:], chosen.values(), strict=True):
            scatter(panel, view, _GREY, 2)
            scatter(panel, view[rows[row]], colours[rows[row]], 10)
            panel.set_xlabel(f"{len(rows[row]):,} distinct", fontsize=8)
    for panel, title in zip(axes[0], ["input", *chosen], strict=True):
        panel.set_title(title)
    return figure


def agglomeration(
    names: Sequence[str], clouds: np.ndarray, assignments: list[np.ndarray]
) -> Figure:
    """Each level's points, placed at the mean of those they merge and sized by their weight.

    Args:
        names: of the B clouds.
        clouds: [B, n, 3], in the network's order.
        assignments: each module's S, as [B, parts, n / parts, m / parts].
    """
    figure, axes = panels(len(clouds), len(assignments) + 1)
    for row, name in enumerate(names):
        whole = view = project(clouds[row])
        mass, parts = np.ones(len(view)), assignments[0].shape[1]
        scatter(axes[row, 0], view, _palette(np.arange(len(view)) * parts // len(view)), 5)
        axes[row, 0].set_ylabel(text(name))
        for panel, level in zip(axes[row, 1:], assignments, strict=True):
            weights = level[row] * mass.reshape(*level.shape[1:3], 1)
            sums = np.einsum("pnm,pnc->pmc", weights, view.reshape(len(weights), -1, 3))
            mass = weights.sum(1).ravel()
            view = sums.reshape(-1, 3) / np.maximum(mass, 1e-12)[:, None]
            scatter(panel, whole, _GREY, 2)
            colours = _palette(np.arange(len(view)) // level.shape[3])
            panel.scatter(view[:, 0], view[:, 1], 5 * mass, colours, linewidths=0, alpha=0.7)
    counts = [f"{s.shape[1] * s.shape[3]} merged points" for s in assignments]
    for panel, title in zip(axes[0], ["input, by part", *counts], strict=True):
        panel.set_title(title)
    return figure


def segmentation(
    clouds: dict[str, np.ndarray], labels: list[np.ndarray], class_names: Sequence[str], rooms: bool
) -> Figure:
    """Each cloud coloured by its labels, which number `class_names`."""
    figure, axes = panels(1, len(clouds), 6 if rooms else 3.5)
    present = np.unique(np.concatenate(labels))
    for panel, (name, cloud), own in zip(axes[0], clouds.items(), labels, strict=True):
        # A ceiling would hide the whole room.
        shown = np.array([n.lower() != "ceiling" for n in class_names])[own]
        shown |= not shown.any()
        view, size = project(cloud[shown], 60 if rooms else 25), np.clip(2e5 / len(own), 0.5, 10)
        scatter(panel, view, _palette(np.searchsorted(present, own[shown])), size)
        panel.set_title(text(name) + ", without the ceiling" * (not shown.all()), fontsize=9)
    handles = [Patch(color=colour) for colour in _palette(np.arange(len(present)))]
    names = [text(class_names[i]) for i in present]
    figure.legend(
        handles, names, loc="outside lower center", ncols=3 + 2 * rooms, frameon=False, fontsize=8
    )
    return figure


def _by_depth(view: np.ndarray) -> np.ndarray:
    return colormaps["viridis"](0.9 * (view[:, 2].max() - view[:, 2]) / (np.ptp(view[:, 2]) or 1))


def _palette(numbers: np.ndarray) -> np.ndarray:
    """Ten strong colours, then their pale twins."""
    return colormaps["tab20"](numbers % 10 * 2 + numbers // 10 % 2)
