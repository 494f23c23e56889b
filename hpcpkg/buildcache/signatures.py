"""Signs and verifies with ``ssh-keygen -Y``."""

from __future__ import annotations

import base64
import hashlib
import re
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.programs import run_program
from hpcpkg.buildcache.errors import Refused

# Signatures that the same key made for another purpose, such as git, are not valid here.
ENTRIES, SUMMARIES = "hpcpkg-binary", "hpcpkg-summary"
_PUBLIC_KEY = re.compile(
    r"((?:ssh|ecdsa|sk)-[\w@.-]+) +((?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?)"
    r"(?: +([^\n]*))?"
)


class PublicKey(NamedTuple):
    """An OpenSSH public key."""

    kind: str
    blob: str  # in base64
    comment: str = ""  # free text, which does not identify the owner

    @classmethod
    def parse(cls, line: str) -> PublicKey | None:
        """Parse a line of a ``.pub`` file; None if it is not a key."""
        found = _PUBLIC_KEY.fullmatch(line.strip())
        if not found or not base64.b64decode(found[2])[4:].startswith(found[1].encode()):
            return None
        return cls(found[1], found[2], "".join(filter(str.isprintable, found[3] or "")))

    @property
    def fingerprint(self) -> str:
        """As ``ssh-keygen -l`` prints it."""
        digest = hashlib.sha256(base64.b64decode(self.blob)).digest()
        return f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}"

    @property
    def id(self) -> str:
        """The key's name in the names of files."""
        return hashlib.sha256(self.blob.encode()).hexdigest()[:16]

    @property
    def label(self) -> str:
        """The key's name in messages."""
        return f"{self.fingerprint} ({self.comment})" if self.comment else self.fingerprint

    def __str__(self) -> str:
        return " ".join(self).rstrip()


class SigningKey(NamedTuple):
    """A key that this user can sign with."""

    path: Path  # the private key, or the public half of one that ssh-agent holds
    public: PublicKey

    @classmethod
    def at(cls, path: Path) -> SigningKey:
        """The key in the file ``path``."""
        if not path.is_file():
            raise HpcpkgError(f"there is no key at {path}", command=Command("key", "create"))
        public_path = path if path.suffix == ".pub" else path.with_name(f"{path.name}.pub")
        if public_path.is_file():
            text = public_path.read_text(errors="replace")
        else:
            text = _ssh_keygen("-y", "-f", path)
        if public := PublicKey.parse(text):
            return cls(path, public)
        raise HpcpkgError(f"{public_path} is not an OpenSSH public key")

    def sign(self, message: bytes, namespace: str = ENTRIES) -> str:
        """Sign ``message``, and check that the signature verifies."""
        signature = _ssh_keygen("-Y", "sign", "-n", namespace, "-f", self.path, stdin=message)
        try:
            verify(message, signature, self.public, namespace)
        except Refused:
            raise HpcpkgError(f"{self.path}.pub is not the public half of {self.path}") from None
        return signature


def generate_key(path: Path, comment: str) -> None:
    """Write a new private key, without a passphrase, to ``path``."""
    _ssh_keygen("-q", "-t", "ed25519", "-N", "", "-C", comment, "-f", path)


def verify(message: bytes, signature: str, key: PublicKey, namespace: str = ENTRIES) -> None:
    """Raise ``Refused`` unless ``key`` signed ``message``. Trust in the key is not checked."""
    import tempfile

    with tempfile.TemporaryDirectory(prefix="hpcpkg-verify-") as folder:
        signers, signed = Path(folder, "signers"), Path(folder, "signature")
        signers.write_text(f"signer {key.kind} {key.blob}\n")
        signed.write_bytes(signature.encode(errors="replace"))
        arguments = ("-n", namespace, "-I", "signer", "-f", signers, "-s", signed)
        _ssh_keygen("-Y", "verify", *arguments, stdin=message)


def _ssh_keygen(*arguments: str | Path, stdin: bytes = b"") -> str:
    """Run ssh-keygen and return its output. A signature that it rejects raises ``Refused``."""
    try:
        status, output, errors = run_program(["ssh-keygen", *arguments], stdin=stdin)
    except FileNotFoundError:
        cause = "binary caches need ssh-keygen, which is not on PATH"
        raise HpcpkgError(cause, hint="install OpenSSH's client") from None
    if not status:
        return output
    if "Could not verify signature" in output:
        raise Refused("its signature does not match: it was altered after it was signed")
    lines = errors.strip().splitlines()
    if any(line.startswith("usage:") for line in lines):
        raise HpcpkgError("this ssh-keygen has no -Y", hint="put OpenSSH 8.1 or later on PATH")
    raise HpcpkgError(f"ssh-keygen failed: {lines[-1] if lines else 'it gave no reason'}")
