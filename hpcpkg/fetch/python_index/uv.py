"""Runs ``uv pip compile`` with the site's settings for pip."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from hpcpkg.base.programs import Outcome, run_program
from hpcpkg.base.secrets import mask
from hpcpkg.fetch.download_session import Session
from hpcpkg.fetch.errors import FetchError
from hpcpkg.fetch.python_index.pip_settings import index_options, pip_settings
from hpcpkg.fetch.urls import local_path

# The variables in which uv takes these settings of pip.
_VARIABLES = {
    "cert": ["SSL_CERT_FILE"],
    "client-cert": ["SSL_CLIENT_CERT"],
    "proxy": ["HTTP_PROXY", "HTTPS_PROXY"],
    "trusted-host": ["UV_INSECURE_HOST"],
}
# The user's other settings for uv, or the active Python, would change the answer.
_DROPPED = r"UV_(?!HTTP_|CONCURRENT_).*|VIRTUAL_ENV|CONDA_PREFIX|PYTHON(PATH|HOME)"


class File(NamedTuple):
    """A wheel or a source archive in uv's answer."""

    name: str
    url: str
    sha256: str  # empty if the index gives none


class Uv:
    """uv, set up for the site's index and for ``options``: more lines of a requirements file."""

    def __init__(
        self, session: Session, options: Sequence[str] = (), is_local: bool = False
    ) -> None:
        """``is_local`` leaves out the site's places, and uses no network."""
        self.session = session
        self.settings = pip_settings(session.environ)
        own = [re.sub(r"\$\{(\w+)\}", self._variable, line) for line in options]
        is_replaced = any(line.startswith("--index-url") for line in own)
        site = [] if is_local else index_options(self.settings)
        kept = [line for line in site if not (is_replaced and line.startswith("--index-url"))]
        # pip passes over a folder that does not exist, where uv would fail.
        self.options = [line for line in dict.fromkeys([*kept, *own]) if not _is_lost(line)]

    def run(
        self,
        folder: Path,
        arguments: Sequence[str],
        requirements: Sequence[str],
        env: Mapping[str, str] | None = None,
    ) -> Outcome:
        """Run ``uv pip ARGUMENTS FILE`` in a scratch folder, where FILE has ``requirements``.

        The places are in that private file, since their URLs may hold passwords.
        """
        from uv import find_uv_bin

        lines = [*self.options, *requirements]
        (folder / "requirements.in").write_text("\n".join(lines) + "\n", encoding="utf-8")
        environ = {k: v for k, v in self.session.environ.items() if not re.fullmatch(_DROPPED, k)}
        for name in _VARIABLES.keys() & self.settings:
            environ |= dict.fromkeys(_VARIABLES[name], " ".join(self.settings[name].split()))
        environ |= {
            "UV_CACHE_DIR": str(self.session.state(f"uv-{os.getuid()}")),
            "UV_PYTHON": sys.executable,
            "UV_PYTHON_DOWNLOADS": "never",
            "UV_INDEX_STRATEGY": "unsafe-best-match",  # pip's: the best version of any index
            "UV_SYSTEM_CERTS": "true",
            "UV_NO_WRAP": "1",
            "GIT_TERMINAL_PROMPT": "0",
            **(env or {}),
        }
        # Its cache holds what private indexes gave.
        os.chmod(environ["UV_CACHE_DIR"], 0o700)
        (folder / "uv.toml").touch()
        options = ["--config-file=uv.toml", "--color=never", "--no-progress"]
        command = [find_uv_bin(), *options, "pip", *arguments, "requirements.in"]
        outcome = run_program(command, environ, cwd=folder, until=self.session.stopping.is_set)
        if outcome.status is None:
            raise KeyboardInterrupt
        return outcome._replace(stderr=mask(outcome.stderr))

    def with_login(self, url: str) -> str:
        """``url`` with the login of the place on its server, which uv's answer leaves out."""
        wanted = urlsplit(url)
        for place in (urlsplit(line.split()[-1]) for line in self.options):
            if place.scheme == wanted.scheme and place.netloc.endswith(f"@{wanted.netloc}"):
                return wanted._replace(netloc=place.netloc).geturl()
        return url

    def _variable(self, reference: re.Match[str]) -> str:
        if reference[1] not in self.session.environ:
            raise FetchError(f"the pip list uses {reference[0]}, which is not set")
        return self.session.environ[reference[1]]


def split_options(text: str) -> list[str]:
    """The options that are joined by spaces in ``text``, each with its value."""
    return re.findall(r"--\S+(?: (?!--)\S+)?", text)


def packages_in(pylock: str) -> list[dict[str, Any]]:
    """The packages of a pylock.toml."""
    import tomli

    packages: list[dict[str, Any]] = tomli.loads(pylock).get("packages", [])
    return packages


def files_of(package: Mapping[str, Any], folder: Path) -> list[File]:
    """The files of one package of the pylock.toml that uv wrote in ``folder``."""
    tables = [
        *package.get("wheels", ()),
        *(package[k] for k in ("sdist", "archive") if k in package),
    ]
    files = []
    for table in tables:
        url = table.get("url") or Path(os.path.abspath(folder / table["path"])).as_uri()
        name = table.get("name") or unquote(urlsplit(url).path.rpartition("/")[2])
        files.append(File(name, url, table.get("hashes", {}).get("sha256", "")))
    return files


def failure_lines(outcome: Outcome) -> list[str]:
    """What uv printed from its error on, without its labels and empty lines."""
    text = outcome.stderr[max(outcome.stderr.find("error: "), 0) :]
    lines = (re.sub(r"^\s*(error: |cause: )?", "", line) for line in text.splitlines())
    return [line for line in lines if line] or [f"uv exited with status {outcome.status}"]


def _is_lost(option: str) -> bool:
    path = local_path(option.split()[-1])
    return option.startswith(("--find-links", "--extra")) and bool(
        path and not os.path.exists(path)
    )
