"""Scores as text."""

from typing import Any

_HEADLINES = {
    "instance_miou": "Instance mIoU",
    "class_miou": "Class mIoU",
    "miou": "mIoU",
    "overall_accuracy": "Overall accuracy",
    "mean_class_accuracy": "Mean class accuracy",
}


def headline_scores(scores: dict[str, Any]) -> dict[str, float]:
    return {name: scores[name] for name in _HEADLINES if name in scores}


def summary(scores: dict[str, Any]) -> list[str]:
    """One line for each headline metric. The interval belongs to the first."""
    lines = [f"{_HEADLINES[k]:20} {value:7.2%}" for k, value in headline_scores(scores).items()]
    if "interval_95" in scores:
        lines[0] += "   (95% interval {:.2%} to {:.2%})".format(*scores["interval_95"])
    return lines


def report(scores: dict[str, Any]) -> str:
    """The per-class table, then the headline metrics, then any voted ones."""
    classes = scores["per_class"]
    width = max(len(name) for name in [*classes, "class"])
    metric, count = next(iter(classes.values()))
    lines = [f"{'class':{width}} {metric:>9} {count:>9}"]
    lines += [f"{name:{width}} {row[metric]:9.2%} {row[count]:9,}" for name, row in classes.items()]
    lines += ["", f"Scored {scores['samples']:,} samples of {scores['data']}: {scores['scored']}."]
    lines += summary(scores)
    if "voting" in scores:
        lines += ["", f"With {scores['voting']['votes']} votes, turned about z:"]
        lines += summary(scores["voting"])
    return "\n".join(lines)
