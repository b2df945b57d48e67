import hashlib
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.stats import chisquare

import melodyfw
from melodyfw import QUARTER, Key, Melodies, Melody, UserError, parse_notes

TOKENISERS = ["separate", "joint", "intervals", "degrees"]


def tune(pitches, **header):
    notes = [(pitch, beat * QUARTER, QUARTER) for beat, pitch in enumerate(pitches)]
    return Melody(notes, **{"key": Key(0), **header})


def exact(tunes, order, length):
    """Every melody's probability, by following the rules one note at a time."""
    windows = [tuple(t[i : i + order]) for t in tunes for i in range(len(t) - order + 1)]
    moves = [(tuple(t[i - order : i]), t[i]) for t in tunes for i in range(order, len(t))]
    live = {context for context, _ in moves}
    paths = [(window, window, 1 / len(windows)) for window in windows]
    for _ in range(length - order):
        grown = []
        for notes, context, chance in paths:
            nexts = [((*context, note)[1:], note) for before, note in moves if before == context]
            nexts = nexts or [(fresh, fresh[-1]) for fresh in live]
            grown += [((*notes, note), after, chance / len(nexts)) for after, note in nexts]
        paths = grown
    chances = Counter()
    for notes, _, chance in paths:
        chances[notes] += chance
    return chances


@pytest.mark.parametrize("order", [0, 1, 2, 3])
def test_frequencies_fit_the_exact_distribution(order):
    tunes = [[60, 62, 60, 62, 64, 60, 67], [62, 62, 64, 65]]  # both end at a dead end
    model = melodyfw.train("markov", list(map(tune, tunes)), set={"markov": {"order": order}})
    melodies = melodyfw.generate(model, count=60_000, length=order + 3, seed=order)
    seen = Counter(map(tuple, melodies.pitches.reshape(60_000, -1).tolist()))
    chances = exact(tunes, order, order + 3)
    assert seen.keys() == chances.keys()
    assert (
        chisquare([seen[key] for key in chances], [60_000 * p for p in chances.values()])[1] > 1e-3
    )


# Digests of what release 0.1.0 wrote, by order and tokeniser. No order stands for `random`.
SEEDED = {
    (None, "separate"): "4f7f86dd5fce",
    (None, "joint"): "59bd9d973830",
    (None, "intervals"): "adbed8fcf619",
    (None, "degrees"): "e08c2c366622",
    (0, "separate"): "78bdc6586dbc",
    (0, "joint"): "e3293936ee07",
    (0, "intervals"): "6bb79f84b478",
    (0, "degrees"): "fe44d78bb270",
    (1, "separate"): "30417cd6b4b6",
    (1, "joint"): "c268bbc67c17",
    (1, "intervals"): "1755abf87928",
    (1, "degrees"): "f1dead9e4a41",
    (2, "separate"): "469a0bdd5232",
    (2, "joint"): "f9086624e828",
    (2, "intervals"): "ddfc294b8f08",
    (2, "degrees"): "c88b91a4c33a",
    (2, "pianoroll"): "f9086624e828",
    (5, "separate"): "988de0dd51f1",
    (5, "joint"): "cfd0484cc3b6",
    (5, "intervals"): "a3739372dd1f",
    (5, "degrees"): "ea61cd770c7b",
}


@pytest.mark.parametrize(("order", "tokeniser"), SEEDED)
def test_seeded_output_is_that_of_the_first_release(order, tokeniser):
    if order is None:
        model = melodyfw.train("random", "folk", tokeniser=tokeniser)
    else:
        options = {"markov": {"order": order}}
        model = melodyfw.train("markov", "folk", tokeniser=tokeniser, set=options)
    digest = hashlib.sha256()
    primers = [None, "G4:1 A4:0.5 B4:0.5", "C#6:0.75 R:0.25 G4:1 R:1"]
    for size, primer in product([{"bars": 6}, {"length": 20}], primers):
        melodies = melodyfw.generate(model, count=30, seed=3, primer=primer, **size)
        digest.update(melodies.digest().encode())
    assert digest.hexdigest()[:12] == SEEDED[order, tokeniser]


def test_restarts_are_counted():
    run = melodyfw.run(generator="markov1", corpus=tune([60, 62, 64]), count=50, save=0)
    dead_ends = sum(melody.pitches[:-1].count(64) for melody in run.melodies("markov1"))
    assert run.manifest.sets["markov1"].tallies["restarts"] == dead_ends > 0
    assert melodyfw.run().manifest.sets["markov2"].tallies["restarts"] == 0


