"""`create` writes recipes that build."""

import zipfile

import pytest

from hpcpkg.authoring.audit import audit
from hpcpkg.authoring.create import CreateOptions, create_recipe
from hpcpkg.authoring.urls import guess_from, url_template
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.spec import Spec
from hpcpkg.model.version import Version
from support import make_tarball, require
from support.servers import serving

MAIN = {"main.c": '#include <stdio.h>\nint main(void) { return puts("it runs") < 0; }\n'}
PROJECTS = {
    "cmake": {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(demo C)\n"
        "add_executable(demo main.c)\ninstall(TARGETS demo)\n"
    },
    "meson": {"meson.build": "project('demo', 'c')\nexecutable('demo', 'main.c', install: true)\n"},
    "autotools": {
        "configure.ac": "AC_INIT([demo], [1.2])\nAM_INIT_AUTOMAKE([foreign no-dependencies])\n"
        "AC_PROG_CC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "bin_PROGRAMS = demo\ndemo_SOURCES = main.c\n",
    },
    # Its install target ignores the prefix, and so must not be run.
    "makefile": {"Makefile": "demo: main.c ; $(CC) -o demo main.c\ninstall: ; false\n"},
    "generic": {"bin/demo": "#!/bin/sh\necho it runs\n"},
}


def create(site, files, filename="demo-1.2.tar.gz", **options):
    make_tarball(site.folder / filename, files)
    return create_recipe(site.workspace(), str(site.folder / filename), CreateOptions(**options))


@pytest.mark.slow
@pytest.mark.parametrize("system", PROJECTS)
def test_the_recipe_builds(site, system):
    require({"autotools": "automake", "cmake": "cmake", "meson": "meson"}.get(system, "make"))
    created = create(site, {**MAIN, **PROJECTS[system]})
    assert created[:3] == ("demo", Version("1.2"), system)
    assert audit(site.workspace(), [Spec("demo")], solve=False) == []
    site.run("install", "demo")
    assert site.run("run", "demo", "--", "demo").stdout == "it runs\n"


@pytest.mark.slow
def test_a_python_project_builds(site, python_with_headers):
    backend = """
        import zipfile
        def build_wheel(folder, *rest, **more):
            name, info = "demo-1.2-py3-none-any.whl", "demo-1.2.dist-info"
            with zipfile.ZipFile(f"{folder}/{name}", "w", strict_timestamps=False) as wheel:
                wheel.write("shown/__init__.py")
                wheel.write("PKG-INFO", f"{info}/METADATA")
                wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
                wheel.writestr(f"{info}/RECORD", "")
            return name
    """
    files = {
        "pyproject.toml": '[build-system]\nrequires=[]\nbuild-backend="b"\nbackend-path=["."]\n',
        "PKG-INFO": "Name: demo\nVersion: 1.2\n",
        "b.py": backend,
        "shown/__init__.py": "",
    }
    assert create(site, files).name == "py-demo"
    site.run("install", "py-demo")
    site.run("test", "py-demo")


@pytest.mark.slow
def test_a_wheel_and_its_metadata(site):
    wheel = site.folder / "My_Tool-2.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr(
            "My_Tool-2.0.dist-info/METADATA",
            'Name: My.Tool\nSummary: Says """hi""" \\ "bye"\nLicense-Expression: MIT\n'
            'Requires-Dist: PyYAML>=5\nRequires-Dist: rich; extra == "ui"\nRequires-Dist: odd\n',
        )
    result = site.run("create", wheel)
    info = site.workspace().catalog.info("py-my-tool")
    assert info.description == 'Says """hi""" \\ "bye"'
    assert [decl.identifier for decl in info.licenses] == ["MIT"]
    assert not info.versions[0].sources[0].expand
    assert {d.spec.name for d in info.dependencies} == {"python", "python-venv", "py-pyyaml"}
    assert "recipe for: py-odd" in result.stderr


def test_dependencies_and_a_folder_below_the_top(site):
    lists = """
        project(Thing VERSION 3.1 DESCRIPTION "A C thing" LANGUAGES CXX Fortran)
        find_package(ZLIB REQUIRED)
        find_package(Threads REQUIRED)
        # find_package(HDF5 REQUIRED)
        if(WITH_MPI)
          find_package(MPI REQUIRED)
        endif()
    """
    created = create(site, {"src/CMakeLists.txt": lists}, "latest.tar.gz")
    assert (created.name, created.version.text) == ("thing", "3.1")
    info, text = site.workspace().catalog.info("thing"), created.file.read_text()
    own = [d.spec.name for d in info.dependencies if d.origin.file == info.file]
    assert own == ["cxx", "fortran", "zlib-api"]
    assert '# TODO: perhaps needed: depends_on("mpi")' in text
    assert 'root_cmakelists_dir = "src"' in text


