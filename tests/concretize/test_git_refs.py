"""Branches, tags and commits: from a spec or a recipe to the commit that is built."""

import json
import shutil
import socket

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.concretize.git_refs import NoSuchRef, UnresolvedRefs, current_commits
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.solving import concretize
from hpcpkg.containers.context import plan_image
from hpcpkg.containers.manifest import image_manifest
from hpcpkg.environments.locking import lock
from hpcpkg.install.installer import install, install_graph
from hpcpkg.mirrors.create import mirror_graph
from hpcpkg.model.parser import parse_spec
from hpcpkg.sbom.inventory import component_of
from hpcpkg.solver.checker import check_graph
from hpcpkg.solver.errors import SolveError
from support.archives import make_tarball
from support.files import write
from support.git import commit, git
from support.reporting import WarningCollector
from support.spack_recipes import SpackRepo

pytestmark = pytest.mark.slow

COPY = """
def install(self, ctx):
    import shutil
    shutil.copytree(ctx.source, ctx.prefix / "share")
"""


class Project:
    """The package `lib`, with a release, a branch and a tag, and `app`, which needs it."""

    def __init__(self, site):
        self.site, self.folder = site, site.folder / "lib.git"
        self.first = commit(self.folder, {"says": "first"})
        git(self.folder, "tag", "-a", "-m", "Release", "v0.9")
        git(self.folder, "tag", "lib-1_5")
        git(self.folder, "branch", "feature/x")
        self.tip = commit(self.folder, {"says": "second"})
        self.recipe(self.folder.as_uri())
        site.recipe("app", 'depends_on("lib")')

    def recipe(self, url, more=""):
        body = f'git = {url!r}\nversion("3.0", branch="main")\nversion("0.9", tag="v0.9")\n'
        self.site.recipe("lib", body + more + COPY, files={"says": "release"})

    def solve(self, text, options=SolveOptions(), **settings):  # noqa: B008
        workspace, spec = self.site.workspace(**settings), parse_spec(text)
        graph = concretize(workspace, [spec], options)
        assert check_graph(graph, [spec], workspace.catalog, workspace.host) == []
        return next(node for node in graph.nodes.values() if node.name == "lib")

    def install(self, text, **settings):
        """What the installed `lib` says."""
        workspace = self.site.workspace(**settings)
        graph = install(workspace, [parse_spec(text)])
        lib = next(node for node in graph.nodes.values() if node.name == "lib")
        return (workspace.store.prefix_for(lib) / "share/says").read_text()

    def hide(self):
        self.folder.rename(self.folder.with_suffix(".away"))

    def unhide(self):
        self.folder.with_suffix(".away").rename(self.folder)


@pytest.fixture
def project(site):
    return Project(site)


def test_each_form_gets_its_version_and_commit(project):
    first, tip = project.first, project.tip
    for text, version, id in [
        ("lib", "1.0", ""),  # not the branch, though it has the highest number
        ("lib@3.0", "3.0", tip),
        ("lib@git.main", "3.0", tip),
        ("lib@0.9", "0.9", first),  # an annotated tag is peeled
        ("lib@git.v0.9", "0.9", first),
        ("lib@git.lib-1_5", "git.lib-1_5=1.5", first),
        ("lib@git.main=1.0", "git.main=1.0", tip),
        ("app ^lib@git.feature/x=7.7", "git.feature/x=7.7", first),
        (f"lib@git.{first}=1.0", f"git.{first}=1.0", first),
        (f"app ^lib@1.0 commit={first}", f"git.{first}=1.0", first),
        (f"lib commit={first}", f"git.{first}=3.0", first),
        (f"lib@git.main=2 commit={first}", "git.main=2", first),
    ]:
        node = project.solve(text)
        assert (node.version_text, node.commit, node.inputs.source[: len(id)]) == (version, id, id)
        assert parse_spec(node.label).hash == node.short_hash
    assert project.solve("lib@git.main") == project.solve("lib@3.0")


