"""The interface through which the trainer, the evaluator and the exporter use a task."""

import abc
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from cpnet_tf.data.formats import Cloud
from cpnet_tf.data.schema import Schema
from cpnet_tf.models.architecture import Architecture

Answer = dict[str, Any]
# Sends clouds of any sizes through a signature, with a category's name for each if it takes one.
Run = Callable[[Sequence[np.ndarray], Sequence[str] | None], list[Answer]]


class Outcome(NamedTuple):
    """One scored sample: its true and predicted classes, [] or [n] each, and its category."""

    truth: np.ndarray
    predicted: np.ndarray
    category: str | None = None


class Task(abc.ABC):
    # The score by which a validation split chooses among checkpoints.
    selection_metric: ClassVar[str]

    @abc.abstractmethod
    def network(self, architecture: Architecture, schema: Schema) -> keras.Model:
        """Builds the network for this task and data."""

    @abc.abstractmethod
    def logits_shape(self, schema: Schema) -> tuple[int, ...]:
        """What a network gives for one cloud."""

    @abc.abstractmethod
    def outputs(
        self,
        logits: tf.Tensor,
        points: tf.Tensor,
        sample: tf.Tensor,
        sources: tf.Tensor,
        schema: Schema,
    ) -> Answer:
        """The signature's outputs for the caller's `points`, given the logits of their `sample`."""

    @abc.abstractmethod
    def intake(self, cloud: Cloud, schema: Schema, up: str) -> tuple[np.ndarray, np.ndarray | None]:
        """The rows to answer for, and the cloud's own row for each if they are its points."""

    def answer(
        self,
        run: Run,
        clouds: Sequence[np.ndarray],
        categories: Sequence[str] | None,
        schema: Schema,
    ) -> list[Answer]:
        """Answers for rows that `intake` gave."""
        return run(clouds, categories)

    @abc.abstractmethod
    def score(self, outcomes: Iterable[Outcome], schema: Schema) -> dict[str, Any]:
        """The task's metrics. Labels number `schema.class_names`."""
