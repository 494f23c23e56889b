"""Reads config.yaml."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hpcpkg.config.context import Context, UnsetVariable
from hpcpkg.config.entry import Entry
from hpcpkg.config.values import BuildSettings, Settings
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.source import Source

ENVIRONMENT_KEYS = ("set", "unset", "prepend_path", "append_path")

SOURCE_PLACES = ("cache", "mirror", "upstream", "index")
LOCK_KINDS = ("flock", "mkdir")

# Keys of Spack's that users copy over, and that have no effect on hpcpkg's builds.
_IGNORED = (
    *("source_cache", "misc_cache", "test_stage", "license_dir", "build_language"),
    *("db_lock_timeout", "package_lock_timeout", "url_fetch_method", "suppress_gpg_warnings"),
    *("concurrent_packages", "install_status", "binary_index_ttl", "aliases", "stage_name"),
    *("installer", "concretizer", "install_missing_compilers", "environments_root", "extensions"),
    *("debug", "develop_stage_link", "additional_external_search_paths", "concretization_cache"),
    # Every source is held to its checksum, and every server to its certificate.
    *("checksum", "verify_ssl", "ssl_certs"),
    # Sites' files have these here, where they do nothing in Spack either.
    *("missing_library_policy", "target", "concretization"),
)

_READ_ELSEWHERE = (
    *("shared_linking", "dirty", "module_roots", "template_dirs"),
    *("install_path_scheme", "install_hash_length"),
)

_LONGEST_WAIT = 86400.0  # seconds; for a timeout of 0, which is none in Spack
_DEFAULT_PADDING, _MAX_PADDING = 128, 1024

Readers = dict[str, tuple[str, Callable[[Entry], Any]]]


def read_settings(section: Entry, context: Context) -> Settings:
    """Read the ``config`` section. A new key needs a line here and a field in ``values.py``."""
    general: Readers = {
        "install_tree": ("install_tree", lambda entry: _install_tree(entry, context)),
        "build_stage": ("build_stage", lambda entry: _stages(entry, context)),
        "sources": ("sources", lambda entry: entry.choices(SOURCE_PLACES)),
        "equivalent_sources": ("equivalent_sources", _equivalent_sources),
        "debian_suites": ("debian_suites", _debian_suites),
        "connect_timeout": ("connect_timeout", lambda entry: entry.time_limit() or _LONGEST_WAIT),
        "build_jobs": ("build_jobs", Entry.number),
        "locks": ("locks", _locks),
        "solve_time_limit": ("solve_time_limit", Entry.time_limit),
        "solve_cache": ("solve_cache", Entry.flag),
        "lazy_expansion": ("lazy_expansion", Entry.flag),
        "find_tools": ("find_tools", Entry.flag),
        "find_stack": ("find_stack", Entry.flag),
        "machine": ("machine", Entry.text),
        "deprecated": ("deprecated", Entry.flag),
        "rollback_states": ("rollback_states", Entry.number),
        "allow_sgid": ("allow_sgid", Entry.flag),
    }
    build: Readers = {
        "build_environment": ("environment", read_environment),
        "keep_variables": ("keep_variables", Entry.words),
        "build_modules": ("modules", Entry.words),
        "host_libraries": ("host_libraries", Entry.words),
        "ccache": ("ccache", Entry.flag),
        "unhashed_variables": ("unhashed_variables", Entry.words),
        "flags": ("keep_werror", _keep_werror),
        "build_writable": ("writable", lambda entry: tuple(map(context.path, entry.items()))),
        "unconfined_builds": ("unconfined", lambda entry: tuple(map(str.lower, entry.words()))),
    }
    given = context.fields(section, [*general, *build, *_READ_ELSEWHERE], _IGNORED)
    if "dirty" in given and given["dirty"].flag():
        hint = "list the variables that builds need under config:keep_variables"
        raise given["dirty"].error("hpcpkg builds only in a clean environment", hint)
    _check_linking(given.get("shared_linking", Entry()), context)

    def values(readers: Readers) -> dict[str, Any]:
        return {field: read(given[key]) for key, (field, read) in readers.items() if key in given}

    fallback = Settings(context.root / "store", (context.root / "stage",))
    return fallback._replace(**values(general), build=BuildSettings(**values(build)))


def _check_linking(entry: Entry, context: Context) -> None:
    """Refuse a ``shared_linking`` that asks for other binaries than hpcpkg makes."""
    given = {"type": entry} if entry.value and not isinstance(entry.value, dict) else None
    given = given or context.fields(entry, ["type", "bind"], ["missing_library_policy"])
    is_rpath = "type" not in given or given["type"].text() == "rpath"
    if not is_rpath or ("bind" in given and given["bind"].flag()):
        raise entry.error("hpcpkg links only with RPATHs, and binds nothing", "remove this key")


def read_environment(entry: Entry) -> tuple[EnvOp, ...]:
    """Changes to variables, under ``set``, ``unset``, ``prepend_path``, ``append_path``."""
    given = entry.fields(ENVIRONMENT_KEYS)
    unset = given.get("unset", Entry())
    ops = [EnvOp("unset", variable_name(name, unset)) for name in unset.words()]
    for name, value in given.get("set", Entry()).mapping().items():
        ops.append(EnvOp("set", variable_name(name, value), value.text()))
    for name, value in given.get("prepend_path", Entry()).mapping().items():
        ops += [
            EnvOp("prepend_path", variable_name(name, value), p) for p in reversed(_paths(value))
        ]
    for name, value in given.get("append_path", Entry()).mapping().items():
        ops += [EnvOp("append_path", variable_name(name, value), p) for p in _paths(value)]
    return tuple(ops)


def variable_name(name: str, entry: Entry) -> str:
    """``name``, if a variable can have it. An error points to ``entry``."""
    if not (name.isascii() and name.isidentifier()):
        raise entry.error(f"{name!r} is not the name of a variable")
    return name


def _paths(entry: Entry) -> list[str]:
    return [path for item in entry.items() for path in item.text().split(":") if path]


def _install_tree(entry: Entry, context: Context) -> Path:
    if not isinstance(entry.value, dict):
        return context.path(entry)
    given = context.fields(entry, ["root", "padded_length", "projections"], ["concretizer"])
    root = context.path(given["root"]) if "root" in given else context.root / "store"
    return _padded(root, given["padded_length"]) if "padded_length" in given else root


def _padded(root: Path, entry: Entry) -> Path:
    """``root``, padded to a long path so that compiled-in prefixes can be relocated."""
    is_length = entry.text().isdecimal()
    if not is_length and not entry.flag():
        return root
    length = entry.number() if is_length else _DEFAULT_PADDING
    if length > _MAX_PADDING:
        raise entry.expected(f"a length of at most {_MAX_PADDING}")
    while (missing := length - len(bytes(root))) > 0:
        root /= "padding".ljust(100, "_")[: max(1, missing - 1)]
    return root


def _stages(entry: Entry, context: Context) -> tuple[Path, ...]:
    stages = []
    for item in entry.items():
        try:
            stages.append(context.path(item))
        except UnsetVariable as error:
            # Variables such as $SLURM_TMPDIR exist on some nodes only.
            context.reporter.warn(f"{error.cause}, so this folder is skipped")
    if not stages:
        raise entry.error("no folder is left to build in")
    return tuple(dict.fromkeys(stages))


def _keep_werror(entry: Entry) -> str:
    given = entry.fields(["keep_werror"])
    return given["keep_werror"].choice(["none", "specific", "all"]) if given else "none"


def _locks(entry: Entry) -> str:
    """Sites turn Spack's locks off where flock does not work, and folders lock there too."""
    if entry.is_flag:
        return "flock" if entry.flag() else "mkdir"
    return entry.choice(LOCK_KINDS)