@pytest.mark.slow
def test_a_download_makes_a_repository_and_keeps_no_password(site):
    (site.root / "config/repos.yaml").unlink()
    make_tarball(site.folder / "archive", PROJECTS["generic"])
    with serving() as server:
        server.files["/v1.2/demo-1.2.3.tgz"] = (site.folder / "archive").read_bytes()
        server.files["/demo-2.0.tgz"] = b"<html>Log in</html>"
        assert "not an archive" in site.run("create", f"{server.url}/demo-2.0.tgz", status=1).stderr
        assert not (site.root / "repo").exists()
        result = site.run("create", server.url.replace("//", "//me:pw@") + "/v1.2/demo-1.2.3.tgz")
    file = site.root / "repo/packages/demo/package.py"
    assert result.stdout == f"{file}\n"
    assert f'url = "{server.url}/v{{series}}/demo-{{version}}.tgz"' in file.read_text()
    site.run("install", "demo")  # from the cache: the server has gone


@pytest.mark.parametrize(("more", "expected"), [("", ["MIT"]), ("Other terms. " * 100, [])])
def test_a_licence_is_named_only_where_its_text_stands_alone(site, more, expected):
    text = "Permission is hereby granted, free of charge, ...\nThe above copyright notice ...\n"
    create(site, {"LICENSE": more + text})
    assert [decl.identifier for decl in site.workspace().catalog.info("demo").licenses] == expected


def test_a_prepared_configure_goes_before_cmake(site):
    files = dict.fromkeys(("CMakeLists.txt", "configure", "Makefile.in"), "")
    assert create(site, files).system == "autotools"
    assert create(site, files, template="cmake", force=True).system == "cmake"


def test_a_recipe_is_never_lost(site):
    file = create(site, PROJECTS["generic"]).file
    file.write_text("# mine\n")
    with pytest.raises(HpcpkgError, match="there is a recipe at"):
        create(site, PROJECTS["generic"])
    create(site, PROJECTS["generic"], force=True)
    assert file.with_name("package.py.old").read_text() == "# mine\n"


def test_another_folder_becomes_a_repository(site):
    created = create(site, PROJECTS["generic"], repo=str(site.folder / "team"), name="3D-thing")
    assert site.workspace().catalog.info("3d-thing", "local").file == str(created.file)


@pytest.mark.parametrize(
    ("filename", "options", "cause"),
    [
        ("demo.tar.gz", {}, "give its version"),
        ("demo-1.tgz", {"name": "../x"}, "not a valid package name"),
    ],
)
def test_refusals(site, filename, options, cause):
    with pytest.raises(HpcpkgError, match=cause):
        create(site, PROJECTS["generic"], filename, **options)


@pytest.mark.parametrize(
    ("path", "name", "version", "template"),
    [
        ("v2.9/hwloc-2.9.0.tar.bz2", "hwloc", "2.9.0", "v{series}/hwloc-{version}.tar.bz2"),
        ("a/Fmt/archive/refs/tags/v9.1.tar.gz", "fmt", "9.1", None),
        ("a/b/tool/-/archive/1.0/tool-1.0.zip", "tool", "1.0", None),
        ("libevent-2.1.12-stable.tar.gz", "libevent", "2.1.12", None),
        ("boost_1_85_0.tar.bz2", "boost", "1.85.0", "boost_1_85_0.tar.bz2"),
        ("tcl8.6.13-src.tar.gz", "tcl", "8.6.13", "tcl{version}-src.tar.gz"),
        ("hdf5-1.14.0-rc1.tar.gz", "hdf5", "1.14.0-rc1", "hdf5-{version}.tar.gz"),
        ("zlib_1.2.13.dfsg.orig.tar.bz2", "zlib", "1.2.13", None),
        ("openssl-1.1.1w.tar.gz?raw=1", "openssl", "1.1.1w", "openssl-{version}.tar.gz?raw=1"),
        ("2/less-2.tar.bz2", "less", "2", "2/less-{version}.tar.bz2"),
        ("1.5/source.tgz", "source", "1.5", "{version}/source.tgz"),
    ],
)
def test_what_a_url_gives_away(path, name, version, template):
    url = f"https://example.org/{path}"
    assert guess_from(url) == (name, version)
    made = url_template(url, Version(version))
    assert made == (
        f"https://example.org/{template}" if template else url.replace(version, "{version}")
    )
