"""The settings that choose one of the package's networks."""

import dataclasses
from typing import Any

from cpnet_tf.errors import InputError
from cpnet_tf.models.critical import SAMPLERS

_COMMON = ("bottleneck", "t_net", "dropout")
_EDGE_CONV = (*_COMMON, "neighbours", "kernel")
_APPLICABLE = dict.fromkeys(SAMPLERS, (*_EDGE_CONV, "ratio")) | {
    "none": _EDGE_CONV,
    "dpam": (*_COMMON, "parts", "axis", "diversity_weight", "stabilized"),
}


@dataclasses.dataclass(frozen=True)
class Architecture:
    """A layer's name, and arguments for its builder in `models`. None keeps the paper's value."""

    layer: str = "wcpl"
    bottleneck: int | None = None
    t_net: bool | None = None
    dropout: float | None = None
    ratio: float | None = None
    neighbours: int | None = None
    kernel: str | None = None
    parts: tuple[int, ...] | None = None
    axis: str | None = None
    diversity_weight: float | None = None
    stabilized: bool | None = None

    def __post_init__(self) -> None:
        if self.layer not in _APPLICABLE:
            raise InputError(f"layer must be one of {', '.join(_APPLICABLE)}, got {self.layer!r}")
        for name in self.arguments().keys() - _APPLICABLE[self.layer]:
            raise InputError(f"{name} does not apply to layer {self.layer}")
        if not 0 <= (self.dropout or 0) < 1:
            raise InputError(f"dropout must be at least 0 and below 1, got {self.dropout}")
        if self.parts is not None:
            object.__setattr__(self, "parts", tuple(self.parts))

    def arguments(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if v is not None and k != "layer"}

    def with_defaults(self, defaults: dict[str, Any]) -> "Architecture":
        """Fills what is unset from those of the defaults that apply to this layer."""
        usable = {k: v for k, v in defaults.items() if k in _APPLICABLE[self.layer]}
        return Architecture(self.layer, **usable | self.arguments())
