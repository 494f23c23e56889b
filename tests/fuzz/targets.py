"""The readers that are fuzzed. Anything but a result or an ``HpcpkgError`` is a fault."""

import gzip
import io
import json
import os
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from fuzz.mutation import mutated_bytes, mutated_document, mutated_spec
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.listings import read_listing
from hpcpkg.base.ownership import remove_tree
from hpcpkg.base.records import parse_json, reading_fields
from hpcpkg.base.symbols import read_functions, read_interface, read_object_code
from hpcpkg.build.develop.patches import read_applied
from hpcpkg.build.inspection.fatbin import ptx_version
from hpcpkg.build.inspection.provenance import compilers_of
from hpcpkg.buildcache.keeplist import read_keeplist
from hpcpkg.buildcache.summary import Summary, pack_summary
from hpcpkg.config.layers import SECTIONS
from hpcpkg.config.show import yaml_lines
from hpcpkg.containers.settings import read_container
from hpcpkg.environment_files.env_vars import expand_env_vars
from hpcpkg.environment_files.environment import Environment
from hpcpkg.environment_files.lockfile import lockfile_text, parse_lockfile
from hpcpkg.environment_files.spack_lock import parse_spack_lock
from hpcpkg.environments.changes.history import parse_state
from hpcpkg.environments.group_solving import workspace_for
from hpcpkg.environments.venv.scripts import read_script
from hpcpkg.environments.views import read_views
from hpcpkg.fetch.debian_update import listed_files
from hpcpkg.fetch.unpacking import unpack
from hpcpkg.host.cluster_gpus import parse_sinfo
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.envops import apply_ops
from hpcpkg.model.host import Host
from hpcpkg.model.node import Node
from hpcpkg.model.parser import parse_spec, parse_specs
from hpcpkg.model.source import Fetched, Source
from hpcpkg.model.template import Template
from hpcpkg.shell.env_vars import env_vars_code
from hpcpkg.store import Store
from hpcpkg.store.credentials import read_credentials
from hpcpkg.store.replacements import read_replacement
from hpcpkg.workspace import Workspace
from support import CHECKOUT, PLATFORM
from support.archives import link, member, tar_bytes
from support.cuda import fatbin
from support.graphs import make_graph, make_node
from support.programs import compile_c
from support.spack_locks import spack_lock

SAMPLES = Path(__file__).with_name("samples")
(SUMMARY,) = CHECKOUT.glob("tests/formats/cache-summary-1/*/entries/*.summary")


class Target(NamedTuple):
    read: Callable  # of a scratch folder and the input
    mutate: Callable
    samples: list

    def check(self, folder, data):
        """Whether ``data`` is accepted."""
        with suppress(HpcpkgError):
            self.read(folder, data)
            return True
        return False


def read_specs(folder, data):
    for spec in parse_specs(os.fsdecode(data)):
        try:
            again = parse_spec(str(spec))
        except HpcpkgError as error:
            raise AssertionError(f"{spec} cannot be read back: {error}") from None
        assert again == spec, spec


def read_template(folder, data):
    template, node = Template(os.fsdecode(data)), make_node("app", variants={"a": "../b"})
    spec = Concrete(make_graph(node), node)
    template.expand(spec, lambda node: folder)
    assert template.expand_path(spec).count("/") == template.substitute(lambda _: "").count("/")


def read_hashes(folder, data):
    (folder / "keeplist").write_bytes(data)
    return read_keeplist(folder / "keeplist")


def read_section(name, folder, data):
    path = folder / name / "config" / f"{name}.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    config = Workspace(folder / name, environ={"HOME": "/home/ann"}).config
    shown = [text for _, text in yaml_lines(name, config.section(name))]
    config.check(name)
    if name == "machines":
        for machine in config.machines.values():
            machine.as_host(Host(PLATFORM))
    return shown


