"""Trains one of the package's own networks from settings alone, as `train.py` does."""

import dataclasses
import hashlib
import re
from pathlib import Path
from typing import Any

import keras
import numpy as np

from cpnet_tf.data.loading import find_source
from cpnet_tf.data.options import DataOptions
from cpnet_tf.data.schema import Schema
from cpnet_tf.data.splits import Dataset, Scenes
from cpnet_tf.errors import InputError
from cpnet_tf.models.architecture import Architecture, architecture_of
from cpnet_tf.serving.description import describe
from cpnet_tf.serving.folder import ModelFolder
from cpnet_tf.tasks import TASKS
from cpnet_tf.training import recipes
from cpnet_tf.training.devices import choose_devices
from cpnet_tf.training.fitting import Run, Trainer, run_config
from cpnet_tf.training.run_folder import RUNS, RunFolder, settings_hash


@dataclasses.dataclass(frozen=True)
class Job:
    """A run's settings, with one field for each group of `train.py`'s flags.

    Attributes:
        data: a source for `load_dataset`.
        network: fields of `Architecture`.
        data_options: fields of `DataOptions`.
        recipe_changes: settings of `make_recipe`.
        runs: where a run with no `out` gets its folder.
    """

    data: str = "shapes"
    out: str | None = None
    recipe: str | None = None
    init_from: str | None = None
    device: str = "auto"
    mixed_precision: bool = False
    network: dict[str, Any] = dataclasses.field(default_factory=dict)
    data_options: dict[str, Any] = dataclasses.field(default_factory=dict)
    recipe_changes: dict[str, Any] = dataclasses.field(default_factory=dict)
    runs: Path = RUNS


def run_job(job: Job) -> tuple[Run, Dataset]:
    """Trains, resumes or finds the run, and gives it with its data."""
    devices = choose_devices(job.device)
    start = ModelFolder.open(job.init_from).keras_model() if job.init_from else None
    recipe_name, architecture, data = _resolve(job, start)
    schema, task = data.schema, TASKS[data.schema.task]
    dpam = architecture.layer == "dpam"
    recipe = recipes.make_recipe(recipe_name, schema, data.origin, dpam, **job.recipe_changes)
    config = run_config(
        data,
        schema,
        recipe,
        mixed_precision=job.mixed_precision,
        init_from=start and _weights_hash(start),
    )
    config["architecture"] = {"layer": architecture.layer, **architecture.arguments()}
    label = re.sub(r"\W+", "_", Path(data.source).name)
    default_out = job.runs / f"{architecture.layer}_{label}_{settings_hash(config)}"
    folder = RunFolder(Path(job.out).expanduser() if job.out else default_out)
    folder.check(config)
    if folder.versions():
        print(f"The run in {folder.path} is finished.")
        return Run(folder.path, folder.history(), trained=False), data

    def build(mixed: bool = False) -> keras.Model:
        with devices.precision(mixed):
            return task.network(architecture, schema)

    keras.utils.set_random_seed(recipe.seed)
    with devices.scope():
        network = build(job.mixed_precision)
    notes = [_copy_weights(start, network, schema)] if start else []
    lines = [
        f"Data:    {_summary(data)}",
        f"Network: {architecture.layer} for {schema.task}, {schema.points:,} points,"
        f" {network.count_params():,} weights",
        *(f"Start:   {job.init_from}, {note}" for note in notes),
        f"Recipe:  {recipe_name}, {recipe.epochs} epochs, batch {recipe.batch_size},"
        f" seed {recipe.seed}",
        f"Device:  {devices.describe()}{', mixed precision' * job.mixed_precision}",
        f"Folder:  {folder.path}",
    ]
    print("\n".join(lines), flush=True)
    plain_copy = build if job.mixed_precision or devices.replicas > 1 else None
    run = Trainer(network, data, schema, recipe, folder, devices, True, plain_copy).run(config)
    return dataclasses.replace(run, trained=devices.is_chief), data


def _resolve(job: Job, start: keras.Model | None) -> tuple[str, Architecture, Dataset]:
    """Fills what the job leaves unset: from the model it starts from, or else from the recipe."""
    inherited = vars(architecture_of(start)) if start else {}
    architecture = Architecture(**{"layer": inherited.get("layer", "wcpl")} | job.network)
    options = DataOptions(**job.data_options)
    source = find_source(job.data, options.label_field is not None)
    # A trained model wants neither the papers' 400 epochs nor a smaller network.
    recipe = job.recipe or (
        "modern"
        if start and source.origin == "published"
        else recipes.DEFAULT_RECIPES[source.origin]
    )
    if recipe not in recipes.NETWORK_DEFAULTS:
        raise InputError(f"recipe must be paper, modern or quick, got {recipe!r}")
    defaults: dict[str, Any] = {}
    if start:
        before = describe(start)
        defaults = {"points": before.points, "features": before.features}
        defaults |= {"normalize": "center"} if before.scale else {}
        defaults |= {"up": before.up} if source.origin == "own" else {}
    elif recipe == "quick":
        defaults = {"points": recipes.QUICK_POINTS[source.task]}
    defaults = {name: value for name, value in defaults.items() if name in source.options}
    network_defaults = inherited if start else recipes.NETWORK_DEFAULTS[recipe]
    data = source.load(DataOptions(**defaults | options.given()))
    return recipe, architecture.with_defaults(network_defaults), data


def _copy_weights(start: keras.Model, network: keras.Model, now: Schema) -> str:
    """Copies every weight, and the head's too if the classes match. Says which it did."""
    before, old, new = describe(start), start.get_weights(), network.get_weights()
    same_classes = set(before.class_names) == set(now.class_names)
    head = [i for i, w in enumerate(network.weights) if w.path.startswith("logits/")]
    if len(old) != len(new):
        raise InputError(
            "--init_from is a different network: leave its architecture flags as they were"
        )
    for i, weight in enumerate(network.weights):
        if i in head and same_classes:
            new[i] = old[i][..., [before.class_names.index(name) for name in now.class_names]]
        elif i not in head and old[i].shape == new[i].shape:
            new[i] = old[i]
        elif re.match(r"dpam_\d/logits/", weight.path):
            # Another point count needs another number of columns. Fresh noise parts the copies.
            columns = np.arange(new[i].shape[-1]) * old[i].shape[-1] // new[i].shape[-1]
            new[i] += old[i][..., columns]
        elif i not in head:
            raise InputError(
                f"--init_from does not fit: {weight.path} is {list(old[i].shape)} there and"
                f" {list(new[i].shape)} here. Keep its task, features and widths"
            )
    network.set_weights(new)
    return "keeping its head" if same_classes else "with a new head for these classes"


def _weights_hash(model: keras.Model) -> str:
    return hashlib.sha256(b"".join(w.tobytes() for w in model.get_weights())).hexdigest()[:16]


def _summary(data: Dataset) -> str:
    splits = {"train": data.train, "validation": data.validation, "test": data.test}
    counts = ", ".join(f"{len(split):,} {name}" for name, split in splits.items() if split)
    text = f"{data.source}: {counts}; {len(data.schema.class_names)} classes"
    if isinstance(data.train, Scenes):
        text += f"; blocks of side {data.schema.block_size:g}"
    if data.origin == "generated":
        text += (
            f"\n         These are built-in generated {data.source}, not real data."
            "\n         For ModelNet40, run: python train.py --layer=wcpl --data=modelnet40"
        )
    return text
