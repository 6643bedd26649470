"""`cpnet downsample`."""

from pathlib import Path

from cpnet_tf.cli import command
from cpnet_tf.cli.command import Command, Flag, Settings


def _run(settings: Settings, operands: list[str]) -> int:
    from cpnet_tf.cli import files
    from cpnet_tf.data.formats import read_cloud, write_cloud
    from cpnet_tf.data.meshes import sample_surface
    from cpnet_tf.serving.downsampling import chamfer_report, critical_rows
    from cpnet_tf.serving.folder import ModelFolder
    from cpnet_tf.serving.inspection import CriticalPoints

    inputs = files.input_files(operands)
    outputs = files.output_files(settings, inputs, "critical")
    folder = ModelFolder.open(settings["model"])
    schema = folder.schema()
    find = CriticalPoints(folder.keras_model(), schema, settings.get("ratio"))

    def downsample(path: Path) -> None:
        cloud = read_cloud(path)
        if cloud.faces is not None:
            cloud = sample_surface(cloud, schema.points, "normals" in schema.features)
        kept, pieces = critical_rows(find, cloud, schema, settings.get("up", schema.up))
        write_cloud(outputs[path], cloud.take(kept), settings.get("overwrite", False))
        share = f"{len(kept):,} of {len(cloud.points):,} points"
        dropped = f" ({cloud.dropped:,} without coordinates dropped)" * bool(cloud.dropped)
        print(f"{path}: kept {share}{dropped} -> {outputs[path]}")
        if settings.get("chamfer"):
            distances = chamfer_report(cloud, kept, pieces).items()
            print("  Chamfer distance:", "  ".join(f"{name} {d:.4g}" for name, d in distances))

    return int(bool(files.for_each(inputs, downsample)))


COMMAND = Command(
    "Writes each file's critical points, in its own coordinates and with their attributes.",
    {
        "Flags": (
            command.MODEL,
            Flag(
                "out", str, "A file, or a folder. By default NAME_critical in the current folder."
            ),
            Flag(
                "ratio", float, "The largest share of points to keep. By default the model's own."
            ),
            Flag("chamfer", bool, "Compare with farthest-point and random sampling of as many."),
            command.UP,
            command.OVERWRITE,
        )
    },
    _run,
    required=("model",),
    operands="FILE|FOLDER|PATTERN...",
)
