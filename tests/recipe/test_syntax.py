"""The digest of build code does not depend on the Python that parses it."""

from hpcpkg.recipe.build_code import read_module

# Each statement and expression of the oldest Python.
ALL_SYNTAX = b"""
import os, os.path as path
from os import sep
from . import sibling

@decorated
class Thing(Base, metaclass=Meta):
    size: int = 0
    (other): int

    def method(self, a, /, b=False, *rest, c, d=None, **more):
        global g
        del a.b, b[1:2:3]
        assert not a and b < c, f"{a!r:>{b}} {c} text"
        for each in {1, *rest}:
            continue
        else:
            g += lambda: (yield)
        while (n := a if b else -c):
            break
        try:
            yield from ([x for x in a if x], {x for x in a}, {x: 0 for x in a}, (x for x in a))
        except OSError as error:
            raise Failed(*a, key={"": b"", **more}) from error
        finally:
            pass

        async def inner():
            nonlocal a
            async with a as b, c:
                async for each in [x async for x in a]:
                    await each

        with a as b:
            if a:
                return a @ [b, ...]
        total = 0.0
"""


def test_every_kind_of_syntax_has_one_digest():
    # CI runs this under the oldest and the newest Python. Stored hashes depend on the value.
    digest = read_module(ALL_SYNTAX, ()).always.digest
    assert digest == "dbfc73319b199b4752f7621b1484ef676e4d024db3503e4d7008e3ab00e26efb"
