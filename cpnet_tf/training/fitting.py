"""The one trainer: fits a network in a run folder, resuming by itself, and exports it."""

import contextlib
import dataclasses
import hashlib
import re
import signal
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from tqdm import tqdm

from cpnet_tf import storage
from cpnet_tf.data.pipeline import Batches
from cpnet_tf.data.schema import Schema
from cpnet_tf.data.splits import Dataset, Split, hold_out
from cpnet_tf.errors import InputError, Interrupted
from cpnet_tf.evaluation.report import headline_scores
from cpnet_tf.evaluation.scoring import outcomes
from cpnet_tf.layers import DPAM
from cpnet_tf.serving.description import attach_schema, attach_training_files, fitted_schema
from cpnet_tf.serving.exporting import add_version, save_if_possible
from cpnet_tf.serving.folder import new_config
from cpnet_tf.serving.predictor import Predictor
from cpnet_tf.training import checkpoints
from cpnet_tf.training.devices import Devices
from cpnet_tf.training.learner import Learner
from cpnet_tf.training.monitor import Monitor
from cpnet_tf.training.recipes import DEFAULT_RECIPES, Recipe, make_recipe
from cpnet_tf.training.run_folder import RUNS, RunFolder


@dataclasses.dataclass(frozen=True)
class Run:
    """A finished run.

    Attributes:
        history: one row of losses and scores for each epoch.
        trained: whether this process finished and exported it.
    """

    folder: Path
    history: list[dict[str, float]]
    trained: bool = True

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    model: keras.Model,
    data: Dataset,
    out: storage.PathLike | None = None,
    recipe: str | Recipe | None = None,
    *,
    verbose: bool = True,
    **changes: Any,
) -> Run:
    """Trains a model in place, leaves it with its best weights, and exports it.

    Args:
        model: takes [B, points, channels] to logits. Build it in a strategy's scope to distribute.
        data: from `load_dataset`.
        out: the run folder. If it holds the same run, that resumes. By default, a new folder.
        recipe: "paper", "modern" or "quick", or a `Recipe`. By default, chosen by the data.
        verbose: print progress.
        changes: settings of `make_recipe`, such as `epochs` and `batch_size`.
    """
    schema = fitted_schema(model, data.schema)
    if isinstance(recipe, Recipe):
        recipe = dataclasses.replace(recipe, **changes)
    else:
        dpam = any(isinstance(layer, DPAM) for layer in model.layers)
        name = recipe or DEFAULT_RECIPES[data.origin]
        recipe = make_recipe(name, schema, data.origin, dpam, **changes)
    config = run_config(data, schema, recipe, model=_structure_hash(model))
    out = out or RUNS / f"{model.name}_{time.strftime('%Y%m%d_%H%M%S')}_{uuid.uuid4().hex[:4]}"
    folder, devices = RunFolder(Path(out).expanduser()), Devices.of(model.distribute_strategy)
    return Trainer(model, data, schema, recipe, folder, devices, verbose).run(config)


def run_config(data: Dataset, schema: Schema, recipe: Recipe, **training: Any) -> dict[str, Any]:
    """The content of a run's config.json."""
    if not data.train:
        raise InputError(f"{data.source} has no training samples")
    training |= {"recipe": dataclasses.asdict(recipe), "data": data.fingerprint()}
    options = data.options.given()
    return new_config(schema, source=data.source, data_options=options, training=training)