def test_the_baseline_is_even_over_distinct_values():
    melodies = melodyfw.generate(melodyfw.train("random", "minuet-study"), count=5000, seed=1)
    for column, size in ((melodies.pitches, 12), (melodies.durations, 3)):
        counts = np.unique(column, return_counts=True)[1]
        assert len(counts) == size and chisquare(counts)[1] > 1e-3


@pytest.mark.parametrize(
    ("name", "pitches", "pairs", "triples"), [("minuet", 14, 47, 72), ("minuet-study", 12, 43, 68)]
)
def test_the_minuets(name, pitches, pairs, triples):
    [minuet] = melodyfw.read(name)
    line = minuet.pitches
    assert (len(line), minuet.end) == (126, 96 * QUARTER)
    assert (len(set(line)), len(set(pairwise(line)))) == (pitches, pairs)
    assert len(set(zip(line, line[1:], line[2:], strict=False))) == triples
    assert sorted(Counter(note.duration for note in minuet.notes).values()) == [4, 46, 76]


@pytest.mark.parametrize(("tokeniser", "order"), list(product(TOKENISERS, [0, 1, 2, 5, 30])))
def test_any_tokeniser_at_any_order_stays_in_key_and_range(tokeniser, order):
    model = melodyfw.train("markov", tokeniser=tokeniser, set={"markov": {"order": order}})
    melodies = melodyfw.generate(model, count=50, length=200, key="E dorian", seed=0)
    assert np.isin(melodies.pitches % 12, Key.parse("E dorian").scale).all()
    assert np.ptp(melodies.pitches) <= 21
    assert set(melodyfw.generate(model, length=1).lengths) == {1}


@pytest.mark.parametrize("tokeniser", TOKENISERS)
def test_tokenisers_keep_what_they_claim(tokeniser):
    model = melodyfw.train(tokeniser=tokeniser)
    codec, minuet = model.sampler.codec, model.corpus
    tokens = {name: column[None] for name, column in codec.encode(minuet).items()}
    errors = codec.pitches(tokens, None)[0] - minuet.pitches
    assert not (errors % 12 if tokeniser == "degrees" else errors).any()


@pytest.mark.parametrize(
    ("generator", "tokeniser"), list(product(["markov2", "random"], TOKENISERS))
)
def test_bars_and_primers(generator, tokeniser):
    model = melodyfw.train(generator, tokeniser=tokeniser)
    primer = parse_notes("R:2 D4:1 G4:0.5 A4:0.5")
    for melody in melodyfw.generate(model, bars=5, primer=primer, seed=0):
        assert melody.notes[:3] == primer.notes
        assert melody.end == 18 * QUARTER  # the pickup's bar 0, and five bars of 3/4
        assert all(one.end == other.onset for one, other in pairwise(melody.notes))
    assert set(melodyfw.generate(model, length=9, primer=primer).lengths) == {9}


def test_a_primer_sets_the_context_and_an_unseen_one_backs_off():
    model = melodyfw.train("markov2", tune([60, 62, 64, 67, 62, 65, 60]))
    for primer, following in (("C4:1 D4:1", {64}), ("G4:1 D4:1", {65}), ("B4:1 D4:1", {64, 65})):
        melodies = melodyfw.generate(model, primer=primer, length=3, key="C", seed=0)
        assert {melody.pitches[2] for melody in melodies} == following


def test_rests_are_learnt_but_not_bars_of_silence():
    model = melodyfw.train("markov1", parse_notes("C4:1 R:1 D4:1 R:9 C4:1 R:1 E4:1"))
    assert set(melodyfw.generate(model, seed=0).rests()) == {0, QUARTER}


def test_tunes_move_to_one_tonic_and_other_modes_stay_out():
    tunes = [
        tune([60, 64, 67]),
        tune([62, 66, 69], key=Key(2)),
        tune([57, 60, 64], key=Key(9, "minor")),
    ]
    model = melodyfw.train("markov1", Melodies.of(tunes))
    assert model.trained_on == 2
    assert set(melodyfw.generate(model, seed=0).pitches) == {60, 64, 67}


def test_a_corpus_shorter_than_the_order():
    with pytest.raises(UserError, match="at least 3 notes, but the longest has 2"):
        melodyfw.train("markov2", [tune([60, 62]), tune([64, 65])])


def test_nottingham(data):
    run = melodyfw.run(corpus=data / "nottingham/midi", count=2000, seed=0, save=0)
    corpus, melodies = run.corpus(), run.melodies("markov2")
    assert len(corpus) == 1034
    assert corpus.by_melody(corpus.pitches).mean_of(corpus.pitches).min() > 60  # chords lie lower
    assert np.isin(melodies.pitches % 12, melodies[0].key.scale).mean() >= 0.95