def test_a_ref_counts_as_its_version_wherever_it_is_asked_for(project, site):
    project.recipe(project.folder.as_uri(), 'variant("new", default=True, when="@7:")\n')
    site.recipe("old", 'depends_on("lib@:5")')
    site.recipe("edge", 'depends_on("lib@git.feature/x=8")')
    assert project.solve("lib@git.main=7.1").variants == {"new": True}
    assert project.solve("edge").version_text == "git.feature/x=8"
    with pytest.raises(SolveError, match="cannot be satisfied") as caught:
        project.solve("old ^lib@git.main=7.1")
    assert "lib@git.main=7.1" in caught.value.details[0]
    assert "needs lib@:5" in "".join(caught.value.details)

    site.configure("packages", 'packages: {lib: {require: "@git.feature/x=1.0"}}')
    assert project.solve("app").commit == project.first
    site.configure("packages", f"packages: {{lib: {{require: commit={project.first}}}}}")
    assert project.solve("lib@1.0").version_text == f"git.{project.first}=1.0"
    site.configure("packages", 'packages: {lib: {require: "@git.feature/x"}}')
    with pytest.raises(SolveError) as caught:
        project.solve("app")
    assert "lib@git.feature/x=VERSION" in "".join(caught.value.details)


def test_bad_requests_name_their_cause(project, site):
    site.recipe("plain", files={"a": "b"})
    site.recipe("binary")
    site.configure("packages", "packages: {binary: {package_attributes: {git: /src/binary}}}")
    for text, cause, hint in [
        ("lib@git.feature/x", "which version", "lib@git.feature/x=VERSION"),
        (f"lib@git.{project.first}", "which version", "=VERSION"),
        ("lib@git.mian=2", "no branch or tag mian", "did you mean main"),
        ("lib@git.x=2", "no branch or tag x", "ls-remote"),  # git matches the end of feature/x
        (f"lib@git.{project.first[:8]}=2", "no branch or tag", "40 digits"),
        (f"lib commit={project.first[:8]}", "too short", "40 digits"),
        ("plain@git.main=2", "needs a git repository", "package_attributes:git"),
        ("binary@git.main=2", "would not use the checkout", "no source of their own"),
        ("mpi@git.main=2", "virtual", "providers"),
    ]:
        with pytest.raises(HpcpkgError, match=cause) as caught:
            project.solve(text)
        assert hint in caught.value.hint
    with pytest.raises(HpcpkgError, match="cannot be fetched") as caught:
        project.install(f"lib@1.0 commit={'0' * 40}")
    assert "has no commit" in "".join(caught.value.details)


def test_a_checkout_and_a_release_are_never_taken_for_each_other(project, site):
    assert project.install("app ^lib@git.main=1.0") == "second"
    assert project.install("lib@3.0") == "second"
    by_hash = site.workspace().store.one_matching(parse_spec("app")).node.label
    assert project.install("app") == "release"
    assert project.solve("lib@git.feature/x=1.0").commit == project.first

    # An install by name follows the branch, and one by hash does not.
    third = commit(project.folder, {"says": "third"})
    assert project.install(by_hash) == "second"
    assert project.install("app ^lib@git.main=1.0") == "third"
    store = site.workspace().store
    assert store.one_matching(parse_spec("lib@1.0")).node.git is None
    receipt = store.one_matching(parse_spec(f"lib commit={third[:7]}"))
    assert (receipt.sources[0].digest, receipt.node.git.ref) == (third, "main")
    with pytest.raises(HpcpkgError, match="matches 2") as caught:
        store.one_matching(parse_spec("lib@git.main=1.0"))
    assert f"commit={third[:7]}" in "".join(caught.value.details)
    states = current_commits(site.workspace(), [each.node for each in store.named("lib")])
    assert [state.commit for state in states.values()] == [third] * 3

    project.hide()
    reporter = WarningCollector()
    assert project.install("lib@git.main=1.0", reporter=reporter) == "third"
    assert f"going on with commit {third[:7]}" in "".join(reporter.messages)
    assert project.solve("lib@git.main=1.0", SolveOptions(fresh=True)).is_unresolved


