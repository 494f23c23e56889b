"""Solves the shipped recipes, and shows the arguments that their builds would get."""

import json
from pathlib import Path

from hpcpkg.concretize.solving import concretize
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.receipt import Offer, Receipt
from hpcpkg.recipe.context import Context

COMMANDS = ("mpicc", "mpicxx", "mpifc", "python")


def declare_externals(site, *specs):
    """Declare made-up externals, which replace whatever the host has of those names."""
    packages = {}
    for text in specs:
        name = parse_spec(text).name
        external = {"spec": text, "prefix": f"/site/{name}"}
        if name == "gcc":
            roles = ("c", "cxx", "fortran") if "fortran" in text else ("c", "cxx")
            external["extra_attributes"] = {"compilers": {r: f"/site/gcc/bin/{r}" for r in roles}}
        packages[name] = {"externals": [external]}
    site.configure("packages", json.dumps({"packages": packages}))


class Solved:
    """The graph of a spec, as if each package were installed in ``/store/NAME``."""

    def __init__(self, site, spec):
        site.configure("machines", "machines: {nodes: {target: x86_64_v3, glibc: '2.36'}}")
        self.workspace = site.workspace(overrides=["config:machine:nodes"])
        self.graph = concretize(self.workspace, [parse_spec(spec)])
        self.specs = {node.name: Concrete(self.graph, node) for node in self.graph.nodes.values()}

    def __contains__(self, name):
        return name in self.specs

    def holds(self, text):
        spec = parse_spec(text)
        return spec.name in self and self.specs[spec.name].satisfies(spec)

    def built(self):
        return {name for name, spec in self.specs.items() if not spec.node.external}

    def call(self, name, method):
        """What a method of the recipe of ``name`` returns."""
        receipts = {node.hash: self._receipt(node) for node in self.graph.nodes.values()}
        stage, compilers = Path("/stage"), {"CC": "cc", "FC": "f95"}
        ctx = Context(self.specs[name], Path("/store", name), stage, stage, receipts, compilers)
        return getattr(self.workspace.catalog.load(name), method)(ctx)

    def defines(self, name):
        """The ``-D`` arguments of a CMake recipe, as a dictionary."""
        pairs = (argument[2:].split("=", 1) for argument in self.call(name, "cmake_args"))
        return {key.partition(":")[0]: value for key, value in pairs}

    def _receipt(self, node):
        prefix = Path("/store", node.name)
        commands = {role: f"{prefix}/bin/{role}" for role in COMMANDS}
        offer = Offer((f"{prefix}/lib/lib{node.name}.so",), commands=commands)
        return Receipt(self.graph.below(node), prefix, offer=offer)
