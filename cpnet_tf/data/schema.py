"""What a data set holds, and so what a model trained on it takes and gives."""

import dataclasses
from typing import Any

import numpy as np
import tensorflow as tf

from cpnet_tf.ops.preparation import normalise

# "extra" is a channel of a caller's own arrays that no file field stands for.
FEATURE_WIDTHS = {"color": 3, "normals": 3, "intensity": 1, "extra": 1}


@dataclasses.dataclass(frozen=True)
class Schema:
    """Describes clouds and their labels.

    Attributes:
        class_names: the name of each logit.
        task: "classification", "parts" or "scenes".
        points: points in a cloud, as the network gets it.
        features: the channels after x, y and z, in order.
        scale: divides every centred object. None fits each one to the unit sphere.
        intensity_scale: divides the intensity.
        up: the axis that is up in files. Arrays and signatures always have z up.
        categories: for parts, each category's labels.
        label_codes: for scenes, the number that files use for each class.
        block_size: for scenes, the side of a block, in the files' units.
    """

    class_names: tuple[str, ...]
    task: str = "classification"
    points: int = 1024
    features: tuple[str, ...] = ()
    scale: float | None = None
    intensity_scale: float = 1.0
    up: str = "z"
    categories: dict[str, list[int]] = dataclasses.field(default_factory=dict)
    label_codes: tuple[int, ...] = ()
    block_size: float = 1.0

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in stored.items()
        }
        return cls(**fields)

    @property
    def point_channels(self) -> int:
        """Channels of a caller's point."""
        return 3 + sum(FEATURE_WIDTHS[feature] for feature in self.features)

    @property
    def channels(self) -> int:
        """Channels of the network's input. A block adds each point's position in its scene."""
        return self.point_channels + 3 * (self.task == "scenes")

    @property
    def codes(self) -> np.ndarray:
        return np.array(self.label_codes or range(len(self.class_names)), np.int64)

    def columns(self, feature: str) -> slice:
        return feature_columns(self.features, feature)

    def prepare(self, points: tf.Tensor) -> tf.Tensor:
        """Takes resampled clouds [B, points, channels] to the network's input."""
        if "intensity" in self.features:
            divisors = np.ones(self.channels, np.float32)
            divisors[self.columns("intensity")] = self.intensity_scale
            points /= divisors
        return points if self.task == "scenes" else normalise(points, self.scale)


def feature_columns(features: tuple[str, ...], feature: str) -> slice:
    """Where a feature lies among a point's channels. The slice is empty if it is absent."""
    if feature not in features:
        return slice(0, 0)
    start = 3 + sum(FEATURE_WIDTHS[before] for before in features[: features.index(feature)])
    return slice(start, start + FEATURE_WIDTHS[feature])
