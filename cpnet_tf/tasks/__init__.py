"""What differs between classification, part segmentation and scene segmentation."""

from cpnet_tf.tasks.base import Task
from cpnet_tf.tasks.classification import Classification
from cpnet_tf.tasks.parts import PartSegmentation
from cpnet_tf.tasks.scenes import SceneSegmentation

TASKS: dict[str, Task] = {
    "classification": Classification(),
    "parts": PartSegmentation(),
    "scenes": SceneSegmentation(),
}

__all__ = ["TASKS", "Task"]