def environment(site, *specs):
    write(site.folder / "env/hpcpkg.yaml", json.dumps({"hpcpkg": {"specs": specs}}))
    return site.folder / "env"


def test_a_lockfile_keeps_its_commit_until_it_is_told_to_move(project, site):
    def locked(*specs, options=SolveOptions(), force=False):  # noqa: B008
        workspace = site.workspace().in_environment(environment(site, *specs))
        result = lock(workspace, options, force=force)
        assert [str(root.spec) for root in workspace.environment.lockfile.roots] == list(specs)
        (lib,) = (node for node in result.lockfile.graph.nodes.values() if node.name == "lib")
        return lib.commit, [change.reason for change in result.changes]

    project.recipe(project.folder.as_uri(), 'variant("fast", default=False)\n')
    root = "app ^lib@git.main=1.0"
    assert locked(root) == (project.tip, [])
    third = commit(project.folder, {"says": "third"})
    assert locked(root) == (project.tip, [])
    assert locked(f"{root}+fast")[0] == project.tip
    moved = locked(f"{root}+fast", options=SolveOptions(fresh=True))
    assert moved == (third, ["its git ref main has moved", "it depends on lib"])
    fourth = commit(project.folder, {"says": "fourth"})
    assert locked(f"{root}+fast", force=True)[0] == fourth
    assert locked("app") == ("", ["nothing asks for lib@git.main=1.0 any more"])


def test_out_of_reach_only_install_refuses_and_a_mirror_serves_the_locked_commit(project, site):
    env, mirror = environment(site, "app ^lib@git.main=2.1"), site.folder / "mirror"
    project.hide()
    solved = site.run("-e", env, "concretize")
    assert "the git ref main of lib is unresolved" in solved.stderr
    assert "out of reach" in solved.stderr
    refused = site.run("-e", env, "install", status=1)
    assert "cannot install lib@git.main=2.1: the git ref is unresolved" in refused.stderr
    assert not site.workspace().store.all()

    project.unhide()
    assert "main is resolved" in site.run("-e", env, "mirror", "create", "-d", mirror).stderr
    assert project.tip in (env / "hpcpkg.lock").read_text()
    commit(project.folder, {"says": "third"})
    project.hide()
    (site.root / "cache/downloads").rename(site.folder / "old-downloads")
    site.configure("mirrors", f"mirrors: {{here: {json.dumps(str(mirror))}}}")
    site.configure("modules", "modules: {enable: [tcl], tcl: {hash_length: 0}}")
    assert "unresolved" not in site.run("-e", env, "install").stderr
    assert (site.prefix("lib@git.main=2.1") / "share/says").read_text() == "second"
    (found,) = json.loads(site.run("find", "--json", "lib@git.main").stdout)
    assert (found["version"], found["git"]["commit"]) == ("2.1", project.tip)
    assert project.tip in site.run("-e", env, "sbom").stdout
    assert list(site.root.glob("modules/**/lib/2.1-git.main"))


def test_upstream_is_asked_only_where_allowed_briefly_and_with_its_password_hidden(project, site):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        project.recipe(f"http://me:hunter22@127.0.0.1:{silent.getsockname()[1]}/lib.git")
        silent.setblocking(False)
        reporter = WarningCollector()
        assert project.solve("lib@3.0", reporter=reporter).is_unresolved
        assert "config:sources does not list upstream" in reporter.messages[0]
        with pytest.raises(BlockingIOError):
            silent.accept()

        site.environ.update(HPCPKG_SOURCES="upstream", no_proxy="*", NO_PROXY="*")
        with pytest.raises(UnresolvedRefs):
            project.install("lib@3.0", reporter=reporter, overrides=["config:connect_timeout:1"])
        silent.accept()[0].close()
    assert "no answer in 1 s" in reporter.messages[-1]
    assert "hunter22" not in "".join(reporter.messages)


