import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcpkg.base.errors import FormatError
from hpcpkg.model.envops import EnvOp, apply_ops
from hpcpkg.shell.journal import VARIABLE, Load, with_loaded, without_loaded

NAMES = st.sampled_from("XYZ")
ENTRIES = st.sampled_from(["", "a", "b", "c"])
OPS = st.builds(
    EnvOp,
    st.sampled_from(["set", "unset", "prepend_path", "append_path"]),
    NAMES,
    ENTRIES,
    st.just(":"),
)
ENVIRONS = st.dictionaries(NAMES, st.lists(ENTRIES, max_size=4).map(":".join))


def adding(name, variable="PATH"):
    return Load(name, "1", name, (EnvOp("prepend_path", variable, f"/{name}"),))


def visible(environ):
    return {name: value for name, value in environ.items() if name != VARIABLE}


@pytest.mark.slow
@given(
    ENVIRONS,
    st.lists(st.lists(OPS, max_size=4).map(tuple), min_size=3, max_size=3),
    st.lists(st.tuples(st.booleans(), st.integers(0, 2)), max_size=10),
)
def test_the_environment_depends_only_on_what_is_loaded(start, ops, moves):
    environ, present = start, []
    for is_load, number in moves:
        load = Load("p", "1", str(number), ops[number])
        present = [each for each in present if each != load] + [load] * is_load
        environ = with_loaded(environ, [load]) if is_load else without_loaded(environ, [load.hash])
        assert visible(environ) == apply_ops(start, [op for each in present for op in each.ops])
    assert without_loaded(environ, "012") == start


@pytest.mark.slow
@given(ENVIRONS, st.lists(OPS), ENVIRONS, st.lists(OPS))
def test_unloading_the_last_load_undoes_it_whatever_came_before(start, first, edits, second):
    before = {**with_loaded(start, [Load("a", "1", "a", tuple(first))]), **edits}
    after = without_loaded(with_loaded(before, [Load("b", "1", "b", tuple(second))]), "b")
    assert visible(after) == visible(before)


@pytest.mark.parametrize(
    ("start", "edited", "result"),
    [
        ("/x:/y", "/mine:/a:/x:/y", "/mine:/x:/y"),
        ("/x:/y", "/a:/x:/y:/mine", "/x:/y:/mine"),
        ("/x:/y", "/y:/a", "/y"),
        ("/x:/a", "/mine:/a:/x", "/mine:/x:/a"),
        ("/x", "/a:/a:/x", "/a:/x"),
        ("/x", "/other", "/other"),
        ("/x", "", ""),
        ("/x", None, None),
        (None, "/mine:/a", "/mine"),
    ],
)
def test_the_users_changes_survive(start, edited, result):
    environ = with_loaded({} if start is None else {"PATH": start}, [adding("a")])
    del environ["PATH"]
    environ.update({} if edited is None else {"PATH": edited})
    assert without_loaded(environ, "a") == ({} if result is None else {"PATH": result})


def test_a_change_between_two_loads_survives_both_orders():
    environ = with_loaded({"PATH": "/x"}, [adding("a")])
    environ = with_loaded({**environ, "PATH": "/mine:/a:/x"}, [adding("b")])
    assert without_loaded(environ, "a")["PATH"] == "/b:/mine:/x"
    for first, second in ("ab", "ba"):
        assert without_loaded(without_loaded(environ, first), second) == {"PATH": "/mine:/x"}


def test_loading_again_repairs_a_path_that_a_login_script_reset():
    environ = {**with_loaded({"PATH": "/x"}, [adding("a")]), "PATH": "/y"}
    assert with_loaded(environ, [adding("a")])["PATH"] == "/a:/y"


def test_man_keeps_its_default_beside_the_users_entry():
    ops = (EnvOp("prepend_path", "MANPATH", "/a"), EnvOp("append_path", "MANPATH", ""))
    environ = {**with_loaded({}, [Load("a", "1", "a", ops)]), "MANPATH": "/mine:/a:"}
    assert without_loaded(environ, "a") == {"MANPATH": "/mine:"}


@pytest.mark.parametrize("text", ["x", "1:", "1:é", "1:AAAA", "2:AAAA"])
def test_a_damaged_journal_is_named(text):
    with pytest.raises(FormatError, match=VARIABLE):
        without_loaded({VARIABLE: text}, "a")
