"""One PPM model against IDyOM's own answers, and against counting by hand.

`idyom_answers.json` has the numbers of 26 tests in github.com/mtpearce/idyom (commit 3e452f5), by
Marcus Pearce: the distribution before each symbol, over the sorted alphabet.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from melodyfw_markov.idyom.memory import Memory
from melodyfw_markov.idyom.smoothing import Smoothing
from melodyfw_markov.idyom.tree import END

ANSWERS = json.loads(Path(__file__).with_name("idyom_answers.json").read_text("utf-8"))


def heard(sequences, smoothing):
    """One model reads the sequences in turn, and learns as it goes."""
    alphabet = sorted(map(ord, set("".join(sequences))))
    memory = Memory.empty(smoothing)
    found = []
    for sequence in sequences:
        symbols = np.array([ord(letter) for letter in sequence])
        found.extend(memory.listen(np.tile(alphabet, (len(symbols), 1)), symbols))
        memory.advance(np.array([0]), np.array([END]))
    return np.array(found)


@pytest.mark.parametrize("number", range(26))
def test_idyoms_own_answers(number):
    answer = ANSWERS[number]
    settings = answer["settings"]
    smoothing = Smoothing.of(
        escape=settings.get("escape", "c"),
        order_bound=settings.get("order-bound"),
        mixtures=bool(settings.get("mixtures", True)),
        exclusion=bool(settings.get("exclusion", True)),
        update_exclusion=bool(settings.get("update-exclusion")),
    )
    expected = np.array(answer["probabilities"])
    assert heard(answer["sequences"], smoothing) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("escape", "weights"),
    [
        ("a", [3 + 1 / 2, 2 + 1 / 2, 1 + 1 / 2, 1 / 2]),
        ("b", [2 + 3 / 2, 1 + 3 / 2, 0 + 3 / 2, 3 / 2]),
        ("c", [3 + 3 / 2, 2 + 3 / 2, 1 + 3 / 2, 3 / 2]),
        ("d", [2.5 + 1.5 / 2, 1.5 + 1.5 / 2, 0.5 + 1.5 / 2, 1.5 / 2]),
        ("x", [3 + 2 / 2, 2 + 2 / 2, 1 + 2 / 2, 2 / 2]),
    ],
)
def test_each_escape_method_by_hand(escape, weights):
    """The counts are 3, 2, 1 and 0. Order -1 gives each symbol 1/2 of the escape's count."""
    smoothing = Smoothing.of(escape, 0, mixtures=True, exclusion=True, update_exclusion=False)
    assert heard(["abcabad"], smoothing)[-1] == pytest.approx(np.divide(weights, sum(weights)))


def test_the_tree_finds_the_longest_context_that_has_occurred():
    rng = np.random.default_rng(0)
    memory = Memory.empty(Smoothing.of("c", None, True, True, False))
    row = np.array([0])
    text = ""
    for _ in range(40):
        sequence = ""
        for symbol in rng.choice(3, rng.integers(1, 30), p=[0.7, 0.2, 0.1]):
            memory.advance(row, np.array([symbol]))
            sequence += str(symbol)
            known = [sequence[start:] in text for start in range(len(sequence))]
            assert memory.contexts[0, 1] == sum(known)
            text += str(symbol)
        memory.advance(row, np.array([END]))
        text += "$"
