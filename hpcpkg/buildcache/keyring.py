"""The user's signing key, and the public keys whose packages may be installed."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.ownership import remove_if
from hpcpkg.buildcache.signatures import PublicKey, SigningKey, generate_key


class Keyring:
    """``folder`` is the user's. The ``.pub`` files in ``site_folders`` are trusted too."""

    def __init__(self, folder: Path, site_folders: Sequence[Path] = ()) -> None:
        self.signing_path = folder / "signing"
        self.trusted_folder = folder / "trusted"
        self._folders = (*site_folders, self.trusted_folder)

    def files(self) -> dict[Path, PublicKey]:
        """Each trusted key, by the file that makes it so."""
        paths = (path for folder in self._folders for path in sorted(folder.glob("*.pub")))
        keys = ((path, PublicKey.parse(path.read_text(errors="replace"))) for path in paths)
        return {path: key for path, key in keys if key}

    def fingerprints(self) -> frozenset[str]:
        """Those of the trusted keys."""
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
        """Make the signing key, and trust it. If another process is first, its key stands."""
        self.signing_path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.signing_path.parent) as folder:
            generate_key(Path(folder, "key"), comment)
            with suppress(FileExistsError):
                os.link(Path(folder, "key"), self.signing_path)
        key = SigningKey.at(self.signing_path)
        self.trust(key.public)
        return key
