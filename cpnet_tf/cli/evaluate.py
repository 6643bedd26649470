"""`cpnet evaluate`."""

from pathlib import Path

from cpnet_tf import storage
from cpnet_tf.cli import command
from cpnet_tf.cli.command import Command, Flag, Settings

_SCORING = (
    Flag("votes", int, "Also score the mean of this many turns about z, and report it apart."),
    Flag("split", ("test", "validation"), "By default test."),
    *command.SELECTION_FLAGS,
)


def _run(settings: Settings, _: list[str]) -> None:
    from cpnet_tf.evaluation.report import report
    from cpnet_tf.evaluation.scoring import evaluate

    json_file = command.output_path(settings, "json")
    model = settings["model"]
    folders = [model] if Path(model).exists() else model.split(",")
    scores = evaluate(folders, settings.get("data"), **command.pick(settings, _SCORING))
    print(report(scores))
    if json_file:
        storage.write_json(json_file, scores)


COMMAND = Command(
    "Scores a model on every sample of a test split.",
    {
        "Flags": (
            Flag("model", str, "A model folder. Several, joined by commas, are pooled as folds."),
            Flag("data", str, f"{command.DATA_HELP} By default, what the model was trained on."),
            *_SCORING,
            Flag("json", str, "Also write the scores to this file."),
            command.OVERWRITE,
        )
    },
    _run,
    required=("model",),
)
