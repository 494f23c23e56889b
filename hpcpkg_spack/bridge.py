"""Wraps a Spack recipe as the ``Package`` that hpcpkg builds."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hpcpkg.formats import CommandFailed, declarations
from hpcpkg.package import Context, EnvChanges, Found, Offer, Package, Probe
from hpcpkg_spack.api.builder import builder_of, run_phase
from hpcpkg_spack.api.directives import Placement
from hpcpkg_spack.api.environment import EnvironmentModifications
from hpcpkg_spack.api.errors import ProcessError, SkipTest
from hpcpkg_spack.api.executable import ECHO, JOBS
from hpcpkg_spack.api.files import force_symlink
from hpcpkg_spack.api.packages import PackageBase
from hpcpkg_spack.api.sbang import SBANG
from hpcpkg_spack.api.spec import RUNTIME_TYPES
from hpcpkg_spack.build_graph import BuildGraph
from hpcpkg_spack.detection import detect_install, detection_patterns
from hpcpkg_spack.flags import compile_r_through_wrappers, handle_flags, keep_run_paths
from hpcpkg_spack.offers import recipe_offer
from hpcpkg_spack.precheck import refuse_unsupported
from hpcpkg_spack.wrappers import adapt_wrappers, wrapper_variables


class SpackRecipe(Package):
    """Runs a recipe and its builder on a ``Context``."""

    strict_inspection = False

    def __init__(self, recipe: type[PackageBase]) -> None:
        self.recipe = recipe
        vars(self).update(detection_patterns(recipe), parallel=recipe.parallel is not False)
        self._allow_unresolved(recipe)
        self.keep_werror = recipe.keep_werror or ""
        self.list_url = recipe.list_url if isinstance(recipe.list_url, str) else ""
        self._graph: BuildGraph | None = None
        self._done: set[str] = set()

    def _allow_unresolved(self, recipe: object) -> None:
        names = getattr(recipe, "unresolved_libraries", ())
        if not isinstance(names, property):  # that needs the package of a build
            vars(self)["optional_libraries"] = tuple(names)

    @contextmanager
    def running(self, ctx: Context) -> Iterator[PackageBase]:
        """Apply ``ctx`` to this process: recipes use ``os.environ`` and the current folder."""
        environ, folder = dict(os.environ), os.open(".", os.O_PATH)
        sbang = ctx.prefix / "libexec" / f"sbang-{ctx.spec.name}"
        tokens = JOBS.set(ctx.jobs), ECHO.set(not ctx.spec.node.external), SBANG.set(sbang)
        try:
            _set_environ(ctx.env)
            os.chdir(next(filter(Path.is_dir, (ctx.source, ctx.stage, Path()))))
            for descriptor in ctx.inherited_fds:
                os.set_inheritable(descriptor, True)
            if self._graph is None or self._graph.ctx is not ctx:
                self._graph, self._done = BuildGraph(ctx, self.recipe), set()
                self._graph.set_module_globals()
            yield self._graph.root.package
        except ProcessError as error:
            if error.words and not error.long_message:
                raise CommandFailed(error.words, error.status) from error
            raise
        finally:
            ctx.env = dict(os.environ)
            _set_environ(environ)
            os.fchdir(folder)
            os.close(folder)
            JOBS.reset(tokens[0])
            ECHO.reset(tokens[1])
            SBANG.reset(tokens[2])

    def build_environment(self, ctx: Context, env: EnvChanges) -> None:
        """Run the flag handler and the hooks. They change ``ctx.env``, since some remove flags."""
        with self.running(ctx) as package:
            refuse_unsupported(package)
            self._allow_unresolved(package)
            spec, changes = package.spec, EnvironmentModifications()
            injected = handle_flags(package, changes)
            os.environ.update(wrapper_variables(ctx.wrappers, spec, injected))
            linked = {*spec.dependencies(), *spec.traverse(root=False, deptype="link")}
            for each in (each for each in spec.build_graph.visible_dependencies if each in linked):
                builder_of(each.package).setup_dependent_build_environment(changes, spec)
            builder_of(package).setup_build_environment(changes)
            keep_run_paths(package, changes)
            changes.apply_modifications()
            compile_r_through_wrappers(ctx.stage)
            adapt_wrappers(ctx.wrappers, injected)

    def patch(self, ctx: Context) -> None:
        """Place the resources that have several targets, and run ``do_stage`` and ``patch``."""
        with self.running(ctx) as package:
            if ctx.source.parent == ctx.stage:  # a few recipes spell out Spack's name for it
                force_symlink(ctx.source.name, ctx.stage / "spack-src")
            for each in declarations(self.recipe, Placement):
                if package.spec.holds(each.when):
                    _place_files(each, ctx.source)
            package.do_fetch()
            package.do_stage()
            os.chdir(ctx.source)
            if callable(method := getattr(package, "patch", None)):
                method()

    def has_patch(self) -> bool:
        """Whether the recipe has a method that edits its source, or a resource to place."""
        has_method = (
            hasattr(self.recipe, "patch") or self.recipe.do_stage is not PackageBase.do_stage
        )
        return has_method or any(declarations(self.recipe, Placement))

    def run_phase(self, name: str, ctx: Context) -> None:
        """Run the builder's phases up to ``name``.

        Phases share state in Python objects, so a resumed build repeats the earlier ones.
        """
        with self.running(ctx) as package:
            phases = list(builder_of(package).phases)
            for phase in phases[: _phase_count(name, phases)]:
                if phase not in self._done:
                    os.chdir(ctx.source)
                    run_phase(package, phase)
                    self._done.add(phase)

    def run_environment(self, ctx: Context, env: EnvChanges) -> None:
        """Add the variables that the runtime dependencies set, and then the recipe's own."""
        with self.running(ctx) as package:
            spec, changes = package.spec, EnvironmentModifications()
            for each in spec.dependencies(deptype=RUNTIME_TYPES):
                each.package.setup_dependent_run_environment(changes, spec)
            package.setup_run_environment(changes)
            env.ops += changes.as_env_changes().ops

    def offer(self, ctx: Context) -> Offer:
        """What is in the usual folders, plus what the recipe reports."""
        usual = super().offer(ctx)
        with self.running(ctx) as package:
            return recipe_offer(package, usual)

    def test(self, ctx: Context) -> None:
        """Run the recipe's ``test_*`` methods."""
        with self.running(ctx) as package:
            # Tests call `which` for the programs that they have just compiled.
            os.environ["PATH"] = f".{os.pathsep}{os.environ['PATH']}"
            for name in self._tests():
                print(f"==> {name}", flush=True)
                try:
                    getattr(package, name)()
                except SkipTest as reason:
                    print(f"skipped: {reason}", flush=True)

    def has_test(self) -> bool:
        """Whether the recipe has a ``test_*`` method."""
        return bool(self._tests())

    def _tests(self) -> list[str]:
        names = (name for name in dir(self.recipe) if name.startswith("test_"))
        return [name for name in names if callable(getattr(self.recipe, name))]

    def detect(self, probe: Probe) -> Found | None:
        """Run the recipe's ``determine_*`` methods."""
        return detect_install(self.recipe, probe)


def _set_environ(values: dict[str, str]) -> None:
    for name in os.environ.keys() - values.keys():
        del os.environ[name]
    os.environ.update(values)


def _phase_count(name: str, phases: list[str]) -> int:
    """How many of a builder's phases have run when hpcpkg's phase ``name`` is over."""
    install = phases.index("install") if "install" in phases else len(phases) - 1
    build = phases.index("build") if "build" in phases else install
    return {"configure": build, "build": install}.get(name, len(phases))


def _place_files(placement: Placement, source: Path) -> None:
    for origin, name in placement.targets.items():
        target = source / placement.destination / name
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source / placement.folder / origin, target)
    shutil.rmtree(source / placement.folder, ignore_errors=True)
    with suppress(OSError):
        (source / placement.folder).parent.rmdir()
