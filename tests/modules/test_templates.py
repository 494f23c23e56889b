"""A site's Jinja templates for module files."""

import subprocess
import sys

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.node import External
from hpcpkg.modules.refresh import write_modules
from support.module_files import COMPILER, MPI, built, configured, find, modules_in, refresh
from support.module_systems import every_system, loaded_names, module_session
from support.store import put

pytestmark = pytest.mark.first_run

FOOTERS = {
    "lmod": 'setenv("NOTE", "{{ spec.variants.note.value }}")\n'
    "whatis([[{{ spec.variants.note.value }}]])",
    "tcl": 'setenv NOTE "{{ spec.variants.note.value }}"',
}
# It replaces the whole file, as some sites' templates do.
WHOLE = """
whatis("{{ spec.name }}: {{ short_description }}, of {{ timestamp }}")
{% if configure_options or something_else %}
error()
{% endif %}
help([[{{ long_description | textwrap(72) | join() }}]])
{% for name in provides %}
family("{{ name }}")
{% endfor %}
{% for folder in unlocked_paths %}
prepend_path("MODULEPATH", "{{ folder }}")
{% endfor %}
{% for condition, parts in conditionally_unlocked_paths %}
if {{ condition }} then prepend_path("MODULEPATH", pathJoin({{ parts }})) end
{% endfor %}
{% for name in autoload %}
load("{{ name }}")
{% endfor %}
{% for kind, change in environment_modifications %}
  {% if kind == "PrependPath" %}
prepend_path("{{ change.name }}", "{{ change.value }}", "{{ change.separator }}")
  {% elif kind == "SetEnv" %}
setenv("{{ change.name }}", "{{ change.value }}")
  {% endif %}
{% endfor %}
"""


def with_template(site, text, kind="lmod", name="site.tpl", keys="all: {template: site.tpl}"):
    site.configure("config", "config: {template_dirs: [../none, ../templates]}")
    path = site.root / "templates" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return configured(site, kind, f"{{hash_length: 0, {keys}}}")


@every_system
def test_a_template_extends_the_usual_file_and_values_stay_text(site, system, kind):
    base = f"modules/modulefile.{'lua' if kind == 'lmod' else 'tcl'}"
    text = f'{{% extends "{base}" %}}\n{{% block environment %}}\n{{{{ super() }}}}\n'
    text += f"{{% endblock %}}\n{{% block footer %}}\n{FOOTERS[kind]}\n{{% endblock %}}\n"
    workspace = with_template(site, text, kind)
    note = '"..os.exit(3).." [exit 3] $HOME \\ ]] error() --[['
    receipt = put(workspace.store, "a", variants={"note": note}, ops=[EnvOp("set", "OWN", "1")])
    assert write_modules(workspace, receipt)
    (seen,), said = module_session(site, system, kind, "load a")
    assert (seen.get("NOTE"), seen.get("OWN")) == (note, "1"), said


def test_a_site_replaces_the_base_template(site):
    keys = "hierarchy: [mpi], all: {autoload: direct}"
    workspace = with_template(site, WHOLE, name="modules/modulefile.lua", keys=keys)
    store = workspace.store
    gcc = put(store, "gcc", provides=COMPILER)
    mpi = put(store, "vendor", external=External(str(site.folder)), provides=MPI)
    app = built(store, "app", by=gcc, mpi=mpi, links=[built(store, "lib", by=gcc)])
    assert all(refresh(workspace, "lmod"))
    (seen,), said = module_session(site, "lmod", "lmod/Core", "load gcc vendor app")
    assert loaded_names(seen) == ["gcc", "vendor", "lib", "app"], said
    assert seen["PATH"].startswith(f"{app.prefix}/bin:")


