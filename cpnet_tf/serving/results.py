"""Answers as records for JSON, rows for CSV, and lines for a terminal."""

import csv
import dataclasses
import io
from typing import Any

import numpy as np

from cpnet_tf.data.formats import Cloud
from cpnet_tf.data.schema import Schema
from cpnet_tf.errors import InputError
from cpnet_tf.tasks.base import Answer

Record = dict[str, Any]


def record(cloud: Cloud, answer: Answer, schema: Schema, top: int) -> Record:
    """A file's likeliest classes or, for segmentation, how many points each class has."""
    names, probabilities = schema.class_names, answer["probabilities"]
    about = {"points": len(cloud.points), "dropped": cloud.dropped}
    if probabilities.ndim == 2:
        counts = np.bincount(probabilities.argmax(1), minlength=len(names))
        ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        found = [
            {"class_name": names[i], "label": int(schema.codes[i]), "points": int(counts[i])}
            for i in ranked
        ]
        return {"file": cloud.name, **about, "classes": found}
    found = [
        {"class_name": names[i], "label": int(i), "probability": float(probabilities[i])}
        for i in np.argsort(-probabilities, kind="stable")[:top]
    ]
    return {"file": cloud.name, **found[0], **about, "top": found}


def labelled(cloud: Cloud, answer: Answer) -> Cloud:
    """Adds the field `label`. Labels that the file already has move to `original_label`."""
    fields = {
        f"original_{n}" if n in ("label", "labels") else n: v for n, v in cloud.fields.items()
    }
    if len(fields) < len(cloud.fields):
        raise InputError(f"{cloud.name}: already has predicted labels, so give the original file")
    labels = answer["label"]
    narrow = labels.astype(np.int32) if labels.max() < 2**31 else labels
    return dataclasses.replace(cloud, fields=fields | {"label": narrow})


def line(entry: Record) -> str:
    if "top" in entry:
        cells = [f"{c['class_name']} {c['probability']:.1%}" for c in entry["top"]]
    else:
        cells = [f"{c['class_name']} {c['points']:,}" for c in entry["classes"]]
    notes = [f"({entry['dropped']:,} points without coordinates dropped)"] * bool(entry["dropped"])
    notes += [f"-> {entry['output']}"] if "output" in entry else []
    return "  ".join([_printable(cell) for cell in (entry["file"], *cells, *notes)])


def as_csv(records: list[Record]) -> str:
    """One row a file, with its runners-up; for segmentation, one row for each class of a file."""
    rows = []
    for entry in records:
        rows += [{"file": entry["file"], **found} for found in entry.get("classes", [])]
        if "top" in entry:
            rows.append({"file": entry["file"]})
            for rank, found in enumerate(entry["top"], 1):
                suffix = f"_{rank}" * (rank > 1)
                rows[-1] |= {key + suffix: found[key] for key in ("class_name", "probability")}
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0] if rows else ["file"])
    writer.writeheader()
    writer.writerows({key: _as_text(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _as_text(value: Any) -> Any:
    """Keeps a spreadsheet from running a name as a formula."""
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky else value


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
