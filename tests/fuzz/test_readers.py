"""A short seeded run of each fuzz target."""

from random import Random

import pytest

from fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_gives_a_result_or_a_clear_error(name, tmp_path):
    target, random = TARGETS[name], Random(name)
    assert all(target.check(tmp_path, sample) for sample in target.samples)
    damaged = (target.mutate(random, random.choice(target.samples)) for _ in range(60))
    assert {target.check(tmp_path, data) for data in damaged} == {True, False}
