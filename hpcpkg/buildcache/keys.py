"""Manages the user's signing key, and the public keys whose packages may be installed."""

from __future__ import annotations

import getpass
import hashlib
import os
import socket
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.ownership import remove_if
from hpcpkg.buildcache.signatures import PublicKey, SigningKey, generate_key
from hpcpkg.config.config import SYSTEM_FOLDER
from hpcpkg.workspace import Workspace


class Keyring:
    """The keys in the user's ``folder``, and the trusted ``.pub`` files in ``site_folders``."""

    def __init__(self, folder: Path, site_folders: Sequence[Path] = ()) -> None:
        self.signing_path = folder / "signing"
        self.trusted_folder = folder / "trusted"
        self._folders = (*site_folders, self.trusted_folder)

    def files(self) -> dict[Path, PublicKey]:
        """Each trusted key, by its file."""
        paths = (path for folder in self._folders for path in sorted(folder.glob("*.pub")))
        keys = ((path, PublicKey.parse(path.read_text(errors="replace"))) for path in paths)
        return {path: key for path, key in keys if key}

    def fingerprints(self) -> frozenset[str]:
        """The fingerprints of the trusted keys."""
        return frozenset(key.fingerprint for key in self.files().values())

    def trust(self, key: PublicKey) -> None:
        """Accept what ``key`` signs."""
        name = hashlib.sha256(key.blob.encode()).hexdigest()[:16]
        write_atomically(self.trusted_folder / f"{name}.pub", f"{key}\n")

    def untrust(self, key: PublicKey) -> None:
        """No longer accept what ``key`` signs."""
        paths = [path for path, each in self.files().items() if each.blob == key.blob]
        for path in paths:
            if path.parent != self.trusted_folder:
                raise HpcpkgError(f"the site trusts {key.label}", hint=f"its file is {path}")
        for path in paths:
            remove_if(path, Path.is_file)  # the user has asked for this key to go

    def create(self, comment: str) -> SigningKey:
        """Make and trust the signing key. If another process makes one first, use that."""
        self.signing_path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.signing_path.parent) as folder:
            generate_key(Path(folder, "key"), comment)
            with suppress(FileExistsError):
                os.link(Path(folder, "key"), self.signing_path)
        key = SigningKey.at(self.signing_path)
        self.trust(key.public)
        return key


def keyring_of(workspace: Workspace) -> Keyring:
    """The user's keys, and the site's."""
    return Keyring(workspace.root / "keys", [SYSTEM_FOLDER / "keys"])


def create_key(workspace: Workspace, name: str = "") -> SigningKey:
    """Make the key that pushes are signed with."""
    keyring = keyring_of(workspace)
    if keyring.signing_path.exists():
        cause = f"there is a signing key already, in {keyring.signing_path}"
        raise HpcpkgError(cause, command=Command("key", "export"))
    return keyring.create(" ".join(name.split()) or _default_comment())


def own_key(workspace: Workspace) -> SigningKey:
    """The key that ``create_key`` made."""
    return SigningKey.at(keyring_of(workspace).signing_path)


def key_for_push(workspace: Workspace, path: Path | None = None) -> SigningKey:
    """The key in ``path``, or else the user's own, which is made on first use."""
    keyring = keyring_of(workspace)
    if path or keyring.signing_path.exists():
        return SigningKey.at(path or keyring.signing_path)
    key = keyring.create(_default_comment())
    advice = "users of the cache must trust the key that `hpcpkg key export` prints"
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
    """Stop trusting the key whose comment is ``name``, or whose fingerprint starts with it."""
    keyring, start = keyring_of(workspace), name.removeprefix("SHA256:")
    found = {
        key.blob: key
        for key in keyring.files().values()
        if start and (key.comment == name or key.fingerprint.startswith(f"SHA256:{start}"))
    }
    if len(found) != 1:
        raise HpcpkgError(
            f"{name!r} matches {'several trusted keys' if found else 'no trusted key'}",
            details=[key.label for key in found.values()],
            command=Command("key", "list"),
        )
    (key,) = found.values()
    keyring.untrust(key)
    return key


def _default_comment() -> str:
    try:
        return f"{getpass.getuser()}@{socket.gethostname()}"
    except (KeyError, OSError):  # a user without a name, as in some containers
        return socket.gethostname()
