"""Chooses the devices to train on, and lets several workers agree."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Iterator

import keras
import tensorflow as tf

from cpnet_tf.errors import InputError


@dataclasses.dataclass(frozen=True)
class Devices:
    """Where a run trains.

    Attributes:
        kind: "cpu" or "gpu".
        is_chief: whether this process is the one that writes.
    """

    strategy: tf.distribute.Strategy
    kind: str
    workers: int = 1
    is_chief: bool = True

    @classmethod
    def of(cls, strategy: tf.distribute.Strategy) -> "Devices":
        kind = "gpu" if tf.config.get_visible_devices("GPU") else "cpu"
        if not isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy):
            return cls(strategy, kind)
        workers = strategy.num_replicas_in_sync // len(strategy.extended.worker_devices)
        return cls(strategy, kind, workers, strategy.extended.should_checkpoint)

    @property
    def replicas(self) -> int:
        return self.strategy.num_replicas_in_sync

    def describe(self) -> str:
        gpus = tf.config.get_visible_devices("GPU")
        names = {tf.config.experimental.get_device_details(g).get("device_name", "") for g in gpus}
        text = f"GPU ({', '.join(sorted(names))})" if gpus else "CPU"
        text += f", {self.replicas} replicas" * (self.replicas > 1)
        return text + f" on {self.workers} workers" * (self.workers > 1)

    def mean_over_workers(self, value: float) -> float:
        """Every worker must call this at the same point of the run."""
        if self.workers == 1:
            return value
        local = self.strategy.run(lambda: tf.constant(value, tf.float64))
        return float(self.strategy.reduce("MEAN", local, axis=None))

    def scope(self) -> contextlib.AbstractContextManager:
        """Variables made inside are mirrored. Inside an open scope it changes nothing."""
        single = self.strategy is tf.distribute.get_strategy()
        return contextlib.nullcontext() if single else self.strategy.scope()

    @contextlib.contextmanager
    def precision(self, mixed: bool) -> Iterator[None]:
        """Layers made inside compute in bfloat16, or in float16 on GPUs that lack it."""
        gpus = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
        old = any(gpu.get("compute_capability", (8, 0)) < (8, 0) for gpu in gpus)
        before = keras.config.dtype_policy()
        half = "mixed_float16" if old else "mixed_bfloat16"
        keras.config.set_dtype_policy(half if mixed else "float32")
        try:
            yield
        finally:
            keras.config.set_dtype_policy(before)


def choose_devices(device: str = "auto") -> Devices:
    """Uses every GPU, and every worker in TF_CONFIG. Call it before any other TensorFlow work."""
    if device not in ("auto", "cpu", "gpu"):
        raise InputError(f"device must be auto, cpu or gpu, got {device!r}")
    gpus = tf.config.list_physical_devices("GPU")
    if device == "gpu" and not gpus:
        raise InputError(
            "--device=gpu, but TensorFlow finds no GPU. Check `nvidia-smi`, install"
            " tensorflow[and-cuda], give Docker --gpus all, or pass --device=cpu"
        )
    if device == "cpu" and gpus:
        tf.config.set_visible_devices([], "GPU")
    try:
        cluster = json.loads(os.environ.get("TF_CONFIG") or "{}").get("cluster", {})
        several_workers = sum(len(cluster.get(job, [])) for job in ("chief", "worker")) > 1
    except (ValueError, AttributeError, TypeError) as error:
        raise InputError(f"TF_CONFIG is not a cluster description in JSON: {error}") from error
    if several_workers:
        return Devices.of(tf.distribute.MultiWorkerMirroredStrategy())
    local = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    if len(local) > 1:
        return Devices.of(tf.distribute.MirroredStrategy([device.name for device in local]))
    return Devices.of(tf.distribute.get_strategy())
