"""Times this package beside its peers, and rewrites the tables of docs/performance.md.

python -m benchmarks --data=MODELNET40_FOLDER
"""

import re
from pathlib import Path

import numpy as np
from absl import app, flags

from benchmarks import features, networks
from cpnet_tf import load_dataset

ROOT = Path(__file__).parents[1]
SHIPPED = ROOT / "saved_models"
DATA = flags.DEFINE_string("data", "modelnet40", "ModelNet40, whose test clouds are timed.")
ONLY = flags.DEFINE_list("only", "networks,trained,xla,samplers,features", "The parts to run.")
ROUNDS = flags.DEFINE_integer("rounds", 3, "Timed turns for each side, after one to warm up.")


def main(_: list[str]) -> None:
    test = load_dataset(DATA.value).test.with_points(1024).points
    clouds = test[np.random.default_rng(0).choice(len(test), 16, replace=False)]
    parts = {
        "networks": lambda: networks.tables(clouds, ROUNDS.value),
        "trained": lambda: networks.trained_table(clouds, SHIPPED, ROUNDS.value),
        "xla": lambda: networks.xla_table(clouds, ROUNDS.value),
        "samplers": lambda: features.sampler_table(ROUNDS.value),
        "features": lambda: features.feature_table(DATA.value, SHIPPED / "wcpnet_modelnet40"),
    }
    page = ROOT / "docs" / "performance.md"
    for part in ONLY.value:
        for name, table in parts[part]().items():
            print(table, end="\n\n", flush=True)
            marked = rf"(?s)(<!-- {name} -->\n).*?(<!-- /{name} -->)"
            page.write_text(re.sub(marked, rf"\1\n{table}\n\n\2", page.read_text()))


if __name__ == "__main__":
    app.run(main)
