"""Functional Keras models. Each gives the same answer for any order of its points."""

from cpnet_tf.models.critical import cpnet, cpnet_cascade, cpnet_segmenter
from cpnet_tf.models.dpam import dpam_classifier, dpam_segmenter

__all__ = ["cpnet", "cpnet_cascade", "cpnet_segmenter", "dpam_classifier", "dpam_segmenter"]
