"""Which steps share a job, and how jobs wait for each other."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcpkg.model.graph import Graph
from hpcpkg.model.source import Artifact, Fetched, Source
from hpcpkg.recipe.selection import BuildSources
from hpcpkg.schedule.plan import Plan, Step
from hpcpkg.slurm.batching import dependency_kind, is_tiny, make_batches
from support import make_node

NODE = make_node("any")


def plan_of(**needs):
    """Each step's hash is its name."""
    steps = [Step(NODE._replace(hash=name), frozenset(after)) for name, after in needs.items()]
    return Plan(Graph((), {}), tuple(steps), ())


def names(batches):
    return ["".join(step.node.hash for step in batch) for batch in batches]


def test_tiny_steps_share_a_job_unless_a_large_one_lies_between():
    plan = plan_of(a="", b="a", L="b", c="", d="L", e="dc")
    assert names(make_batches(plan.steps, set("abcde"), 16)) == ["abc", "L", "de"]
    assert sorted(names(make_batches(plan.steps, set("abcde"), 2))) == ["L", "ab", "c", "de"]


@pytest.mark.slow
@given(st.data())
def test_no_job_waits_for_a_later_one_or_for_a_large_build_in_vain(data):
    letters = "abcdefghij"
    subset = lambda text: data.draw(st.sets(st.sampled_from(text))) if text else ()  # noqa: E731
    plan = plan_of(**{name: subset(letters[:i]) for i, name in enumerate(letters)})
    tiny, size = subset(letters), data.draw(st.integers(1, 5))
    batches = make_batches(plan.steps, tiny, size)

    order = "".join(names(batches))
    assert sorted(order) == list(letters)
    assert all(order.index(h) < order.index(s.node.hash) for s in plan.steps for h in s.after)
    for batch in names(batches):
        assert len(batch) == 1 or (len(batch) <= size and tiny.issuperset(batch))
        for large in set(letters) - tiny:
            behind = {step.node.hash for step in plan.dependents_of([large])}
            assert behind.issuperset(batch) or behind.isdisjoint(batch)


def test_slurm_may_drop_a_job_only_if_all_of_it_is_in_vain():
    plan = plan_of(a="", b="", c="a", d="c", e="b")
    assert dependency_kind(plan, "a", "cd") == "afterok"
    assert dependency_kind(plan, "a", "ce") == "afterany"
    assert dependency_kind(plan, "ab", "c") == "afterany"


def test_a_large_file_counts_only_if_it_is_unpacked(tmp_path):
    (tmp_path / "large").write_bytes(bytes(2**20))
    (tmp_path / "small").write_bytes(bytes(100))

    def tiny(name, expand=True):
        source = Source("url", name, "0", expand=expand)
        code = Artifact("any", "1.0", (source,))
        step = Step(NODE, frozenset(), BuildSources(code))
        return is_tiny(step, {code: Fetched(source, str(tmp_path / name))})

    assert (tiny("small"), tiny("large", expand=False)) == (True, True)
    assert (tiny("large"), tiny(".")) == (False, False)
