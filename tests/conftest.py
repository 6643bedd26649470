import os
from pathlib import Path

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets and files, which the repository does not hold."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("CPNET_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("set CPNET_TEST_DATA to a folder of real data")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["CPNET_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def seeded():
    """Gives a test the same initial weights whichever tests ran before it."""
    import keras

    keras.utils.set_random_seed(0)


@pytest.fixture
def float64():
    import keras

    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("float64")
    yield
    keras.config.set_floatx("float32")
    keras.config.set_dtype_policy("float32")


@pytest.fixture
def cpnet(capsys):
    """Runs a command in this process, and gives its status, output and errors."""
    from cpnet_tf import cli

    def run(*arguments):
        capsys.readouterr()
        status = cli.main([str(argument) for argument in arguments])
        return (status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Gives the folder of a tiny finished run, which tests must leave as it is."""
    from cpnet_tf import cli
    from tests.support import TINY_RUNS

    folders = {}

    def get(name):
        if name not in folders:
            folders[name] = tmp_path_factory.mktemp(name) / "run"
            assert cli.main(["train", f"--out={folders[name]}", "--notest", *TINY_RUNS[name]]) == 0
        return folders[name]

    return get
