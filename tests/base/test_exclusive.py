"""The lock of a file excludes plain flock, as earlier releases take it, and leaves its file."""

import errno
import fcntl
import os

import pytest

from hpcpkg.base.locks.exclusive import exclusive


def test_it_is_an_flock_on_a_file_that_stays_as_it_was(tmp_path):
    (lock := tmp_path / ".a.yaml.lock").write_text("note")
    lock.chmod(0o664)
    with open(lock) as other:
        with exclusive(tmp_path / "a.yaml"), pytest.raises(BlockingIOError):
            fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
        fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert os.path.samestat(os.fstat(other.fileno()), lock.stat())
    assert (lock.read_text(), lock.stat().st_mode & 0o777) == ("note", 0o664)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL])
def test_a_link_is_held_where_there_is_no_flock(tmp_path, monkeypatch, code):
    def refuse(*arguments):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", refuse)
    with exclusive(tmp_path / "a"):
        assert (tmp_path / ".a.lock.held").is_symlink()
    assert os.listdir(tmp_path) == [".a.lock"]
