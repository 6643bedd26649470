"""Kills training at random moments, and checks that every run ends with the unbroken weights.

python scripts/check_kills.py [KILLS]
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from cpnet_tf import load

TRAIN = [
    sys.executable,
    "-m",
    "cpnet_tf",
    "train",
    "--notest",
    "--epochs=6",
    "--points=64",
    "--t_net",
]


def finishes(folder: Path, seconds: float | None = None) -> bool:
    """Trains, and sends SIGKILL if that takes longer than `seconds`."""
    try:
        subprocess.run(
            [*TRAIN, f"--out={folder}"], timeout=seconds, check=True, stdout=subprocess.DEVNULL
        )
    except subprocess.TimeoutExpired:
        return False
    return True


def main(wanted: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        start = time.monotonic()
        finishes(Path(scratch, "unbroken"))
        duration = time.monotonic() - start
        expected = load(Path(scratch, "unbroken")).keras_model().get_weights()
        kills = runs = 0
        while kills < wanted:
            runs += 1
            folder = Path(scratch, str(runs))
            while not finishes(
                folder, random.uniform(0.1, 0.8) * duration if kills < wanted else None
            ):
                kills += 1
                print(
                    f"kill {kills} left", sorted(p.name for p in folder.glob("*/step*")), flush=True
                )
            np.testing.assert_equal(load(folder).keras_model().get_weights(), expected)
    print(f"{kills} kills in {runs} runs: each run ended with the unbroken run's weights.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20)
