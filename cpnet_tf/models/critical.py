"""CP-Net: the classifier of Fig. 3, the cascade of Fig. 2, and a segmenter."""

from collections.abc import Sequence

import keras
from keras import KerasTensor

from cpnet_tf import layers
from cpnet_tf.errors import InputError
from cpnet_tf.models import blocks

SAMPLERS: dict[str, type[layers.Sampler] | None] = {
    "cpl": layers.CPL,
    "wcpl": layers.WCPL,
    "fps": layers.FarthestPointSampler,
    "random": layers.RandomSampler,
    "none": None,
}


def cpnet(
    num_classes: int = 40,
    layer: str = "wcpl",
    *,
    points: int = 1024,
    channels: int = 3,
    bottleneck: int = 1024,
    ratio: float = 0.25,
    neighbours: int = 20,
    kernel: str = "triple",
    t_net: bool = True,
    dropout: float = 0.5,
) -> keras.Model:
    """The network of Fig. 3, from [B, points, channels] to [B, num_classes] logits.

    Args:
        num_classes: logits to give.
        layer: the sampler: "cpl", "wcpl", "fps", "random", or "none" to keep every point.
        points: points in a cloud.
        channels: x, y, z and then any features.
        bottleneck: the width before and after the sampler.
        ratio: the share of the points that the sampler keeps.
        neighbours: neighbours of a point in each EdgeConv, itself included.
        kernel: "triple" or "double" edge features.
        t_net: begin with the spatial transformer.
        dropout: the drop rate after FC 512 and FC 256.
    """
    cloud, xyz, _ = blocks.ordered_input(points, channels)
    x = _local_features(xyz, neighbours, kernel, t_net)
    x, _ = _stage(x, xyz, layer, bottleneck, ratio, neighbours, kernel)
    logits = blocks.class_head(blocks.max_pool(x), num_classes, dropout)
    return keras.Model(cloud, logits, name="cpnet")


def cpnet_cascade(
    num_classes: int = 40,
    layer: str = "wcpl",
    *,
    widths: Sequence[int] = (256, 1024),
    ratios: Sequence[float] = (0.5, 0.5),
    points: int = 1024,
    channels: int = 3,
    neighbours: int = 20,
    kernel: str = "triple",
    t_net: bool = True,
    dropout: float = 0.5,
) -> keras.Model:
    """The network of Fig. 2: `cpnet` with one sampler and EdgeConv for each width and ratio."""
    if not widths or len(widths) != len(ratios):
        raise InputError(f"each stage needs a width and a ratio, got {widths} and {ratios}")
    cloud, xyz, _ = blocks.ordered_input(points, channels)
    x = _local_features(xyz, neighbours, kernel, t_net)
    for stage, (width, ratio) in enumerate(zip(widths, ratios, strict=True)):
        x, indices = _stage(x, xyz, layer, width, ratio, neighbours, kernel, stage)
        if indices is not None:
            xyz = keras.ops.take_along_axis(xyz, keras.ops.expand_dims(indices, -1), 1)
    logits = blocks.class_head(blocks.max_pool(x), num_classes, dropout)
    return keras.Model(cloud, logits, name="cpnet_cascade")


def cpnet_segmenter(
    num_labels: int,
    layer: str = "wcpl",
    *,
    num_categories: int = 0,
    points: int = 2048,
    channels: int = 3,
    bottleneck: int = 1024,
    ratio: float = 0.25,
    neighbours: int = 20,
    kernel: str = "triple",
    t_net: bool = True,
    dropout: float = 0.5,
) -> keras.Model:
    """Fig. 3's encoder, with the kept points' features carried back to all the points.

    It gives [B, points, num_labels] logits. With `num_categories` it takes `[points, category]`,
    where the category is [B] int32. The other arguments are as for `cpnet`.
    """
    cloud, xyz, order = blocks.ordered_input(points, channels)
    local = _local_features(xyz, neighbours, kernel, t_net)
    x, indices = _stage(local, xyz, layer, bottleneck, ratio, neighbours, kernel)
    x = layers.JoinSummary()([x, blocks.mlp(blocks.max_pool(x), 256)])
    x, category = blocks.with_category(x, num_categories)
    x = blocks.mlp(x, 256, 128)
    if indices is not None:
        x = layers.Interpolate()([x, indices, xyz[..., :3]])
    logits = blocks.point_head(
        blocks.mlp(blocks.join(x, local), 128), cloud, order, num_labels, dropout
    )
    return keras.Model([cloud, *category] if category else cloud, logits, name="cpnet_segmenter")


def _local_features(xyz: KerasTensor, neighbours: int, kernel: str, t_net: bool) -> KerasTensor:
    if t_net:
        xyz = layers.EdgeTNet(neighbours, kernel, ordered=True, name="t_net")(xyz)
    return layers.EdgeConv(128, neighbours, kernel, search_channels=3, ordered=True)(xyz)


def _stage(
    x: KerasTensor,
    xyz: KerasTensor,
    layer: str,
    width: int,
    ratio: float,
    neighbours: int,
    kernel: str,
    number: int = 0,
) -> tuple[KerasTensor, KerasTensor | None]:
    """MLP, sampler and EdgeConv. Also gives the indices of the kept points."""
    if layer not in SAMPLERS:
        raise InputError(f"layer must be one of {', '.join(SAMPLERS)}, got {layer!r}")
    if not 0 < ratio <= 1:
        raise InputError(f"ratio must be above 0 and at most 1, got {ratio}")
    convolve = layers.EdgeConv(width, neighbours, kernel, ordered=True)
    sampler = SAMPLERS[layer]
    if sampler is None:
        return convolve(blocks.mlp(x, width)), None
    k = round(x.shape[1] * ratio)
    if k < neighbours:
        raise InputError(
            f"a ratio of {ratio} keeps {k} of {x.shape[1]} points, fewer than the {neighbours}"
            " neighbours: raise the points or the ratio, or lower the neighbours"
        )
    learned = issubclass(sampler, layers.CPL)
    name = blocks.CRITICAL_LAYER if learned and not number else f"downsample_{number}"
    downsample = layers.Downsample(layers.SharedMLP(width), sampler(k), ordered=True, name=name)
    kept, indices = downsample(x if learned else [x, xyz[..., :3]])
    return convolve([kept, indices]), indices
