"""The real apt, pip and micromamba: against indexes on loopback, then against the site's own."""

import hashlib
import json
import os
from pathlib import Path

import pytest

from hpcpkg.fetch.debian import parse_one_line_sources, parse_stanzas, source_stanzas
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.fetch.unpacking import unpack
from hpcpkg.recipe.sources import conda, debian, pypi
from support import require
from support.archives import member, sha256, tar_bytes
from support.fetching import artifact, fetch_error, fetch_one, make_locations
from support.files import listing, write
from support.servers import reply


def probed(locations, source):
    """The size that a probe reports; or else whether the source is "absent" or an "error"."""
    located, missing = Retriever(locations).locate_all([artifact(source)])
    assert not list(locations.downloads.glob(f"sources-v1/{source.digest}/*"))
    if missing:
        return "absent" if missing[0].is_absent else "error"
    return located[artifact(source)].size


def publish_debian(server, suite, *versions):
    """Put releases of "demo" in a suite, and return their sources. Their other files are lost."""
    stanzas, sources = [], []
    for version in versions:
        name, data = f"demo_{version}.orig.tar.gz", version.encode()
        server.files[f"/pool/{name}"] = data
        stanzas.append(
            f"Package: demo\nBinary: demo\nVersion: {version}-1\nDirectory: pool\n"
            f"Checksums-Sha256:\n {sha256(data)} {len(data)} {name}\n"
            f" {sha256(b'x')} 1 demo_{version}-1.debian.tar.xz\n"
        )
        sources.append(debian("demo", name, sha256=sha256(data)))
    text = "\n".join(stanzas).encode()
    server.files[f"/dists/{suite}/main/source/Sources"] = text
    server.files[f"/dists/{suite}/Release"] = (
        f"Suite: {suite}\nComponents: main\nDate: Wed, 01 Jan 2020 00:00:0{len(versions)} UTC\n"
        f"SHA256:\n {sha256(text)} {len(text)} main/source/Sources\n"
    ).encode()
    return sources


@pytest.mark.slow
def test_apt(server, tmp_path):
    require("apt-get")
    write(tmp_path / "etc/sources.list", f"deb [trusted=yes] {server.url} old main\n".encode())
    hook = f'APT::Update::Post-Invoke {{"touch {tmp_path}/hooked";}};'
    config = write(tmp_path / "apt.conf", f'Dir::Etc "{tmp_path}/etc";\n{hook}\n'.encode())
    locations = make_locations(tmp_path, environ={"APT_CONFIG": str(config)})

    def updates():
        return sum(path == "/dists/old/Release" for path, _ in server.requests)

    for source in publish_debian(server, "old", "1.0", "2.0"):
        fetch_one(locations, source)
    assert updates() == 1
    fetch_one(locations, publish_debian(server, "old", "1.0", "2.0", "2.1")[2])
    assert updates() == 2
    (newer,) = publish_debian(server, "new", "3.0")
    assert "without demo_3.0.orig.tar.gz" in fetch_error(locations, newer)
    fetch_one(locations, newer._replace(ref="new"))
    assert not (tmp_path / "hooked").exists()

    listed = publish_debian(server, "old", "4.0.1", "5.0", "6.0", "7.0")
    del server.files["/pool/demo_5.0.orig.tar.gz"]
    server.files["/pool/demo_6.0.orig.tar.gz"] = reply(429)
    assert [probed(locations, source) for source in listed[:3]] == [5, "absent", "error"]
    assert Retriever(locations).fetch_all([artifact(listed[1])])[1][0].is_absent


def test_another_suite_goes_only_to_the_servers_of_releases():
    machine = parse_stanzas(
        "Types: deb\n# note\nURIs: http://a/debian\nSuites: old old-updates\nComponents: main\n"
        "Signed-By:\n key\n .\n\n"
        "Types: deb\nURIs: http://a/security\nSuites: old-security\n\n"
        "Enabled: no\nURIs: http://a/off\nSuites: old\n"
    ) + parse_one_line_sources("# deb http://a/no old\ndeb [arch=amd64] http://a/flat ./ # note")
    uris = [stanza["uris"] for stanza in source_stanzas(machine, "")]
    assert uris == ["http://a/debian", "http://a/security", "http://a/flat"]
    release = {"uris": "http://a/debian", "suites": "new", "components": "main contrib non-free"}
    assert source_stanzas(machine, "new") == [
        {"types": "deb-src", **release, "signed-by": "\n key\n ."}
    ]


