import pytest

import melodyfw
from melodyfw.testing import checks


@pytest.mark.parametrize("check", checks("melodyfw-climax"), ids=str)
def test_contract(check):
    check()


def test_a_worked_example():
    tune = melodyfw.parse_notes("C4:1 G4:1 E4:1 G4:1")
    assert melodyfw.measure(tune, enable="climax")["climax"] == [0.5]