@dataclasses.dataclass
class Trainer:
    """Fits one network.

    Attributes:
        plain_copy: builds the network again in float32 on one device, for scoring and export.
            By default the network itself serves.
    """

    network: keras.Model
    data: Dataset
    schema: Schema
    recipe: Recipe
    folder: RunFolder
    devices: Devices
    verbose: bool = True
    plain_copy: Callable[[], keras.Model] | None = None

    def run(self, config: dict[str, Any]) -> Run:
        recipe, devices = self.recipe, self.devices
        if recipe.batch_size % devices.replicas or recipe.batch_size < 2 * devices.replicas:
            raise InputError(
                f"batch_size must give each of {devices.replicas} replicas the same 2 or more"
                f" clouds, got {recipe.batch_size}"
            )
        training, validation = self._splits()
        batches = recipe.batches(training, self.schema)
        self._plain = attach_schema(
            self.plain_copy() if self.plain_copy else self.network, self.schema
        )
        attach_schema(self.network, self.schema)
        with self.folder.claim(config) if devices.is_chief else contextlib.nullcontext():
            self._record_files(training, validation)
            with devices.scope():
                learner = Learner(self.network, recipe, batches.steps_per_epoch, devices)
            progress = self._resume(learner, batches.steps_per_epoch * recipe.epochs)
            try:
                self._fit(learner, batches, progress, validation)
            except FloatingPointError as error:
                raise InputError(
                    f"{error}, so the run stops with no export and no checkpoint of it: try a lower"
                    " --learning_rate"
                ) from error
            if progress.best_weights:
                self.network.set_weights(progress.best_weights)
            if devices.is_chief and not self.folder.versions():
                self.folder.write_history(progress.history)
                self._publish()
                version = add_version(self._plain, self.folder, self.schema)
                self.say(f"Exported the weights of epoch {progress.best_epoch} to {version}")
        return Run(self.folder.path, progress.history)

    def say(self, line: str) -> None:
        if self.verbose:
            with tqdm.external_write_mode():
                print(line, flush=True)

    def _splits(self) -> tuple[Split, Split | None]:
        """The test split is not among them: it never chooses a checkpoint."""
        assert self.data.train is not None
        if self.schema.task == "classification" and len(set(self.data.train.strata)) < 2:
            raise InputError(f"{self.data.source} has training samples of only one class")
        if self.data.validation and self.recipe.validation:
            return self.data.train, self.data.validation
        return hold_out(self.data.train, self.recipe.validation, self.recipe.seed)

    def _record_files(self, training: Split, validation: Split | None) -> None:
        """Notes which files are trained on, so that `evaluate` never scores them by accident."""
        if training.digests is None:
            return
        held_out: Any = [] if validation is None else validation.digests
        files = {"trained": list(map(str, training.digests)), "held_out": list(map(str, held_out))}
        attach_training_files(self.network, files)
        if self.devices.is_chief:
            storage.write_json(self.folder.files_record, files)

    def _resume(self, learner: Learner, total_steps: int) -> checkpoints.Progress:
        progress = checkpoints.restore(self.folder.checkpoints, learner.state())
        step = progress.step if progress else 0
        if self.devices.mean_over_workers(step) != step:
            raise InputError(f"the workers see different checkpoints: share {self.folder.path}")
        if step == total_steps:
            self.say(f"The run in {self.folder.path} is finished.")
        elif step:
            self.say(f"Resuming from step {step} of {total_steps}")
        elif self.folder.versions():
            raise InputError(f"{self.folder.path} holds a finished run, without its checkpoints")
        return progress or checkpoints.Progress()

    def _fit(
        self,
        learner: Learner,
        batches: Batches,
        progress: checkpoints.Progress,
        validation: Split | None,
    ) -> None:
        steps, epochs, devices = batches.steps_per_epoch, self.recipe.epochs, self.devices
        if progress.step == steps * epochs:
            return
        validate = self._validator(validation) if validation and devices.is_chief else None
        monitor = Monitor(
            learner,
            self.folder,
            self.recipe,
            steps,
            progress,
            validate,
            self._publish,
            self.say,
            self.verbose,
        )

        def stream(context: tf.distribute.InputContext) -> tf.data.Dataset:
            worker, workers = context.input_pipeline_id, context.num_input_pipelines
            return batches.stream(progress.step, devices.replicas, worker, workers)

        with monitor.catching_signals():
            # `fit` cannot start inside an epoch, so the rest of a broken one gets its own call.
            while progress.step < steps * epochs and not monitor.stopped:
                epoch, done = divmod(progress.step, steps)
                learner.fit(
                    devices.strategy.distribute_datasets_from_function(stream),
                    initial_epoch=epoch,
                    epochs=epoch + 1 if done else epochs,
                    steps_per_epoch=steps - done,
                    callbacks=[monitor],
                    shuffle=False,
                    verbose=0,
                )
        if monitor.stopped or monitor.signal:
            message = (
                f"Stopped with a checkpoint at step {progress.step}. The same command resumes."
            )
            raise Interrupted(message, monitor.signal or signal.SIGTERM)

    def _validator(self, validation: Split) -> Callable[[], dict[str, float]]:
        predictor = Predictor.of(self._plain, self.schema)
        task = predictor.task

        def validate() -> dict[str, float]:
            self._refresh_plain()
            scores = task.score(outcomes(predictor, validation), self.schema)
            return {task.selection_metric: scores[task.selection_metric]} | headline_scores(scores)

        return validate

    def _refresh_plain(self) -> None:
        if self._plain is not self.network:
            self._plain.set_weights(self.network.get_weights())

    def _publish(self) -> None:
        self._refresh_plain()
        save_if_possible(self._plain, self.folder)


def _structure_hash(model: keras.Model) -> str:
    """Tells one user's model from another, whatever numbers Keras put in its layers' names."""
    described = [(type(model).__name__, [weight.shape for weight in model.weights])]
    for layer in model.layers:
        with contextlib.suppress(NotImplementedError):
            described.append((type(layer).__name__, layer.get_config()))
    text = re.sub(r"'name': '[^']*'|0x[0-9a-f]+|'shared_object_id': \d+", "", repr(described))
    return hashlib.sha256(text.encode()).hexdigest()[:16]
