"""Keras layers for point clouds. Importing them registers them for `.keras` files."""

from cpnet_tf.layers.batch_norm import BatchNorm
from cpnet_tf.layers.downsample import Downsample
from cpnet_tf.layers.dpam import DPAM, DPAMUnpool
from cpnet_tf.layers.edge_conv import EdgeConv
from cpnet_tf.layers.ordering import CanonicalOrder, RestoreOrder
from cpnet_tf.layers.propagation import Interpolate, JoinSummary
from cpnet_tf.layers.samplers import CPL, WCPL, FarthestPointSampler, RandomSampler, Sampler
from cpnet_tf.layers.shared_mlp import PooledMLP, SharedMLP
from cpnet_tf.layers.t_net import EdgeTNet, TNet

__all__ = [
    "CPL",
    "DPAM",
    "WCPL",
    "BatchNorm",
    "CanonicalOrder",
    "DPAMUnpool",
    "Downsample",
    "EdgeConv",
    "EdgeTNet",
    "FarthestPointSampler",
    "Interpolate",
    "JoinSummary",
    "PooledMLP",
    "RandomSampler",
    "RestoreOrder",
    "Sampler",
    "SharedMLP",
    "TNet",
]
