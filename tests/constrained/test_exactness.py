import math
import random
from collections import Counter
from functools import partial

import numpy as np
import pytest
from scipy.stats import chisquare

import melodyfw
from melodyfw import QUARTER, Key, Melody, Meter, Request, UserError, parse_notes, pitch_name
from melodyfw.request import MaxCopy
from melodyfw.runs.generate import request_for
from melodyfw.runs.keywords import setup_of
from melodyfw.runs.request import make_request
from melodyfw_constrained.decoding.solution import Problem, Solution
from tests.constrained import oracle

STYLE = {"key": Key(0), "meter": Meter(2, 4)}


def as_melody(events):
    notes = [(p, round(on * QUARTER), round(d * QUARTER)) for p, on, d in oracle.notes_of(events)]
    return Melody(notes, **STYLE)


def quarters(melody):
    return tuple(
        (pitch, onset / QUARTER, duration / QUARTER) for pitch, onset, duration in melody.notes
    )


def solved(model, **settings):
    """With the copy limit in the automaton, so that every probability can be read off."""
    request: Request = make_request(setup_of(settings), model.corpus, [], (model.key, model.meter))
    request = request_for(model, request)
    limit = request.constraint(MaxCopy)
    return Solution.of(Problem.of(model.sampler.counts, request, 100, limit and limit.passages))


def choices(messages, moment, state):
    """The states that can come next, and the probability of each with each duration."""
    graph = messages.graph
    edges = slice(graph.first_edge[state], graph.first_edge[state + 1])
    targets = graph.targets[edges]
    symbols = graph.symbols[targets]
    after = messages.goto[moment, (messages.alphabet[0][symbols] < 0).astype(int)]
    joint = graph.probabilities[edges, None] * messages.weights[moment, symbols]
    return targets, joint * messages.beta[after, targets[:, None]] / messages.beta[moment, state]


def probabilities(solution):
    [(messages, start, _)], found = solution.gaps, {}
    pitches, durations = messages.alphabet

    def walk(moment, state, events, chance):
        if moment == len(messages.goto):
            found[oracle.notes_of(events)] = chance
            return
        states, chances = choices(messages, moment, state)
        for row, step in zip(*np.nonzero(chances), strict=True):
            pitch = pitches[messages.graph.symbols[states[row]]]
            event = (None if pitch < 0 else pitch, durations[step] / QUARTER)
            walk(
                messages.goto[moment, int(pitch < 0), step],
                states[row],
                (*events, event),
                chance * chances[row, step],
            )

    walk(start, solution.state, (), 1)
    return found


def random_problem(seed):
    rng = random.Random(seed)
    tunes = []
    for _ in range(2):
        tunes.append([])
        for place in range(7):
            rest = 0 < place < 6 and tunes[-1][-1][0] and rng.random() < 0.15
            tunes[-1].append(
                (None if rest else rng.choice([60, 62, 64, 67]), rng.choice([1, 1, 2]))
            )
    order, rhythm = rng.choice([0, 1, 2, 3]), rng.choice(["meter", "pitch", "pulse"])
    size = rng.choice([{"bars": 2}, {"bars": 2}, {"length": 2}, {"length": 3}][: 4 - (order == 0)])
    pitch, number, time, limit = (
        rng.choice([60, 62, 64]),
        rng.randint(1, 2),
        rng.randint(0, 3),
        rng.randint(2, 3),
    )
    lines = [[p for p, _ in tune if p] for tune in tunes]
    offer = {
        "end": (0, "end=tonic"),
        "end-length": (2, "end-length=2"),
        "range": ((60, 64), "range=C4..E4"),
        "scale": ({0, 4, 7}, "scale=C E G"),
        "max-leap": (3, "max-leap=3"),
        "max-copy": (partial(oracle.copies, lines=lines, size=limit + 1), f"max-copy={limit}"),
        "cross-bars": (None, "cross-bars=no"),
        "pin-note": ((number, pitch), f"pin=note {number}: {pitch_name(pitch)}"),
        "pin-time": (
            (time, pitch),
            f"pin=bar {time // 2 + 1} beat {time % 2 + 1}: {pitch_name(pitch)}",
        ),
        "chords": (["C", "G"], None),
    }
    chosen = {name: offer[name] for name in rng.sample(sorted(offer), rng.randint(1, 4))}
    end, rules = 4 if "bars" in size else None, {name: value for name, (value, _) in chosen.items()}
    weights = {
        notes: weight
        for events, weight in oracle.Model(tunes, order, rhythm, 2).melodies(
            end, size.get("length")
        )
        if (notes := oracle.notes_of(events)) and not oracle.breaches(notes, rules, 2, end)
    }
    options = {"order": order, "rhythm": rhythm, "octave": 0}
    model = melodyfw.train("constrained", list(map(as_melody, tunes)), set={"constrained": options})
    asked = {
        "constraint": [text for _, text in chosen.values() if text],
        "chords": "C G" if "chords" in chosen else None,
    }
    return model, size | asked, weights


