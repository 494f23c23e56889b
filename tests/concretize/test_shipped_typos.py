"""What goes wrong in the field, where no other test holds the whole of the right result."""

import os
import re
import subprocess
import sys

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.concretize.solving import concretize
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.node import External
from hpcpkg.model.parser import parse_specs
from hpcpkg.modules.refresh import write_modules
from hpcpkg.shell.loading import load
from support import make_tarball
from support.environments import Folder
from support.fetching import serving
from support.recipes import script
from support.shells import AWKWARD, BRACKETS, module_program, run_script
from support.store import put


def test_typos_in_shipped_recipes_get_the_nearest_without_the_solver(site):
    code = """if True:
        import sys
        from hpcpkg.cli.main import main
        assert {main(["spec", spec]) for spec in sys.argv[1:]} == {1}
        assert "clingo" not in sys.modules
    """
    specs = ["hwloc+cudaa", "opnmpi", "nccl cuda_arch=71", "hwloc@99"]
    command = [sys.executable, "-c", code, *specs]
    result = subprocess.run(command, env=site.environ, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    variant, name, value, version = re.findall("hint: (.*)", result.stderr)
    assert (variant, value) == ("did you mean +cuda?", "did you mean 70 or 72?")
    assert name.startswith("did you mean openmpi") and version.startswith("the nearest are 2.")


def test_hashes_do_not_follow_the_order_of_a_directory(site, monkeypatch):
    for name in ("one", "other", "third"):
        folder = site.recipe(name, 'provides("some")').parent
        (folder / "a.txt").write_text("a")
        (folder / "b.txt").write_text("b")
    site.recipe("app", 'depends_on("some")')
    listdir, iterdir = os.listdir, type(site.repo).iterdir

    def solved(reverse):
        monkeypatch.setattr(os, "listdir", lambda *at: sorted(listdir(*at), reverse=reverse))
        monkeypatch.setattr(
            type(site.repo), "iterdir", lambda path: iter(sorted(iterdir(path), reverse=reverse))
        )
        for file in site.repo.rglob("package.py"):
            file.touch()  # so that the index is made anew
        return concretize(site.workspace(), ["app"])

    assert solved(reverse=False) == solved(reverse=True)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="it reads x86's macros")
def test_the_compiler_is_given_the_profiles_target_and_not_this_nodes(site):
    code = "$CC -dM -E -x c /dev/null > $PREFIX/macros"
    script(site, "probe", code, 'depends_on("c", type="build")')
    site.configure("machines", "machines: {old: {target: nehalem}}")
    site.run("install", "--machine", "old", "probe")
    macros = (site.prefix("probe target=nehalem") / "macros").read_text()
    assert "__SSE4_2__" in macros and "__AVX__" not in macros


def test_an_external_in_usr_that_is_loaded_itself_leaves_path_and_man_alone(site):
    store = site.workspace().store
    put(
        store,
        "ssl",
        external=External("/usr"),
        ops=[EnvOp("prepend_path", "MANPATH", "/usr/share/man")],
    )
    environ = load(store, parse_specs("ssl"), {"PATH": "/mine:/usr/bin"})
    assert (environ["PATH"], environ.get("MANPATH")) == ("/mine:/usr/bin", None)


@pytest.mark.parametrize(
    ("system", "kind"), [("lmod", "lmod"), ("lmod", "tcl"), ("modulecmd", "tcl")]
)
def test_a_description_arrives_as_text(site, system, kind):
    text = " ".join(f"{AWKWARD} {BRACKETS} ]==]".replace("é", "e").split())
    workspace = site.workspace()
    receipt = put(workspace.store, "a", variants={"note": text})
    write_modules(workspace, receipt)
    env = {
        "MODULEPATH": str(site.root / "modules" / kind),
        "COLUMNS": "400",
        "LMOD_TERM_WIDTH": "400",
    }
    result = run_script(site, "bash", [f"{module_program(system)} bash whatis a"], env)
    assert str(receipt.node) in " ".join(result.stderr.split())


def test_spec_and_load_work_on_a_read_only_root(site):
    site.recipe("app")
    site.run("install", "app")
    site.recipe("new", 'depends_on("app")')
    paths = [site.root, *(path for path in site.root.rglob("*") if not path.is_symlink())]
    for path in paths:
        path.chmod(path.stat().st_mode & ~0o222)
    try:
        assert "[+]      ^app@1.0" in site.run("spec", "new").stdout
        assert "HPCPKG_LOADED" in site.run("load", "--sh", "app").stdout
        # Modes do not hold root back, so see also that nothing was written.
        assert set(site.workspace().store.root.rglob("*")) <= set(paths)
    finally:
        for path in paths:
            path.chmod(path.stat().st_mode | 0o200)


@pytest.mark.parametrize("through", ["recipe", "mirror"])
def test_a_password_in_a_url_reaches_no_log_or_receipt(site, tmp_path, through):
    sha256 = make_tarball(tmp_path / "app-1.tar.gz", {"README": ""})
    with serving() as server:
        private = server.url.replace("//", "//me:hunter2@")
        url = f"{private if through == 'recipe' else server.url}/app-1.tar.gz"
        path = "/app-1.tar.gz" if through == "recipe" else "/mirror/app-1.tar.gz"
        server.files[path] = (tmp_path / "app-1.tar.gz").read_bytes()
        site.recipe(
            "app", f"has_code = True\nversion('1', url={url!r}, sha256={sha256!r})", versions=()
        )
        options = ["-c", f"mirrors:site:{private}/mirror"] * (through == "mirror")
        result = site.run(*options, "install", "app", env={"HPCPKG_SOURCES": "mirror,upstream"})
    assert all("Authorization" in headers for at, headers in server.requests if at == path)
    kept = (file for folder in ("store", "modules") for file in (site.root / folder).rglob("*"))
    written = {file.name: file.read_bytes() for file in kept if file.is_file()}
    assert server.url.encode() in written["receipt.json"]
    assert [name for name, content in written.items() if b"hunter2" in content] == []
    assert "hunter2" not in result.stdout + result.stderr


def test_a_manifest_as_people_write_it(fresh_site):
    folder = Folder(fresh_site)
    text = "\ufeffhpcpkg:\r\n\tspecs: hwloc@2.10\u00a0\u2013cuda\u00a0^zlib\r\n"
    folder.manifest.write_bytes(text.encode())
    assert folder.roots() == ["hwloc@2.10~cuda ^zlib"]
    folder.manifest.write_text("hpcpkg:\n  specs: [a]\n  specs: [b]\n")
    with pytest.raises(HpcpkgError, match=r"hpcpkg.yaml:3: .* the first is on line 2"):
        folder.roots()
