import json

import numpy as np
import pytest

from cpnet_tf import load
from cpnet_tf.experiments import catalogue
from cpnet_tf.experiments import lab as lab_module
from cpnet_tf.tasks import TASKS
from cpnet_tf.training import jobs
from tests.support import clouds, one_error, snapshot, write_h5

RUNS = {
    "cpnet_table1": 2, "cpnet_table2": 4, "cpnet_table3": 10, "cpnet_table4": 10, "cpnet_table5": 2,
    "dpam_table1": 1, "dpam_table2": 1, "dpam_table3": 6, "dpam_table4": 2, "dpam_table5": 5,
    "dpam_table6": 4, "sampler_control": 24,
}  # fmt: skip


def test_an_experiment_trains_once_and_writes_its_table(cpnet, tmp_path):
    arguments = ("experiment", "dpam_table2", "--size=tiny", f"--out={tmp_path}")
    arguments += ("--optimizer=muon", "--mixed_precision")
    assert cpnet(*arguments)[0] == 0
    (config,) = tmp_path.glob("runs/*/config.json")
    training = json.loads(config.read_text())["training"]
    assert (training["recipe"]["optimizer"], training["mixed_precision"]) == ("muon", True)
    table, before = (tmp_path / "dpam_table2.md").read_text(), snapshot(tmp_path)
    assert all(
        phrase in table for phrase in ("generated", "epochs 1", "| All shapes |", "| lamp |")
    )
    one_error(cpnet(*arguments), "--overwrite")
    assert "is finished" in cpnet(*arguments, "--overwrite")[1]
    assert snapshot(tmp_path) == before


@pytest.fixture(scope="module")
def shared_out(tmp_path_factory):
    return tmp_path_factory.mktemp("experiments")


def six_areas(folder):
    labels = np.arange(24 * 128).reshape(24, 128) % 13
    write_h5(folder / "all_0.h5", data=clouds(24, 128, 9), label=labels.astype(np.uint8))
    (folder / "all_files.txt").write_text("all_0.h5\n")
    rooms = (f"Area_{block % 6 + 1}_office_1\n" for block in range(24))
    (folder / "room_filelist.txt").write_text("".join(rooms))
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("name", catalogue.EXPERIMENTS)
def test_each_experiment_runs_at_the_tiny_size(name, cpnet, shared_out, tmp_path):
    data = [f"--data={six_areas(tmp_path)}"] if name == "dpam_table3" else []
    status, _, errors = cpnet("experiment", name, "--size=tiny", f"--out={shared_out}", *data)
    assert status == 0, errors
    _, _, *rows = (shared_out / f"{name}.md").read_text().split("\n\n")[-1].splitlines()
    last_column = [float(row.split("|")[-2].split("±")[0]) for row in rows]
    assert all(0 <= score <= 100 for score in last_column)
    assert max(last_column) > 0


@pytest.mark.parametrize("name", RUNS)
def test_each_table_asks_for_distinct_networks_that_build(name, monkeypatch, tmp_path):
    """Training them all is slow, so here each run stands in for itself by its settings."""
    asked = set()
    scores = dict.fromkeys(
        ["overall_accuracy", "mean_class_accuracy", "miou", "instance_miou"], 0.5
    )

    def build_only(job):
        asked.add(repr(job))
        task = {"shapes": "classification", "parts": "parts", "s3dis": "scenes"}[job.data]
        schema = jobs.Schema(("a", "b"), task, job.data_options["points"])
        TASKS[task].network(jobs.Architecture(**job.network), schema)
        return jobs.Run(tmp_path, []), None

    costs = {"megabytes": 1, "milliseconds": 1, "per_class": {}}
    (tmp_path / "test_scores.json").write_text(json.dumps(scores | costs))
    monkeypatch.setattr(lab_module, "run_job", build_only)
    monkeypatch.setattr(lab_module.keras.backend, "clear_session", lambda: None)
    monkeypatch.setattr(catalogue, "evaluate", lambda _: scores)
    assert "50.00" in catalogue.run_experiment(
        name, lab_module.Lab(tmp_path, lab_module.SIZES["tiny"])
    )
    assert len(asked) == RUNS[name]


@pytest.mark.parametrize("name", ["dpam_fig6", "fewer_points"])
def test_damage_changes_the_accuracy(trained, cpnet, tmp_path, name):
    flags = (f"--models={trained('shapes')}", "--data=shapes", f"--out={tmp_path}")
    row = cpnet("experiment", name, *flags)[1].strip().splitlines()[-1]
    clean, *damaged = map(float, row.strip("|").split("|")[1:])
    assert clean == pytest.approx(
        100 * catalogue.evaluate(load(trained("shapes")))["overall_accuracy"]
    )
    assert set(damaged) != {clean}
    assert (tmp_path / f"{name}.png").stat().st_size > 1000
