"""How to read a data set."""

import dataclasses
from typing import Any

from cpnet_tf.errors import InputError

_FILE_FEATURES = ("color", "normals", "intensity")


@dataclasses.dataclass(frozen=True)
class DataOptions:
    """The options of `load_dataset`. None leaves the choice to the layout.

    Attributes:
        points: points in a cloud.
        up: the axis that is up in the files, "y" or "z".
        features: channels to add to x, y and z: any of "color", "normals" and "intensity".
        normalize: "sphere" fits each object to the unit sphere; "center" keeps relative sizes.
        classes: keep only these classes. ("modelnet10",) stands for its ten.
        label_field: the field or column that holds per-point labels.
        ignore_labels: per-point labels to neither learn nor score. Negative ones always are.
        block_size: the side of a scene's blocks, in the files' units.
        test_area: the S3DIS area to hold out.
    """

    points: int | None = None
    up: str | None = None
    features: tuple[str, ...] | None = None
    normalize: str | None = None
    classes: tuple[str, ...] | None = None
    label_field: str | None = None
    ignore_labels: tuple[int, ...] | None = None
    block_size: float | None = None
    test_area: int | None = None

    def __post_init__(self) -> None:
        for name in ("features", "classes", "ignore_labels"):
            value = getattr(self, name)
            if value is not None:
                object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(value))
        choices = [
            ("up", self.up, ("y", "z")),
            ("normalize", self.normalize, ("sphere", "center")),
            ("test_area", self.test_area, range(1, 7)),
            *(("features", feature, _FILE_FEATURES) for feature in self.features or ()),
        ]
        for name, value, allowed in choices:
            if value is not None and value not in allowed:
                listed = ", ".join(map(str, allowed))
                raise InputError(f"{name} must be one of {listed}, got {value!r}")
        if self.features and len(set(self.features)) < len(self.features):
            raise InputError(f"features names one twice: {', '.join(self.features)}")
        if self.points is not None and self.points < 2:
            raise InputError(f"points must be at least 2, got {self.points}")
        if self.block_size is not None and not 0 < self.block_size < float("inf"):
            raise InputError(f"block_size must be positive, got {self.block_size}")

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}
