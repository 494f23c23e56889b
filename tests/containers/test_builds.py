"""The generated scripts under dash, and the definitions under buildah and Apptainer.

The base image is made here, of busybox and the system's Python. No registry is asked for anything.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import Site, require
from support.containers import TEXT, write_environment
from support.environments import Folder
from support.offline import without_network
from support.python_index import write_wheel
from support.sbom import validate_sbom

# hpcpkg's wheels come from the site's index.
pytestmark = [pytest.mark.real, pytest.mark.timeout(1800)]

PYTHON = "/usr/bin/python3"


def run(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert (done.returncode == 0) == (status == 0), done.stdout + done.stderr
    return done


def containerize(folder, **container):
    site = Site(folder)
    version = Path(require(PYTHON)).resolve().name.removeprefix("python")
    environment = write_environment(
        site, {"python": version, "labels": {"note": TEXT}, **container}
    )
    site.run("-e", environment, "containerize", "-d", folder / "build")
    # The context has to do alone.
    shutil.rmtree(site.repo)
    shutil.rmtree(folder / "sources")
    return folder / "build"


def built_in(result):
    """The packages whose builds finished in a run."""
    return set(re.findall(r"installed +(\w+)@", result.stdout + result.stderr))


def fails_and_goes_on(*command, **options):
    first = run(*command, status=1, **options)
    assert "the first attempt fails" in first.stdout + first.stderr
    assert built_in(first) == {"tool", "toolkit"}
    assert built_in(run(*command, **options)) == {"app"}


def check_contents(prefix):
    assert {path.name for path in (prefix / "software").iterdir()} == {"app", "toolkit"}
    (toolkit,) = (prefix / "software/toolkit").iterdir()
    assert (toolkit / "lib/libcudart.so").read_text() == "toolkit@1.0+fast"
    assert (toolkit / "share/stubs/types.pyi").exists()
    assert (prefix / "view/bin/app").is_symlink()
    names = [name for _, folders, files in os.walk(prefix) for name in folders + files]
    assert [name for name in names if name.startswith("libcuda.")] == []
    validate_sbom((prefix / "sbom.spdx.json").read_text())


def run_scripts(build, prefix, output):
    """Run the build stage with dash as every `sh`, and return the variables that it had."""
    home = build.parent
    (home / "bin").mkdir()
    (home / "bin/sh").symlink_to(require("dash"))
    env = {"PATH": f"{home}/bin:/usr/bin:/bin", "HOME": str(home), "TMPDIR": str(home)}
    fails_and_goes_on("sh", build / "hpcpkg-context/build.sh", prefix, output, env=env)
    return env


def test_the_scripts_under_dash(tmp_path):
    prefix, output = tmp_path / "opt", tmp_path / "final stage"
    env = run_scripts(containerize(tmp_path, prefix=str(prefix)), prefix, output)
    shutil.rmtree(prefix)
    output.rename(prefix)
    check_contents(prefix)
    run("sh", prefix / "check.sh", env=env)
    assert run("sh", prefix / "entrypoint.sh", "app", "a b", env=env).stdout == f"{TEXT}\na b\n"
    (prefix / "externals").write_text("perl /no such/perl\n")
    assert "lacks /no such/perl" in run("sh", prefix / "check.sh", env=env, status=1).stderr


def test_an_image_gets_the_locked_pip_packages_for_its_own_python(tmp_path):
    site, prefix, output = Site(tmp_path), tmp_path / "opt", tmp_path / "final"
    version = Path(require(PYTHON)).resolve().name.removeprefix("python")
    env = Folder(site, "pip: [markupsafe==3.0.2, docopt, ./mine-1.0-py3-none-any.whl]")
    write_wheel(env.path, "mine", "1.0")
    with env.manifest.open("a") as file:
        file.write(f"  container: {{python: '{version}', prefix: '{prefix}'}}\n")
    env.run("containerize", "-d", tmp_path / "build")
    shutil.rmtree(env.path)

    environ = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    script = tmp_path / "build/hpcpkg-context/build.sh"
    run(*without_network(), "sh", script, prefix, output, env=environ)
    shutil.rmtree(prefix)
    output.rename(prefix)
    code = "import docopt, markupsafe._speedups, mine; print(docopt.__version__, mine.VERSION)"
    started = run("sh", prefix / "entrypoint.sh", "python", "-c", code, env=environ)
    assert started.stdout == "0.6.2 1.0\n"
    assert "pkg:pypi/markupsafe@3.0.2" in (prefix / "sbom.spdx.json").read_text()
    assert not (prefix / "software/pip-setuptools").exists()


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """A root file system, of another "distribution" than this machine's."""
    root = tmp_path_factory.mktemp("base")
    root.chmod(0o755)
    for folder in ("bin", "etc", "tmp", "var/tmp", "dev", "proc", "sys", "root"):
        (root / folder).mkdir(parents=True)
    (root / "etc/os-release").write_text("ID=toy\nVERSION_ID=1\n")
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    (root / "etc/group").write_text("root:x:0:\n")
    python = Path(require(PYTHON)).resolve()
    library = Path("/usr/lib", python.name)
    skipped = shutil.ignore_patterns("test", "config-*", "sitecustomize.py", "lib2to3")
    shutil.copytree(library, root / library.relative_to("/"), ignore=skipped)
    programs = [python, require("dash"), require("busybox")]
    compiler_runtime = run(require("g++"), "-print-file-name=libstdc++.so.6").stdout.strip()
    libc = Path(run("g++", "-print-file-name=libc.so.6").stdout.strip()).resolve()
    extra = [libc.with_name(n) for n in ("libpthread.so.0", "libdl.so.2", "librt.so.1")]
    extra.append(os.path.normpath(compiler_runtime))
    users = [*programs, *extra, *library.glob("lib-dynload/*.so")]
    needed = re.findall(r"(/\S+) \(0x", subprocess.getoutput(f"ldd {' '.join(map(str, users))}"))
    for file in {*map(str, [*programs, *extra]), *needed}:
        (root / file[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, root / file[1:])
    links = dict.fromkeys(run("busybox", "--list").stdout.split(), require("busybox"))
    for name, target in {**links, "sh": require("dash"), "python3": python}.items():
        if not os.path.lexists(root / "bin" / name):
            (root / "bin" / name).symlink_to(target)
    return root


@pytest.mark.as_root
def test_buildah_builds_the_dockerfile(base, tmp_path):
    build = containerize(tmp_path, images=dict.fromkeys(("build", "final"), "localhost/base"))
    storage = ["--root", tmp_path / "images", "--runroot", tmp_path / "run", "--storage-driver=vfs"]
    env = {"PATH": os.environ["PATH"], "TMPDIR": str(tmp_path), "BUILDAH_ISOLATION": "chroot"}
    program = [require("buildah"), *storage]

    def buildah(*arguments):
        return run(*program, *arguments, env=env).stdout.removesuffix("\n")

    scratch = buildah("from", "scratch")
    buildah("copy", scratch, base, "/")
    buildah("config", "--env", "PATH=/usr/bin:/bin", scratch)
    buildah("commit", "--rm", scratch, "localhost/base")
    fails_and_goes_on(*program, "build", "--pull-never", "-t", "stack", build, env=env)

    config = json.loads(buildah("inspect", "--type=image", "stack"))["OCIv1"]["config"]
    assert config["Labels"]["note"] == TEXT
    container = buildah("from", "--pull-never", "localhost/stack")
    assert buildah("run", "--user=4321", container, "--", *config["Entrypoint"], "app") == TEXT
    prefix = Path(buildah("mount", container), "opt/hpcpkg")
    check_contents(prefix)
    assert '"os": "toy1"' in (prefix / "hpcpkg.lock").read_text()


@pytest.fixture
def apptainer(tmp_path):
    """Debian 12 has none, so it comes from conda-forge."""
    if found := shutil.which("apptainer"):
        return Path(found)
    folders = ("-r", tmp_path / "conda", "-p", tmp_path / "apptainer")
    run(require("micromamba"), "create", "-qy", *folders, "-c", "conda-forge", "apptainer")
    return tmp_path / "apptainer/bin/apptainer"


@pytest.mark.as_root
def test_apptainer_assembles_the_definition(apptainer, tmp_path):
    """All but %post, which needs every capability of root. dash does its work beforehand."""
    prefix, images = tmp_path / "opt", {"build": tmp_path / "first", "final": tmp_path / "second"}
    sections = {"help": f"%post\nBootstrap: {TEXT}", "runscript": 'app first "$@"'}
    settings = {"images": {stage: str(path) for stage, path in images.items()}}
    build = containerize(
        tmp_path, format="apptainer", prefix=str(prefix), singularity=sections, **settings
    )
    for folder in images.values():
        (folder / "bin").mkdir(parents=True)
        shutil.copy(require("busybox"), folder / "bin/sh")
    run_scripts(build, prefix, images["build"] / "hpcpkg-build/output")

    path = f"{apptainer.parent}:{os.environ['PATH']}"
    env = {"PATH": path, "HOME": str(tmp_path), "APPTAINER_TMPDIR": str(tmp_path)}
    text, posts = re.subn(r"%post\n(    .*\n)+", "", (build / "image.def").read_text())
    assert posts == 2
    (build / "rest.def").write_text(text)
    run(apptainer, "build", "--sandbox", "image", "rest.def", cwd=build, env=env)
    image, records = build / "image", build / "image/.singularity.d"
    assert not (image / "hpcpkg-build").exists()
    assert (records / "runscript.help").read_text().strip() == sections["help"]
    assert json.loads((records / "labels.json").read_text())["note"] == TEXT
    shutil.rmtree(prefix)
    (image / prefix.relative_to("/")).rename(prefix)
    check_contents(prefix)
    start = '. "$0/env/90-environment.sh"; "$0/runscript" "a b"'
    assert run("dash", "-c", start, records).stdout == f"{TEXT}\nfirst\na b\n"
