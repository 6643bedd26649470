"""Classifies a cloud through TF Serving's gRPC API. It needs tensorflow-serving-api.

python examples/grpc_client.py cloud.xyz [HOST:PORT]
"""

import sys

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

points = np.loadtxt(sys.argv[1], ndmin=2)[:, :3]  # z is up
points -= points.mean(0)  # in float64, before the cast below
server = sys.argv[2] if len(sys.argv) > 2 else "localhost:8500"

request = predict_pb2.PredictRequest(model_spec={"name": "cpnet"})
request.inputs["points"].CopyFrom(tf.make_tensor_proto(points[None].astype(np.float32)))
with grpc.insecure_channel(server) as channel:
    reply = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, timeout=30)
answer = {name: tf.make_ndarray(tensor)[0] for name, tensor in reply.outputs.items()}
print(answer["class_name"].decode(), f"{answer['probabilities'].max():.3f}")
