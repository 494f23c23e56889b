"""What `containerize` makes of a manifest, short of a build."""

import json

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.concretize.solving import concretize
from hpcpkg.containers.context import plan_image, write_context, write_definition
from hpcpkg.containers.definitions import definition
from hpcpkg.containers.manifest import image_manifest
from hpcpkg.model.parser import parse_spec
from support import Site
from support.containers import write_environment


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("definitions"))
    site.configure("repos", f"repos:: [{site.repo}]")
    write_environment(site)
    return site


def planned(stack, container, **keys):
    folder = stack.folder / "stack"
    manifest = {"specs": ["app"], "container": container, **keys}
    (folder / "hpcpkg.yaml").write_text(json.dumps({"hpcpkg": manifest}))
    workspace = stack.workspace().in_environment(folder)
    return workspace, plan_image(workspace)


@pytest.mark.slow
def test_the_defaults_and_a_dry_run(stack):
    planned(stack, {"os_packages": {"final": ["vim"]}, "strip": True})
    result = stack.run("containerize", "--dry-run", cwd=stack.folder / "stack")
    build, final = result.stdout.split("\nFROM ")[1:]
    assert build.startswith("debian:12 AS build")
    assert "gfortran " in build and "--mount=type=cache" in build
    assert "libgfortran5" in final and "vim" in final and "gcc" not in final
    assert "strip (" in result.stderr
    assert not (stack.folder / "stack/hpcpkg-context").exists()


def test_own_images_get_no_packages_unasked(stack):
    images = {"build": "team/devel:1", "final": "/images/run.sif"}
    text = definition(planned(stack, {"format": "singularity", "images": images})[1].container)
    assert "Bootstrap: docker\nFrom: team/devel:1\n" in text
    assert "Bootstrap: localimage\nFrom: /images/run.sif\n" in text
    assert "install" not in text


def test_the_lock_binds_the_images_solve(stack):
    workspace, image = planned(stack, {})
    keys = image_manifest(workspace, image.lockfile, image.container, [])["hpcpkg"]
    assert keys["specs"] == ["app@=1.0 ^toolkit@=1.0+fast"]
    assert str(stack.folder) not in json.dumps(keys)


def test_a_real_stack_solves_to_the_same_nodes_when_pinned(site):
    folder = site.folder / "stack"
    folder.mkdir()
    (folder / "hpcpkg.yaml").write_text("hpcpkg: {specs: ['hdf5+mpi cflags=-g %gcc ^hwloc@2.9.3']}")
    workspace = site.workspace().in_environment(folder)
    image = plan_image(workspace)
    (pinned,) = image_manifest(workspace, image.lockfile, image.container, [])["hpcpkg"]["specs"]
    assert concretize(site.workspace(), [parse_spec(pinned)]).roots == image.lockfile.graph.roots


@pytest.mark.parametrize(
    ("container", "cause"),
    [
        ({"images": {"os": "debian:21"}}, "debian:21"),
        ({"images": {"build": "a"}}, "both `build` and `final`"),
        ({"images": {"build": "a\nRUN id", "final": "b"}}, "name of an image"),
        ({"images": {"build": "a.sif", "final": "b"}}, "cannot start from a file"),
        ({"images": {"build": "a", "final": "b"}, "os_packages": {"final": "c"}}, "`command`"),
        ({"os_packages": {"build": ["git; id"]}}, "name of one package"),
        ({"labels": {"note": "two\nlines"}}, "one line"),
        ({"labels": {"a b": "c"}}, "a name of letters"),
        ({"format": "apptainer", "labels": {"note": "{{ x }}"}}, "for a variable"),
        ({"prefix": "/opt/my stack"}, "absolute path"),
        ({"prefix": "/usr"}, "belongs to the image's system"),
        ({"python": "2.7"}, "Python version"),
        ({"lables": {}}, "lables"),
    ],
)
def test_what_a_definition_cannot_carry_is_refused(stack, container, cause):
    with pytest.raises(HpcpkgError, match=cause) as refusal:
        planned(stack, container)
    assert "hpcpkg.yaml" in refusal.value.cause


def test_a_working_tree_is_refused(stack, tmp_path):
    with pytest.raises(HpcpkgError, match="app is in develop mode"):
        planned(stack, {}, develop={"app": {"path": str(tmp_path)}})


def test_the_users_files_are_kept(stack, tmp_path):
    workspace, image = planned(stack, {})
    (tmp_path / "Dockerfile").write_text("FROM mine\n")
    (tmp_path / "hpcpkg-context").mkdir()
    with pytest.raises(HpcpkgError, match="Dockerfile is in the way"):
        write_definition(workspace, image, tmp_path)
    with pytest.raises(HpcpkgError, match="hpcpkg-context is in the way"):
        write_context(workspace, image, tmp_path)
    assert (tmp_path / "Dockerfile").read_text() == "FROM mine\n"


def test_a_definition_that_was_edited_is_set_aside(stack, tmp_path):
    path = write_definition(*planned(stack, {}), tmp_path / "image")
    write_definition(*planned(stack, {"labels": {"a": "https://ann:secret@host"}}), path.parent)
    assert (list(path.parent.iterdir()), path.stat().st_mode & 0o777) == ([path], 0o600)
    path.write_text(edited := path.read_text() + "RUN true\n")
    write_definition(*planned(stack, {}), path.parent)
    assert path.with_name("Dockerfile.kept").read_text() == edited