def _debian_suites(entry: Entry) -> tuple[str, ...]:
    for suite in entry.words():
        if not re.fullmatch(r"[a-z0-9][\w.-]*", suite):
            raise entry.error(f"{suite!r} is not the name of a suite")
    return entry.words()


def _equivalent_sources(entry: Entry) -> dict[str, tuple[Source, ...]]:
    sources = {}
    for key, listed in entry.mapping().items():
        name, _, version = key.partition("@")
        if not name or not re.fullmatch(r"=?[\w.-]+(/.+)?", version):
            raise listed.error(f"{key!r} is not of the form NAME@VERSION or NAME@VERSION/PART")
        sources[f"{name.lower()}@{version.lstrip('=')}"] = tuple(map(_source, listed.items()))
    return sources


def _source(entry: Entry) -> Source:
    kinds = ("url", "debian", "pypi", "conda")
    given = entry.fields([*kinds, "sha256", "filename", "ref"])
    named = [kind for kind in kinds if kind in given]
    if len(named) != 1:
        raise entry.error(f"a source needs exactly one of {', '.join(kinds)}")
    kind, digest = named[0], entry.required("sha256")
    if not re.fullmatch("[0-9a-fA-F]{64}", digest.text()):
        raise digest.expected("64 hexadecimal digits")
    location = given[kind].text()
    if kind == "url" and "filename" not in given:
        filename = re.split("[?#]", location)[0].rpartition("/")[2]
    else:
        filename = entry.required("filename").text()
    if filename in ("", ".", "..") or "/" in filename:
        raise entry.error(f"{filename!r} is not the name of a file", "give one as `filename`")
    ref = entry.required("ref").text() if "ref" in given or kind in ("pypi", "conda") else ""
    return Source(kind, location, digest.text().lower(), filename=filename, ref=ref)
