"""Reads and writes point cloud and mesh files."""

from cpnet_tf.data.formats.checks import MAX_POINTS
from cpnet_tf.data.formats.cloud import Cloud
from cpnet_tf.data.formats.reading import READ_SUFFIXES, read_cloud, read_points
from cpnet_tf.data.formats.writing import WRITE_SUFFIXES, write_cloud

__all__ = [
    "MAX_POINTS",
    "READ_SUFFIXES",
    "WRITE_SUFFIXES",
    "Cloud",
    "read_cloud",
    "read_points",
    "write_cloud",
]
