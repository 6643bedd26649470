import json
import shutil
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.framework import kernels

from cpnet_tf import InputError, export, layers, load, models
from cpnet_tf.ops.execution import traced_for
from cpnet_tf.serving import exporting
from tests.support import clouds, disturb, one_error, small_model, snapshot


def nodes(version):
    saved = saved_model_pb2.SavedModel.FromString((version / "saved_model.pb").read_bytes())
    return [n for f in saved.meta_graphs[0].graph_def.library.function for n in f.node_def]


@pytest.mark.parametrize("name", ["shapes", "parts", "rooms"])
def test_serves_without_the_package_from_several_threads(trained, name):
    command = [
        sys.executable,
        Path(__file__).with_name("session_server.py"),
        trained(name) / "1",
        "48",
        "8",
    ]
    report = json.loads(subprocess.check_output(command))
    assert report["same"] == 48
    expected = {
        "nan": "NaN or infinity",
        "infinity": "NaN or infinity",
        "empty": "points is empty",
        "no extent": "no extent",
        "utm": "too coarse in float32",
        "rank": "is not compatible with expected shape",
        "channels": "is not compatible with expected shape",
        "too many": "over 1048576 points",
    }
    for case, phrase in expected.items():
        assert phrase in report["refusals"][case], case
    assert not any(
        "_XlaMustCompile" in n.attr and n.attr["_XlaMustCompile"].b
        for n in nodes(trained(name) / "1")
    )


def test_each_weight_is_stored_once_beside_warm_up_requests(trained):
    version, model = trained("shapes") / "1", load(trained("shapes")).keras_model()
    stored = tf.train.list_variables(str(version / "variables" / "variables"))
    assert 0.99 < sum(np.prod(shape) for _, shape in stored) / model.count_params() <= 1
    records = list(
        tf.data.TFRecordDataset(str(version / "assets.extra" / "tf_serving_warmup_requests"))
    )
    assert len(records) == 3
    logs = pytest.importorskip("tensorflow_serving.apis.prediction_log_pb2")
    request = logs.PredictionLog.FromString(records[0].numpy()).predict_log.request
    assert request.model_spec.signature_name == "serving_default"
    assert tf.make_ndarray(request.inputs["points"]).shape == (1, 64, 3)


def test_a_gpu_export_has_no_loop_over_clouds_and_the_same_answers(trained, cpnet, tmp_path):
    assert (
        cpnet("export", f"--model={trained('shapes')}", f"--out={tmp_path}", "--device=gpu")[0] == 0
    )
    for folder, loops in ((trained("shapes"), True), (tmp_path, False)):
        assert any(node.name.startswith("map/while") for node in nodes(folder / "1")) == loops
    x = list(clouds(3, 100, 3))
    for a, b in zip(load(tmp_path).predict(x), load(trained("shapes")).predict(x), strict=True):
        np.testing.assert_allclose(a["probabilities"], b["probabilities"], atol=1e-4)


@pytest.mark.parametrize(
    "build",
    [
        lambda: models.cpnet(points=80, bottleneck=16),
        lambda: models.dpam_segmenter(4, points=64, stabilized=True),
    ],
)
def test_hot_operations_have_gpu_kernels_for_their_types(build):
    model = build()

    def step(x):
        with tf.GradientTape() as tape:
            y = model(x, training=True)
        return model(x), tape.gradient(y, model.trainable_weights)

    with traced_for("gpu"):
        graph = (
            tf.function(step, autograph=False)
            .get_concrete_function(tf.TensorSpec(model.input_shape))
            .graph
        )
    if not any(
        k.device_type == "GPU" for k in kernels.get_registered_kernels_for_op("MatMul").kernel
    ):
        pytest.skip("this build of TensorFlow has no GPU kernels")
    bodies = [
        graph.as_graph_def().node,
        *(f.node_def for f in graph.as_graph_def().library.function),
    ]
    missing = {
        node.op
        for body in bodies
        for node in body
        if node.op != "Placeholder"
        and not any(
            kernel.device_type in ("GPU", "DEFAULT")
            and all(
                node.attr[c.name].type in c.allowed_values.list.type
                for c in kernel.constraint
                if node.attr[c.name].type
            )
            for kernel in kernels.get_registered_kernels_for_op(node.op).kernel
        )
    }
    assert not missing