def test_a_submodule_on_a_server_is_not_fetched_without_upstream(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"git://127.0.0.1:{server.getsockname()[1]}/inner.git"
        commit(project.folder, {}, {"sub": (url, project.first)})
        project.recipe(project.folder.as_uri(), 'version("4", branch="main", submodules=True)\n')
        with pytest.raises(HpcpkgError, match="cannot be fetched") as caught:
            project.install("lib@4")
        assert f"sub: {url}: not tried, as config:sources lacks" in "".join(caught.value.details)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_solve_whose_answer_has_no_ref_runs_no_git(project, site):
    witness = site.folder / "ran"
    script = f'#!/bin/sh\ntouch "{witness}"\nexec "{shutil.which("git")}" "$@"\n'
    write(site.folder / "bin/git", script).chmod(0o755)
    site.environ.update(PATH=f"{site.folder}/bin:{site.environ['PATH']}", HPCPKG_SOURCES="upstream")
    for text in ("app", f"lib commit={project.first}"):
        project.solve(text)
    assert not witness.exists()
    project.solve("lib@3.0")
    assert witness.exists()


def test_a_sites_equivalent_source_stands_in_for_a_recipes_tag(project, site):
    archive = site.folder / "vetted.tar.gz"
    source = {"url": archive.as_uri(), "sha256": make_tarball(archive, {"says": "vetted"})}
    site.configure("config", json.dumps({"config": {"equivalent_sources": {"lib@0.9": [source]}}}))
    assert project.install("lib@git.v0.9") == "first"
    project.hide()
    assert project.install("lib@0.9") == "vetted"


def test_a_forks_mirror_serves_a_site_that_does_not_know_the_fork(project, site):
    site.recipe("bare", COPY, files={"says": "release"})
    project.recipe("file:///nowhere/upstream.git")
    fork = {"package_attributes": {"git": project.folder.as_uri()}}
    setting = site.configure("packages", json.dumps({"packages": {"lib": fork, "bare": fork}}))
    workspace = site.workspace()
    graph = concretize(workspace, [parse_spec("lib@3.0"), parse_spec("bare@git.feature/x=2")])
    code = component_of(workspace, graph, graph.root_nodes[0]).code
    assert (code.location, code.digest) == (project.folder.as_uri(), project.tip)
    assert mirror_graph(workspace, graph, site.folder / "mirror").added == 2

    setting.unlink()
    project.hide()
    shutil.rmtree(site.root / "cache/downloads")
    site.configure("mirrors", json.dumps({"mirrors": {"here": str(site.folder / "mirror")}}))
    workspace = site.workspace()
    install_graph(workspace, graph)
    prefixes = map(workspace.store.prefix_for, graph.root_nodes)
    assert [(prefix / "share/says").read_text() for prefix in prefixes] == ["second", "first"]


@pytest.mark.parametrize("root", ["app ^lib@3.0", "app ^lib@git.main=2.1", "app ^lib@0.9"])
def test_an_image_solves_to_the_locked_commit_without_the_repository(project, site, root):
    workspace = site.workspace().in_environment(environment(site, root))
    locked = lock(workspace).lockfile.graph.in_order()[0]
    image = plan_image(workspace)
    (spec,) = image_manifest(workspace, image.lockfile, image.container, [])["hpcpkg"]["specs"]
    project.hide()
    inside = project.solve(spec)
    assert (inside.version, inside.inputs) == (locked.version, locked.inputs)


def test_an_image_keeps_the_commit_of_a_build_tool_from_a_fork(project, site):
    site.recipe("lib", COPY, files={"says": "release"})
    site.recipe("app", 'depends_on("lib@2:", type="build")')
    fork = {"package_attributes": {"git": project.folder.as_uri()}}
    setting = site.configure("packages", json.dumps({"packages": {"lib": fork}}))
    workspace = site.workspace().in_environment(environment(site, "app ^lib@git.main=2.1"))
    lock(workspace)
    image = plan_image(workspace)
    manifest = image_manifest(workspace, image.lockfile, image.container, [])["hpcpkg"]
    assert str(project.folder) not in json.dumps(manifest)

    setting.write_text(json.dumps({"packages": manifest["packages"]}))
    project.hide()
    assert project.solve(*manifest["specs"]).commit == project.tip


def test_refs_and_urls_stay_text(project, site):
    witness = site.folder / "ran"
    for ref in ("--upload-pack", "a;$(id)&`id`|'b", "v1+build"):
        git(project.folder, "update-ref", f"refs/heads/{ref}", project.first)
        assert project.solve(f"lib@git.{ref}=2").commit == project.first
    assert project.install("lib@git.--upload-pack=2") == "first"
    with pytest.raises(NoSuchRef):
        project.solve("lib@git.--heads=2")
    site.environ["HPCPKG_SOURCES"] = "upstream"
    project.recipe(f"--upload-pack=touch {witness}")
    assert project.solve("lib@3.0").is_unresolved
    assert not witness.exists()


def test_a_site_names_the_repository_and_submodules_follow_the_recipe(project, site):
    inner = commit(site.folder / "inner.git", {"part": "inner"})
    commit(project.folder, {"says": "third"}, {"sub": ("../inner.git", inner)})
    git(project.folder, "tag", "main", project.first)  # a recipe's branch= means the branch
    body = 'git = "file:///nowhere"\nversion("main", branch="main", submodules=True)\n' + COPY
    site.recipe("lib", body, files={"says": "release"})
    attributes = {"package_attributes": {"git": "../../lib.git"}}
    site.configure("packages", json.dumps({"packages": {"lib": attributes, "bare": attributes}}))
    site.recipe("bare", COPY, files={"says": "release"})
    workspace = site.workspace(reporter=WarningCollector())
    graph = install(workspace, [parse_spec("lib@git.main=2"), parse_spec("bare@git.feature/x=2")])
    assert not workspace.reporter.messages
    lib, bare = map(workspace.store.prefix_for, graph.root_nodes)
    assert (lib / "share/sub/part").read_text() == "inner"
    assert (bare / "share/says").read_text() == "first"


def test_a_recipe_of_spacks_builds_its_branch_and_any_ref(project, site):
    repo = SpackRepo(site.folder)
    body = f"""
        git = {project.folder.as_uri()!r}
        version("develop", branch="main")
        version("0.9", tag="v0.9")

        def install(self, spec, prefix):
            install_tree(".", prefix.share)
            with open(prefix.version, "w") as file:
                file.write(f"{{self.version}} {{os.environ['SETUPTOOLS_SCM_PRETEND_VERSION']}}")
    """
    repo.recipe("theirs", body)
    site.configure("repos", json.dumps({"repos": [str(repo.root)]}))
    workspace = site.workspace()
    for text, says, version in [
        ("theirs@develop", "second", f"develop 0+g{project.tip[:7]}"),
        ("theirs", "first", "0.9 0.9"),
        ("theirs@git.main=4.2", "second", f"4.2 4.2+g{project.tip[:7]}"),
    ]:
        prefix = workspace.store.prefix_for(install(workspace, [parse_spec(text)]).root_nodes[0])
        assert (prefix / "share/says").read_text() == says
        assert (prefix / "version").read_text() == version


@pytest.mark.parametrize("is_kept", [True, False])
def test_a_moved_branch_is_followed_among_roots_that_are_solved_apart(project, site, is_kept):
    project.install("lib@3.0")
    third = commit(project.folder, {"says": "third"})
    site.recipe("other")
    settings = ["-c", "concretizer:unify:false", "-c", f"config:solve_cache:{is_kept}"]

    assert third in site.run(*settings, "spec", "--json", "lib@3.0", "other", timeout=300).stdout
