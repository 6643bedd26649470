"""The callback that follows a run: schedules, validation, checkpoints, logs and stopping."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import keras
import tensorflow as tf
from tqdm import tqdm

from cpnet_tf import storage
from cpnet_tf.layers import BatchNorm
from cpnet_tf.serving.exporting import as_os_errors
from cpnet_tf.training import checkpoints, schedules
from cpnet_tf.training.learner import Learner
from cpnet_tf.training.recipes import Recipe
from cpnet_tf.training.run_folder import RunFolder

CHECKPOINT_SECONDS = 300
_TIMED_STEPS = 5


class Monitor(keras.callbacks.Callback):
    """Keeps a run's `Progress`, and writes it to the folder if this process is the chief.

    Args:
        validate: gives the validation scores of the live weights, the deciding one first.
        publish: writes the weights that the run would keep, after each epoch that changes them.
        say: prints a line.
    """

    def __init__(
        self,
        learner: Learner,
        folder: RunFolder,
        recipe: Recipe,
        steps_per_epoch: int,
        progress: checkpoints.Progress,
        validate: Callable[[], dict[str, float]] | None,
        publish: Callable[[], None],
        say: Callable[[str], None],
        show_bar: bool,
    ) -> None:
        super().__init__()
        self.learner, self.folder, self.recipe = learner, folder, recipe
        self.steps_per_epoch, self.progress = steps_per_epoch, progress
        self.validate, self.publish, self.say, self.show_bar = validate, publish, say, show_bar
        self.signal: int | None = None
        self.stopped = False
        self._is_chief = learner.devices.is_chief
        self._norms = [x for x in learner._flatten_layers() if isinstance(x, BatchNorm)]
        self._momentum: float | None = None
        self._saved_at = self._step_began = time.monotonic()
        self._step_seconds: list[float] = []

    @contextlib.contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Makes SIGTERM and Ctrl-C stop the run after the step in hand, with a checkpoint."""
        on_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
        before = [signal.signal(n, lambda n, _: setattr(self, "signal", n)) for n in numbers]
        try:
            yield
        finally:
            for number, handler in zip(numbers, before, strict=True):
                signal.signal(number, handler)

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._bar = tqdm(
            desc=f"Epoch {epoch + 1}/{self.recipe.epochs}",
            total=self.steps_per_epoch,
            initial=self.progress.step % self.steps_per_epoch,
            unit=" steps",
            leave=False,
            disable=None if self.show_bar else True,
        )

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._step_began = time.monotonic()
        momentum = schedules.momentum(self.recipe, self.progress.step)
        if momentum != self._momentum:
            self._momentum = momentum
            for norm in self._norms:
                norm.momentum.assign(momentum)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        progress, seconds = self.progress, time.monotonic() - self._step_began
        if not math.isfinite(logs["loss"]):
            self._bar.close()
            raise FloatingPointError(f"the loss turned {logs['loss']} at step {progress.step + 1}")
        progress.step += 1
        for name, value in {**logs, "seconds": seconds}.items():
            progress.sums[name] = progress.sums.get(name, 0) + float(value)
        done = (progress.step - 1) % self.steps_per_epoch + 1
        self._bar.set_postfix({k: f"{progress.sums[k] / done:.3f}" for k in logs}, refresh=False)
        self._bar.update()
        self._estimate_time(seconds)
        if self.learner.devices.mean_over_workers(float(self.signal is not None)):
            self.stopped = self.learner.stop_training = True
        due = self.stopped or time.monotonic() - self._saved_at > CHECKPOINT_SECONDS
        if due and done < self.steps_per_epoch:
            self._checkpoint()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._bar.close()
        progress = self.progress
        if progress.step < (epoch + 1) * self.steps_per_epoch:
            return
        seconds = progress.sums.pop("seconds")
        row = {name: progress.sums[name] / self.steps_per_epoch for name in ("loss", "accuracy")}
        scores = {f"val_{k}": v for k, v in self.validate().items()} if self.validate else {}
        rate = schedules.learning_rate(self.recipe, self.steps_per_epoch)(progress.step - 1)
        row = {"epoch": epoch + 1, **row, **scores, "learning_rate": float(rate)}
        progress.sums = {}
        progress.history.append(row | {"seconds": round(seconds, 2)})
        deciding = next(iter(scores), None)
        if deciding is None or row[deciding] >= max(past[deciding] for past in progress.history):
            progress.best_epoch = epoch + 1
            progress.best_weights = self.learner.network.get_weights() if deciding else []
        # The paper's Fig. 4 shows the first epoch and the end of each quarter.
        if self._is_chief and epoch + 1 in {1, *(self.recipe.epochs * i // 4 for i in (1, 2, 3))}:
            with storage.atomically(self.folder.snapshot(epoch + 1)) as partial:
                self.learner.network.save_weights(partial)
        self._checkpoint()
        if self._is_chief:
            self.folder.write_history(progress.history)
            self._log_for_tensorboard(row)
            if progress.best_epoch == epoch + 1:
                self.publish()
        figures = "  ".join(f"{k} {row[k]:.4f}" for k in ("loss", "accuracy", *scores))
        self.say(f"Epoch {epoch + 1}/{self.recipe.epochs}  {figures}  ({seconds:.0f} s)")

    def _checkpoint(self) -> None:
        if self._is_chief:
            checkpoints.save(self.folder.checkpoints, self.learner.state(), self.progress)
        self._saved_at = time.monotonic()

    def _log_for_tensorboard(self, row: dict[str, float]) -> None:
        with as_os_errors():
            if not hasattr(self, "_writer"):
                self._writer = tf.summary.create_file_writer(str(self.folder.path / "tensorboard"))
            with self._writer.as_default(step=int(row["epoch"])):
                for name in row.keys() - {"epoch"}:
                    tf.summary.write(name, tf.constant(row[name], tf.float32), metadata=_SCALAR)
            self._writer.flush()

    def _estimate_time(self, seconds: float) -> None:
        if len(self._step_seconds) < _TIMED_STEPS:
            self._step_seconds.append(seconds)
            if len(self._step_seconds) == _TIMED_STEPS:
                left = self.recipe.epochs * self.steps_per_epoch - self.progress.step
                # The first step also traces the graph.
                each = sorted(self._step_seconds[1:])[_TIMED_STEPS // 2 - 1]
                self.say(f"The remaining steps will take about {_duration(left * each)}.")


_SCALAR = tf.compat.v1.SummaryMetadata(plugin_data={"plugin_name": "scalars"})


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} seconds"
