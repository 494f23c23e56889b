"""Python distributions, built from source or installed from wheels, without pip."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

from hpcpkg.base.ownership import remove_tree
from hpcpkg.model.envops import EnvChanges
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.recipe.context import Context, RecipeError
from hpcpkg.recipe.directives import depends_on, extends
from hpcpkg.recipe.package import Found, Package, Probe
from hpcpkg.recipe.systems.wheel_install import complete_run_paths, install_wheel

_DESCRIBE = """
import importlib.metadata, json, sys
try:
    found = importlib.metadata.distribution(sys.argv[1])
except importlib.metadata.PackageNotFoundError:
    sys.exit("it has no " + sys.argv[1])
site = str(found.locate_file(""))
print("found", json.dumps([found.version, site, "%d.%d" % sys.version_info[:2]]))
"""


class PythonPackage(Package):
    """A Python distribution. Each has a prefix of its own, and ``PYTHONPATH`` joins them."""

    import_modules: ClassVar[tuple[str, ...]] = ()  # what the smoke test imports
    distribution: ClassVar[str] = ""  # its name in Python's metadata, to find it as an external

    phases = ("build", "install")
    _revision = 1

    extends("python@3.8:")
    depends_on("python-venv", type=("build", "run"))

    def python(self, ctx: Context) -> Path:
        """The interpreter. It sees the packages of the graph, and none of the host's."""
        if site := ctx.spec.node.external:
            return Path(f"python{site.attributes.get('python', 3)}")
        return ctx.dependency("python-venv").command("python")

    def site_packages(self, ctx: Context) -> Path:
        """The folder that holds the package's modules."""
        if site := ctx.spec.node.external:
            if "site_packages" in site.attributes:
                return Path(site.attributes["site_packages"])
            return min(ctx.prefix.glob("lib*/python3*/*-packages"), default=ctx.prefix)
        series = ctx.dependency("python").spec.version.up_to(2)
        return ctx.prefix / "lib" / f"python{series}" / "site-packages"

    def config_settings(self, ctx: Context) -> Mapping[str, str | Sequence[str]]:
        """Options for the build backend, as pip's ``--config-settings``."""
        return {}

    def wheel_kind(self, ctx: Context) -> Literal["wheel", "editable"]:
        """What the build backend is asked for."""
        return "wheel"

    def build(self, ctx: Context) -> None:
        """Build a wheel with the project's build backend, unless the source is a wheel."""
        _check_externals(ctx)
        if not any((ctx.source / name).exists() for name in ("pyproject.toml", "setup.py")):
            return
        from build import BuildBackendException, BuildException, ProjectBuilder

        # A backend's subprocesses inherit no descriptors, so make cannot reach the jobserver.
        env = {"MAKEFLAGS": f"-j{ctx.jobs}", "MAX_JOBS": str(ctx.jobs), "PIP_NO_INDEX": "1"}

        def run(cmd: Sequence[str], cwd: str | None = None, extra_environ: Any = None) -> None:
            ctx.run(*cmd, cwd=Path(cwd or ""), env={**env, **(extra_environ or {})})

        remove_tree(ctx.build_dir)
        try:
            builder = ProjectBuilder(ctx.source, str(self.python(ctx)), runner=run)
            builder.build(self.wheel_kind(ctx), ctx.build_dir, self.config_settings(ctx))
        except (BuildException, BuildBackendException) as error:
            if isinstance(getattr(error, "exception", None), RecipeError):
                raise error.exception from None  # type: ignore[union-attr]
            raise RecipeError(
                f"cannot build a wheel of {ctx.spec.name}: {error}",
                hint='a build backend needs a line such as depends_on("py-setuptools", '
                'type="build")',
            ) from None

    def install(self, ctx: Context) -> None:
        """Unpack the wheels, and compile their modules, which a read-only store cannot cache."""
        folders = (ctx.build_dir, ctx.source, ctx.source / "wheels")
        files = [file for folder in folders for file in sorted(folder.glob("*.whl"))]
        if not files:
            raise RecipeError(f"the source of {ctx.spec.name} has no wheel or Python project")
        for file in files:
            install_wheel(ctx, file, self.site_packages(ctx), self.python(ctx))
        self.adapt(ctx)
        complete_run_paths(ctx)
        # Like pip, this skips files that are not valid Python, such as templates.
        compile_all = "import compileall, sys; compileall.compile_dir(sys.argv[1], quiet=2)"
        ctx.run(self.python(ctx), "-I", "-c", compile_all, self.site_packages(ctx))

    def adapt(self, ctx: Context) -> None:
        """Change the installed files, before their run paths are completed."""

    def run_environment(self, ctx: Context, env: EnvChanges) -> None:
        """Make the modules importable."""
        # The site's folder holds other packages too, which must not hide those of the graph.
        add = env.append_path if ctx.spec.node.external else env.prepend_path
        add("PYTHONPATH", self.site_packages(ctx))

    def test(self, ctx: Context) -> None:
        """Import ``import_modules``, or the module that has the package's name."""
        modules = self.import_modules or [ctx.spec.name.removeprefix("py-").replace("-", "_")]
        ctx.run(self.python(ctx), "-c", f"import {', '.join(modules)}")

    def detect(self, probe: Probe) -> Found | None:
        """Look up ``distribution`` with a Python that ``executables`` matched."""
        if not self.distribution:
            return super().detect(probe)
        # -I leaves out PYTHONPATH, and with it whatever hpcpkg has loaded.
        printed = probe.output("-I", "-c", _DESCRIBE, self.distribution)
        answer = re.search(r"^found (\[.*\])$", printed, re.MULTILINE)
        if not answer:
            return None
        version, site, series = json.loads(answer[1])
        attributes = {"site_packages": site, "python": series}
        return Found(version.partition("+")[0], prefix=Path(site), attributes=attributes)


def _check_externals(ctx: Context) -> None:
    """Fail if an external that is not tied to a Python was installed for another version."""
    ours = ctx.dependency("python").spec.version.up_to(2).text
    for node in ctx.spec.graph.closure([ctx.spec.node], RUNTIME_TYPES):
        theirs = str(node.external.attributes.get("python", ours)) if node.external else ours
        if theirs != ours:
            raise RecipeError(
                f"the site's {node.name} is for Python {theirs}, and this build uses {ours}",
                hint=f"add ^python@{theirs} to the spec",
            )
