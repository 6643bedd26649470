import json
import os
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

from cpnet_tf import evaluate, load, load_dataset, train
from cpnet_tf.training import fitting
from tests.support import TINY, free_port, one_error, small_model, write_modelnet

FLAGS = (*TINY, "--classes=box,torus", "--epochs=2", "--notest")


def start(cpus, report, out, *flags, **environment):
    command = [
        sys.executable,
        Path(__file__).with_name("worker.py"),
        str(cpus),
        report,
        f"--out={out}",
        *FLAGS,
        *flags,
    ]
    return subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    )


def finish(*processes):
    try:
        printed = [process.communicate(timeout=300)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0] * len(processes)
    return printed


@pytest.mark.parametrize("optimizer", ["--optimizer=adam", "--optimizer=muon"])
def test_mirrored_replicas_see_different_samples_and_stay_equal(tmp_path, optimizer):
    (printed,) = finish(start(2, tmp_path / "report.npz", tmp_path / "run", optimizer))
    report = np.load(tmp_path / "report.npz")
    assert "CPU, 2 replicas" in printed
    assert report["draws"].shape[1] == 8
    assert len({tuple(draw) for draw in report["draws"][:24]}) == 24
    np.testing.assert_array_equal(*report["weights"])
    assert evaluate(tmp_path / "run")["overall_accuracy"] > 0.8


def test_two_workers_stay_equal_and_only_the_chief_writes(tmp_path):
    cluster = {"worker": [f"127.0.0.1:{free_port()}" for _ in range(2)]}
    configs = [
        json.dumps({"cluster": cluster, "task": {"type": "worker", "index": i}}) for i in (0, 1)
    ]
    printed = finish(
        *(
            start(1, tmp_path / f"{i}.npz", tmp_path / f"run{i}", TF_CONFIG=c)
            for i, c in enumerate(configs)
        )
    )
    chief, other = (np.load(tmp_path / f"{i}.npz") for i in (0, 1))
    assert "2 replicas on 2 workers" in printed[0]
    assert not set(map(tuple, chief["draws"])) & set(map(tuple, other["draws"]))
    np.testing.assert_array_equal(chief["weights"], other["weights"])
    assert (tmp_path / "run0" / "1").is_dir()
    assert not (tmp_path / "run1").exists()


def test_asking_for_a_missing_gpu_fails(cpnet, tmp_path, monkeypatch):
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda _: [])
    monkeypatch.setenv("CPNET_DEVICE", "gpu")
    one_error(cpnet("train", f"--out={tmp_path / 'run'}"), "finds no GPU")
    assert not (tmp_path / "run").exists()


def test_mixed_precision_learns_and_exports_float32(cpnet, tmp_path):
    assert "mixed precision" in cpnet("train", f"--out={tmp_path}", "--mixed_precision", *FLAGS)[1]
    assert {layer.compute_dtype for layer in load(tmp_path).keras_model().layers} == {"float32"}
    assert evaluate(tmp_path)["overall_accuracy"] > 0.8


@pytest.mark.parametrize(
    ("policy", "optimizer"),
    [("float32", "adam"), ("mixed_float16", "adam"), ("mixed_bfloat16", "muon")],
)
def test_the_compiled_step_of_a_single_gpu_learns(tmp_path, monkeypatch, policy, optimizer):
    monkeypatch.setattr(fitting.Devices, "of", lambda strategy: fitting.Devices(strategy, "gpu"))
    compiled, make = [], fitting.Learner.make_train_function
    monkeypatch.setattr(
        fitting.Learner,
        "make_train_function",
        lambda self: compiled.append(self.jit_compile) or make(self),
    )
    data = load_dataset(write_modelnet(tmp_path / "data"))
    keras.config.set_dtype_policy(policy)
    try:
        model = small_model(2)
    finally:
        keras.config.set_dtype_policy("float32")
    settings = {"epochs": 20, "batch_size": 8, "learning_rate": 0.02, "optimizer": optimizer}
    train(model, data, tmp_path / "run", "modern", validation=0, **settings)
    assert compiled == [True]
    assert evaluate(model, data)["overall_accuracy"] == 1
