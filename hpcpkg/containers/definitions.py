"""Generates a Dockerfile or an Apptainer definition. Both leave the build itself to build.sh."""

from __future__ import annotations

import json
import re

from hpcpkg.base.checksummed import with_checksum
from hpcpkg.containers.settings import Container, Stage, is_local

CONTEXT = "hpcpkg-context"  # the folder beside a definition that holds the files it copies
CACHE = "hpcpkg-cache"  # the folder in which Apptainer keeps finished packages
HEADER = "# Written by `hpcpkg containerize`."

_INPUT, _OUTPUT = "/hpcpkg-build/context", "/hpcpkg-build/output"


def file_name(container: Container) -> str:
    """The conventional name of the definition's file."""
    return "Dockerfile" if container.is_docker else "image.def"


def build_command(container: Container) -> str:
    """The command that builds the image, when run in the folder of its definition."""
    if container.is_docker:
        return "docker build ."
    # `apptainer build` resolves a relative path from /.
    return f'apptainer build --bind "$PWD/{CACHE}:{container.prefix}/software" image.sif image.def'


def definition(container: Container) -> str:
    """The definition's text."""
    blocks = _dockerfile(container) if container.is_docker else _apptainer(container)
    heading = f"{HEADER} It needs {CONTEXT}/ beside it.\n#     {build_command(container)}"
    return with_checksum("\n\n".join(filter(None, [heading, *blocks])) + "\n")


def _build_script(container: Container) -> str:
    return f"sh {_INPUT}/build.sh {container.prefix} {_OUTPUT}"


def _dockerfile(container: Container) -> list[str]:
    prefix = container.prefix
    # A hash does not cover the system's libraries, so each build image has a cache of its own.
    cache_id = re.sub(r"\W+", "-", f"hpcpkg {container.build.image} {prefix}")
    return [
        f"FROM {container.build.image} AS build",
        _run(container.build),
        f"COPY {CONTEXT} {_INPUT}",
        "# The store is a cache, so the packages that are finished outlast a failure.\n"
        f"RUN --mount=type=cache,id={cache_id},target={prefix}/software \\\n"
        f"    {_build_script(container)}",
        f"FROM {container.final.image}",
        _run(container.final),
        f"COPY --from=build {_OUTPUT} {prefix}\nRUN sh {prefix}/check.sh",
        "\n".join(f"LABEL {key}={_quoted(text)}" for key, text in container.labels.items()),
        f'ENV PATH="{prefix}/view/bin:$PATH"\n'
        f"ENTRYPOINT {json.dumps(['/bin/sh', f'{prefix}/entrypoint.sh'])}",
    ]


def _run(stage: Stage) -> str:
    return "RUN " + " \\\n && ".join(stage.commands) if stage.commands else ""


def _quoted(text: str) -> str:
    return '"' + re.sub(r'[\\"$]', r"\\\g<0>", text) + '"'


def _apptainer(container: Container) -> list[str]:
    prefix, sections = container.prefix, container.sections
    # The user's sections go in files: inline, one of their lines could be read as a heading.
    scripts = {name: f'exec /bin/sh {prefix}/{name} "$@"' for name in sections if name != "help"}
    help_file = f"{CONTEXT}/image/help /.singularity.d/runscript.help"
    return [
        _bootstrap(container.build, "build"),
        # --bind needs a folder to mount on.
        _section("files", f"{CONTEXT} {_INPUT}", f"{CONTEXT}/empty {prefix}/software"),
        _section("post", "set -e", *container.build.commands, _build_script(container)),
        _bootstrap(container.final, "final"),
        _section("files from build", f"{_OUTPUT} {prefix}"),
        _section("files", help_file) if "help" in sections else "",
        _section("post", "set -e", *container.final.commands, f"sh {prefix}/check.sh"),
        _section("environment", f". {prefix}/activate.sh"),
        _section("labels", *(f"{key} {text}" for key, text in container.labels.items())),
        *(_section(name, line) for name, line in scripts.items()),
    ]


def _bootstrap(stage: Stage, name: str) -> str:
    agent = "localimage" if is_local(stage.image) else "docker"
    return f"Bootstrap: {agent}\nFrom: {stage.image}\nStage: {name}"


def _section(name: str, *lines: str) -> str:
    return "\n    ".join([f"%{name}", *lines]) if lines else ""