def test_feasibility_and_probabilities_equal_brute_force():
    infeasible = 0
    for seed in range(300):
        model, settings, weights = random_problem(seed)
        solution = solved(model, **settings)
        assert bool(solution) == bool(weights), seed
        if solution:
            total = sum(weights.values())
            assert math.exp(solution.log_total) == pytest.approx(total, rel=1e-9), seed
            assert probabilities(solution) == pytest.approx(
                {n: w / total for n, w in weights.items()}, rel=1e-9
            ), seed
        infeasible += not solution
    assert 30 < infeasible < 200


def assert_fits(melodies, weights):
    seen = Counter(map(quarters, melodies))
    assert seen.keys() <= weights.keys()
    expected = {
        notes: weight / sum(weights.values()) * len(melodies) for notes, weight in weights.items()
    }
    common = [notes for notes in expected if expected[notes] >= 5]
    observed, wanted = [seen[notes] for notes in common], [expected[notes] for notes in common]
    if len(common) < len(expected):
        observed, wanted = (
            [*observed, len(melodies) - sum(observed)],
            [*wanted, len(melodies) - sum(wanted)],
        )
    assert len(observed) == 1 or chisquare(observed, wanted)[1] > 1e-4


def test_sampled_frequencies_fit_and_conflicts_are_refused():
    for seed in range(120):
        model, settings, weights = random_problem(seed)
        if weights:
            assert_fits(melodyfw.generate(model, count=2000, seed=seed, **settings), weights)
        else:
            with pytest.raises(UserError, match="No melody of"):
                melodyfw.generate(model, **settings)


def test_rewriting_weighs_only_new_notes_and_joins():
    tune = [
        (60, 1),
        (62, 1),
        (64, 1),
        (62, 1),
        (60, 2),
        (64, 1),
        (64, 1),
        (62, 2),
        (67, 1),
        (60, 1),
        (62, 1),
    ]
    chain, weights = oracle.Model([tune], 1, "pitch", 2), {}
    for first, one in chain.melodies(4, None, ((60, 2),)):
        join = chain.pitch(first, 64)
        for whole, other in chain.melodies(8, None, (*first, (64, 1), (67, 1))) if join else ():
            weights[oracle.notes_of(whole)] = one * join * other
    model = melodyfw.train(
        "constrained", as_melody(tune), set={"constrained": {"order": 1, "rhythm": "pitch"}}
    )
    primer = "C4:2 | F4:2 | E4:1 G4:1 | B4:2"
    assert_fits(
        melodyfw.generate(
            model, primer=primer, constraint="rewrite=2,4", key="C", count=20_000, seed=1
        ),
        weights,
    )


@pytest.fixture
def worked():
    tune = parse_notes("C4:1 D4:1 E4:2 D4:1 C4:1 E4:2 D4:2 C4:2", key=Key(0), meter=Meter(4, 4))
    return melodyfw.train("constrained", tune, set={"constrained": {"order": 1, "rhythm": "pitch"}})


ENDING = ["end=C4", "end-length=2"]


@pytest.mark.parametrize("more", [[], ["max-copy=2:same-key"]])
def test_the_worked_example(worked, more):
    solution = solved(worked, bars=1, constraint=ENDING + more)
    assert math.exp(solution.log_total) == pytest.approx(5 / 108)
    expected = {((60, 0, 1), (62, 1, 1), (60, 2, 2)): 2 / 5, ((62, 0, 2), (60, 2, 2)): 3 / 5}
    assert probabilities(solution) == pytest.approx(expected)


def test_the_worked_examples_conflicts(worked):
    assert not solved(worked, bars=1, constraint=[*ENDING, "max-copy=1:same-key"])
    assert (
        len(probabilities(solved(worked, bars=1, constraint=[*ENDING, "max-copy=2"]))) == 1
    )  # C D C is D E D
    with pytest.raises(UserError, match="meets pin=1:E4 together with end=C4 and end-length=2:"):
        melodyfw.generate(
            worked, bars=1, constraint=["max-leap=4", "pin=1:E4", *ENDING, "range=C4..G4"]
        )
