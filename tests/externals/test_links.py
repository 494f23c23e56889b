"""An external's ``id`` and ``dependencies``, as a site writes them."""

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.concretize.solving import concretize
from hpcpkg.externals.site_policy import site_policy
from hpcpkg.model.parser import parse_spec
from hpcpkg.solver.checker import check_graph

pytestmark = pytest.mark.first_run


def declare(site, needs, second_id="new"):
    site.recipe("table", 'depends_on("mpi", type=("link", "run"))')
    text = f"""\
        packages:
          openmpi:
            externals:
            - {{spec: openmpi@4.0.1, prefix: /opt/old, id: old}}
            - {{spec: openmpi@4.1.1, prefix: /opt/new, id: {second_id}}}
          table:
            externals: [{{spec: table@1, prefix: /opt/table, id: table, dependencies: {needs}}}]
        """
    site.configure("packages", text)
    return site.workspace()


@pytest.mark.slow
@pytest.mark.parametrize("needs", ["[{id: old}]", "[{spec: openmpi@4.0}]"])
def test_types_and_virtuals_come_from_the_recipe(site, needs):
    (table,) = site_policy(declare(site, needs)).of("table").externals
    assert [need[1:] for need in table.dependencies] == [("old", ("link", "run"), ("mpi",))]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("needs", "second_id", "warning"),
    [
        ("[{id: odl}]", "new", "table@1 is left out: its dependency odl matches no externals"),
        ("[{spec: mpi}]", "new", "its dependency mpi matches 2 externals"),
        ("[{id: table}]", "new", "is in a dependency cycle"),
        ("[{id: old}]", "old", "openmpi@4.1.1 is left out: its id old is taken"),
    ],
)
def test_a_link_that_leads_nowhere_costs_only_its_external(site, needs, second_id, warning):
    declare(site, needs, second_id)
    assert warning in site.run("spec", "zlib").stderr


@pytest.mark.parametrize("needs", ["[old]", "[{deptypes: link}]", "[{id: old, deptypes: lnik}]"])
def test_a_malformed_dependency_is_an_error(site, needs):
    with pytest.raises(HpcpkgError, match=r"packages\.yaml:7"):
        site_policy(declare(site, needs))


@pytest.mark.slow
@pytest.mark.parametrize("other", ["[]", "[{id: new}]"])
def test_the_checker_sees_an_external_without_its_own_mpi(site, other):
    graph = concretize(declare(site, other), ["table"])
    workspace = declare(site, "[{id: old}]")
    (fault,) = check_graph(
        graph, [parse_spec("table")], workspace.catalog, workspace.host, site_policy(workspace)
    )
    assert "table: does not link and run the externals that" in fault


def declare_inline(site, spec):
    site.recipe("table", 'depends_on("mpi")\nvariant("fast", default=False)')
    text = f"""\
        packages:
          openmpi:
            externals:
            - {{spec: openmpi@4.0.1, prefix: /opt/old}}
            - {{spec: openmpi@4.1.1, prefix: /opt/new}}
          table:
            externals: [{{spec: "{spec}", prefix: /opt/table}}]
        """
    site.configure("packages", text)
    return {node.name: node for node in concretize(site.workspace(), ["table"]).in_order()}


@pytest.mark.slow
def test_options_after_the_compiler_are_the_packages(site):
    table = declare_inline(site, "table@1%gcc@9 +fast ~bootstrap")["table"]
    assert table.external and table.variants == {"fast": True}


@pytest.mark.slow
@pytest.mark.parametrize(("caret", "bound"), [("openmpi@4.0", ["4.0.1"]), ("mpi", []), ("x", [])])
def test_a_caret_binds_if_it_names_one_external(site, caret, bound):
    nodes = declare_inline(site, f"table@1 ^{caret}")
    assert nodes.pop("table").external
    assert [str(node.version) for node in nodes.values()] == bound
