import dataclasses
import errno
import os
import signal
import subprocess
import sys
import time

import filelock
import keras
import numpy as np
import pytest

from cpnet_tf import InputError, load, load_dataset, train
from cpnet_tf.errors import Interrupted
from cpnet_tf.training import fitting, monitor, schedules
from tests.support import ROOT, TINY_RUNS, small_model, snapshot, write_modelnet


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return load_dataset(write_modelnet(tmp_path_factory.mktemp("data")))


def run(data, out, **changes):
    keras.utils.set_random_seed(0)
    model = small_model(2)
    result = train(model, data, out, "modern", **{"epochs": 3, "batch_size": 4} | changes)
    return model.get_weights(), [{**row, "seconds": 0} for row in result.history]


@pytest.fixture(scope="module")
def unbroken(data, tmp_path_factory):
    return run(data, tmp_path_factory.mktemp("unbroken"))


def at_step(monkeypatch, when, action):
    momentum = schedules.momentum

    def act(recipe, step):
        if step == when:
            action()
        return momentum(recipe, step)

    monkeypatch.setattr(schedules, "momentum", act)


def stop_after(step, data, out, number=signal.SIGTERM):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Interrupted, match=f"step {step}"):
        at_step(patch, step - 1, lambda: os.kill(os.getpid(), number))
        run(data, out)


def test_a_run_stopped_twice_ends_as_an_unbroken_one(data, unbroken, tmp_path, capsys):
    stop_after(6, data, tmp_path)
    stop_after(8, data, tmp_path, signal.SIGINT)
    assert load(tmp_path).class_names == ("rod", "plate")
    np.testing.assert_equal(run(data, tmp_path), unbroken)
    assert "Resuming from step 8" in capsys.readouterr().out
    before = snapshot(tmp_path)
    np.testing.assert_equal(run(data, tmp_path), unbroken)
    assert "is finished" in capsys.readouterr().out
    assert snapshot(tmp_path) == before


def test_a_damaged_checkpoint_is_passed_over(data, unbroken, tmp_path, capsys):
    stop_after(8, data, tmp_path)
    newest = max((tmp_path / "checkpoints").iterdir())
    content = bytearray(newest.read_bytes())
    content[200] ^= 1
    newest.write_bytes(content)
    np.testing.assert_equal(run(data, tmp_path), unbroken)
    assert "Resuming from step 6" in capsys.readouterr().out


def test_a_full_disk_leaves_the_last_checkpoint(data, unbroken, tmp_path, monkeypatch):
    def fill_disk(path, **_):
        path.write_bytes(b"PK half a file")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(monitor, "CHECKPOINT_SECONDS", 0)
    at_step(monkeypatch, 3, lambda: monkeypatch.setattr(np, "savez", fill_disk))
    with pytest.raises(OSError, match="No space"):
        run(data, tmp_path)
    monkeypatch.undo()
    assert sorted(path.name[-5] for path in (tmp_path / "checkpoints").iterdir()) == ["2", "3"]
    np.testing.assert_equal(run(data, tmp_path), unbroken)


def test_kill_9_resumes_to_identical_weights(trained, cpnet, tmp_path):
    arguments = [f"--out={tmp_path}", "--notest", *TINY_RUNS["shapes"]]
    with subprocess.Popen([sys.executable, ROOT / "train.py", *arguments]) as process:
        while not any(tmp_path.glob("checkpoints/step*")) and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    status, printed, _ = cpnet("train", *arguments)
    assert (status, "Resuming from step" in printed) == (0, True)
    np.testing.assert_equal(
        *(load(f).keras_model().get_weights() for f in (tmp_path, trained("shapes")))
    )


def test_nan_is_neither_checkpointed_nor_exported(data, tmp_path):
    with pytest.raises(InputError, match=r"turned .* no export"):
        run(data, tmp_path, learning_rate=1e30)
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["config.json"]


def test_two_runs_cannot_share_a_folder(data, tmp_path):
    with filelock.FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="in use"):
        run(data, tmp_path)


def test_the_best_validation_epoch_is_kept_and_the_test_split_is_never_read(
    data, tmp_path, monkeypatch
):
    scores, weights = iter([0.5, 0.9, 0.7]), []

    def validator(trainer, _):
        return lambda: weights.append(trainer.network.get_weights()) or {"miou": next(scores)}

    monkeypatch.setattr(fitting.Trainer, "_validator", validator)
    kept, _ = run(dataclasses.replace(data, test=object()), tmp_path)
    np.testing.assert_equal(kept, weights[1])
    np.testing.assert_equal(load(tmp_path).keras_model().get_weights(), weights[1])