def test_versions_count_up_and_each_keeps_its_own_classes(tmp_path):
    model = small_model(2)
    assert export(model, tmp_path) == tmp_path / "1"
    assert export(model, tmp_path, ["cat", "dög"]) == tmp_path / "2"
    assert (load(tmp_path / "1").class_names, load(tmp_path).class_names) == (
        ("0", "1"),
        ("cat", "dög"),
    )


def test_an_export_that_fails_its_check_gets_no_number(tmp_path, monkeypatch):
    model, other = small_model(3), small_model(3)
    model.layers[-1].bias.assign([9, 0, 0])
    signature = exporting.make_signature
    monkeypatch.setattr(exporting, "make_signature", lambda _, *rest: signature(other, *rest))
    with pytest.raises(InputError, match="differs from the Keras model"):
        export(model, tmp_path)
    assert not list(tmp_path.iterdir())


def test_refuses_what_it_should_not_export(trained, tmp_path):
    model, before = small_model(2), snapshot(trained("shapes"))
    with pytest.raises(InputError, match=r"3 classes needs \[3\] logits"):
        export(model, tmp_path, list("abc"))
    with pytest.raises(InputError, match="is a training run"):
        export(model, trained("shapes"))
    with pytest.raises(InputError, match="remove its final softmax"):
        export(keras.Model(model.input, keras.layers.Softmax()(model.output)), tmp_path)
    assert snapshot(trained("shapes")) == before


def test_a_subclass_with_a_feature_channel_and_named_critical_points(tmp_path):
    class Own(keras.Model):
        def __init__(self):
            super().__init__()
            self.sampler, self.head = layers.CPL(4), keras.layers.Dense(2)

        def call(self, x):
            return self.head(self.sampler(x)[1])

    export(Own(), tmp_path / "own")
    assert load(tmp_path / "own").predict(clouds(9, 3))["probabilities"].shape == (2,)
    cloud = keras.Input((16, 4))
    summary = layers.CPL(4, name="critical_points")(cloud)[1]
    export(disturb(keras.Model(cloud, keras.layers.Dense(2)(summary))), tmp_path / "named")
    x = clouds(16, 4)
    assert set(load(tmp_path / "named").predict(x)["critical_points"]) == set(x.argmax(0))


@pytest.mark.parametrize("action", ["read", "write", "callback", "save"])
def test_a_saved_model_that_reaches_outside_is_refused(trained, tmp_path, action):
    shutil.copytree(trained("shapes") / "1" / "assets.extra", tmp_path / "assets.extra")
    target = str(tmp_path / "target")
    actions = {
        "read": lambda: tf.io.read_file(target),
        "write": lambda: tf.io.write_file(target, "x"),
        "callback": lambda: tf.numpy_function(np.zeros, [1], tf.float64),
        "save": lambda: tf.raw_ops.SaveV2(
            prefix=target, tensor_names=["x"], shape_and_slices=[""], tensors=[1]
        ),
    }

    @tf.function(input_signature=[tf.TensorSpec([None, None, 3])], autograph=False)
    def serve(points):
        actions[action]()
        return {"probabilities": points}

    tf.saved_model.save(tf.Module(), str(tmp_path), serve)
    with pytest.raises(InputError, match="reach files or run code"):
        load(tmp_path)


def test_a_keras_file_with_code_is_refused(tmp_path):
    cloud = keras.Input((8, 3))
    export(keras.Model(cloud, keras.layers.Lambda(lambda x: x[:, 0], (3,))(cloud)), tmp_path)
    with pytest.raises(InputError, match=r"cannot load .*model\.keras"):
        load(tmp_path).keras_model()


@pytest.mark.parametrize(
    ("file", "content", "phrase"),
    [
        ("config.json", b'{"format_version": 2}', "format version 2"),
        ("config.json", b"{", "cannot read"),
        ("1/saved_model.pb", b"\xff", "not a whole SavedModel"),
        ("1/variables/variables.data-00000-of-00001", b"", "is damaged"),
    ],
)
def test_a_newer_or_damaged_folder_is_refused(trained, cpnet, tmp_path, file, content, phrase):
    shutil.copytree(trained("shapes"), tmp_path / "run")
    (tmp_path / "run" / file).write_bytes(content)
    one_error(cpnet("evaluate", f"--model={tmp_path / 'run'}"), phrase)
