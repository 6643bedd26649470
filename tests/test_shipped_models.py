"""The models in saved_models/, used straight from the clone."""

import numpy as np
import pytest
import trimesh

from cpnet_tf import load
from tests.support import ROOT, clouds

SHIPPED = [ROOT / "saved_models" / f"{name}_modelnet40" for name in ("wcpnet", "cpnet", "dpam")]
pytestmark = pytest.mark.parametrize("folder", SHIPPED, ids=lambda folder: folder.name)


def test_it_classifies_the_example_chair_and_a_cone(folder, tmp_path):
    trimesh.creation.cone(radius=3, height=9).export(tmp_path / "cone.stl")
    files = [ROOT / "examples" / "chair.off", tmp_path / "cone.stl"]
    assert [answer["class_name"] for answer in load(folder).predict(files)] == ["chair", "cone"]


def test_it_classifies_original_modelnet_meshes(folder, real_data):
    files = sorted((real_data / "modelnet_raw").glob("*.off"))
    names = [answer["class_name"] for answer in load(folder).predict(files)]
    assert names == [file.name.split("_")[0] for file in files] != []


def test_its_keras_model_is_the_served_one_and_has_no_optimizer(folder):
    predictor, cloud = load(folder), clouds(1, 1024, 3)
    model = predictor.keras_model()
    logits = model(predictor.schema.prepare(cloud))[0]
    served = predictor.predict(cloud[0])["probabilities"]
    np.testing.assert_allclose(served, np.exp(logits) / np.exp(logits).sum(), atol=0.02)
    assert not model.compiled
    assert sum(file.stat().st_size for file in folder.rglob("*")) < 40e6
