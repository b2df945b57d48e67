from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import melodyfw
from melodyfw import QUARTER, Melodies, Melody
from melodyfw_markov.options import PpmOptions
from melodyfw_markov.ppm.memories import StreamModel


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
    probabilities, escape = np.zeros(size), 1
    for counts in reversed(tables):
        if total := sum(count for symbol, count in counts.items() if not probabilities[symbol]):
            probabilities += (
                escape * np.array([counts[n] for n in range(size)]) / (total + len(counts))
            )
            escape *= len(counts) / (total + len(counts))
    probabilities += escape / (size + 1 - len(tables[0]))
    return probabilities / probabilities.sum()


def expected(tunes, past, order, memory):
    long_term = by_the_book(tunes, past, order, 3)
    short_term = by_the_book([past], past, order, 3)
    if memory != "both":
        return long_term if memory == "long" else short_term
    both = np.array([long_term, short_term])
    weights = (both * np.log(both)).sum(axis=1) ** -2
    mean = np.exp(np.average(np.log(both), axis=0, weights=weights))
    return mean / mean.sum()


LINE = st.lists(st.integers(0, 2), min_size=1, max_size=20)


@settings(deadline=None)
@given(
    st.lists(LINE, max_size=4),
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1, max_size=36),
    st.sampled_from([None, 0, 1, 3]),
    st.sampled_from(["long", "short", "both"]),
)
def test_against_counting_by_hand(tunes, guesses_and_symbols, order, memory):
    """Each symbol is first guessed and then put right, in a copy whose twin goes another way."""
    tunes = [[0, 1, 2], *tunes]
    corpus = Melodies.of(
        Melody([(symbol, place * QUARTER, QUARTER) for place, symbol in enumerate(tune)])
        for tune in tunes
    )
    model = StreamModel.of({"pitch": corpus.pitches}, corpus, PpmOptions(order, memory))
    state = model.start(1, is_listening=False)
    row = np.array([0])
    past = []
    for guess, symbol in guesses_and_symbols:
        before = expected(tunes, past, order, memory)
        assert state.probabilities(row)[0] == pytest.approx([*before, 0])
        state = state.select(np.array([0, 0]))
        state.append(np.array([0, 1]), np.array([guess, 2 - symbol]))
        if guess != symbol:
            state.replace_last(row, np.array([symbol]))
        assert state.last_probabilities(row)[0] == pytest.approx([*before, 0])
        past.append(symbol)


def test_evidence_is_the_longest_context_that_a_tune_shares(cli):
    Path("air.abc").write_text("X:1\nT:Air\nL:1/4\nK:C\nCDEF|GDEC|\n")
    constraint = "pin=note 4: C"
    options = {"primer": "A4:1 D4:1 E4:1", "length": 4, "count": 1, "constraint": constraint}
    run = melodyfw.run(generator="ppm", corpus="air.abc", **options)
    reason = melodyfw.explain(run, 1).reasons[-1]
    assert reason.context == "After D4 E4"
    assert reason.because.startswith("Seen in 1 of 2 such places, first in Air, bar 2. Shorter")


@pytest.mark.parametrize(("memory", "published"), [("long", 2.861), ("short", 2.983)])
def test_pearces_figures_for_nova_scotia(data, memory, published):
    bits = melodyfw.predict(
        "ppm", data / "prediction/1-nova-scotia", plain_folds=True, set={"ppm": {"memory": memory}}
    )
    assert bits["ppm"].pitch.mean() == pytest.approx(published, abs=0.05)
