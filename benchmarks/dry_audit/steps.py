"""The dry run of one recipe."""

import inspect
import re
import shutil
from copy import copy
from functools import partial
from itertools import product

from dry_audit.findings import (
    ELSEWHERE,
    STAND_IN,
    STOPPED,
    Finding,
    finding_for,
    place_of,
)
from dry_audit.furnishing import INTERPRETERS
from dry_audit.reading import Reader
from hpcpkg.build.environment import build_context
from hpcpkg.build.job import BuildSlot
from hpcpkg.formats import ResourceDecl, declarations, download_name
from hpcpkg.model.envops import EnvChanges
from hpcpkg.model.source import Artifact, Fetched
from hpcpkg.recipe.selection import BuildSources
from hpcpkg_spack.api.builder import builder_classes
from hpcpkg_spack.api.environment import EnvironmentModifications
from hpcpkg_spack.api.host import ModuleChangePropagator
from hpcpkg_spack.api.methods import Callback, callbacks
from hpcpkg_spack.api.spec import bare_spec
from hpcpkg_spack.api.version import Version
from hpcpkg_spack.reading import version_sources
from hpcpkg_spack.sources import checkout_source

_ARGUMENTS = r"\w+_(args|targets|entries|options|vars|settings)|(build|configure)_directory"
_HOOKS = {
    "builder": ("setup_build_environment", "setup_dependent_build_environment"),
    "package": (
        "flag_handler",
        "setup_run_environment",
        "setup_dependent_run_environment",
        "setup_dependent_package",
        "do_stage",
        "patch",
    ),
}
_MOST_ATTEMPTS = 6


