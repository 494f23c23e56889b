"""`search` ranks by names and descriptions, and `info` fits one screen."""

import json

import pytest

from hpcpkg.ops.descriptions import descriptions
from hpcpkg.recipe.repository import Repository
from support.store import put


def describe(site, name, text):
    path = site.recipe(name)
    path.write_text(path.read_text().replace("(Package):\n", f'(Package):\n    """{text}"""\n'))


def names(printed):
    return [line[4:].split()[0] for line in printed.out.splitlines()]


@pytest.mark.slow
def test_search(site, hpcpkg):
    describe(site, "wobble", "Shakes.")
    describe(site, "py-wobble", "Shakes Python.")
    describe(site, "wobble-tools", "Helpers.")
    describe(site, "libwobbler", "A library.")
    describe(site, "jelly", "A dessert of fruit\n    that wobbles. " + "It is sweet. " * 20)
    site.recipe("custard", '__doc__ = "Has a Wobble too, and no fruit."')
    site.recipe("wobble-broken", "this is not Python")
    put(site.workspace().store, "jelly")

    found = hpcpkg("search WOBBLE")
    assert names(found) == [
        *("wobble", "py-wobble", "wobble-broken", "wobble-tools", "libwobbler", "jelly", "custard")
    ]
    marked = [line for line in found.out.splitlines() if line.startswith("[+]")]
    assert len(marked) == 1 and "that wobbles. It is" in marked[0] and marked[0].endswith("...")
    assert max(map(len, found.out.splitlines())) <= 80
    assert names(hpcpkg("search wobble dessert")) == names(hpcpkg("search 'dessert wobble'"))
    (only,) = json.loads(hpcpkg("search --json dessert wobble").out)
    assert (only["name"], only["namespace"], only["installed"]) == ("jelly", "test", ["1.0"])

    describe(site, "jelly", "Has set firm.")
    assert names(hpcpkg("search firm")) == ["jelly"]
    assert names(hpcpkg("search pytorch"))[0] == "py-torch"
    assert {"openmpi", "mpich"} <= set(names(hpcpkg("search mpi"))[:8])

    nothing = hpcpkg("search sklearn")
    assert nothing.out == "" and "`hpcpkg -e ENV add --pip scikit-learn`" in nothing.err
    assert "hpcpkg repo add" in nothing.err
    assert hpcpkg("search --json '(*'").out == "[]\n"
    hpcpkg("search ' '", 2)


@pytest.mark.slow
def test_descriptions_are_the_recipes_own_and_are_read_once(site, monkeypatch):
    catalog = site.workspace().catalog
    own = {n: ("hpcpkg", " ".join(catalog.info(n).description.split())) for n in catalog.names()}
    assert descriptions(site.workspace()) == own
    monkeypatch.delattr(Repository, "info")
    monkeypatch.delattr("hpcpkg.ops.descriptions._docstring")
    assert descriptions(site.workspace()) == own


@pytest.mark.slow
def test_info_shows_a_shipped_preference_and_what_cannot_be_built(site):
    assert "preferred   80.9.0" in site.run("info", "py-setuptools").stdout
    assert "cannot be built" in site.run("info", "cray-mpich").stdout


@pytest.mark.slow
def test_info_fits_a_screen_with_the_prompt(site, hpcpkg):
    many = (
        f'variant("option{n}", default={n % 2 == 0}, description="x " * 90)' for n in range(300)
    )
    site.recipe(
        "huge", "\n".join(['__doc__ = "word " * 900', *many]), versions=map(str, range(400))
    )
    put(site.workspace().store, "horovod")
    shown = {}
    for name in ("huge", "horovod", "py-torch", "openmpi", "lbann", "cuda", "python", "gmake"):
        printed = hpcpkg(f"info {name}")
        lines = (printed.out + printed.err).splitlines()
        assert len(lines) < 24 and max(map(len, lines)) <= 80, name
        assert f"`hpcpkg info --all {name}`" in printed.err
        shown[name] = " ".join(printed.out.split())
    assert "versions 399, 398," in shown["huge"] and "+option0 ~option1" in shown["huge"]
    assert shown["huge"].endswith(" more")
    assert "installed 1.0" in shown["horovod"] and "any of pytorch, tensorflow" in shown["horovod"]
    needs, _, optional = shown["horovod"].partition("may need")
    assert "py-torch" in needs and "nccl, py-tensorflow" in optional
    assert "faulty @4.0.7" in shown["openmpi"] and "cuda false Use NVIDIA GPUs" in shown["openmpi"]
    for decl in site.workspace().catalog.info("lbann").variants:
        assert decl.name in shown["lbann"]
    assert "option299" in hpcpkg("info --all huge").out
