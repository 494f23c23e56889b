"""Digests what a site adds to the environment of every build, for the package hashes."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from hpcpkg.base.secrets import credentials_in, is_secret_name, redact
from hpcpkg.config.values import BuildSettings
from hpcpkg.model.envops import EnvOp

# These say where a licence or the network is, and differ from user to user.
_LICENCE_OR_PROXY = r"(?i)(.*_)?(licen[cs]e(_?(file|path|dir|server|host)s?)?|proxy)"
# These differ from job to job and from login to login.
_SESSION_VARIABLES = ("SLURM_*", "PBS_*", "LSB_*", "SSH_*", "XDG_*", "KRB5*", "DISPLAY", "TERM")
_SCHEDULER_PREFIX = r"(SLURM|PBS)_(ROOT|HOME|DIR|PREFIX|LIB\w*|INC\w*)"  # to build against
_SWITCHES = ("0", "1", "on", "off", "yes", "no", "true", "false")


def kept_variables(settings: BuildSettings, environ: Mapping[str, str]) -> dict[str, str]:
    """The user's variables that ``keep_variables`` lets through."""
    return {
        name: text for name, text in environ.items() if _matches_any(name, settings.keep_variables)
    }


def build_credentials(settings: BuildSettings, environ: Mapping[str, str]) -> set[str]:
    """The credentials among the variables that builds are given."""
    added = [{op.name: op.value} for op in settings.environment]
    return credentials_in([*added, kept_variables(settings, environ)])


def environment_digest(
    settings: BuildSettings, environ: Mapping[str, str], loaded: Iterable[EnvOp] = ()
) -> str:
    """The digest of the site's additions; empty if none of them can change a build's result.

    ``loaded`` are the changes that ``build_modules`` make. They get a second digest, after a ``+``.
    """

    def is_hashed(name: str, value: str) -> bool:
        is_address = re.fullmatch(_LICENCE_OR_PROXY, name) and value.lower() not in _SWITCHES
        varies = _matches_any(name, _SESSION_VARIABLES) and not re.fullmatch(
            _SCHEDULER_PREFIX, name
        )
        is_listed = _matches_any(name, settings.unhashed_variables)
        return not (is_address or varies or is_listed or is_secret_name(name))

    def changes(ops: Iterable[EnvOp]) -> list[EnvOp]:
        counted = (op for op in ops if is_hashed(op.name, op.value))
        plain = (op._replace(value=redact(op.value)) for op in counted)
        return sorted(plain, key=lambda op: op.name)  # one variable's changes stay in order

    kept = kept_variables(settings, environ)
    additions = {
        "changes": changes(settings.environment),
        "kept": {name: redact(kept[name]) for name in sorted(kept) if is_hashed(name, kept[name])},
        "modules": settings.modules,
        "keep_werror": settings.keep_werror if settings.keep_werror != "none" else "",
    }
    given = {key: value for key, value in additions.items() if value}
    parts = filter(None, [given, changes(loaded)])
    return "+".join(hashlib.sha256(json.dumps(part).encode()).hexdigest() for part in parts)


def _matches_any(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
