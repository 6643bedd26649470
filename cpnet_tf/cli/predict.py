"""`cpnet predict`."""

from pathlib import Path

from cpnet_tf import storage
from cpnet_tf.cli import command
from cpnet_tf.cli.command import Command, Flag, Settings
from cpnet_tf.errors import InputError


def _run(settings: Settings, operands: list[str]) -> int:
    from cpnet_tf.cli import files
    from cpnet_tf.data.formats import read_cloud, write_cloud
    from cpnet_tf.serving import results
    from cpnet_tf.serving.predictor import load

    inputs, top = files.input_files(operands), settings.get("top", 3)
    if top < 1:
        raise InputError(f"--top must be at least 1, got {top}")
    json_file, csv_file = (command.output_path(settings, name, inputs) for name in ("json", "csv"))
    if json_file and csv_file and json_file.resolve() == csv_file.resolve():
        raise InputError("--json and --csv name the same file")
    outputs = files.output_files(settings, inputs, "labelled") if "out" in settings else {}
    predictor = load(settings["model"])
    predictor.categories(settings.get("category"), 1)
    segments = predictor.schema.task != "classification"
    if outputs and not segments:
        raise InputError("--out is for a segmenter's labelled copies: use --json or --csv")
    records = []

    def answer_for(path: Path) -> None:
        cloud = read_cloud(path)
        answer = predictor.predict(cloud, category=settings.get("category"), up=settings.get("up"))
        entry = results.record(cloud, answer, predictor.schema, top)
        if outputs:
            write_cloud(
                outputs[path], results.labelled(cloud, answer), settings.get("overwrite", False)
            )
            entry["output"] = str(outputs[path])
        records.append(entry)
        print(results.line(entry), flush=True)

    failures = files.for_each(inputs, answer_for)
    if json_file:
        storage.write_json(json_file, records)
    if csv_file:
        storage.write_text(csv_file, results.as_csv(records))
    if segments and records and not outputs:
        print("To write a labelled copy of each file, add --out=FOLDER")
    return int(bool(failures))


COMMAND = Command(
    "Classifies files, or labels their points.",
    {
        "Flags": (
            command.MODEL,
            Flag("top", int, "Classes to show for each file. By default 3."),
            Flag("json", str, "Also write the results to this JSON file."),
            Flag("csv", str, "Also write the results to this CSV file."),
            Flag(
                "out", str, "For a segmenter: a file, or a folder, for copies with a label field."
            ),
            command.CATEGORY,
            command.UP,
            command.OVERWRITE,
        )
    },
    _run,
    required=("model",),
    operands="FILE|FOLDER|PATTERN...",
)