def read_environment(folder, data):
    (folder / "hpcpkg.yaml").write_bytes(data)
    workspace = Workspace(folder / "root", environ={"HPCPKG_SOURCES": "cache"})  # no server
    environment = Environment(folder, workspace)
    vars(workspace).update(environment=environment, local_host=Host(PLATFORM))
    manifest = environment.manifest
    return (
        environment.groups,
        read_views(environment),
        environment.pip_list,
        manifest.develop,
        expand_env_vars(manifest.env_vars, {"HOME": "/home/ann"}),
        env_vars_code(manifest.env_vars),
        read_container(manifest, "", ()),
        [workspace_for(workspace, group).config.packages for group in environment.groups],
    )


def read_spack_lockfile(folder, data):
    lockfile = parse_spack_lock(data, "spack.lock")
    return [str(node) for node in lockfile.graph.in_order()], [str(r.spec) for r in lockfile.roots]


def read_requirements(folder, data):
    (folder / "requirements.txt").write_bytes(data)
    (folder / "limits.txt").write_text("numpy<3")
    (folder / "setup.py").touch()
    (folder / "hpcpkg.yaml").write_text("hpcpkg: {pip: [rich, -r requirements.txt]}")
    pip_list = Environment(folder, Workspace(folder / "root", environ={})).pip_list
    allowed = [item.allows("1.0") for item in pip_list.constraints if item.project]
    return pip_list.lines(folder), pip_list.hashes, pip_list.projects_digest, allowed


def resealed(data):
    """A lockfile with its hashes made to fit, so that the checks beyond theirs are reached."""
    with suppress(Exception):
        for _ in range(3):
            for node in json.loads(data)["graph"]["nodes"]:
                if len(node["hash"]) == 32:
                    data = data.replace(
                        node["hash"].encode(), Node.from_json(node).with_hash().hash.encode()
                    )
    return data


def read_lockfile(folder, data):
    lockfile = parse_lockfile(resealed(data), "fuzzed")
    assert parse_lockfile(lockfile_text(lockfile).encode(), "again").roots == lockfile.roots
    for node in lockfile.graph.in_order():
        assert Store("/store").home(node).parts[:-2] == ("/", "store")
        os.fsencode(f"{node} {node.platform} {node.dev_path} {Store('/store').prefix_for(node)}")
        for text in (f"{node.name}@1: +a cflags=-g %gcc ^zlib", "mpi@2:", "%c=gcc", "os=a"):
            Concrete(lockfile.graph, node).matches(parse_spec(text))


def read_state(folder, data):
    return parse_state(data, "fuzzed").parsed()


def read_python_script(folder, data):
    (folder / "script").write_bytes(data)
    if read_script(folder / "script") is None:
        raise HpcpkgError("not Python's")


def read_archive(folder, data):
    (folder / "archive").write_bytes(data)
    remove_tree(folder / "stage")
    source = Source("url", "", "0", filename="archive")
    unpack(Fetched(source, str(folder / "archive")), folder / "stage/tree")
    assert os.listdir(folder / "stage") == ["tree"]


def mutated_archive(random, data):
    changed = bytearray(mutated_bytes(random, data))
    for start in range(0, len(changed) - 511, 512):
        if changed[start + 257 : start + 262] == b"ustar":
            changed[start + 148 : start + 156] = b" " * 8
            changed[start + 148 : start + 155] = b"%06o\0" % sum(changed[start : start + 512])
    return bytes(changed)


def sample_archives():
    tar = tar_bytes(
        member("top/é", data=b"text"),
        member("top/again", tarfile.LNKTYPE, linkname="top/é"),
        link("top/link", "again"),
    )
    tar = tar.rstrip(b"\0")
    tar += bytes(-len(tar) % 512 + 512)
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr(zipfile.ZipInfo("top/"), "")
        archive.writestr(zipfile.ZipInfo("top/é"), "text" * 9, zipfile.ZIP_DEFLATED)
    compressed = (SAMPLES / "readme.tar.Z").read_bytes()
    return [tar, gzip.compress(tar, mtime=0), compressed, zipped.getvalue()]


