"""A model folder while a run owns it: its lock, its settings and its records."""

import contextlib
import csv
import dataclasses
import hashlib
import io
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from cpnet_tf import storage
from cpnet_tf.errors import InputError
from cpnet_tf.serving.folder import ModelFolder

RUNS = Path(os.environ.get("CPNET_RUNS") or "saved_models/runs")
# The sections of config.json that decide the weights. The data counts by content, not by place.
_SETTINGS = ("schema", "architecture", "training")


@dataclasses.dataclass(frozen=True)
class RunFolder(ModelFolder):
    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def history_file(self) -> Path:
        return self.path / "history.csv"

    def snapshot(self, epoch: int) -> Path:
        return self.path / "snapshots" / f"epoch_{epoch}.weights.h5"

    def snapshot_epochs(self) -> list[int]:
        files = self.path.glob("snapshots/epoch_*.weights.h5")
        return sorted(int(file.name.removeprefix("epoch_").split(".")[0]) for file in files)

    def check(self, config: dict[str, Any]) -> None:
        """Refuses a folder that holds anything but this very run."""
        if self.is_unused():
            return
        if not self.config_file.is_file() or "training" not in self.config():
            raise InputError(f"{self.path} holds other files, not a run: choose another --out")
        stored, wanted = _flat_settings(self.config()), _flat_settings(config)
        changes = [
            f"{key} was {_brief(stored.get(key))}, now {_brief(wanted.get(key))}"
            for key in sorted(stored.keys() | wanted.keys())
            if stored.get(key) != wanted.get(key)
        ]
        if changes:
            raise InputError(
                f"{self.path} holds another run ({'; '.join(changes)}): choose another --out, with"
                " --init_from to start from that run's weights"
            )

    @contextlib.contextmanager
    def claim(self, config: dict[str, Any]) -> Iterator[None]:
        """Holds the folder for this run, and clears away what a killed one left half written."""
        self.check(config)
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"{self.path} is in use by a run that is still going") from None
        try:
            self.check(config)
            for leftover in list(self.path.rglob(f"{storage.PARTIAL}*")):
                storage.remove(leftover)
            if not self.config_file.exists():
                storage.write_json(self.config_file, config)
            yield
        finally:
            lock.release()

    def write_history(self, rows: list[dict[str, float]]) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        storage.write_text(self.history_file, text.getvalue())

    def history(self) -> list[dict[str, float]]:
        if not self.history_file.exists():
            raise InputError(f"{self.path} has no history.csv")
        rows = csv.DictReader(storage.read_lines(self.history_file))
        return [{name: float(value) for name, value in row.items()} for row in rows]


def settings_hash(config: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(_flat_settings(config), sort_keys=True).encode()).hexdigest()[
        :8
    ]


def _flat_settings(config: dict[str, Any]) -> dict[str, Any]:
    def flatten(value: Any, key: str) -> Iterator[tuple[str, Any]]:
        if isinstance(value, dict):
            for name, inner in value.items():
                yield from flatten(inner, f"{key}.{name}" if key else name)
        elif value is not None:
            yield key, value

    return dict(flatten(json.loads(json.dumps({key: config.get(key) for key in _SETTINGS})), ""))


def _brief(value: Any) -> str:
    text = "unset" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."
