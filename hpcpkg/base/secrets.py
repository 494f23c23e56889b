"""Recognises passwords and tokens, so that they are masked in output and kept in closed files."""

from __future__ import annotations

import re

MASK = "***"

# A name alone before a web address is a token. Before others, such as ssh://git@, it is a user.
_USER = r"(?i)(?P<keep>\b(?:https?|oci)://(?=[^/\s:]*@)|://[^/\s:@]*:)[^/\s]*(?=@)"
_PARAMETER = r"[\w.-]*(?:token|key|secret|sig|passw|auth|credential)[\w.-]*"
_QUERY = rf"(?i)(?P<keep>[?&]{_PARAMETER}=)[^&\s'\"]+"
_CONDA_TOKEN = r"(?P<keep>https?://[^/\s]+/t/)[\w-]{16,}(?=/)"
_SECRET_NAME = (
    r"(?i)(.*_)?(token|secret|passw(or)?d|pass(phrase)?|credentials?|access_pair"
    r"|(api|access|secret|private|licen[cs]e)_?key(_id)?)"
)


def mask(text: str) -> str:
    """``text`` with stars for the passwords and tokens of the URLs in it."""
    for pattern in (_USER, _QUERY, _CONDA_TOKEN) if "://" in text else ():
        text = re.sub(pattern, rf"\g<keep>{MASK}", text)
    return text


def redact(text: str) -> str:
    """As ``mask``, and without users' names, so that a URL can be recorded and used again."""
    return re.sub(r"(?<=://)[^/\s]*@", "", mask(text)).replace(f"/t/{MASK}/", "/")


def has_credential(text: str) -> bool:
    """Whether a URL in ``text`` holds a password or a token."""
    return mask(text) != text


def is_secret_name(name: str) -> bool:
    """Whether a variable or key of this name, such as ``HF_TOKEN``, holds a credential."""
    return re.fullmatch(_SECRET_NAME, name) is not None


def credentials_in(value: object, name: str = "") -> set[str]:
    """The strings that hold a credential, anywhere in a tree of dicts and lists."""
    if isinstance(value, dict):
        return {each for key, item in value.items() for each in credentials_in(item, str(key))}
    if isinstance(value, list):
        return {each for item in value for each in credentials_in(item, name)}
    is_secret = isinstance(value, str) and (is_secret_name(name) or has_credential(value))
    return {str(value)} if value and is_secret else set()
