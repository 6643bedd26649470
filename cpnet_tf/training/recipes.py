"""The `paper`, `modern` and `quick` ways to train."""

import dataclasses
import math
from typing import Any

from cpnet_tf.data.augmentation import Augmentation
from cpnet_tf.data.pipeline import Batches
from cpnet_tf.data.schema import Schema
from cpnet_tf.data.splits import Split
from cpnet_tf.errors import InputError

DEFAULT_RECIPES = {"generated": "quick", "published": "paper", "own": "modern"}
# What each recipe changes in the network, where the caller has not chosen.
NETWORK_DEFAULTS: dict[str, dict[str, Any]] = {
    "paper": {},
    "modern": {"stabilized": True},
    "quick": {"bottleneck": 128, "t_net": False, "neighbours": 10, "stabilized": True},
}
QUICK_POINTS = {"classification": 256, "parts": 256, "scenes": 512}
_DPAM_PAPER = {"classification": (1e-3, 16), "parts": (6e-3, 32), "scenes": (3e-3, 12)}


@dataclasses.dataclass(frozen=True)
class Recipe:
    """How to train. The defaults are `modern`.

    Attributes:
        optimizer: "adam", or "muon", whose steps cost more and gain more.
        learning_rate: the peak rate.
        schedule: "cosine", after a warm-up of 5%; "samples", halved every 200,000 samples; or
            "epochs", halved every 20 epochs.
        momentum: of the batch norms. None raises it from 0.5 to 0.99, as the papers do.
        validation: the share of the training set to hold out, unless the data has such a split.
            With 0 there is no validation, and the last epoch is kept.
        balance: make up for classes of unequal size.
        redraw: where a published set stores more points than the network takes, draw them afresh
            for every batch, and do not always take the first.
    """

    epochs: int = 100
    batch_size: int = 32
    optimizer: str = "adam"
    learning_rate: float = 3e-3
    schedule: str = "cosine"
    weight_decay: float = 0.05
    label_smoothing: float = 0.2
    momentum: float | None = 0.9
    augmentation: Augmentation = dataclasses.field(default_factory=Augmentation)
    validation: float = 0.1
    balance: bool = False
    redraw: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        rules = {
            "epochs": (self.epochs >= 1, "at least 1"),
            "batch_size": (self.batch_size >= 2, "at least 2, for the batch norms"),
            "optimizer": (self.optimizer in ("adam", "muon"), "adam or muon"),
            "learning_rate": (0 < self.learning_rate < math.inf, "positive"),
            "schedule": (
                self.schedule in ("cosine", "samples", "epochs"),
                "cosine, samples or epochs",
            ),
            "weight_decay": (0 <= self.weight_decay < math.inf, "at least 0"),
            "label_smoothing": (0 <= self.label_smoothing < 1, "at least 0 and below 1"),
            "validation": (0 <= self.validation < 1, "at least 0 and below 1"),
            "seed": (0 <= self.seed < 2**31, "from 0 to 2^31 - 1"),
        }
        for name, (holds, rule) in rules.items():
            if not holds:
                raise InputError(f"{name} must be {rule}, got {getattr(self, name)!r}")

    def batches(self, split: Split, schema: Schema) -> Batches:
        return Batches(
            split, schema, self.augmentation, self.batch_size, self.seed, self.balance, self.redraw
        )


def make_recipe(
    name: str,
    schema: Schema,
    origin: str,
    dpam: bool = False,
    *,
    rotate: bool | None = None,
    augment: bool = True,
    **changes: Any,
) -> Recipe:
    """A named recipe for this data.

    Args:
        name: "paper", "modern" or "quick".
        schema: the data's.
        origin: the data's. A user's own objects are few, unbalanced, and face any way.
        dpam: follow the DPAM paper, and not the CP-Net one.
        rotate: turn clouds about z, or not, whatever the recipe says.
        augment: with False, change clouds in no other way.
        changes: fields of `Recipe`.
    """
    if name not in NETWORK_DEFAULTS:
        raise InputError(f"recipe must be one of {', '.join(NETWORK_DEFAULTS)}, got {name!r}")
    scenes, own = schema.task == "scenes", origin == "own"
    settings: dict[str, Any]
    if name == "paper":
        settings = {"weight_decay": 0.0, "label_smoothing": 0.0, "momentum": None}
        if dpam or schema.task != "classification":
            rate, batch = _DPAM_PAPER[schema.task]
            settings |= {
                "epochs": 200,
                "batch_size": batch,
                "learning_rate": rate,
                "schedule": "epochs",
            }
        else:
            settings |= {"epochs": 400, "learning_rate": 1e-3, "schedule": "samples"}
        settings["validation"] = 0.0
        augmentation = Augmentation(rotate=True, tilt=0.06, stretch=1.25, shift=0.1, jitter=0.01)
    else:
        settings = {"batch_size": 8 if scenes else 32}
        settings |= {"epochs": 8, "batch_size": 8 if scenes else 16} if name == "quick" else {}
        augmentation = Augmentation(rotate=own, stretch=1.25, per_axis=True, shift=0.1)
    if own:
        settings["balance"] = True
        settings["validation"] = 0.2 if schema.task == "classification" else 0.1
    if schema.scale is not None:
        # Size is the cue that the caller asked to keep.
        augmentation = dataclasses.replace(augmentation, stretch=1.05)
    if scenes and name == "paper":
        augmentation = Augmentation(rotate=True)
    elif scenes:
        augmentation = dataclasses.replace(augmentation, rotate=True, shift=0.0, relocate=True)
    if not augment:
        augmentation = Augmentation()
    if rotate is not None:
        augmentation = dataclasses.replace(augmentation, rotate=rotate)
    for unknown in changes.keys() - {field.name for field in dataclasses.fields(Recipe)}:
        raise InputError(f"{unknown} is not a training setting")
    settings["augmentation"] = augmentation
    return Recipe(**settings | changes)
