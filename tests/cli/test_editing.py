"""`hpcpkg edit` and `hpcpkg config edit`, with a script as the editor."""

import os
import pty
import shlex

import pytest

from support import CHECKOUT
from support.environments import Folder
from support.spack_recipes import SpackRepo


@pytest.fixture
def editor(site, monkeypatch):
    """Call it with what the editor is to save, at each of its runs. It notes its arguments."""
    script = site.folder / "my editor"

    def prepare(*texts, status=0):
        (site.folder / "runs").write_text("")
        for number, text in enumerate(texts, 1):
            (site.folder / f"text{number}").write_text(text)
        script.write_text(
            f'#!/bin/sh\ncd {site.folder}; echo "$*" >> runs; for file; do :; done\n'
            f'text=text$(wc -l < runs); [ ! -e $text ] || cat $text > "$file"; exit {status}\n'
        )
        script.chmod(0o755)
        monkeypatch.setenv("EDITOR", str(script))
        monkeypatch.delenv("VISUAL", raising=False)
        return script

    return prepare


def test_a_recipe_is_opened_in_the_users_editor(site, hpcpkg, editor, monkeypatch):
    file = site.recipe("zlib", "depends_on(")
    mended = site.recipe("other").read_text()
    monkeypatch.setenv("VISUAL", f"{shlex.quote(str(editor(mended)))} --wait")
    monkeypatch.setenv("EDITOR", "false")
    assert hpcpkg("edit ZLIB").err == ""
    assert (site.folder / "runs").read_text() == f"--wait {file}\n"
    assert file.read_text() == mended


def test_a_recipe_that_the_edit_broke_is_reported_and_kept(site, hpcpkg, editor):
    file = site.recipe("app")
    editor("\n\nclass (")
    assert f"{file}:3: SyntaxError" in hpcpkg("edit app", status=1).err
    assert file.read_text() == "\n\nclass ("


def test_a_repository_can_be_chosen(site, hpcpkg):
    own, shipped = site.recipe("zlib"), CHECKOUT / "repo/packages/zlib/package.py"
    for words in ("hpcpkg.zlib", "-N hpcpkg zlib", f"-r {CHECKOUT / 'repo'} zlib"):
        assert hpcpkg(f"edit --print-file {words}").out == f"{shipped}\n"
    assert hpcpkg("edit --print-file zlib").out == f"{own}\n"
    assert "did you mean zlib" in hpcpkg("edit zlb", status=1).err
    assert "hpcpkg providers mpi" in hpcpkg("edit mpi", status=1).err


@pytest.mark.slow
def test_it_is_the_recipe_that_a_solve_uses(site, hpcpkg):
    later = SpackRepo(site.folder)
    file = later.recipe("zlib", 'has_code = False\nversion("9")\nvariant("odd", default=False)')
    hpcpkg(f"repo add {later.top}")
    assert hpcpkg("edit --print-file zlib").out.startswith(str(CHECKOUT / "repo"))
    assert hpcpkg("edit --print-file zlib+odd").out == f"{file}\n"
    (env := Folder(site, "specs: [zlib+odd]")).run("concretize")
    assert hpcpkg(f"-e {env.path} edit --print-file zlib").out == f"{file}\n"


@pytest.mark.parametrize(
    ("value", "cause"),
    [("", "no terminal"), ("nosuch -w", "cannot run the editor nosuch"), ("vi '", "has a quote")],
)
def test_an_editor_that_cannot_run(site, hpcpkg, monkeypatch, value, cause):
    monkeypatch.setenv("VISUAL", value)
    monkeypatch.delenv("EDITOR", raising=False)
    assert cause in hpcpkg("config edit config", status=1).err
    assert not (site.root / "config/config.yaml").exists()


GOOD, BAD = "config: {build_jobs: 3}\n", "# hours of work\nconfig: {build_jobs: many}\n"


def test_a_section_is_edited_in_place(site, hpcpkg, editor):
    file = site.root / "config/config.yaml"
    assert hpcpkg("config edit --print-file config").out == f"{file}\n"
    editor(GOOD)
    hpcpkg("config edit config")
    assert hpcpkg("config get config:build_jobs").out == "3\n"
    assert "name a section" in hpcpkg("config edit", status=2).err
    assert "did you mean packages" in hpcpkg("config edit package", status=2).err


@pytest.mark.parametrize("before", [GOOD, None])
@pytest.mark.parametrize("status", [0, 1])
def test_an_invalid_edit_changes_nothing_and_is_not_lost(site, hpcpkg, editor, before, status):
    file = site.configure("config", before) if before else site.root / "config/config.yaml"
    for suffix in ("kept", "kept-2"):
        editor(BAD, status=status)
        error = hpcpkg("config edit config", status=1).err
        assert f"{file}:2" in error and f"your text is in {file}.{suffix}" in error
        assert (file.read_text() if file.exists() else None) == before
        assert file.with_name(f"config.yaml.{suffix}").read_text() == BAD
    assert hpcpkg("config get config").err == ""


def test_a_file_that_was_invalid_can_be_mended_step_by_step(site, hpcpkg, editor):
    file = site.configure("config", "config: [")
    editor(BAD)
    hpcpkg("config edit config", status=1)
    assert file.read_text() == BAD


@pytest.mark.slow
def test_on_a_terminal_the_editor_opens_again(site, editor):
    ours, theirs = pty.openpty()
    os.write(ours, b"\n")
    environ = {"VISUAL": str(editor(BAD, GOOD))}
    result = site.run("config", "edit", "config", env=environ, stdin=theirs)
    os.close(ours), os.close(theirs)
    assert "Edit it again?" in result.stderr
    assert [path.read_text() for path in site.root.glob("config/config.yaml*")] == [GOOD]


def test_a_file_that_gains_a_password_becomes_private(site, hpcpkg, editor):
    file = site.configure("mirrors", "mirrors: {}")
    editor("mirrors: {site: 'https://ann:sesame123@example.org/m'}")
    hpcpkg("config edit mirrors")
    assert file.stat().st_mode & 0o077 == 0


def test_in_an_environment_it_is_the_manifest(site, hpcpkg, editor):
    env = Folder(site, "specs: [")
    assert hpcpkg(f"-e {env.path} config edit --print-file packages").out == f"{env.manifest}\n"
    editor(good := "hpcpkg: {specs: [zlib]}\n")
    hpcpkg(f"-e {env.path} config edit")
    for keys in ("specs: ['zlib@@']", "view: {a: {root: v, link: nosuch}}", "packages: [1]"):
        editor(f"hpcpkg:\n  {keys}\n")
        assert f"{env.manifest}:2" in hpcpkg(f"-e {env.path} config edit", status=1).err
        assert env.manifest.read_text() == good


def test_the_includes_are_edited_and_checked(site, hpcpkg, editor):
    (site.folder / "more.yaml").write_text(GOOD)
    editor(f"include: [{site.folder}/more.yaml]", "include: [nosuch.yaml]")
    hpcpkg("config edit include")
    assert "include.yaml:1" in hpcpkg("config edit include", status=1).err
    assert hpcpkg("config get config:build_jobs").out == "3\n"
