"""The settings that choose one of the package's networks."""

import dataclasses
from typing import Any

import keras

from cpnet_tf import layers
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


def architecture_of(model: keras.Model) -> Architecture:
    """Reads the settings back from a network that `train.py` can build."""

    def every(kind: type) -> list[Any]:
        return [layer for layer in model.layers if isinstance(layer, kind)]

    if model.name not in ("cpnet", "cpnet_segmenter", "dpam_classifier", "dpam_segmenter"):
        raise InputError(f"the model {model.name!r} is not one of train.py's: train it from Python")
    found = {"t_net": bool(every(layers.TNet)), "dropout": every(keras.layers.Dropout)[0].rate}
    if modules := every(layers.DPAM):
        after_last = model.layers[model.layers.index(modules[-1]) :]
        return Architecture(
            "dpam",
            bottleneck=next(x.units for x in after_last if isinstance(x, layers.SharedMLP)),
            parts=tuple(module.parts for module in modules),
            axis=every(layers.CanonicalOrder)[0].axis,
            diversity_weight=modules[0].diversity_weight,
            stabilized=modules[0].stabilized,
            **found,
        )
    last, layer = every(layers.EdgeConv)[-1], "none"
    for downsample in every(layers.Downsample):
        layer = next(name for name, kind in SAMPLERS.items() if kind is type(downsample.sampler))
        found["ratio"] = downsample.sampler.k / model.inputs[0].shape[1]
    return Architecture(layer, last.units, neighbours=last.neighbours, kernel=last.kernel, **found)
