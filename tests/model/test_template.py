"""Templates with Spack's tokens."""

import pytest

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.node import Checkout, Dependency
from hpcpkg.model.template import Template, TemplateError
from support.graphs import PLATFORM, make_graph, make_node

GCC = make_node("gcc", "12.2.0")
BY_GCC = Dependency("gcc", GCC.hash, ("build",), ("c", "cxx"))
MPI = make_node("mpich", "4.1.2", dependencies=(BY_GCC,), provides={"mpi": ":4"})
APP = make_node(
    "app",
    "1.14.3",
    namespace="site",
    platform=PLATFORM._replace(target="zen3"),
    variants={"cuda": True, "mpi": False, "cuda_arch": ("70", "80"), "Path": "../x"},
    flags={"cflags": ("-O2",)},
    dependencies=(BY_GCC, Dependency("mpich", MPI.hash, ("build", "link"), ("mpi",))),
)
GRAPH = make_graph(APP, MPI, GCC)


def expand(text, node=APP):
    return Template(text).expand(Concrete(GRAPH, node), lambda node: f"/opt/{node.name}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{name}-{version}", "app-1.14.3"),
        ("{NAME}{@versions} {fullname} {namespace}", "app@1.14.3 site.app site"),
        ("{hash} {hash:7}{/hash:3}", f"{APP.hash} {APP.hash[:7]}/{APP.hash[:3]}"),
        ("{version.up_to_2} {version.up_to_2.joined} {version.underscored}", "1.14 114 1_14_3"),
        ("{%compiler} {compiler} {compiler.name}", "%gcc@12.2.0 gcc@12.2.0 gcc"),
        ("{%compiler.name}{@compiler.version.up_to_1}{compilers}", "%gcc@12 %c,cxx=gcc@12.2.0"),
        ("{name}{compiler_flags}", "app cflags=-O2"),
        ("{variants.cuda}{variants.mpi} {variants.cuda_arch}", "+cuda~mpi cuda_arch=70,80"),
        ("{variants.cuda_arch.value} {variants.Path.value} {variants.x}", "70,80 ../x none"),
        ("{architecture} {arch=architecture}", "linux-debian12-zen3 arch=linux-debian12-zen3"),
        ("{platform}{ os=architecture.os} {target.family}", "linux os=debian12 x86_64"),
        ("{prefix} {prefix.bin} {^mpi.prefix}", "/opt/app /opt/app/bin /opt/mpich"),
        ("{^mpi} {^mpi.name} {^mpich.compiler.name}", "mpich@4.1.2 mpich gcc"),
        ("{^lapack.name}{@^lapack.version}", "none"),
        (r"\{{name}\} a\b \\", "{app} a\\b \\"),
    ],
)
def test_tokens(text, expected):
    assert expand(text) == expected


def test_variants_can_follow_a_version():
    assert expand("{name}{@version}{variants}") == str(APP._replace(flags={}))


def test_a_package_without_a_compiler():
    assert expand("{name}{%compiler} {compiler.name}{compilers}{variants}", GCC) == "gcc none"


def test_a_provider_is_its_own_virtual():
    assert expand("{^mpi.name}", MPI) == "mpich"


def test_no_token_adds_a_folder_to_a_path():
    text = "{name}{/hash:2}/{variants.Path.value}/{variants.cuda_arch.value}{variants.mpi}/{^x.os}"
    path = Template(text).expand_path(Concrete(GRAPH, APP))
    assert path == f"app_{APP.hash[:2]}/_._x/70-80~mpi/none"


def test_a_git_ref_is_not_taken_for_the_release():
    node = make_node("app", "2.1", git=Checkout("fix/x", "a" * 40))
    spec, template = Concrete(make_graph(node), node), Template("{version}")
    assert template.expand(spec) == "git.fix/x=2.1"
    assert template.expand_path(spec) == "2.1-git.fix_x"


@pytest.mark.parametrize(
    ("text", "cause", "hint"),
    [
        ("{nmae}", "{nmae} is not a known token", "did you mean name"),
        ("{name.__class__}", "is not a known token", "use name, version"),
        ("{}", "{} is not a known token", "use name"),
        ("{^mpi.}", "is not a known token", "use name"),
        ("a{name", "the { at character 2", "\\{"),
        ("{name}}", "the } at character 7", "\\}"),
        ("{@name}", "has a sign that does not fit", "@ goes with a version"),
        pytest.param("x" * 100_001, "at most 100,000", "", id="long"),
    ],
)
def test_a_bad_template_is_refused(text, cause, hint):
    with pytest.raises(TemplateError) as error:
        Template(text)
    assert cause in error.value.cause
    assert hint in error.value.hint


def test_a_prefix_cannot_be_part_of_a_path():
    template = Template("{^mpi.prefix}")
    assert template.needs_prefix
    with pytest.raises(TemplateError, match="the prefix is not known"):
        template.expand_path(Concrete(GRAPH, APP))
