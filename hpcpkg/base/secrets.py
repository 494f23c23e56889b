"""Recognises passwords and tokens, to mask them in output and keep their files private."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

MASK = "***"

# In a web URL, a name with no password is a token. In others, such as ssh://git@, it is a user.
# A password may contain a slash, but a port must not be taken for a password.
_USER = (
    r"(?i)(?P<keep>\b(?:https?|oci)://(?=[^/\s]*@)|://(?=[^/\s:@]*:))"
    r"(?:[^/\s]*|[\w.-]*:(?!\d*/)[^\s@]*)(?=@)"
)
_PARAMETER = r"[\w.-]*(?:token|key|secret|sig|passw|pwd|auth|credential)[\w.-]*"
_QUERY = rf"(?i)(?P<keep>[?&]{_PARAMETER}=)[^&\s'\"]+"
_CONDA_TOKEN = r"(?P<keep>https?://[^/\s]+/t/)[\w-]{16,}(?=/)"
_SECRET_NAME = (
    r"(?i).*passw(or)?d|.+_pat|(.*_)?(token|secret|passphrase|credentials?|access_pair"
    r"|(api|access|secret|private|licen[cs]e)_?key(_id)?)"
)
# These often name a credential, but may be a build option. So they are masked, but still hashed.
_LIKELY_NAME = r"(?i).*token|.+_(pwd|pass|auth|key)|(.*_)?authorization"
_HEADER = r"(?i)(?P<keep>authorization: *\w+ +)[^\s'\"]+"
_MIN_LENGTH = 6  # a shorter value is probably a switch, and masking it would garble other text


def mask(text: str, credentials: Iterable[str] = ()) -> str:
    """``text`` with ``MASK`` for ``credentials``, and for those in its URLs and HTTP headers."""
    for value in sorted(credentials, key=len, reverse=True):
        text = text.replace(value, MASK) if len(value) >= _MIN_LENGTH else text
    patterns = [_USER, _QUERY, _CONDA_TOKEN] if "://" in text else []
    if "uthorization:" in text:
        patterns.append(_HEADER)
    for pattern in patterns:
        text = re.sub(pattern, rf"\g<keep>{MASK}", text)
    return text


def redact(text: str) -> str:
    """As ``mask``, but a URL's login is removed, so that the URL can be recorded and used."""
    return re.sub(r"(?<=://)[^/\s]*@", "", mask(text)).replace(f"/t/{MASK}/", "/")


def has_credential(text: str) -> bool:
    """Whether a URL in ``text`` holds a password or a token."""
    return mask(text) != text


def is_secret_name(name: str) -> bool:
    """Whether a variable or key of this name, such as ``HF_TOKEN``, holds a credential."""
    return re.fullmatch(_SECRET_NAME, name) is not None


def masked_value(name: str, value: str) -> str:
    """The value of a variable or key, with any credential masked."""
    # A proxy is often given without its scheme.
    is_proxy_login = name.lower().endswith("proxy") and "@" in value and "://" not in value
    is_likely = len(value) >= _MIN_LENGTH and value[0] != "/" and re.fullmatch(_LIKELY_NAME, name)
    return MASK if value and (is_secret_name(name) or is_proxy_login or is_likely) else mask(value)


def credentials_in(value: object, name: str = "") -> set[str]:
    """The strings that hold a credential, anywhere in a tree of dicts and lists."""
    if isinstance(value, dict):
        return {each for key, item in value.items() for each in credentials_in(item, str(key))}
    if isinstance(value, list):
        return {each for item in value for each in credentials_in(item, name)}
    return {value} if isinstance(value, str) and masked_value(name, value) != value else set()


def masked_tree(value: object, name: str = "") -> Any:
    """A tree of dicts and lists, with ``MASK`` for each string that holds a credential."""
    if isinstance(value, dict):
        return {key: masked_tree(item, str(key)) for key, item in value.items()}
    if isinstance(value, list):
        return [masked_tree(item, name) for item in value]
    return MASK if credentials_in(value, name) else value


def mask_assignments(text: str, separator: str = "[:=](?![:=])") -> str:
    """``text`` with ``MASK`` for the value of each assignment such as ``HF_TOKEN=VALUE``."""
    pairs = re.findall(rf"\b(?=(\w+)(?:{separator})([^\s'\"]+))", text)
    return mask(text, [value for name, value in pairs if is_secret_name(name)])
