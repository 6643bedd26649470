import dataclasses
import json
import subprocess
import sys

import keras
import numpy as np
import pytest

from cpnet_tf import InputError, evaluate, export, load, load_dataset
from tests.support import ROOT, one_error, write_modelnet


def rod_detector():
    """Says class 0 when a cloud is taller than it is wide, and else class 1."""
    cloud = keras.Input((48, 3))
    reach = keras.ops.max(keras.ops.abs(cloud), 1)
    return keras.Model(cloud, keras.ops.matmul(reach, np.float32([[0, 9], [0, 0], [9, 0]])))


def test_classes_are_matched_by_name(tmp_path):
    export(rod_detector(), tmp_path / "model", ["rod", "plate"])
    swapped = write_modelnet(tmp_path / "swapped", ("plate", "rod"), test=67)
    scores = evaluate(tmp_path / "model", swapped, votes=3)
    assert (scores["overall_accuracy"], scores["samples"]) == (1, 67)
    assert (scores["per_class"]["plate"]["samples"], scores["voting"]["votes"]) == (34, 3)
    with pytest.raises(InputError, match="does not know the data's classes disc"):
        evaluate(tmp_path / "model", write_modelnet(tmp_path / "other", ("rod", "disc")))


def test_votes_turn_the_clouds_and_leave_the_plain_score_alone(tmp_path):
    data = load_dataset(write_modelnet(tmp_path))
    along_y = dataclasses.replace(data.test, points=data.test.points * np.float32([0.001, 1, 1]))
    scores = evaluate(rod_detector(), dataclasses.replace(data, test=along_y), votes=8)
    assert (scores["overall_accuracy"], scores["voting"]["overall_accuracy"]) == (5 / 9, 1)


def test_the_command_prints_a_table_and_writes_json(trained, cpnet, tmp_path):
    arguments = ("evaluate", f"--model={trained('shapes')}", f"--json={tmp_path / 'scores.json'}")
    status, printed, _ = cpnet(*arguments)
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert (status, scores["samples"]) == (0, 200)
    assert scores["interval_95"][0] < scores["overall_accuracy"] > 0.6
    assert all(phrase in printed for phrase in ("torus", "95% interval", "Mean class accuracy"))
    one_error(cpnet(*arguments), "--overwrite")
    assert evaluate(trained("shapes"), split="validation")["samples"] == 80
    one_error(cpnet("evaluate", f"--model={trained('shapes')}", "--data=rooms"), "is for scenes")
    one_error(cpnet("evaluate", f"--model={tmp_path / 'none'}"), "does not exist")


@pytest.mark.parametrize(
    ("name", "metric", "chance"), [("parts", "instance_miou", 0.5), ("rooms", "miou", 0.25)]
)
def test_segmenters_learn(trained, name, metric, chance):
    assert evaluate(trained(name))[metric] > chance


def test_folds_are_pooled(trained):
    model = load(trained("rooms"))
    alone, pooled = evaluate(model), evaluate([model, model])
    np.testing.assert_array_equal(pooled["confusion"], 2 * np.array(alone["confusion"]))


def test_the_example_of_a_users_own_model(tmp_path):
    example = [sys.executable, ROOT / "examples" / "own_model.py", tmp_path]
    *_, accuracy, first = subprocess.check_output(example, text=True).splitlines()
    assert float(accuracy.split()[-1]) > 0.8
    assert first == "The first is a box"
