"""The requests that TF Serving replays before it takes traffic for a new version."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

# The fields of TF Serving's PredictionLog that a warm-up needs. Its own package pins TensorFlow.
_PROTO = """
name: "cpnet_warmup.proto" package: "cpnet_warmup" syntax: "proto3"
message_type { name: "ModelSpec" field { name: "signature_name" number: 3 type: TYPE_STRING } }
message_type { name: "Input"
  field { name: "key" number: 1 type: TYPE_STRING }
  field { name: "tensor" number: 2 type: TYPE_BYTES } }
message_type { name: "PredictRequest"
  field { name: "model_spec" number: 1 type_name: "ModelSpec" }
  field { name: "inputs" number: 2 label: LABEL_REPEATED type_name: "Input" } }
message_type { name: "PredictLog" field { name: "request" number: 1 type_name: "PredictRequest" } }
message_type { name: "PredictionLog"
  field { name: "predict_log" number: 6 type_name: "PredictLog" } }
"""


def write_warmup(version: Path, requests: list[dict[str, np.ndarray]]) -> None:
    pool = descriptor_pool.DescriptorPool()
    pool.Add(text_format.Parse(_PROTO, descriptor_pb2.FileDescriptorProto()))
    log = message_factory.GetMessageClass(pool.FindMessageTypeByName("cpnet_warmup.PredictionLog"))
    path = version / "assets.extra" / "tf_serving_warmup_requests"
    with tf.io.TFRecordWriter(str(path)) as writer:
        for request in requests:
            inputs = [
                {"key": name, "tensor": tf.make_tensor_proto(value).SerializeToString()}
                for name, value in request.items()
            ]
            body = {"model_spec": {"signature_name": "serving_default"}, "inputs": inputs}
            writer.write(log(predict_log={"request": body}).SerializeToString())
