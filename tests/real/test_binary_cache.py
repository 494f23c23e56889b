"""Open MPI and protobuf are pushed, and pulled by another user who cannot see the first root."""

import os
import pwd
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from hpcpkg.recipe.smoke import ON_THIS_HOST
from support import CHECKOUT, HPCPKG, Stack, require, skip_outside_ci
from support.real_mpi import EXPECTED_OUTPUT

pytestmark = [pytest.mark.real, pytest.mark.timeout(3600)]

HIDE = 'mount -t tmpfs none "$1"; shift; exec "$@"'
PULL_AND_RUN = """
    test -z "$(ls -A "$FIRST_ROOT")"
    "$@" mirror add team ../cache
    "$@" key trust ../key.pub
    "$@" install --cache-only openmpi protobuf
    code=$("$@" load --sh openmpi protobuf)
    eval "$code"
    env | grep _PREFIX= || true
    mpicc ../sum.c -o sum
    mpirun -n 2 ./sum
    env -i /usr/bin/ldd ./sum "$(command -v protoc)"
    "$@" test openmpi protobuf hwloc libevent >&2
    "$@" verify
"""


@pytest.fixture(scope="module")
def shared(stack, openmpi):
    """A folder with a short path, open to all, that holds the cache and its public key."""
    specs = [f"openmpi{openmpi}", f"protobuf{stack.install('protobuf')}"]
    with tempfile.TemporaryDirectory(prefix="", dir="/tmp") as name:
        folder = Path(name)
        keygen = [require("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"]
        subprocess.run(keygen, check=True)
        stack.run("buildcache", "push", "--key", folder / "key", folder / "cache", *specs)
        shutil.copy(CHECKOUT / "repo/packages/openmpi/check.c", folder / "sum.c")
        folder.chmod(0o755)
        yield folder


def launcher(first_root, user):
    """The start of a command line that runs as ``user``, with ``first_root`` empty."""
    unshare = [require("unshare"), "--mount", *["--map-root-user"] * (os.geteuid() != 0)]
    command = [*unshare, "sh", "-ec", HIDE, "sh", first_root]
    if user:
        ids = [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
        command += [require("setpriv"), *ids]
    probe = subprocess.run([*command, "env", *HPCPKG, "--version"], capture_output=True, text=True)
    if probe.returncode:
        skip_outside_ci(f"hpcpkg cannot run in a mount namespace as that user: {probe.stderr}")
    return command


@pytest.mark.parametrize(
    ("login", "name"),
    [
        pytest.param("", "own" * 50, id="same user, longer"),
        pytest.param("nobody", "long" * 40, id="another user, longer", marks=pytest.mark.as_root),
        pytest.param("nobody", "s", id="another user, shorter", marks=pytest.mark.as_root),
    ],
)
def test_two_ranks_agree_after_a_pull(stack, shared, login, name):
    root, user = shared / name, pwd.getpwnam(login) if login else None
    assert (len(str(root)) < len(str(stack.root))) == (name == "s")
    root.mkdir()
    if user:
        os.chown(root, user.pw_uid, user.pw_gid)
    places = {"HOME": root, "HPCPKG_ROOT": root, "FIRST_ROOT": stack.root}
    stage = ["-c", f"config:build_stage::[{root}/stage]"]
    result = subprocess.run(
        [*launcher(stack.root, user), "sh", "-ec", PULL_AND_RUN, "sh", *HPCPKG, *stage],
        env={"PATH": os.environ["PATH"], "HPCPKG_SOURCES": "cache", **places, **ON_THIS_HOST},
        cwd=root,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr

    pulled = re.findall(r"installed (\w+)@\S+ from the cache team", result.stderr)
    assert sorted(pulled) == ["hwloc", "libevent", "openmpi", "protobuf", "zlib"]
    lines = result.stdout.splitlines()
    assert sorted(line for line in lines if line.startswith(("rank", "every"))) == EXPECTED_OUTPUT
    assert any(line.startswith("OPAL_PREFIX=") for line in lines) == (name != "s")
    loaded = dict(re.findall(r"(lib\w+)\S* => (\S+)", result.stdout))
    for library in ("libmpi", "libhwloc", "libevent_core", "libz", "libprotobuf"):
        assert loaded[library].startswith(f"{root}/store/")
        assert os.stat(loaded[library]).st_uid == (user.pw_uid if user else os.geteuid())


def test_loading_one_open_mpi_does_not_redirect_another(stack, openmpi, shared, tmp_path):
    other = Stack(tmp_path)
    other.configure("config", f"config: {{install_tree: {shared / 'o'}}}")
    other.run("mirror", "add", "team", shared / "cache")
    other.run("key", "trust", shared / "key.pub")
    other.run("install", "--cache-only", "openmpi")
    for loaded, used in ((stack, other), (other, stack)):
        prefix = used.prefix(openmpi)
        script = f"""
            {prefix}/bin/mpicc --showme:incdirs
            {prefix}/bin/mpicc {shared}/sum.c -o sum
            {prefix}/bin/mpirun -n 2 ./sum
        """
        headers, *printed = loaded.shell(openmpi, script, tmp_path).splitlines()
        assert Path(headers) == prefix / "include"
        assert sorted(printed) == EXPECTED_OUTPUT
