"""A run folder of format version 1, which every later release must open. Never make it again."""

import json
import shutil

import numpy as np
import pytest

from cpnet_tf import evaluate, load
from tests.support import ROOT

SETTINGS = (
    "--recipe=quick",
    "--points=32",
    "--bottleneck=16",
    "--neighbours=4",
    "--epochs=2",
    "--batch_size=4",
    "--validation=0",
)


@pytest.fixture
def stored(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "tests" / "fixtures" / "format_1", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return json.loads((tmp_path / "answer.json").read_text())


def test_its_saved_model_and_keras_model_give_the_stored_answer(stored, cpnet):
    assert cpnet("export", "--model=run")[0] == 0
    for version in ("run/1", "run/2"):
        answer = load(version).predict(np.array(stored["points"]))
        np.testing.assert_allclose(answer["probabilities"], stored["probabilities"], atol=1e-4)
    assert evaluate("run")["samples"] == 4


def test_its_checkpoint_resumes(stored, cpnet):
    shutil.rmtree("run/1")
    status, printed, _ = cpnet("train", "--data=data", "--out=run", *SETTINGS)
    assert (status, "Resuming from step 2 of 4" in printed) == (0, True)
    answer = load("run").predict(np.array(stored["points"]))
    np.testing.assert_allclose(answer["probabilities"], stored["probabilities"], atol=0.05)
