"""Runs `cpnet train` on some logical CPUs, and saves what each replica saw and ended with.

python worker.py CPUS REPORT.npz FLAGS...
"""

import sys

import numpy as np
import tensorflow as tf

from cpnet_tf import cli
from cpnet_tf.data.splits import Clouds
from cpnet_tf.training.fitting import Trainer

cpus, report, *flags = sys.argv[1:]
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * int(cpus)
)
draws, draw, fit = [], Clouds.draw, Trainer._fit


def recorded_draw(self, chosen, *rest):
    draws.append(chosen)
    return draw(self, chosen, *rest)


def recorded_fit(self, *arguments):
    fit(self, *arguments)
    copies = [
        self.devices.strategy.experimental_local_results(w.value) for w in self.network.weights
    ]
    weights = np.concatenate([[np.ravel(copy) for copy in weight] for weight in copies], 1)
    np.savez(report, draws=draws, weights=weights)


Clouds.draw, Trainer._fit = recorded_draw, recorded_fit
sys.exit(cli.main(["train", *flags]))
