"""The networks of the DPAM paper's Fig. 3."""

import math
from collections.abc import Sequence

import keras
from keras import KerasTensor

from cpnet_tf import layers
from cpnet_tf.errors import InputError
from cpnet_tf.models import blocks


def dpam_classifier(
    num_classes: int = 40,
    *,
    points: int = 1024,
    channels: int = 3,
    parts: Sequence[int] = (8, 4, 1),
    reductions: Sequence[int] = (2, 2, 2),
    bottleneck: int = 1024,
    axis: str = "x",
    t_net: bool = True,
    diversity_weight: float = 1e-3,
    stabilized: bool = False,
    dropout: float = 0.3,
) -> keras.Model:
    """The classifier, from [B, points, channels] to [B, num_classes] logits.

    Args:
        num_classes: logits to give.
        points: points in a cloud.
        channels: x, y, z and then any features.
        parts: the parts that share each of the three modules.
        reductions: the factor by which each module lowers the number of points.
        bottleneck: the width of the last level.
        axis: "x", "y", "z" or "random": the order in which points are cut into parts.
        t_net: begin with PointNet's spatial transformer. The paper's "vanilla" has none.
        diversity_weight: the weight of each module's diversity loss.
        stabilized: keep the assignments from collapsing. See `layers.DPAM`.
        dropout: the drop rate after FC 512 and FC 256.
    """
    cloud, x, _ = blocks.ordered_input(points, channels, axis)
    levels, _ = _encoder(x, parts, reductions, t_net, diversity_weight, stabilized)
    summaries = [blocks.max_pool(level) for level in levels[:3]]
    summary = blocks.join(*summaries, layers.PooledMLP(bottleneck)(levels[3]))
    logits = blocks.class_head(summary, num_classes, dropout)
    return keras.Model(cloud, logits, name="dpam_classifier")


def dpam_segmenter(
    num_labels: int,
    *,
    num_categories: int = 0,
    points: int = 2048,
    channels: int = 3,
    parts: Sequence[int] = (8, 4, 1),
    reductions: Sequence[int] = (2, 2, 2),
    bottleneck: int = 1024,
    axis: str = "x",
    t_net: bool = True,
    diversity_weight: float = 1e-3,
    stabilized: bool = False,
    dropout: float = 0.5,
) -> keras.Model:
    """The U-shaped network, which gives [B, points, num_labels] logits.

    With `num_categories` it takes `[points, category]`, where the category is [B] int32. The
    paper's scene network has 4096 points and reductions of (4, 4, 8). The other arguments are as
    for `dpam_classifier`.
    """
    cloud, x, order = blocks.ordered_input(points, channels, axis)
    levels, assignments = _encoder(x, parts, reductions, t_net, diversity_weight, stabilized)
    x, category = blocks.with_category(blocks.mlp(levels[3], bottleneck), num_categories)
    x = blocks.mlp(x, 512)
    for level, width in ((2, 256), (1, 128), (0, 128)):
        x = layers.DPAMUnpool()([x, assignments[level]])
        x = blocks.join(blocks.mlp(x, width), levels[level])
    logits = blocks.point_head(x, cloud, order, num_labels, dropout)
    return keras.Model([cloud, *category] if category else cloud, logits, name="dpam_segmenter")


def _encoder(
    x: KerasTensor,
    parts: Sequence[int],
    reductions: Sequence[int],
    t_net: bool,
    diversity_weight: float,
    stabilized: bool,
) -> tuple[list[KerasTensor], list[KerasTensor]]:
    """Gives F0, F1, F2 and the input of F3's MLP, and the three assignments."""
    if len(parts) != 3 or len(reductions) != 3 or min(*parts, *reductions) < 1:
        raise InputError(f"DPAM needs three parts and reductions, got {parts} and {reductions}")
    step = math.lcm(*(parts[i] * math.prod(reductions[: i + 1]) for i in range(3)))
    if x.shape[1] % step:
        raise InputError(
            f"DPAM cannot cut {x.shape[1]} points into {'-'.join(map(str, parts))} equal parts at"
            f" every level: use a multiple of {step} points"
        )
    if t_net:
        x = layers.TNet(name="t_net")(x)
    levels, assignments = [blocks.mlp(x, 64, 128)], []
    for i, widths in enumerate(([128], [256], [])):
        m = levels[-1].shape[1] // reductions[i]
        x, assignment = layers.DPAM(m, parts[i], diversity_weight, stabilized, name=f"dpam_{i}")(
            levels[-1]
        )
        levels.append(blocks.mlp(x, *widths))
        assignments.append(assignment)
    return levels, assignments
