"""`cpnet show`."""

from pathlib import Path

from cpnet_tf.cli import command
from cpnet_tf.cli.command import Command, Flag, Settings
from cpnet_tf.errors import InputError

_OF_FILES = ("critical", "epochs", "agglomeration", "segmentation")
_OF_THE_RUN = ("curves", "confusion")
_DETAILS = (
    Flag("ratios", [float], "For critical: the ratios to draw. By default 0.25,0.125,0.0625."),
    Flag("data", str, "For confusion: what to score. By default, what the model was trained on."),
    command.CATEGORY,
    command.UP,
)


def _run(settings: Settings, operands: list[str]) -> None:
    from cpnet_tf.cli.files import input_files
    from cpnet_tf.plots.canvas import save
    from cpnet_tf.plots.pictures import Pictures
    from cpnet_tf.training.run_folder import RunFolder

    kind = operands.pop(0) if operands and operands[0] in _OF_FILES + _OF_THE_RUN else None
    if kind is None and not operands:
        raise InputError(f"name a picture ({', '.join(_OF_FILES + _OF_THE_RUN)}) or some files")
    if kind in _OF_THE_RUN and operands:
        raise InputError(f"{kind} takes no files")
    files = [] if kind in _OF_THE_RUN else input_files(operands)
    out = command.checked_output(
        Path(settings.get("out", f"{kind or 'clouds'}.png")), settings, files
    )
    if out.suffix.lower() != ".png":
        raise InputError(f"--out must end in .png, got {out}")
    pictures = Pictures(
        RunFolder.open(settings["model"]), files, **command.pick(settings, _DETAILS)
    )
    save(getattr(pictures, kind or "for_files")(), out)
    print(f"Wrote {out}")


COMMAND = Command(
    "Draws critical points, agglomerations, segmentations, curves or the confusion matrix.",
    {
        "Flags": (
            command.MODEL,
            Flag("out", str, "The PNG file. By default, named after the picture."),
            *_DETAILS,
            command.OVERWRITE,
        )
    },
    _run,
    required=("model",),
    operands=f"[{'|'.join(_OF_FILES)}] FILE... | {' | '.join(_OF_THE_RUN)}",
)
