"""`cpnet export`."""

from cpnet_tf.cli.command import MODEL, Command, Flag, Settings


def _run(settings: Settings, _: list[str]) -> None:
    from cpnet_tf.serving.exporting import export_again

    print(
        f"Exported {export_again(settings['model'], settings.get('out'), settings.get('device'))}"
    )


COMMAND = Command(
    "Exports a folder's model.keras as a new SavedModel version.",
    {
        "Flags": (
            MODEL,
            Flag(
                "out",
                str,
                "A folder for a copy without checkpoints. By default, its own.",
            ),
            Flag(
                "device",
                ("cpu", "gpu"),
                "The server to shape the graph for. Either graph runs on both.",
            ),
        )
    },
    _run,
    required=("model",),
)
