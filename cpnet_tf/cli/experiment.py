"""`cpnet experiment`."""

import dataclasses
from pathlib import Path

from cpnet_tf.cli.command import (
    MIXED_PRECISION,
    OPTIMIZER,
    OVERWRITE,
    Command,
    Flag,
    Settings,
    checked_output,
    pick,
)
from cpnet_tf.errors import InputError

_SCALE = (
    Flag("epochs", int, "Changes the size's epochs."),
    Flag("points", int, "Changes the size's points."),
    Flag("bottleneck", int, "Changes the size's bottleneck."),
    Flag("neighbours", int, "Changes the size's neighbours."),
    OPTIMIZER,
    MIXED_PRECISION,
)


def _run(settings: Settings, names: list[str]) -> None:
    from cpnet_tf.experiments.catalogue import EXPERIMENTS, run_experiment
    from cpnet_tf.experiments.lab import SIZES, Lab
    from cpnet_tf.training.run_folder import RUNS

    if len(names) != 1:
        raise InputError(f"name one experiment: {', '.join(EXPERIMENTS)}")
    size_name = settings.get("size", "paper")
    size = dataclasses.replace(SIZES[size_name], **pick(settings, _SCALE))
    out = Path(settings.get("out", RUNS / f"experiments_{size_name}")).expanduser()
    for suffix in (".md", ".png"):
        checked_output(out / f"{names[0]}{suffix}", settings)
    print(
        run_experiment(names[0], Lab(out, size, settings.get("data"), settings.get("models", ())))
    )


COMMAND = Command(
    "Runs one of the papers' experiments. The same command resumes it.",
    {
        "Flags": (
            Flag("size", ("paper", "small", "tiny"), "By default paper. tiny uses generated data."),
            *_SCALE,
            Flag("data", str, "A folder to use in place of the published set."),
            Flag("models", [str], "For dpam_fig6, fewer_points and rotation: models to test."),
            Flag("out", str, "The folder for the runs and the table."),
            OVERWRITE,
        )
    },
    _run,
    operands="cpnet_table[1-5]|dpam_table[1-6]|dpam_fig6|fewer_points|rotation|sampler_control",
)