def read_view_listing(folder, data):
    (folder / "listing").write_bytes(data)
    listing = read_listing(folder / "listing")
    if listing is None:
        raise HpcpkgError("no listing")
    return [listing.covers(entry.name, entry) for entry in os.scandir(folder)]


def read_module_credentials(folder, data):
    (folder / "credentials").write_bytes(data)
    return apply_ops({}, read_credentials(folder / "credentials"))


def read_applied_patches(folder, data):
    (folder / "applied").write_bytes(data)
    return read_applied(folder / "applied")


def read_debian_list(folder, data):
    if not list(listed_files(data.decode(errors="replace").splitlines(keepends=True), "http://h")):
        raise HpcpkgError("no files")


def read_sinfo(folder, data):
    if not parse_sinfo(data.decode(errors="replace")):
        raise HpcpkgError("no GPUs")


def read_library(folder, data):
    (folder / "library").write_bytes(data)
    if not (ptx_version(folder / "library") and compilers_of([folder / "library"])):
        raise HpcpkgError("no kernels, or no compiler")


def read_symbols(folder, data):
    (path := folder / "binary").write_bytes(data)
    if not any([*read_interface(path), read_functions(path), read_object_code(path)]):
        raise HpcpkgError("no symbols")


def compiled_samples():
    """A small shared library with symbol versions, and a static one."""
    with TemporaryDirectory() as folder:
        code = "int puts(const char *); int f(void) { return puts(0); }"
        shared = compile_c(
            code,
            Path(folder, "a.so"),
            "-shared",
            "-Wl,--default-symver,-soname,a.so,-z,noseparate-code",
        )
        member = compile_c(code, Path(folder, "a.o"), "-c").read_bytes()
        return [
            shared.read_bytes(),
            b"!<arch>\n" + b"%-48s%-10d`\n" % (b"a.o/", len(member)) + member,
        ]


def read_replaced(folder, data):
    (folder / "record").write_bytes(data)
    return read_replacement(folder / "record")


def sample_library():
    """An ELF file with nothing but a compiler's comment and an empty kernel."""
    kernel = bytearray(fatbin("compute_70", "sm_70"))
    struct.pack_into("<H", kernel, 16 + 26, 8)
    names, comment = b"\0.names\0.comment\0", b"GCC: (GNU) 12.2.0\0"
    body = names + comment + kernel
    fields = (3, 62, 1, 0, 0, 64 + len(body), 0, 64, 56, 0, 64, 3, 1)
    header = struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", *fields)
    sections = [(0, 0, 0, 0), (1, 3, 64, len(names)), (8, 1, 64 + len(names), len(comment))]
    return header + body + b"".join(struct.pack("<II16xQQ24x", *each) for each in sections)


def read_summary(folder, data):
    summary = Summary(data, lambda message, signature: None)
    for name in summary.packages:
        summary.builds(name)
        for node_hash in summary.needed(name):
            list(summary.users(name, node_hash))


def summary_parts():
    """The sample's parts, as one JSON document."""
    first, _, body = SUMMARY.read_bytes().partition(b"\n")
    places = json.loads(json.loads(first)["record"])["parts"]
    parts = {name: json.loads(zlib.decompress(body[a:b])) for name, (a, b) in places.items()}
    return json.dumps(parts).encode()


def read_summary_parts(folder, data):
    """Parts that are damaged, though they are signed."""
    with reading_fields("the parts"):
        parts = {k: json.dumps(v).encode() for k, v in parse_json(data, "the parts").items()}
    read_summary(folder, pack_summary([], {}, parts, lambda message: ""))


def _document(read, path):
    return Target(read, mutated_document, [path.read_bytes()])


