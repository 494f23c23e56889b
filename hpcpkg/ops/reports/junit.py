"""Writes results as JUnit XML, in the form that both GitLab and Jenkins read."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Literal, NamedTuple
from xml.etree import ElementTree

Status = Literal["passed", "failure", "error", "skipped"]

# XML 1.0 has no way to write these, not even as entities.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Case(NamedTuple):
    """The result of installing or testing one package."""

    suite: str  # "install" or "test"
    package: str
    name: str  # unique in its suite: GitLab drops a second case of one name
    status: Status
    message: str = ""
    details: str = ""
    seconds: float = 0.0


def junit_xml(suites: Iterable[str], cases: Iterable[Case], started: float) -> bytes:
    """A document with a ``testsuite`` for each of ``suites``, and for any other in ``cases``."""
    by_suite: dict[str, list[Case]] = {name: [] for name in suites}
    for case in cases:
        by_suite.setdefault(case.suite, []).append(case)
    timestamp = datetime.fromtimestamp(started, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S")
    root = ElementTree.Element("testsuites", name="hpcpkg")
    for name, members in by_suite.items():
        counts = Counter(case.status for case in members)
        suite = ElementTree.SubElement(
            root,
            "testsuite",
            name=name,
            tests=str(len(members)),
            failures=str(counts["failure"]),
            errors=str(counts["error"]),
            skipped=str(counts["skipped"]),
            time=f"{sum(case.seconds for case in members):.3f}",
            timestamp=timestamp,
        )
        suite.extend(map(_element, members))
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"


def _element(case: Case) -> ElementTree.Element:
    # Jenkins splits a class at its last dot, into a package and a class.
    classname = _writable(f"{case.suite}.{case.package.replace('.', '_')}")
    name, seconds = _writable(case.name), f"{case.seconds:.3f}"
    element = ElementTree.Element("testcase", classname=classname, name=name, time=seconds)
    if case.status != "passed":
        result = ElementTree.SubElement(element, case.status, message=_writable(case.message))
        # GitLab shows the text alone, so the message is there too.
        result.text = _writable(f"{case.message}\n{case.details}".strip())
    return element


def _writable(text: str) -> str:
    return _FORBIDDEN.sub("\ufffd", text)
