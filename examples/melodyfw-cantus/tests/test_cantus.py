from itertools import pairwise

import numpy as np
import pytest

import melodyfw
from melodyfw.testing import checks


@pytest.mark.parametrize("check", checks("melodyfw-cantus"), ids=str)
def test_contract(check):
    check()


@pytest.mark.parametrize("length", [3, 4, 11])
def test_it_keeps_the_rules(length):
    model = melodyfw.train("cantus", key="D dorian")
    for melody in melodyfw.generate(model, length=length, seed=1):
        moves = np.diff(melody.pitches)
        assert melody.pitches[0] == melody.pitches[-1] == 62
        assert abs(moves[-1]) <= 2 and not np.isin(abs(moves), [0, 6]).any()
        assert all(b * a < 0 and abs(b) <= 2 for a, b in pairwise(moves) if abs(a) > 4)
