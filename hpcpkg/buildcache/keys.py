"""The user's signing key, and the keys whose binaries are trusted."""

from __future__ import annotations

import getpass
import socket
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.buildcache.keyring import Keyring
from hpcpkg.buildcache.signatures import PublicKey, SigningKey
from hpcpkg.config.config import SYSTEM_FOLDER
from hpcpkg.workspace import Workspace


def keyring_of(workspace: Workspace) -> Keyring:
    """The user's keys, and the site's."""
    return Keyring(workspace.root / "keys", [SYSTEM_FOLDER / "keys"])


def create_key(workspace: Workspace, name: str = "") -> SigningKey:
    """Make the key that pushes are signed with."""
    keyring = keyring_of(workspace)
    if keyring.signing_path.exists():
        cause = f"there is a signing key already, in {keyring.signing_path}"
        raise HpcpkgError(cause, command="hpcpkg key export")
    return keyring.create(" ".join(name.split()) or _owner())


def own_key(workspace: Workspace) -> SigningKey:
    """The key that ``create_key`` made."""
    return SigningKey.at(keyring_of(workspace).signing_path)


def key_for_push(workspace: Workspace, path: Path | None = None) -> SigningKey:
    """The key in ``path``, or else the user's own, which is made on first use."""
    keyring = keyring_of(workspace)
    if path or keyring.signing_path.exists():
        return SigningKey.at(path or keyring.signing_path)
    key = keyring.create(_owner())
    advice = "those who pull need what `hpcpkg key export` prints"
    workspace.reporter.note(f"made the signing key {key.public.label}; {advice}")
    return key


def trust_keys(workspace: Workspace, text: str, origin: str) -> list[PublicKey]:
    """Trust each public key in ``text``, one a line. ``origin`` names the text in errors."""
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
    keys = [key for key in map(PublicKey.parse, lines) if key]
    if not keys or len(keys) != len(lines):
        what = "a private key" if "PRIVATE KEY" in text else "not a list of OpenSSH public keys"
        hint = "give a .pub file, or what `hpcpkg key export` prints for the pusher"
        raise HpcpkgError(f"{origin} is {what}", hint=hint)
    for key in keys:
        keyring_of(workspace).trust(key)
    return keys


def untrust_key(workspace: Workspace, name: str) -> PublicKey:
    """Stop trusting the key with the comment ``name``, or whose fingerprint begins so."""
    keyring, start = keyring_of(workspace), name.removeprefix("SHA256:")
    found = {
        key.blob: key
        for key in keyring.files().values()
        if start and (key.comment == name or key.fingerprint.startswith(f"SHA256:{start}"))
    }
    if len(found) != 1:
        raise HpcpkgError(
            f"{name!r} names {'several trusted keys' if found else 'no trusted key'}",
            details=[key.label for key in found.values()],
            command="hpcpkg key list",
        )
    (key,) = found.values()
    keyring.untrust(key)
    return key


def _owner() -> str:
    try:
        return f"{getpass.getuser()}@{socket.gethostname()}"
    except (KeyError, OSError):  # a user without a name, as in some containers
        return socket.gethostname()
