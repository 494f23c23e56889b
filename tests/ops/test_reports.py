"""JUnit reports of `install` and `test`."""

import signal
import time
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcpkg.ops.reports.junit import Case, junit_xml
from support.environments import Folder
from support.forked import run_forked
from support.recipes import script, toy

SECRET = "sesame-1234"


def results(path):
    """Each case's status and text, by its class. The counts of the suites have to agree."""
    root, found = ElementTree.parse(path).getroot(), {}
    for suite in root.iter("testsuite"):
        assert int(suite.get("tests")) == len(suite) == len({case.get("name") for case in suite})
        for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            assert int(suite.get(count)) == len(suite.findall(f"*/{tag}"))
        for case in suite:
            found[case.get("classname")] = (
                (case[0].tag, case[0].text) if len(case) else ("passed", "")
            )
    return found


def statuses(path):
    return {name: status for name, (status, _) in results(path).items()}


@given(st.text(st.characters(codec=None), max_size=20))
def test_any_text_gives_valid_xml(text):
    case = Case("test", text, text, "failure", f"]]>{text}", text)
    (failure,) = ElementTree.fromstring(junit_xml([], [case], 0)).iter("failure")
    assert failure.text.startswith("]]>")


@pytest.mark.slow
def test_a_failed_install(site, tmp_path):
    site.configure("config", "config: {keep_variables: [SITE_TOKEN]}")
    site.environ["SITE_TOKEN"] = SECRET
    noise = r"seq 5000; printf '\033[31m<red> & \000\377\n'; echo $SITE_TOKEN https://ann:pw@example.org"
    script(site, "bad", f"{noise}; false")
    toy(site, "app", 'depends_on("bad")\ndepends_on("good")\ndepends_on("old")')
    toy(site, "good")
    toy(site, "old")
    run_forked(site, "install", "old")
    report = tmp_path / "new/report.xml"
    run_forked(site, "install", "--log-format", "junit", "--log-file", report, "app", status=1)
    found = results(report)
    assert found.pop("install.app") == ("skipped", "bad failed")
    assert found.pop("install.old") == ("skipped", "it was already installed")
    assert found.pop("install.good") == ("passed", "")
    status, text = found.pop("install.bad")
    assert not found and status == "failure" and "the install phase failed" in text
    assert "\n4950\n" in text and "\n4000\n" not in text and "\n<red> & \ufffd\ufffd\n" in text
    assert SECRET not in text and "ann:pw" not in text


@pytest.mark.slow
def test_a_failed_solve_replaces_an_earlier_report(site, tmp_path):
    (report := tmp_path / "report.xml").write_text("<testsuites/>")
    run_forked(site, "install", "--log-file", report, "zlb", status=1)
    ((status, text),) = results(report).values()
    assert status == "error" and "did you mean zlib" in text


@pytest.mark.parametrize("place", ["/dev/null", "{}", "{}/root/config/repos.yaml/report.xml"])
def test_a_report_that_cannot_be_written_stops_the_install_first(site, place):
    toy(site, "app")
    result = run_forked(
        site, "install", "--log-file", place.format(site.folder), "app", status=None
    )
    assert result.returncode and "report" in result.stderr and not site.workspace().store.all()


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_install_that_is_stopped(site, tmp_path, number):
    script(site, "endless", "echo compiling; sleep 600")
    toy(site, "app", 'depends_on("endless")')
    report = tmp_path / "report.xml"
    with site.start("install", "--log-file", report, "app") as process:
        while not (report.exists() and "in the install phase" in report.read_text()):
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.05)
        process.send_signal(number)
        process.communicate()
    expected = {"install.hpcpkg": "error", "install.endless": "error", "install.app": "skipped"}
    assert statuses(report) == expected
    assert ("==> building" in results(report)["install.endless"][1]) == (number == signal.SIGINT)


@pytest.mark.slow
def test_the_tests_of_an_environment_go_on_after_a_failure(site, tmp_path, monkeypatch):
    toy(site, "bad", 'def test(self, ctx): ctx.run("sh", "-c", "echo $((6 * 7)) >&2; false")')
    toy(site, "good", 'depends_on("plain")\ndef test(self, ctx): ctx.run("good")')
    toy(site, "plain")
    toy(site, "late")
    env, report = Folder(site, "specs: [bad, good, late]"), tmp_path / "junit-test.xml"
    run_forked(site, "-e", env.path, "install", "bad", "good")
    monkeypatch.chdir(tmp_path)
    result = run_forked(site, "-e", env.path, "test", "run", "--log-format", "junit", status=1)
    assert "\n42\n" in result.stderr and len(result.stdout.splitlines()) == 4
    assert statuses(report) == {
        "test.bad": "failure",
        "test.good": "passed",
        "test.late": "failure",
        "test.plain": "skipped",
    }
    assert results(report)["test.bad"][1].endswith("\n42")
    assert "locked, but not installed" in results(report)["test.late"][1]
    run_forked(site, "test", "--fail-first", "--log-file", report, "bad", "good", status=1)
    assert statuses(report) == {"test.bad": "failure", "test.good": "skipped"}
    run_forked(site, "-e", env.path, "install", "--test", "root", "--log-file", report, "good")
    assert statuses(report)["test.good"] == "passed"


def test_spacks_other_actions_of_test_are_not_taken_for_packages(site):
    assert "--log-file keeps them" in run_forked(site, "test", "results", status=2).stderr
