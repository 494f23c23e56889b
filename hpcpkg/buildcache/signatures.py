"""Signs and verifies with ``ssh-keygen -Y``."""

from __future__ import annotations

import base64
import hashlib
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.buildcache.errors import Refused

# Keeps a signature that the same key made for git, say, from counting here.
_NAMESPACE = "hpcpkg-binary"
_PUBLIC_KEY = re.compile(
    r"((?:ssh|ecdsa|sk)-[\w@.-]+) +((?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?)"
    r"(?: +([^\n]*))?"
)


class PublicKey(NamedTuple):
    """An OpenSSH public key."""

    kind: str
    blob: str  # in base64
    comment: str = ""  # whatever its owner wrote; no proof of anything

    @classmethod
    def parse(cls, line: str) -> PublicKey | None:
        """The key in a line of a ``.pub`` file; None if it is no such line."""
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
    def label(self) -> str:
        """What messages call the key."""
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
            raise HpcpkgError(f"there is no key at {path}", command="hpcpkg key create")
        beside = path if path.suffix == ".pub" else path.with_name(f"{path.name}.pub")
        text = beside.read_bytes() if beside.is_file() else _output("-y", "-f", path)
        if public := PublicKey.parse(text.decode(errors="replace")):
            return cls(path, public)
        raise HpcpkgError(f"{beside} is not an OpenSSH public key")

    def sign(self, message: bytes) -> str:
        """A signature of ``message``, which is known to verify."""
        signature = _output("-Y", "sign", "-n", _NAMESPACE, "-f", self.path, given=message).decode()
        try:
            verify(message, signature, self.public)
        except Refused:
            raise HpcpkgError(f"{self.path}.pub is not the public half of {self.path}") from None
        return signature


def generate_key(path: Path, comment: str) -> None:
    """Write a new private key, without a passphrase, to ``path``."""
    _output("-q", "-t", "ed25519", "-N", "", "-C", comment, "-f", path)


def verify(message: bytes, signature: str, key: PublicKey) -> None:
    """Refuse ``message`` unless ``key`` signed it. Whether the key is trusted is not asked."""
    with tempfile.TemporaryDirectory(prefix="hpcpkg-verify-") as folder:
        signers, signed = Path(folder, "signers"), Path(folder, "signature")
        signers.write_text(f"signer {key.kind} {key.blob}\n")
        signed.write_bytes(signature.encode(errors="replace"))
        arguments = ("-n", _NAMESPACE, "-I", "signer", "-f", signers, "-s", signed)
        result = _ssh_keygen("-Y", "verify", *arguments, given=message)
    if result.returncode and b"Could not verify signature" not in result.stdout:
        raise _failure(result)
    if result.returncode:
        raise Refused("its signature does not match: it was altered after it was signed")


def _output(*arguments: str | Path, given: bytes = b"") -> bytes:
    result = _ssh_keygen(*arguments, given=given)
    if result.returncode:
        raise _failure(result)
    return result.stdout


def _ssh_keygen(*arguments: str | Path, given: bytes) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["ssh-keygen", *arguments], input=given, capture_output=True)
    except FileNotFoundError:
        raise HpcpkgError(
            "binary caches need ssh-keygen, which is not on PATH", hint="install OpenSSH's client"
        ) from None


def _failure(result: subprocess.CompletedProcess[bytes]) -> HpcpkgError:
    lines = result.stderr.decode(errors="replace").strip().splitlines()
    if any(line.startswith("usage:") for line in lines):
        return HpcpkgError("this ssh-keygen has no -Y", hint="put OpenSSH 8.1 or later on PATH")
    return HpcpkgError(f"ssh-keygen failed: {lines[-1] if lines else 'it gave no reason'}")
