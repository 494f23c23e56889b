"""The files of a run, and what they tell when Slurm has forgotten its jobs."""

import json
import os
import shutil

import pytest

from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.config import Config
from hpcpkg.schedule.events import Event
from hpcpkg.slurm.client import Status
from hpcpkg.slurm.journal import BEGAN, Journal
from hpcpkg.slurm.runs import Run, holders_among_runs, read_runs, runs_folder
from hpcpkg.slurm.termination import final_state
from hpcpkg.slurm.work import Work
from hpcpkg.store import Store
from support import CHECKOUT, make_graph, make_node

NODE = make_node("one")
NO_SLURM = {"PATH": "/nowhere"}
STOP = "slurmstepd-n1: error: *** JOB 7 ON n1 CANCELLED AT 2026-01-02T03:04:05 {}***\n"


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store", locks="mkdir")


@pytest.fixture
def job(store):
    run = Run.draft(store, "far", make_graph(NODE), [[NODE]])
    run.folder.mkdir(parents=True)
    run.save()
    run.jobs[0].file("id").write_text("7")
    return run.jobs[0]


def test_format_1_opens(fresh_site, store):
    folder = shutil.copytree(CHECKOUT / "tests/formats/slurm-run-1", runs_folder(store) / "ab12")
    (run,), work = read_runs(store), Work.read(folder)
    assert (run.title, [step.node.name for step in work.plan.steps]) == ("one@1.0", ["one"])
    assert run.jobs[0].hashes == run.roots == tuple(work.explicit)
    assert [each.source.filename for each in work.sources.values()] == ["one-1.0.tar.gz"]
    assert Config(work.layers, fresh_site.workspace().config.context).settings.locks == "mkdir"
    kinds = [record.kind for record in run.jobs[0].journal().read()]
    assert kinds == ["began", "started", "phase", "failed", "ended"]
    assert final_state(run.jobs[0], None, store) == "FAILED"


@pytest.mark.parametrize(("text", "said"), [('{"format": 2}', "has format 2"), ("[", "damaged")])
def test_a_record_that_cannot_be_read_stops_gc(store, job, text, said):
    (job.folder / "run.json").write_text(text)
    with pytest.raises(FormatError, match=said):
        holders_among_runs(store, NO_SLURM)


def test_a_run_holds_its_nodes_until_it_is_known_to_be_over(store, job):
    (holder,) = holders_among_runs(store, NO_SLURM)
    assert holder.hashes == {NODE.hash}
    final_state(job, Status("7", "TIMEOUT"), store)
    assert holders_among_runs(store, NO_SLURM) == []


def test_a_journal_gives_whole_lines_and_survives_a_cut_one(job):
    writer, reader = job.journal(), job.journal()
    writer.write(Event("failed", NODE, error=HpcpkgError("why", details=["é\n"], hint="how")))
    with open(writer.path, "a") as file:
        file.write('{"kind": "pha')
    (error,) = (record.event(NODE).error for record in reader.read())
    assert (error.cause, error.details, error.hint) == ("why", ("é\n",), "how")
    Journal(writer.path).mark(BEGAN, "n2")
    assert [record.text for record in reader.read()] == ["n2"]


@pytest.mark.parametrize(
    ("began", "output", "state"),
    [
        (True, STOP.format(""), "CANCELLED"),
        (True, STOP.format("DUE TO JOB REQUEUE ") + STOP.format("DUE TO TIME LIMIT "), "TIMEOUT"),
        (True, "", "UNKNOWN"),
        (False, "python: not found", "FAILED"),
        (False, "", "UNSTARTED"),
    ],
)
def test_the_end_of_a_forgotten_job_is_read_from_its_traces(store, job, began, output, state):
    if began:
        job.journal().mark(BEGAN)
    job.file("out").write_text(output)
    assert final_state(job, None, store) == state


@pytest.mark.parametrize(
    ("state", "pid", "freed"),
    [
        ("OUT_OF_MEMORY", 5, True),
        ("OUT_OF_MEMORY", 6, False),
        ("COMPLETING", 5, False),
        ("NODE_FAIL", 5, False),
    ],
)
def test_the_mkdir_lock_of_a_job_that_was_killed_on_another_node(store, job, state, pid, freed):
    lock = store.lock(NODE)
    lock.path.mkdir()
    os.mkfifo(lock.path / f"far-away,machine,boot,1,{pid},token")
    began = {"kind": "began", "at": 1, "host": "far-away", "pid": 5}
    job.file("events").write_text(json.dumps(began) + "\n")
    final_state(job, Status("7", state), store)
    assert lock.try_acquire() == freed
    lock.release()
