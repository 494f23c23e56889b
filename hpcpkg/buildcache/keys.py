"""Manages the user's signing key, and the public keys whose packages may be installed."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.ownership import remove_if
from hpcpkg.buildcache.signatures import PublicKey, SigningKey, generate_key
from hpcpkg.config.config import SYSTEM_FOLDER
from hpcpkg.workspace import Workspace

_SIGNING, _TRUSTED = "keys/signing", "keys/trusted"  # in the user's root


def create_key(workspace: Workspace, name: str = "") -> SigningKey:
    """Make the key that pushes are signed with. It is an error if there is one."""
    if (path := workspace.root / _SIGNING).exists():
        cause = f"there is a signing key already, in {path}"
        raise HpcpkgError(cause, command=Command("key", "export"))
    return _create(workspace, " ".join(name.split()) or _default_comment())


def own_key(workspace: Workspace) -> SigningKey:
    """The key that ``create_key`` made."""
    return SigningKey.at(workspace.root / _SIGNING)


def existing_key(workspace: Workspace, path: Path | None = None) -> SigningKey | None:
    """The key in ``path``, or else the user's own if there is one."""
    exists = path or (workspace.root / _SIGNING).exists()
    return SigningKey.at(path or workspace.root / _SIGNING) if exists else None


def key_for_push(workspace: Workspace, path: Path | None = None) -> SigningKey:
    """The key in ``path``, or else the user's own, which is made on first use."""
    if key := existing_key(workspace, path):
        return key
    key = _create(workspace, _default_comment())
    advice = "users of the cache must trust the key that `hpcpkg key export` prints"
    workspace.reporter.note(f"made the signing key {key.public.label}; {advice}")
    return key


def trusted_keys(workspace: Workspace) -> dict[Path, PublicKey]:
    """The keys that the site and the user trust, by their files."""
    folders = (SYSTEM_FOLDER / "keys", workspace.root / _TRUSTED)
    paths = (path for folder in folders for path in sorted(folder.glob("*.pub")))
    keys = ((path, PublicKey.parse(path.read_text(errors="replace"))) for path in paths)
    return {path: key for path, key in keys if key}


def trust_key(workspace: Workspace, key: PublicKey) -> None:
    """Accept the packages that ``key`` signs."""
    write_atomically(workspace.root / _TRUSTED / f"{key.id}.pub", f"{key}\n")


def trust_keys(workspace: Workspace, text: str, origin: str) -> list[PublicKey]:
    """Trust the public key on each line of ``text``. ``origin`` names the text in errors."""
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
    keys = [key for key in map(PublicKey.parse, lines) if key]
    if not keys or len(keys) != len(lines):
        what = "a private key" if "PRIVATE KEY" in text else "not a list of OpenSSH public keys"
        hint = "give a .pub file, or what `hpcpkg key export` prints for the pusher"
        raise HpcpkgError(f"{origin} is {what}", hint=hint)
    for key in keys:
        trust_key(workspace, key)
    return keys


def untrust_key(workspace: Workspace, name: str) -> PublicKey:
    """Stop trusting the key whose comment is ``name``, or whose fingerprint starts with it."""
    trusted, start = trusted_keys(workspace), name.removeprefix("SHA256:")
    found = {
        key.blob: key
        for key in trusted.values()
        if start and (key.comment == name or key.fingerprint.startswith(f"SHA256:{start}"))
    }
    if len(found) != 1:
        raise HpcpkgError(
            f"{name!r} matches {'several trusted keys' if found else 'no trusted key'}",
            details=[key.label for key in found.values()],
            command=Command("key", "list"),
        )
    (key,) = found.values()
    paths = [path for path, each in trusted.items() if each.blob == key.blob]
    for path in paths:
        if path.parent != workspace.root / _TRUSTED:
            raise HpcpkgError(f"the site trusts {key.label}", hint=f"its file is {path}")
    for path in paths:
        remove_if(path, Path.is_file)  # whoever wrote the file, the user asked to remove this key
    return key


def _create(workspace: Workspace, comment: str) -> SigningKey:
    """Make and trust the signing key. If another process makes one first, use that."""
    import tempfile

    path = workspace.root / _SIGNING
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        generate_key(Path(folder, "key"), comment)
        with suppress(FileExistsError):
            os.link(Path(folder, "key"), path)
    key = SigningKey.at(path)
    trust_key(workspace, key.public)
    return key


def _default_comment() -> str:
    import getpass
    import socket

    try:
        return f"{getpass.getuser()}@{socket.gethostname()}"
    except (KeyError, OSError):  # a user without a name, as in some containers
        return socket.gethostname()
