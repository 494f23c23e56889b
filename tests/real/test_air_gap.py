"""An environment is locked and mirrored here, and installed where there is no network at all."""

import json
import shutil

import pytest

from support import Site
from support.offline import install_offline

SMALL = """\
echo '#include <event2/event.h>
#include <zlib.h>
int main(void) { return !event_get_version() || !zlibVersion(); }' > check.c
view=$HPCPKG_ENV/.hpcpkg-env/view
test -e "$view/lib/libevent.so" && test -e "$view/lib/libz.so"
cc check.c -I"$view/include" -L"$view/lib" -Wl,-rpath,"$view/lib" -levent -lz -o check
./check
"""

LARGE = """\
for program in mpicc protoc; do
    test "$(command -v $program)" = "$HPCPKG_ENV/.hpcpkg-env/view/bin/$program"
done
echo '#include <mpi.h>
int main(void) { int a, b; MPI_Get_version(&a, &b); return a < 3; }' > check.c
mpicc check.c -o check
./check
echo 'syntax = "proto3"; message Ping { int32 rank = 1; }' > ping.proto
protoc --cpp_out=. ping.proto
test -s ping.pb.cc
"""


@pytest.mark.parametrize(
    ("specs", "check"),
    [
        pytest.param(["zlib", "libevent"], SMALL, id="zlib-libevent", marks=pytest.mark.real),
        pytest.param(
            ["openmpi~fortran", "protobuf"],
            LARGE,
            id="openmpi-protobuf",
            marks=[pytest.mark.long, pytest.mark.timeout(4 * 3600)],
        ),
    ],
)
def test_the_folder_alone_installs_the_same_hashes(tmp_path, stack, specs, check):
    near, far = Site(tmp_path / "near"), tmp_path / "far"
    # What other tests have downloaded need not be downloaded again.
    near.run("mirror", "add", "downloaded", stack.root / "cache/downloads")
    near.run("env", "create", "stack")
    near.run("-e", "stack", "add", *specs)
    near.run("-e", "stack", "concretize")
    near.run("-e", "stack", "mirror", "create", "--with-hpcpkg", "-d", near.folder / "mirror")
    locked = (near.root / "environments/stack/hpcpkg.lock").read_bytes()
    far.mkdir()
    (near.folder / "mirror").rename(far / "carried")
    shutil.rmtree(near.folder)

    install_offline(far, far / "carried", check)
    assert (far / ".hpcpkg/environments/stack/hpcpkg.lock").read_bytes() == locked
    found = json.loads((far / "found.json").read_text())
    wanted = json.loads(locked)["graph"]["nodes"]
    assert {node["hash"] for node in found} == {node["hash"] for node in wanted}
    built = {node["name"] for node in found if node["prefix"].startswith(str(far))}
    assert built >= {spec.partition("~")[0] for spec in specs}
