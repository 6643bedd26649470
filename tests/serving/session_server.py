"""Answers requests as TF Serving does: through the session loader, with cpnet_tf out of reach.

python session_server.py VERSION_FOLDER REQUESTS THREADS
"""

import json
import resource
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions

sys.modules["cpnet_tf"] = None
folder, count, threads = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
session = tf.compat.v1.Session(graph=tf.Graph())
with session.graph.as_default():
    signature = tf.compat.v1.saved_model.load(session, ["serve"], folder).signature_def
inputs, outputs = signature["serving_default"].inputs, signature["serving_default"].outputs
names = sorted(inputs, reverse=True)
# Unlike session.run, this skips Python's own check of shapes, which the server does not have.
call = session._make_callable_from_options(
    CallableOptions(feed=[inputs[n].name for n in names], fetch=[o.name for o in outputs.values()])
)
channels = inputs["points"].tensor_shape.dim[2].size


def ask(points):
    extras = [np.array([b"chair"] * len(points), object)] * (len(names) - 1)
    return call(np.asarray(points, np.float32), *extras)


def refusal(points):
    try:
        ask(points)
    except tf.errors.InvalidArgumentError as error:
        return error.message
    return "answered"


def same_again(i):
    i %= len(requests)
    return all(np.array_equal(a, b) for a, b in zip(ask(requests[i]), expected[i], strict=True))


rng = np.random.default_rng(0)
requests = [rng.random((1 + n % 3, n, channels)) for n in (2, 40, 64, 333, 1024, 3001)]
expected = [ask(points) for points in requests]
good, peaks, same = requests[1], [], []
with ThreadPoolExecutor(threads) as pool:
    for _ in range(4):
        same += pool.map(same_again, range(count // 4))
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
bad = {
    "nan": good * np.nan,
    "infinity": good * np.inf,
    "empty": good[:, :0],
    "no extent": np.ones_like(good),
    "utm": good + 5e6,
    "rank": good[0],
    "channels": rng.random((1, 40, channels + 1)),
    "too many": rng.random((1, 2**20 + 1, channels)),
}
report = {"tensorflow": tf.__version__, "same": sum(same), "peak_mb": peaks}
print(json.dumps(report | {"refusals": {name: refusal(points) for name, points in bad.items()}}))
