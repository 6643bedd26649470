"""Declares a command's flags, and parses them with absl."""

import dataclasses
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from absl import flags

from cpnet_tf.errors import InputError

Settings = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Flag:
    """One flag. Its kind is a type, a tuple of choices, or a list of one type, split at commas."""

    name: str
    kind: Any
    help: str

    def define(self, values: flags.FlagValues) -> None:
        if isinstance(self.kind, tuple):
            flags.DEFINE_enum(self.name, None, self.kind, self.help, flag_values=values)
        elif isinstance(self.kind, list):
            flags.DEFINE_list(self.name, None, self.help, flag_values=values)
        else:
            definers: dict[type, Callable[..., Any]] = {
                bool: flags.DEFINE_bool,
                int: flags.DEFINE_integer,
                float: flags.DEFINE_float,
                str: flags.DEFINE_string,
            }
            definers[self.kind](self.name, None, self.help, flag_values=values)

    def convert(self, value: Any) -> Any:
        if value == "":
            raise InputError(f"--{self.name} is empty")
        if not isinstance(self.kind, list):
            return value
        try:
            return tuple(self.kind[0](item) for item in value if value != ["none"])
        except ValueError:
            raise InputError(f"--{self.name} takes numbers, got {','.join(value)}") from None

    def usage(self) -> str:
        if self.kind is bool:
            return f"--[no]{self.name}"
        if isinstance(self.kind, tuple):
            return f"--{self.name}={'|'.join(self.kind)}"
        return f"--{self.name}=" + (
            "A,B" if isinstance(self.kind, list) else "TEXT" if self.kind is str else "N"
        )


@dataclasses.dataclass(frozen=True)
class Command:
    """A subcommand.

    Attributes:
        run: takes the flags that were given, and the operands. It may return an exit status.
        operands: what follows the flags, for the usage line, or nothing if it takes none.
    """

    summary: str
    groups: dict[str, Sequence[Flag]]
    run: Callable[[Settings, list[str]], int | None]
    required: tuple[str, ...] = ()
    operands: str = ""

    def parse(self, arguments: list[str]) -> tuple[Settings, list[str]]:
        values = flags.FlagValues()
        declared = [flag for group in self.groups.values() for flag in group]
        for flag in declared:
            flag.define(values)
        try:
            operands = values(["cpnet", *arguments])[1:]
        except flags.Error as error:
            raise InputError(f"{error} (see --help)") from error
        given = {
            f.name: f.convert(values[f.name].value) for f in declared if values[f.name].present
        }
        for name in self.required:
            if not given.get(name):
                raise InputError(f"--{name} is required (see --help)")
        if operands and not self.operands:
            raise InputError(f"unexpected argument {operands[0]!r}: flags are written --name=value")
        return given, operands

    def help(self, name: str) -> str:
        needed = [f"--{flag}=..." for flag in self.required]
        lines = [
            " ".join(["usage: cpnet", name, *needed, "[flags]", self.operands]),
            "",
            self.summary,
        ]
        for title, group in self.groups.items():
            lines += ["", f"{title}:"]
            for flag in group:
                lines += [
                    f"  {flag.usage()}",
                    textwrap.indent(textwrap.fill(flag.help, 88), " " * 6),
                ]
        return "\n".join(lines)


def pick(settings: Settings, group: Sequence[Flag]) -> Settings:
    return {flag.name: settings[flag.name] for flag in group if flag.name in settings}


def output_path(settings: Settings, name: str, inputs: Sequence[Path] = ()) -> Path | None:
    """The file that a flag names, checked before any work is done."""
    return checked_output(Path(settings[name]), settings, inputs) if name in settings else None


def checked_output(path: Path, settings: Settings, inputs: Sequence[Path] = ()) -> Path:
    path = path.expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder: give a file's name")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input, and is never overwritten")
    if path.exists() and not settings.get("overwrite"):
        raise InputError(f"{path} exists: pass --overwrite to replace it")
    return path


MODEL = Flag("model", str, "A run's or an export's folder.")
OVERWRITE = Flag("overwrite", bool, "Replace outputs that exist.")
OPTIMIZER = Flag(
    "optimizer", ("adam", "muon"), "By default adam. muon learns more from few epochs."
)
MIXED_PRECISION = Flag("mixed_precision", bool, "Train in 16 bits. The export is float32.")
UP = Flag(
    "up",
    ("y", "z"),
    "The axis that is up in the files. By default z, or what the model was trained with.",
)
CATEGORY = Flag("category", str, "The objects' category, for a part segmentation model.")
DATA_HELP = (
    "A folder; modelnet40, modelnet10, shapenetpart or s3dis, which download; or the generated"
    " shapes, parts or rooms."
)
SELECTION_FLAGS = (
    UP,
    Flag("classes", [str], "Keep only these classes. modelnet10 stands for its ten."),
    Flag("label_field", str, "The field, or the column from 0, that holds per-point labels."),
    Flag("ignore_labels", [int], "Per-point labels to neither learn nor score."),
    Flag("test_area", int, "The S3DIS area to hold out. By default 5."),
)
