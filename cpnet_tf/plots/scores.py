"""Training curves and confusion matrices."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cpnet_tf.plots.canvas import panels, text


def curves(history: list[dict[str, float]]) -> Figure:
    figure, ((losses, scores, rates),) = panels(1, 3, 3.8)
    epochs = [row["epoch"] for row in history]
    for name in (name for name in history[0] if name not in ("epoch", "seconds")):
        panel = {"loss": losses, "learning_rate": rates}.get(name, scores)
        label = name.replace("val_", "validation ") if "val_" in name else f"training {name}"
        panel.plot(epochs, [row[name] for row in history], ".-", label=label.replace("_", " "))
    for panel, title in ((losses, "Training loss"), (scores, "Scores"), (rates, "Learning rate")):
        panel.set(title=title, xlabel="epoch")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        panel.grid(alpha=0.3)
    scores.legend(fontsize=8)
    return figure


def confusion(counts: np.ndarray, class_names: Sequence[str]) -> Figure:
    """Shades each row by its shares, so that small classes show as clearly as large ones."""
    figure, ((axes,),) = panels(1, 1, max(5, 0.2 * len(class_names) + 2))
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    image = axes.imshow(shares, "Blues", vmin=0, vmax=1)
    names = [text(name) for name in class_names]
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=8)
    axes.set_yticks(range(len(names)), names, fontsize=8)
    axes.set(xlabel="predicted", ylabel="true", title="Percent of each true class")
    for row, column in np.argwhere(shares >= 0.005):
        share = shares[row, column]
        colour = "white" if share > 0.5 else "black"
        axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", size=6, color=colour)
    figure.colorbar(image, shrink=0.6)
    return figure


def lines(
    x: Sequence[float], series: dict[str, Sequence[float]], xlabel: str, ylabel: str
) -> Figure:
    figure, ((axes,),) = panels(1, 1, 5)
    drawn = [axes.plot(x, y, ".-")[0] for y in series.values()]
    axes.set(xlabel=xlabel, ylabel=ylabel)
    axes.grid(alpha=0.3)
    axes.legend(drawn, [text(name) for name in series], fontsize=8)
    return figure