SPECS = [
    b"app@git.fix/x=2.1 ^lib commit=abcdef0",
    b"site.hwloc@2.4:2.9,=3 +cuda ~~pci cuda_arch:=sm_70,8.0 target=x86_64: /ab12",
    b"app cflags=='-O2 -DA=\"b c\"' %c,cxx=clang@17 ^[virtuals=mpi deptypes=link] mpich zlib",
    b"app arch=linux-debian12-zen3 ^[when='+a %[when=@2] gcc'] lib host_glibc=2.28: a=\"b c\"",
]
TEMPLATES = [b"{name}/{@version.up_to_2}{%compiler}-{^mpi.name}\\{{variants.a.value}{/hash:7}"]
SPACK_NODES = {
    "a": ("app@git.main=1.0", {"mpi": True, "libs": ["a"], "commit": "a" * 40}, ["mpi=m"]),
    "m": ("mpich@4", {"external": "/opt/mpich"}, []),
}
SPACK_LOCKS = [spack_lock(n, {"app+mpi %gcc": "a"}, SPACK_NODES).encode() for n in (2, 3, 5, 7)]
REQUIREMENTS = [
    b"# All.\nfsspec[http]>=2024,!=2025.1 ; python_version >= '3.9'\n-c limits.txt\n-e .[test]\n",
    b"--extra-index-url https://${USER}:${TOKEN}@example.org/simple\n--no-binary mpi4py\n-f .\n",
    b"six==1.16.0 \\\n  --hash=sha256:" + b"0" * 64 + b"\na @ git+https://example.org/a@main\n",
]
DEBIAN_LIST = b"Package: a\nChecksums-Sha256:\n " + b"0" * 64 + b" 12 a.tgz\nDirectory: pool/a\n\n"
TARGETS = {
    "spec": Target(read_specs, mutated_spec, SPECS),
    "template": Target(read_template, mutated_spec, TEMPLATES),
    **{n: _document(partial(read_section, n), SAMPLES / f"{n}.yaml") for n in SECTIONS},
    "environment": _document(read_environment, SAMPLES / "environment.yaml"),
    "lockfile": _document(read_lockfile, CHECKOUT / "tests/formats/lockfile-1.json"),
    "pip-lockfile": _document(read_lockfile, CHECKOUT / "tests/formats/lockfile-2.json"),
    "remote-lockfile": _document(read_lockfile, CHECKOUT / "tests/formats/lockfile-3.json"),
    "spack-lock": Target(read_spack_lockfile, mutated_document, SPACK_LOCKS),
    "requirements": Target(read_requirements, mutated_spec, REQUIREMENTS),
    "state": _document(read_state, CHECKOUT / "tests/formats/history-1/1.json"),
    "listing": _document(read_view_listing, CHECKOUT / "tests/formats/listing-1.json"),
    "tree-listing": _document(read_view_listing, CHECKOUT / "tests/formats/listing-2.json"),
    "credentials": _document(
        read_module_credentials, CHECKOUT / "tests/formats/credentials-1.json"
    ),
    "applied": _document(read_applied_patches, CHECKOUT / "tests/formats/applied-1.json"),
    "keeplist": Target(read_hashes, mutated_spec, [b"# kept\r\n/abcdefg2\nabcdefg # app\n"]),
    "summary": Target(read_summary, mutated_bytes, [SUMMARY.read_bytes()]),
    "summary-parts": Target(read_summary_parts, mutated_document, [summary_parts()]),
    "archive": Target(read_archive, mutated_archive, sample_archives()),
    "script": Target(read_python_script, mutated_spec, [b"#!/usr/bin/env -S python3 -O\npass\n"]),
    "sinfo": Target(read_sinfo, mutated_bytes, [b"big gpu:a100:4(S:0-1),gpu:2 milan,v100\n"]),
    "debian-list": Target(read_debian_list, mutated_bytes, [DEBIAN_LIST]),
    "symbols": Target(read_symbols, mutated_bytes, [*compiled_samples()]),
    "replacement": _document(read_replaced, CHECKOUT / "tests/formats/replacement-1.json"),
    "relinked-lockfile": _document(
        read_lockfile, CHECKOUT / "tests/formats/lockfile-1-relinked.json"
    ),
    "library": Target(read_library, mutated_bytes, [sample_library()]),
}
