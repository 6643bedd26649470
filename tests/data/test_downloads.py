import functools
import hashlib
import http.server
import shutil
import threading

import pytest

from cpnet_tf import InputError, load_dataset
from cpnet_tf.data import downloads
from cpnet_tf.data.layouts.names import MODELNET10
from tests.support import write_modelnet


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Serves /good/set.zip and a wrong /bad/set.zip on loopback, as the mirrors that are named."""
    write_modelnet(tmp_path / "content" / "modelnet", ("rod", *MODELNET10), 22, 11)
    shutil.make_archive(tmp_path / "good" / "set", "zip", tmp_path / "content")
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad" / "set.zip").write_bytes(b"something else")
    checksum = hashlib.sha256((tmp_path / "good" / "set.zip").read_bytes()).hexdigest()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("CPNET_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def use(*folders):
        mirrors = {f"http://127.0.0.1:{server.server_port}/{name}": checksum for name in folders}
        for name in downloads.ARCHIVES:
            monkeypatch.setitem(downloads.ARCHIVES, name, downloads.Archive("set.zip", mirrors))

    yield use
    server.shutdown()


def test_falls_through_to_a_good_mirror_and_then_uses_the_cache(host, capsys):
    host("missing", "bad", "good")
    assert len(load_dataset("modelnet40").train) == 22
    assert "100%" in capsys.readouterr().err
    host("missing")
    assert load_dataset("modelnet10").schema.class_names == MODELNET10


def test_a_failure_says_what_to_fetch_and_doing_so_works(host, tmp_path):
    host("missing", "bad")
    target = tmp_path / "cache" / "set.zip"
    with pytest.raises(InputError, match=f"wrong checksum.*Fetch set.zip.*save it as {target}"):
        load_dataset("modelnet40")
    shutil.copy(tmp_path / "bad" / "set.zip", target)
    with pytest.raises(InputError, match="does not have the checksum"):
        load_dataset("modelnet40")
    shutil.copy(tmp_path / "good" / "set.zip", target)
    assert len(load_dataset("modelnet40").test) == 11
