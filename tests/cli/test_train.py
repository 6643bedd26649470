import csv
import subprocess
import sys

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from cpnet_tf.cli import train as train_command
from cpnet_tf.training import fitting, jobs
from cpnet_tf.training.learner import Learner
from tests.support import ROOT, TINY, TINY_RUNS, one_error, snapshot, write_modelnet

DPAM = ("--layer=dpam", "--points=32", "--bottleneck=16")
# Flags that act outside the training step, each of which another test follows.
TESTED_ELSEWHERE = {
    "data",
    "out",
    "init_from",
    "device",
    "test",
    "features",
    "label_field",
    "ignore_labels",
    "test_area",
}
CHANGES = {
    "--layer=cpl": TINY, "--layer=fps": TINY, "--layer=random": TINY, "--layer=none": TINY,
    "--bottleneck=20": TINY, "--t_net": TINY, "--dropout=0.1": TINY, "--ratio=0.5": TINY,
    "--neighbours=5": TINY, "--kernel=double": TINY, "--points=40": TINY, "--up=z": TINY,
    "--normalize=center": TINY, "--classes=plate,rod": TINY, "--recipe=paper": TINY,
    "--epochs=2": TINY, "--batch_size=6": TINY, "--learning_rate=0.1": TINY, "--seed=1": TINY,
    "--weight_decay=5": TINY, "--label_smoothing=0": TINY, "--validation=0.5": TINY,
    "--balance": TINY, "--rotate": TINY, "--noaugment": TINY, "--mixed_precision": TINY,
    "--parts=4,2,1": DPAM, "--axis=y": DPAM, "--diversity_weight=1": DPAM, "--nostabilized": DPAM,
    "--optimizer=muon": TINY, "--redraw": TINY,
    "--block_size=3": ("--data=rooms", *TINY),
}  # fmt: skip


@pytest.fixture(scope="module")
def one_step(tmp_path_factory):
    """Gives the weights that a command line has after one eager step."""
    data, known = write_modelnet(tmp_path_factory.mktemp("data"), train=25), {}

    class Stepped(Exception):
        pass

    def step(trainer, _):
        recipe, split = trainer.recipe, trainer._splits()[0]
        batches = recipe.batches(split, trainer.schema)
        Learner(trainer.network, recipe, 100, trainer.devices).train_step(batches.batch(0))
        raise Stepped(np.concatenate([w.ravel() for w in trainer.network.get_weights()]))

    def weights(*flags):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(Stepped) as stepped:
            patch.setattr(fitting.Trainer, "run", step)
            train_command.COMMAND.run(
                *train_command.COMMAND.parse([f"--data={data}", "--recipe=quick", *flags])
            )
        return stepped.value.args[0]

    def baseline(flags):
        if flags not in known:
            known[flags] = weights(*flags)
            np.testing.assert_array_equal(weights(*flags), known[flags])
        return known[flags]

    return lambda base, change: (baseline(base), weights(*base, change))


@pytest.mark.parametrize("change", CHANGES)
def test_the_flag_changes_the_weights(one_step, change):
    assert not np.array_equal(*one_step(CHANGES[change], change))


def test_every_flag_is_covered():
    changed = {change[2:].split("=")[0] for change in CHANGES}
    flags = {flag.name for group in train_command.COMMAND.groups.values() for flag in group}
    assert {name for name in flags if not {name, f"no{name}"} & changed} == TESTED_ELSEWHERE


@pytest.mark.parametrize("script", ["train.py", "evaluate.py"])
def test_help_does_not_load_tensorflow(script):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", ROOT / script, "--help"],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "--data=" in done.stdout, "tensorflow" in done.stderr) == (
        0,
        True,
        False,
    )


def test_the_default_run_says_it_is_generated_and_finds_its_folder_again(
    cpnet, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    status, printed, _ = cpnet("train", *TINY, "--epochs=1")
    assert status == 0
    for phrase in (
        "not real data",
        "--data=modelnet40",
        "Device:  ",
        "will take about",
        "200 generated test",
    ):
        assert phrase in printed
    (folder,) = (tmp_path / jobs.RUNS).iterdir()
    assert folder.name.startswith("wcpl_shapes_")
    before = snapshot(tmp_path)
    status, printed, _ = cpnet("train", *TINY, "--epochs=1")
    assert (status, "is finished" in printed, snapshot(tmp_path)) == (0, True, before)


def test_the_history_is_in_csv_and_tensorboard(trained):
    rows = list(csv.DictReader((trained("shapes") / "history.csv").read_text().splitlines()))
    events = EventAccumulator(str(trained("shapes") / "tensorboard")).Reload()
    assert [row["epoch"] for row in rows] == ["1", "2", "3", "4"]
    assert float(rows[-1]["loss"]) < float(rows[0]["loss"])
    assert "val_mean_class_accuracy" in events.PluginTagToContent("scalars")


@pytest.mark.parametrize(
    ("flag", "phrase"),
    [
        ("--data=nowhere", "nowhere does not exist"),
        ("--layer=maxpool", "cpl|wcpl|dpam"),
        ("--epochs=0", "epochs must be at least 1"),
        ("--points=16", "fewer than the 10 neighbours"),
        ("--axis=y", "does not apply to layer wcpl"),
        ("--features=color", "does not apply"),
        ("--classes=box", "only one class"),
        ("--epoch=3", "Did you mean: epochs"),
        ("wcpl", "unexpected argument"),
    ],
)
def test_bad_settings_give_one_message_and_no_folder(cpnet, tmp_path, flag, phrase):
    one_error(cpnet("train", f"--out={tmp_path / 'run'}", flag), phrase)
    assert not (tmp_path / "run").exists()


def test_a_damaged_file_gives_one_message(cpnet, tmp_path):
    file = write_modelnet(tmp_path) / "train0.h5"
    file.write_bytes(file.read_bytes()[:3000])
    one_error(cpnet("train", f"--data={tmp_path}"), "train0.h5 is damaged")


def test_a_used_folder_is_refused_and_left_alone(cpnet, trained, tmp_path):
    before = snapshot(trained("shapes"))
    result = cpnet("train", f"--out={trained('shapes')}", *TINY_RUNS["shapes"], "--seed=5")
    one_error(result, "holds another run", "seed was 0, now 5")
    assert snapshot(trained("shapes")) == before
    (tmp_path / "thesis.tex").write_text("mine")
    one_error(cpnet("train", f"--out={tmp_path}"), "holds other files")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]
