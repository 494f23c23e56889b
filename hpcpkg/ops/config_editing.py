"""`hpcpkg config edit`: has a file of the configuration edited, and refuses an invalid result."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.locks.exclusive import exclusive
from hpcpkg.base.ownership import backup_name, move
from hpcpkg.base.report import Reporter
from hpcpkg.base.secrets import credentials_in
from hpcpkg.config.entry import entry_of
from hpcpkg.config.files import read_bytes
from hpcpkg.config.layers import SECTIONS
from hpcpkg.config.reader import read_yaml
from hpcpkg.containers.settings import read_container
from hpcpkg.environments.views import read_views
from hpcpkg.workspace import Workspace


def config_file(workspace: Workspace, section: str | None) -> Path:
    """The environment's manifest, or else the user's file of ``section``. Neither is read."""
    if workspace.environment:
        return workspace.environment.manifest_path
    if section not in (*SECTIONS, "include"):
        hint = f"give an environment with -e, or one of {', '.join(SECTIONS)}"
        raise UsageError(
            f"only a manifest has {section}" if section else "name a section", hint=hint
        )
    return workspace.root / "config" / f"{section}.yaml"


def edit_config(
    workspace: Workspace,
    section: str | None,
    edit: Callable[[Path], None],
    try_again: Callable[[HpcpkgError], bool],
) -> None:
    """Call ``edit`` on the file until the result is valid, or ``try_again`` says no.

    If a valid file ends up invalid, it is restored, and the edited text is kept beside it.
    """
    path = config_file(workspace, section)
    real = Path(os.path.realpath(path))
    real.parent.mkdir(parents=True, exist_ok=True)
    before, quiet = (
        read_bytes(real) if real.exists() else None,
        workspace.replace(reporter=Reporter()),
    )
    was_valid = not _fault(quiet, section)
    try:
        edit(path)
        while (fault := _fault(quiet, section)) and try_again(fault):
            edit(path)
    finally:  # a failed editor may have saved, too
        fault = _fault(workspace, section)
        if fault and was_valid and real.exists():
            remark = f"{path} is as it was, and your text is in {_restore(real, before)}"
            fault = fault.replace(details=[*fault.details, remark])
        _protect_new_credentials(real, before)
        if fault:
            raise fault


def _fault(workspace: Workspace, section: str | None) -> HpcpkgError | None:
    """What is wrong with the section, or with the environment, as the files are now."""
    try:
        fresh = workspace.replace()
        environment = fresh.environment
        for name in SECTIONS if environment or section == "include" else [str(section)]:
            fresh.config.check(name)
        if environment:
            manifest = environment.manifest
            _ = environment.groups, environment.pip_list, manifest.develop, manifest.env_vars
            read_views(environment)
            read_container(manifest, "", ())
    except HpcpkgError as error:
        return error
    return None


def _restore(path: Path, content: bytes | None) -> Path:
    """Put ``content`` back in ``path``, or with None remove it. Returns where its text has gone."""
    with exclusive(path):
        kept = backup_name(path)
        if content is None:
            move(path, kept)
            kept.chmod(0o600)
        else:  # text that cannot be read may hold a credential
            write_atomically(kept, path.read_bytes(), durable=True, mode=0o600)
            write_atomically(path, content, durable=True)
    return kept


def _protect_new_credentials(path: Path, before: bytes | None) -> None:
    """Make a file that has gained a credential readable by its owner alone."""

    def credentials(content: bytes) -> set[str]:
        try:
            return credentials_in(entry_of(read_yaml(content, str(path)), str(path)).plain())
        except HpcpkgError:
            return set()

    if path.is_file() and credentials(path.read_bytes()) - credentials(before or b""):
        path.chmod(0o600)
