"""A class for each point of a room or a scan, found block by block."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np

from cpnet_tf.data.blocks import Grid
from cpnet_tf.data.formats import Cloud
from cpnet_tf.data.intake import point_rows
from cpnet_tf.data.schema import Schema
from cpnet_tf.tasks import metrics
from cpnet_tf.tasks.base import Answer, Outcome, Run
from cpnet_tf.tasks.segmentation import Segmentation

_BLOCKS_AT_ONCE = 32


class SceneSegmentation(Segmentation):
    selection_metric = "miou"
    dpam_defaults: ClassVar[dict[str, Any]] = {"reductions": (4, 4, 8), "dropout": 0.4}

    def intake(self, cloud: Cloud, schema: Schema, up: str) -> tuple[np.ndarray, np.ndarray | None]:
        rows = point_rows(cloud, schema.features, up, schema.block_size)
        return rows, np.arange(len(rows))

    def answer(
        self,
        run: Run,
        clouds: Sequence[np.ndarray],
        categories: Sequence[str] | None,
        schema: Schema,
    ) -> list[Answer]:
        return [self._whole_scene(run, rows, schema) for rows in clouds]

    def _whole_scene(self, run: Run, rows: np.ndarray, schema: Schema) -> Answer:
        grid = Grid(rows)
        probabilities = np.zeros((len(rows), len(schema.class_names)), np.float32)
        tiles = grid.tiles(schema.block_size, schema.points)
        while some := list(itertools.islice(tiles, _BLOCKS_AT_ONCE)):
            members, blocks = zip(*some, strict=True)
            # The signature refuses copies of one point, which all get that point's answer.
            sent = [block if np.ptp(block[:, :3], axis=0).any() else block[:1] for block in blocks]
            for drawn, answer in zip(members, run(sent, None), strict=True):
                probabilities[grid.order[drawn]] += answer["probabilities"]
        probabilities /= probabilities.sum(1, keepdims=True)
        return {"probabilities": probabilities, "label": schema.codes[probabilities.argmax(1)]}

    def score(self, outcomes: Iterable[Outcome], schema: Schema) -> dict[str, Any]:
        confusion, samples = np.zeros((len(schema.class_names),) * 2, np.int64), 0
        for outcome in outcomes:
            confusion += metrics.confusion_matrix([outcome], len(schema.class_names))
            samples += 1
        right, totals = confusion.diagonal(), confusion.sum(1)
        unions = totals + confusion.sum(0) - right
        per_class = {
            name: {"iou": float(right[i] / unions[i]), "points": int(totals[i])}
            for i, name in enumerate(schema.class_names)
            if unions[i]
        }
        return {
            "miou": float(np.mean([entry["iou"] for entry in per_class.values()])),
            **metrics.accuracies(confusion),
            "samples": samples,
            "points": int(totals.sum()),
            "per_class": per_class,
            "confusion": confusion.tolist(),
        }
