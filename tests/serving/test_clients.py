"""Both example clients, against a real TF Serving wherever its binary is on the PATH."""

import shutil
import subprocess
import sys
import time
import urllib.request

import numpy as np
import pytest

from cpnet_tf import load
from tests.support import ROOT, clouds, free_port

pytestmark = pytest.mark.skipif(
    not shutil.which("tensorflow_model_server"), reason="TF Serving is not installed"
)


@pytest.fixture(scope="module")
def ports(trained):
    ports = {"grpc": free_port(), "rest": free_port()}
    flags = [f"--port={ports['grpc']}", f"--rest_api_port={ports['rest']}", "--model_name=cpnet"]
    with subprocess.Popen(
        ["tensorflow_model_server", *flags, f"--model_base_path={trained('shapes')}"]
    ) as server:
        for _ in range(120):
            try:
                urllib.request.urlopen(
                    f"http://127.0.0.1:{ports['rest']}/v1/models/cpnet", timeout=5
                )
                break
            except OSError:
                time.sleep(0.5)
        yield ports
        server.terminate()


@pytest.mark.parametrize("api", ["rest", "grpc"])
def test_the_client_gets_the_predictors_answer(trained, ports, tmp_path, api):
    if api == "grpc":
        pytest.importorskip("tensorflow_serving")
    np.savetxt(tmp_path / "cloud.xyz", clouds(200, 3, dtype=float) + 5e6)
    client = [sys.executable, ROOT / "examples" / f"{api}_client.py", tmp_path / "cloud.xyz"]
    name, probability = subprocess.check_output(
        [*client, f"127.0.0.1:{ports[api]}"], text=True
    ).split()
    expected = load(trained("shapes")).predict(tmp_path / "cloud.xyz")
    assert (name, float(probability)) == (
        expected["class_name"],
        pytest.approx(expected["probability"], abs=0.01),
    )
