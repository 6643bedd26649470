"""A model folder: a TF Serving base path that also holds the Keras model and its settings."""

import dataclasses
from pathlib import Path
from typing import Any, Self

import keras

import cpnet_tf.layers  # noqa: F401  Registers the layers that model.keras names.
from cpnet_tf import storage
from cpnet_tf.data.schema import Schema
from cpnet_tf.errors import InputError
from cpnet_tf.serving.description import attach_schema, attach_training_files

FORMAT_VERSION = 1
# Each version describes itself too, since a later one may have other classes.
VERSION_CONFIG = Path("assets.extra", "config.json")


@dataclasses.dataclass(frozen=True)
class ModelFolder:
    path: Path

    @classmethod
    def open(cls, path: storage.PathLike) -> Self:
        """An existing folder, or the one above a version's own folder."""
        found = Path(path).expanduser()
        if (found / VERSION_CONFIG).is_file():
            found = found.absolute().parent
        if not found.is_dir():
            raise InputError(f"the model folder {path} does not exist")
        if not (found / "config.json").is_file():
            raise InputError(f"{path} is not a model folder: it has no config.json")
        return cls(found)

    @property
    def config_file(self) -> Path:
        return self.path / "config.json"

    @property
    def keras_file(self) -> Path:
        return self.path / "model.keras"

    @property
    def files_record(self) -> Path:
        return self.path / "training_files.json"

    def training_files(self) -> dict[str, list[str]] | None:
        return storage.read_json(self.files_record) if self.files_record.exists() else None

    def config(self) -> dict[str, Any]:
        return read_config(self.config_file)

    def schema(self) -> Schema:
        return schema_of(self.config(), self.config_file)

    def versions(self) -> list[Path]:
        """The SavedModel folders, oldest first."""
        numbered = [p for p in self.path.glob("*") if p.name.isascii() and p.name.isdigit()]
        return sorted(numbered, key=lambda path: int(path.name))

    def is_unused(self) -> bool:
        if self.path.is_file():
            raise InputError(f"{self.path} is a file, not a folder")
        ignorable = (".", "lost+found")
        return all(path.name.startswith(ignorable) for path in self.path.glob("*"))

    def save_keras_model(self, model: keras.Model) -> None:
        with storage.atomically(self.keras_file) as partial:
            model.save(partial)

    def keras_model(self) -> keras.Model:
        """Loads in Keras's safe mode, so that no code from the folder runs."""
        schema = self.schema()
        if not self.keras_file.is_file():
            raise InputError(f"{self.path} has no model.keras yet")
        try:
            model = keras.saving.load_model(self.keras_file, compile=False, safe_mode=True)
        except Exception as error:
            reason = str(error).strip().splitlines()[-1][:300]
            raise InputError(f"cannot load {self.keras_file}: {reason}") from error
        if files := self.training_files():
            attach_training_files(model, files)
        return attach_schema(model, schema)


def new_config(schema: Schema, **sections: Any) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "schema": dataclasses.asdict(schema), **sections}


def read_config(path: Path) -> dict[str, Any]:
    config = storage.read_json(path)
    version = config.get("format_version") if isinstance(config, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} was not written by cpnet-tf: it has no format_version")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}:"
            " upgrade cpnet-tf"
        )
    return config


def schema_of(config: dict[str, Any], path: Path) -> Schema:
    try:
        return Schema.from_json(config["schema"])
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
