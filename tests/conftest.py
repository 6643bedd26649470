import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets and files, which the repository does not hold."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("CPNET_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("set CPNET_TEST_DATA to a folder of real data")
    return folder