@pytest.mark.slow
def test_pip_takes_one_file_for_any_platform_and_runs_nothing(server, tmp_path):
    setup = member("demo-1.0/setup.py", data=f"open({str(tmp_path / 'ran')!r}, 'w')".encode())
    files = {
        "demo-1.0.tar.gz": tar_bytes(setup, compression="gz"),
        "demo-1.0-py2.py3-none-any.whl": b"pure",
        "demo-1.0-cp38-abi3-manylinux_2_17_ppc64le.manylinux2014_ppc64le.whl": b"power",
        "demo-1.0-1-cp314-cp314t-manylinux_2_39_aarch64.whl": b"arm",
    }
    page = ""
    for name, data in files.items():
        server.files[f"/{name}"] = data
        page += f'<a href="/{name}#sha256={sha256(data)}" data-requires-python="&gt;=4">{name}</a>'
    server.files["/simple/demo/"] = reply(200, page.encode(), {"Content-Type": "text/html"})
    environ = {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": f"{server.url}/simple"}
    locations = make_locations(tmp_path, environ=environ)
    sources = [pypi("demo", "1.0", name, sha256=sha256(data)) for name, data in files.items()]
    assert probed(locations, sources[2]) == len(b"power")
    assert probed(locations, pypi("demo", "1.0", "demo-1.0.zip", sha256=sha256(b""))) == "absent"
    server.files["/simple/busy/"] = reply(429)
    assert probed(locations, pypi("busy", "1.0", "busy-1.0.zip", sha256=sha256(b""))) == "error"
    for source in sources:
        assert Path(fetch_one(locations, source).path).read_bytes() == files[source.filename]
    # The recipe's spelling is not the index's; and a name that is nothing like it.
    for number, name in enumerate(["Demo_1.0.tar.gz", "other-1.0.tar.gz"]):
        renamed = sources[0]._replace(location="DEMO", filename=name)
        clean = make_locations(tmp_path / str(number), environ=environ)
        assert probed(clean, renamed) == len(files["demo-1.0.tar.gz"])
        assert Path(fetch_one(clean, renamed).path).name == name
    absent = pypi("demo", "1.0", "demo-1.0.zip", sha256=sha256(b""))
    assert "has no demo-1.0.zip" in fetch_error(locations, absent)
    assert "demo==2.0" in fetch_error(locations, absent._replace(ref="2.0"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize("subdir", ["noarch", "linux-ppc64le"])
def test_micromamba_takes_one_package_without_its_dependencies(server, tmp_path, subdir):
    require("micromamba")
    record = {"name": "demo", "version": "1.0", "build": "h0_1", "build_number": 1}
    record["depends"] = ["needed"]
    name, index = (
        "demo-1.0-h0_1.tar.bz2",
        member("info/index.json", data=json.dumps(record).encode()),
    )
    data = tar_bytes(index, member("lib/a"), compression="bz2")
    record.update(sha256=sha256(data), md5=hashlib.md5(data).hexdigest(), size=len(data))
    for platform in ("noarch", "linux-64", "linux-aarch64", "linux-ppc64le"):
        packages = {name: {**record, "subdir": platform}} if platform == subdir else {}
        if platform == "noarch":
            packages["needed-1.0-h0_1.tar.bz2"] = {**record, "name": "needed", "depends": []}
        listed = {"info": {"subdir": platform}, "packages": packages}
        server.files[f"/conda-forge/{platform}/repodata.json"] = json.dumps(listed).encode()
    server.files[f"/conda-forge/{subdir}/{name}"] = data
    write(tmp_path / ".mambarc", f"channel_alias: {server.url}\n".encode())
    locations = make_locations(tmp_path)
    assert probed(locations, conda(name, sha256=sha256(data))) == len(data)
    assert probed(locations, conda(name, sha256=sha256(b""))) == "error"
    unpack(fetch_one(locations, conda(name, sha256=sha256(data))), tmp_path / "out")
    assert listing(tmp_path / "out") == ["lib/a"]
    assert not [path for path, _ in server.requests if "needed" in path]
    assert "wrong checksum" in fetch_error(locations, conda(name, sha256=sha256(b"")))
    assert "has no" in fetch_error(locations, conda("demo-2.0-0.conda", sha256=sha256(b"")))


REAL = {
    "zlib.h": debian(
        "zlib",
        "zlib_1.2.13.dfsg.orig.tar.bz2",
        sha256="71feb7947e3c00ef125f83b79a4e529bde31171e5babe48b391f06758d1ab0a1",
        suite="bookworm",
    ),
    "markupsafe": pypi(
        "markupsafe",
        "2.1.5",
        "MarkupSafe-2.1.5-cp39-cp39-manylinux_2_17_aarch64.manylinux2014_aarch64.whl",
        sha256="3e53af139f8579a6d5f7b76549125f0d94d7e630761a2111bc431fd820e163b8",
    ),
    "lib": conda(
        "cuda-cudart-dev-12.8.90-h5888daf_1.conda",
        sha256="a25c9ff8aac4aebac31885ff9e00fd196a0695f13f435de1d8dbc2ec8d438043",
    ),
}


@pytest.mark.real
@pytest.mark.parametrize("expected", REAL)
def test_the_sites_own_indexes(tmp_path, expected):
    require({"debian": "apt-get", "conda": "micromamba"}.get(REAL[expected].kind, "sh"))
    locations = make_locations(tmp_path, environ=os.environ, sources=("index",))
    size, fetched = probed(locations, REAL[expected]), fetch_one(locations, REAL[expected])
    assert size == os.path.getsize(fetched.path)
    unpack(fetched, tmp_path / "out")
    assert (tmp_path / "out" / expected).exists()
