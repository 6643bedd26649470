"""Classifies a cloud through TF Serving's REST API. It needs only NumPy.

python examples/rest_client.py cloud.xyz [HOST:PORT]
"""

import json
import sys
import urllib.error
import urllib.request

import numpy as np

points = np.loadtxt(sys.argv[1], ndmin=2)[:, :3]  # z is up
points -= points.mean(0)  # in float64, because the server rounds to float32
server = sys.argv[2] if len(sys.argv) > 2 else "localhost:8501"

body = json.dumps({"instances": [points.tolist()]}).encode()
try:
    with urllib.request.urlopen(f"http://{server}/v1/models/cpnet:predict", body, 30) as reply:
        answer = json.load(reply)["predictions"][0]
except urllib.error.HTTPError as error:
    sys.exit(json.load(error)["error"])
print(answer["class_name"], f"{max(answer['probabilities']):.3f}")