class DryRun:
    """The steps for the node of ``job``, whose recipe is ``loaded``."""

    def __init__(self, loaded, job, store, furnisher):
        self.loaded, self.store, self.furnisher = loaded, store, furnisher
        self.findings, self.run_environment = [], EnvChanges()
        sources = _sources(loaded.recipe, job)
        files = {each: job.stage / download_name(each.sources[0]) for each in sources.artifacts}
        fetched = {each: Fetched(each.sources[0], str(path)) for each, path in files.items()}
        self.job = job._replace(sources=sources, fetched=fetched)

    def run(self):
        self._urls()
        self._hooks_have_phases()
        if not self._step("build environment", self._set_up):
            return
        self._rehearse()
        with self.recipe.running(self.ctx) as package:
            for name, method in self._methods_that_need_no_source(package):
                self._step(name, method)
        self._step("run environment", self._run_environment)
        with self.recipe.running(self.ctx) as package, self.furnisher.active():
            self._read_code(package)

    def _step(self, name, work, attempts=_MOST_ATTEMPTS):
        """Call ``work``, and again for as long as a file that it asked about can be made."""
        for _ in range(attempts):
            self.furnisher.lacks.clear()
            try:
                with self.furnisher.active():
                    work()
                return True
            except (Exception, SystemExit) as error:
                finding, lacks = finding_for(error, name, self.furnisher.lacks)
            if attempts == 1 or not self.furnisher.make_what_was_asked_about(lacks):
                break
        is_stop = name == "phases" and finding.kind == STAND_IN
        self.findings.append(finding._replace(kind=STOPPED) if is_stop else finding)
        return False

    def _set_up(self):
        self.recipe = copy(self.loaded)
        self.ctx = build_context(self.job, self.recipe, BuildSlot())

    def _rehearse(self):
        """Run the phases into an empty prefix, and then put the stand-in back."""
        name = self.job.node.name
        if name not in INTERPRETERS:
            shutil.rmtree(self.job.prefix)
            (self.job.prefix / "stand-in").mkdir(parents=True)
        self._step("phases", self._phases, attempts=1)
        self.store.discard(name)
        self.store.prefix(name)

    def _phases(self):
        self.recipe.patch(self.ctx)
        self.recipe.run_phase("install", self.ctx)

    def _run_environment(self):
        self.run_environment = EnvChanges()
        self.recipe.run_environment(self.ctx, self.run_environment)

    def _methods_that_need_no_source(self, package):
        """Each with its name. The package plays its own dependent."""
        builder, spec, env = package.builder, package.spec, EnvironmentModifications()
        systems = [cls for cls in type(builder).__mro__ if ".build_systems." in cls.__module__]
        for name in sorted({name for cls in systems for name in vars(cls)}):
            if re.fullmatch(_ARGUMENTS, name) and name != "std_args":
                yield name, partial(_value_of, builder, name)
        for name in _own_names(type(package)):
            if name in ("libs", "headers", "command", "home", "cmake_prefix_paths"):
                yield name, partial(getattr, package, name)
        for virtual, name in product(spec.node.provides, ("libs", "headers")):
            if hasattr(type(package), f"{virtual}_{name}".replace("-", "_")):
                yield f"{virtual}_{name}", partial(getattr, spec[virtual], name)
        hooks = (
            (package, "setup_dependent_package", ModuleChangePropagator(package)),
            (builder, "setup_dependent_build_environment", env),
            (package, "setup_dependent_run_environment", env),
        )
        for owner, name, first in hooks:
            yield name, partial(getattr(owner, name), first, spec)

    def _urls(self):
        cls = self.loaded.recipe
        for version, options in cls.versions.items():
            is_built = version == self.job.node.version
            if is_built or {"url_for_version", "url_version"} & set(_own_names(cls)):
                package = cls.uninitialised(bare_spec(cls.name, version))
                if cls.has_code and not (options.get("url") or checkout_source(options, package)):
                    work = partial(package.all_urls_for_version, version)
                    if not self._step("url_for_version", work) and not is_built:
                        self.findings[-1] = self.findings[-1]._replace(kind=ELSEWHERE)

    def _hooks_have_phases(self):
        cls = self.loaded.recipe
        owners = [cls, *builder_classes(cls)]
        lists = (getattr(each, "phases", ()) for each in owners)
        phases = {name for each in lists if isinstance(each, (list, tuple)) for name in each}
        for hook in (each for owner in owners for each in declarations(owner, Callback)):
            code = getattr(inspect.unwrap(hook.method), "__code__", None)
            if hook.phase not in phases and code and "/packages/" in code.co_filename:
                cause = f"a hook is for the phase {hook.phase}, which the recipe does not have"
                place = place_of(code, code.co_firstlineno)
                self.findings.append(Finding(ELSEWHERE, "hooks", cause, place))

    def _read_code(self, package):
        reader, builder = Reader(package), package.builder
        # A builder of the recipe's own takes nothing from the package's class.
        builds = [builder] if "spack_repo." in type(builder).__module__ else [package, builder]
        for name in (*_HOOKS["package"], *_HOOKS["builder"], *builder.phases):
            owners = [package] if name in _HOOKS["package"] else builds
            found = ((_definition(owner, name), owner) for owner in owners)
            reader.read(*next((each for each in found if each[0]), (None, None)))
        for owner, phase, moment in product(builds, builder.phases, ("before", "after")):
            for hook in callbacks(owner, moment, phase):
                reader.read(hook, owner)
        for owner in (package, builder):
            for name in _own_names(type(owner)):
                if re.match("test_|(install)?check$", name):
                    reader.read(_definition(owner, name), owner, is_taken=False)
        self.findings += reader.findings


def _own_names(cls):
    """The members that the recipe defines, and not its build system."""
    return sorted(
        {n for base in cls.__mro__ if ".packages." in base.__module__ for n in vars(base)}
    )


def _definition(owner, name):
    """The member ``name`` as a recipe or a build system defines it."""
    members = (vars(cls).get(name) for cls in type(owner).__mro__ if "spack_repo" in cls.__module__)
    return next(filter(None, members), None)


def _value_of(builder, name):
    value = getattr(builder, name)
    if callable(value):
        is_long = name in builder.package_long_methods
        value(*((builder.spec, builder.prefix) if is_long else ()))


def _sources(cls, job):
    name, version = job.node.name, job.node.version
    code = version_sources(cls, Version(version))
    needed = (d for d in declarations(cls, ResourceDecl) if all(map(job.spec.satisfies, d.when)))
    return BuildSources(
        Artifact(name, version.text, code) if code else None,
        tuple((each, Artifact(name, version.text, each.sources, each.name)) for each in needed),
    )
