"""Python distributions, built from source or taken as wheels. pip has no part in either."""

from __future__ import annotations

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from hpcpkg.model.envops import EnvChanges
from hpcpkg.recipe.context import Context, RecipeError
from hpcpkg.recipe.detection import Found, Probe
from hpcpkg.recipe.directives import depends_on, extends
from hpcpkg.recipe.package import Package

_DESCRIBE = """
import importlib.metadata, json, sys
found = importlib.metadata.distribution(sys.argv[1])
site = str(found.locate_file(""))
print("found", json.dumps([found.version, site, "%d.%d" % sys.version_info[:2]]))
"""


class PythonPackage(Package):
    """A Python distribution. Each has a prefix of its own, and ``PYTHONPATH`` joins them."""

    import_modules: ClassVar[tuple[str, ...]] = ()  # what the smoke test imports
    distribution: ClassVar[str] = ""  # its name in Python's metadata, to find it as an external

    phases = ("build", "install")
    _revision = 1

    extends("python")
    depends_on("python-venv", type=("build", "run"))

    def python(self, ctx: Context) -> Path:
        """The interpreter. It sees the packages of the graph, and none of the host's."""
        return ctx.dependency("python-venv").command("python")

    def site_packages(self, ctx: Context) -> Path:
        """The folder that holds the package's modules."""
        if site := ctx.spec.node.external:
            return _external_site_packages(ctx, site.attributes)
        series = ctx.dependency("python").spec.version.up_to(2)
        return ctx.prefix / "lib" / f"python{series}" / "site-packages"

    def config_settings(self, ctx: Context) -> Mapping[str, str | Sequence[str]]:
        """Options for the build backend, as pip's ``--config-settings``."""
        return {}

    def build(self, ctx: Context) -> None:
        """Have the project's build backend make a wheel, unless the source is one already."""
        if not any((ctx.source / name).exists() for name in ("pyproject.toml", "setup.py")):
            return
        from build import BuildBackendException, BuildException, ProjectBuilder

        def run(cmd: Sequence[str], cwd: str | None = None, extra_environ: Any = None) -> None:
            # Some backends call pip for what they miss.
            ctx.run(*cmd, cwd=Path(cwd or ""), env={"PIP_NO_INDEX": 1, **(extra_environ or {})})

        shutil.rmtree(ctx.build_dir, ignore_errors=True)
        try:
            builder = ProjectBuilder(ctx.source, str(self.python(ctx)), runner=run)
            builder.build("wheel", ctx.build_dir, self.config_settings(ctx))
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
            self._install_wheel(ctx, file)
        # Like pip, this passes over files that are not valid Python, such as templates.
        compile_all = "import compileall, sys; compileall.compile_dir(sys.argv[1], quiet=2)"
        ctx.run(self.python(ctx), "-I", "-c", compile_all, self.site_packages(ctx))

    def _install_wheel(self, ctx: Context, file: Path) -> None:
        import installer
        from installer.destinations import SchemeDictionaryDestination
        from installer.sources import WheelFile

        print(f"==> install {file.name}", flush=True)
        site = self.site_packages(ctx)
        folders = {"purelib": site, "platlib": site, "data": ctx.prefix}
        folders |= {"scripts": ctx.prefix / "bin", "headers": ctx.prefix / "include"}

        class Destination(SchemeDictionaryDestination):
            def write_to_fs(self, scheme: Any, path: str, *args: Any, **options: Any) -> Any:
                # Wheels of one namespace share files, and a resumed install finds its own.
                target = folders[scheme] / path
                if ".." not in target.parts and target.is_relative_to(ctx.prefix):
                    target.unlink(missing_ok=True)
                    return super().write_to_fs(scheme, path, *args, **options)
                raise RecipeError(f"{file.name} holds {path}, which is outside the prefix")

        schemes = {scheme: str(folder) for scheme, folder in folders.items()}
        with WheelFile.open(file) as wheel:
            destination = Destination(schemes, str(self.python(ctx)), "posix")
            installer.install(wheel, destination, {"INSTALLER": b"hpcpkg\n"})

    def run_environment(self, ctx: Context, env: EnvChanges) -> None:
        """Make the modules importable."""
        # The site's folder holds other packages too, which must not hide those of the graph.
        add = env.append_path if ctx.spec.node.external else env.prepend_path
        add("PYTHONPATH", self.site_packages(ctx))

    def test(self, ctx: Context) -> None:
        """Import ``import_modules``, or the module that has the package's name."""
        modules = self.import_modules or [ctx.spec.name.removeprefix("py-").replace("-", "_")]
        python = self.python(ctx) if "python-venv" in ctx.spec else _external_python(ctx)
        ctx.run(python, "-c", f"import {', '.join(modules)}")

    def detect(self, probe: Probe) -> Found | None:
        """Ask a Python, which ``executables`` matched, for ``distribution``."""
        if not self.distribution:
            return super().detect(probe)
        # -I leaves out PYTHONPATH, and with it whatever hpcpkg has loaded.
        answer = probe.output("-I", "-c", _DESCRIBE, self.distribution).partition("found [")[2]
        if not answer:
            return None
        version, site, series = json.loads("[" + answer.splitlines()[0])
        attributes = {"site_packages": site, "python": series}
        return Found(version.partition("+")[0], prefix=Path(site), attributes=attributes)


def _external_site_packages(ctx: Context, attributes: Mapping[str, Any]) -> Path:
    if "site_packages" in attributes:
        return Path(attributes["site_packages"])
    return min(ctx.prefix.glob("lib*/python3*/*-packages"), default=ctx.prefix)


def _external_python(ctx: Context) -> str:
    site = ctx.spec.node.external
    return f"python{site.attributes.get('python', 3) if site else 3}"
