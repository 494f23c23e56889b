"""Many installers at once on one store, with readers and gc beside them."""

import json
import random

import pytest

from support.recipes import script

pytestmark = pytest.mark.slow

INSTALLERS, LIBRARIES = 16, 8


def test_each_node_is_built_exactly_once(site, tmp_path):
    chance, builds = random.Random(1), tmp_path / "builds"

    def package(name, dependencies):
        body = "\n".join(f'depends_on("lib{number}")' for number in dependencies)
        script(site, name, f"sleep 0.2; echo {name} >> {builds}; mkdir $PREFIX/bin", body)

    for number in range(LIBRARIES):
        package(f"lib{number}", chance.sample(range(number), min(number, 2)))
    apps = [f"app{number}" for number in range(INSTALLERS // 2)]
    for number, name in enumerate(apps):
        package(name, {number, *chance.sample(range(LIBRARIES), 2)})
    site.recipe("earlier")
    site.run("install", "earlier")

    installers = [site.start("install", "-j2", name) for name in apps * 2]
    while any(installer.poll() is None for installer in installers):
        assert "earlier" in {node["name"] for node in json.loads(site.run("find", "--json").stdout)}
        assert "earlier" in site.run("load", "--sh", "earlier").stdout
        site.run("gc", "-y")
    for installer in installers:
        output, _ = installer.communicate()
        assert installer.returncode == 0, output

    everything = [*apps, *(f"lib{number}" for number in range(LIBRARIES))]
    assert sorted(builds.read_text().split()) == everything
    assert site.installed() == sorted([*everything, "earlier"])
    site.run("verify")
