from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import melodyfw
from melodyfw_markov.options import PpmOptions
from melodyfw_markov.ppm.models import Matcher


def by_the_book(tunes, past, order, size):
    """Counts each context afresh, and mixes them from the longest down."""
    tables = []
    for length in range(len(past) + 1 if order is None else min(order, len(past)) + 1):
        context = past[len(past) - length :]
        tables.append(
            Counter(
                tune[at]
                for tune in tunes
                for at in range(length, len(tune))
                if tune[at - length : at] == context
            )
        )
        if order is None and len(tables[-1]) == 1:
            break
    chances, escape = np.zeros(size), 1
    for counts in reversed(tables):
        if total := sum(count for symbol, count in counts.items() if not chances[symbol]):
            chances += escape * np.array([counts[n] for n in range(size)]) / (total + len(counts))
            escape *= len(counts) / (total + len(counts))
    chances += escape / (size + 1 - len(tables[0]))
    return chances / chances.sum()


LINE = st.lists(st.integers(0, 2), min_size=1, max_size=14)


@given(
    st.lists(LINE, max_size=4),
    LINE,
    st.sampled_from([None, 0, 1, 3]),
    st.sampled_from(["long", "short"]),
)
def test_against_counting_by_hand(tunes, line, order, memory):
    tunes, options = [[0, 1, 2], *tunes], PpmOptions(order, memory)
    matcher = Matcher.fit(
        {"n": np.concatenate(tunes)}, melodyfw.offsets_of([*map(len, tunes)]), options
    )
    expected = [
        by_the_book(tunes if memory == "long" else [line[:at]], line[:at], order, 3)
        for at in range(len(line))
    ]
    assert matcher.chances(np.array(line)) == pytest.approx(np.array(expected))


@pytest.mark.parametrize(("memory", "published"), [("long", 2.861), ("short", 2.983)])
def test_pearces_figures_for_nova_scotia(data, memory, published):
    bits = melodyfw.predict(
        "ppm", data / "prediction/1-nova-scotia", plain_folds=True, set={"ppm": {"memory": memory}}
    )
    assert bits["ppm"].pitch.mean() == pytest.approx(published, abs=0.05)
