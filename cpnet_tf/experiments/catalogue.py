"""One function for each table and figure. Each gives its rows, with the header first."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cpnet_tf import storage
from cpnet_tf.errors import InputError
from cpnet_tf.evaluation.robustness import Robustness
from cpnet_tf.evaluation.scoring import evaluate
from cpnet_tf.evaluation.selection import data_for
from cpnet_tf.experiments.lab import Lab
from cpnet_tf.plots import canvas
from cpnet_tf.plots.scores import lines
from cpnet_tf.serving.predictor import load

Rows = list[list[Any]]
_CP_NETS = {"CP-Net": "cpl", "WCP-Net": "wcpl"}
_ACCURACIES = ("overall_accuracy", "mean_class_accuracy")
_COSTS = ["", "Weights (MB)", "Time a cloud (ms)", "Accuracy"]


def _percent(scores: dict[str, Any], *metrics: str) -> list[float]:
    return [100 * scores[metric] for metric in metrics or _ACCURACIES[:1]]


def _costs(scores: dict[str, Any]) -> list[float]:
    return [scores["megabytes"], scores["milliseconds"], *_percent(scores)]


def _sweep(lab: Lab, networks: dict[str, str], setting: str, values: Sequence[Any]) -> Rows:
    rows = [
        [name, *(_percent(lab.scores(layer, **{setting: value}))[0] for value in values)]
        for name, layer in networks.items()
    ]
    return [[setting, *map(str, values)], *rows]


def cpnet_accuracy(lab: Lab) -> Rows:
    rows = [[name, *_percent(lab.scores(layer), *_ACCURACIES)] for name, layer in _CP_NETS.items()]
    return [["", "Overall accuracy", "Mean class accuracy"], *rows]


def cpnet_kernels(lab: Lab) -> Rows:
    rows = [
        [f"{name}, {kernel}", *_costs(lab.scores(layer, kernel=kernel))]
        for name, layer in _CP_NETS.items()
        for kernel in ("double", "triple")
    ]
    return [_COSTS, *rows]


def cpnet_costs(lab: Lab) -> Rows:
    return [_COSTS, *([name, *_costs(lab.scores(layer))] for name, layer in _CP_NETS.items())]


def dpam_accuracy(lab: Lab) -> Rows:
    sets = ("modelnet10", "modelnet40")
    rows = [[data, *_percent(lab.scores("dpam", data=data), *_ACCURACIES)] for data in sets]
    return [["", "Overall accuracy", "Mean class accuracy"], *rows]


def dpam_parts(lab: Lab) -> Rows:
    scores = lab.scores("dpam", data="shapenetpart")
    rows = [[name, *_percent(entry, "miou")] for name, entry in scores["per_class"].items()]
    return [["", "mIoU"], ["All shapes", *_percent(scores, "instance_miou")], *rows]


def dpam_scenes(lab: Lab) -> Rows:
    folds = [lab.train("dpam", "s3dis", test_area=area) for area in range(1, 7)]
    scored = {"6-fold": evaluate(folds), "Area 5": evaluate(folds[4])}
    rows = [[name, *_percent(s, "miou", "overall_accuracy")] for name, s in scored.items()]
    return [["", "mIoU", "Overall accuracy"], *rows]


def dpam_costs(lab: Lab) -> Rows:
    networks = {"Vanilla": False, "With T-Net": True}
    return [_COSTS, *([name, *_costs(lab.scores("dpam", t_net=t))] for name, t in networks.items())]


def sampler_control(lab: Lab) -> Rows:
    """Mean and standard deviation over three seeds."""

    def cell(layer: str, ratio: float) -> str:
        runs = [_percent(lab.scores(layer, ratio=ratio, seed=seed))[0] for seed in range(3)]
        return f"{np.mean(runs):.2f} ± {np.std(runs, ddof=1):.2f}"

    samplers = ("cpl", "wcpl", "fps", "random")
    return [["ratio", "1/4", "1/16"], *([s, cell(s, 1 / 4), cell(s, 1 / 16)] for s in samplers)]


def _probes(lab: Lab) -> dict[str, Robustness]:
    folders = {Path(m).name: Path(m) for m in lab.models} or {
        name: lab.train(layer) for name, layer in (_CP_NETS | {"DPAM": "dpam"}).items()
    }
    predictors = {name: load(folder) for name, folder in folders.items()}
    source = lab.source("modelnet40")
    return {
        k: Robustness(p, data_for(p.schema, p.folder, source, {})) for k, p in predictors.items()
    }


def noise(lab: Lab) -> Rows:
    shares = (1 / 64, 1 / 16, 1 / 8, 1 / 4)
    rows: Rows = [["Points replaced, of every 1,024", 0, *(round(1024 * s) for s in shares)]]
    for name, probe in _probes(lab).items():
        clean = 100 * probe.with_noise(0, 0)
        for sigma in (0.05, 0.1):
            noisy = (100 * probe.with_noise(share, sigma) for share in shares)
            rows.append([f"{name}, sigma {sigma}", clean, *noisy])
    return rows


def fewer_points(lab: Lab) -> Rows:
    shares = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)
    rows = [
        [k, *(100 * probe.with_points(share) for share in shares)]
        for k, probe in _probes(lab).items()
    ]
    return [["Points kept, of every 1,024", *(round(1024 * share) for share in shares)], *rows]


def rotation(lab: Lab) -> Rows:
    rows = [[name, 100 * probe.with_rotation()] for name, probe in _probes(lab).items()]
    return [["", "Accuracy under a random turn about z"], *rows]


_DPAM_PARTS = ((1, 1, 1), (8, 8, 8), (4, 2, 1), (16, 4, 1), (8, 4, 1))
EXPERIMENTS: dict[str, Callable[[Lab], Rows]] = {
    "cpnet_table1": cpnet_accuracy,
    "cpnet_table2": cpnet_kernels,
    "cpnet_table3": lambda lab: _sweep(lab, _CP_NETS, "bottleneck", (64, 128, 256, 512, 1024)),
    "cpnet_table4": lambda lab: _sweep(lab, _CP_NETS, "ratio", (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)),
    "cpnet_table5": cpnet_costs,
    "dpam_table1": dpam_accuracy,
    "dpam_table2": dpam_parts,
    "dpam_table3": dpam_scenes,
    "dpam_table4": dpam_costs,
    "dpam_table5": lambda lab: _sweep(lab, {"DPAM": "dpam"}, "parts", _DPAM_PARTS),
    "dpam_table6": lambda lab: _sweep(lab, {"DPAM": "dpam"}, "axis", ("random", "x", "y", "z")),
    "dpam_fig6": noise,
    "fewer_points": fewer_points,
    "rotation": rotation,
    "sampler_control": sampler_control,
}
_ON_GIVEN_MODELS = (noise, fewer_points, rotation)


def run_experiment(name: str, lab: Lab) -> str:
    """Writes NAME.md, and NAME.png for a curve, into the lab's folder. Gives the Markdown."""
    if name not in EXPERIMENTS:
        raise InputError(f"unknown experiment {name!r}: choose from {', '.join(EXPERIMENTS)}")
    if lab.models and EXPERIMENTS[name] not in _ON_GIVEN_MODELS:
        raise InputError(f"{name} trains its own models, so --models does not apply")
    header, *rows = EXPERIMENTS[name](lab)
    cells = [[f"{c:.2f}" if isinstance(c, float) else str(c) for c in row] for row in rows]
    table = [f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *cells)]
    how = "The given models" if lab.models else f"Trained with {lab.size.describe()}"
    data = lab.data or ("generated shapes" if lab.size.recipe == "quick" else "the published sets")
    text = "\n".join(
        [f"# {name}", "", f"{how}. Data: {data}. Scores are in percent.", "", *table, ""]
    )
    storage.write_text(lab.out / f"{name}.md", text)
    if isinstance(header[1], int):
        figure = lines(header[1:], {row[0]: row[1:] for row in rows}, header[0], "Accuracy (%)")
        canvas.save(figure, lab.out / f"{name}.png")
    return text