def test_what_a_template_knows_of_a_package(site):
    fields = {
        "spec.version.up_to(2) ~ ' ' ~ spec.version.dashed": "1.10 1-10-2",
        "spec.version[1] + 1": "11",
        "spec.version > '1.9'": "True",
        "spec.compiler ~ ' ' ~ spec.compiler.version": "gcc@14 14",
        "spec['mpi'].name ~ ' ' ~ spec['mpi'].compiler.name": "mpich none",
        "spec.prefix.bin == spec.prefix ~ '/bin'": "True",
        "[spec.satisfies('+cuda'), '^mpi' in spec, 'python' in spec]": "[True, True, False]",
        "spec.variants['cuda'].value ~ ' ' ~ spec.variants": "True +cuda",
        "spec.format('{name}-{^mpi.name}') ~ ' ' ~ spec.dag_hash(7) | length": "app-mpich 7",
        "spec.architecture.os ~ ' ' ~ spec.target": "debian12 x86_64",
    }
    workspace = with_template(site, "".join(f"{{{{ {field} }}}}\n" for field in fields))
    store = workspace.store
    gcc, mpi = put(store, "gcc", "14", provides=COMPILER), put(store, "mpich", provides=MPI)
    app = built(store, "app", "1.10.2", by=gcc, mpi=mpi, variants={"cuda": True})
    assert write_modules(workspace, app), workspace.reporter.messages
    lines = find(workspace, "lmod", app).path.read_text().splitlines()
    assert lines[-len(fields) :] == list(fields.values())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_template_from_windows_gives_the_same_file(site, encoding):
    workspace = with_template(site, "-- é\r\n-- {{ spec.name }}".encode(encoding))
    write_modules(workspace, receipt := put(workspace.store, "a"))
    assert find(workspace, "lmod", receipt).path.read_bytes().endswith("\n\n-- é\n-- a\n".encode())


@pytest.mark.parametrize(
    ("text", "name", "words"),
    [
        ("\n{% if %}", "site.tpl", "site.tpl:2: Expected an expression"),
        ("\n{{ spec | nosuch }}", "site.tpl", "site.tpl:2: No filter named 'nosuch'"),
        (b"\n\xe9", "site.tpl", "site.tpl:2: this is not UTF-8"),
        ("x" * (2**20 + 1), "site.tpl", "at most 1 MiB"),
        ("", "other.tpl", "modules.yaml:4.*there is no template site.tpl"),
    ],
    ids=["syntax", "filter", "encoding", "size", "missing"],
)
def test_a_template_that_cannot_be_read_changes_nothing(site, text, name, words):
    write_modules(site.workspace(), put(site.workspace().store, "a"))
    before = modules_in(site.root / "modules")
    with pytest.raises(HpcpkgError, match=words):
        refresh(with_template(site, text, name=name), "lmod")
    assert modules_in(site.root / "modules") == before


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{{ spec.prefx }}/bin", "has no attribute 'prefx'"),
        ("{{ spec['mpi'].prefix }}", "has no attribute 'mpi'"),
        ("{{ spec.format.__globals__ }}", "is unsafe"),
        ("{{ spec._spec.graph }}", "is unsafe"),
        ("{% include '../config/config.yaml' %}", "there is no template"),
        ("{% include 'site.tpl' %}", "includes itself"),
    ],
)
def test_a_template_that_fails_leaves_the_file_as_it_was(site, text, words):
    workspace = with_template(site, "-- good")
    write_modules(workspace, receipt := put(workspace.store, "a"))
    workspace = with_template(site, f"\n{text}")
    assert refresh(workspace, "lmod") == [False]
    assert (
        "site.tpl:2: " in workspace.reporter.messages[0] and words in workspace.reporter.messages[0]
    )
    assert find(workspace, "lmod", receipt).path.read_text().endswith("-- good\n")


@pytest.mark.slow
def test_jinja_is_not_imported_without_a_template(site):
    put(site.workspace().store, "a")
    command = [sys.executable, "-X", "importtime", "-m", "hpcpkg", "module", "lmod", "refresh"]
    said = subprocess.run(command, env=site.environ, capture_output=True, text=True).stderr
    assert "hpcpkg.modules.templates" in said and "jinja2" not in said
