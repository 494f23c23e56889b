import time

from support import make_tarball


def test_a_tarball_that_is_made_again_later_has_the_same_checksum(tmp_path, monkeypatch):
    archive, files = tmp_path / "lib-1.0.tar.gz", {"notes": "text"}
    first, later = make_tarball(archive, files), time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert make_tarball(archive, files) == first
