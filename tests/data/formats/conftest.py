import pytest

from cpnet_tf.data.formats import read_cloud, read_points
from cpnet_tf.errors import InputError


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes under a name, and returns the path."""

    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def refused():
    """Asserts that both readers refuse a path, in one line that names it and the cause."""

    def refused(path, cause):
        for read in (read_cloud, read_points):
            with pytest.raises(InputError) as caught:
                read(path)
            name, _, message = str(caught.value).partition(": ")
            assert name == str(path)
            assert cause in message
            assert "\n" not in message

    return refused
