"""The chains, `random` and `ppm` under the note-model contract."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from attrs import frozen
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import melodyfw
from melodyfw import QUARTER, Key, Melodies, Melody, Request, Tokeniser, hookimpl, parse_notes
from melodyfw.models import NOTE, SILENCE, Context, FiniteState, ListensAtOnce, predict_notes
from melodyfw.request import REST
from melodyfw_markov.ngrams import EMPTY, NGrams


@frozen
class Apart:
    """A third party's codec: the pitch is in two streams, and so is the rhythm."""

    streams = (("class", "duration"), ("octave",), ("rest",))

    @classmethod
    def fit(cls, tunes, key, options):
        return cls()

    def encode(self, melodies):
        octaves, classes = np.divmod(melodies.pitches, 12)
        rhythm = {"duration": melodies.durations, "rest": melodies.rests()}
        return {"class": classes, "octave": octaves, **rhythm}

    def pitches(self, tokens, previous):
        return 12 * tokens["octave"] + tokens["class"]


class Plugin:
    @hookimpl
    def melodyfw_tokenisers(self):
        return [Tokeniser("apart", "Everything apart.", codec=Apart, loses="their links")]


PLUGINS = [Plugin()]
TOKENISERS = ["separate", "joint", "intervals", "degrees", "pianoroll", "apart"]
TINY = "C4:1 D4:1 R:1 E4:2 D4:1 C4:2 R:1 D4:1 C4:1 E4:1 R:2 C4:1 G4:2"


def composing(model, count=1):
    request = Request(count=count, length=8, key=model.key, meter=model.meter, tempo=120)
    return model.note_model.start(Context([request.header] * count, request))


def following(tokens, past, order):
    """The relative frequencies after the longest ending of the past that has a successor."""
    for length in reversed(range(min(order, len(past)) + 1)):
        context = past[len(past) - length :]
        places = range(length, len(tokens))
        counts = Counter(tokens[at] for at in places if tokens[at - length : at] == context)
        if counts:
            return {token: count / counts.total() for token, count in counts.items()}
    raise AssertionError("the empty context has successors")


def every_melody(tune, generator, order, tokeniser, end):
    """The probability of each melody, token by token. The last note is cut at the end."""
    rests = Melodies.of(tune).rests().tolist()
    corpus = [(note.pitch, note.duration, rests[n]) for n, note in enumerate(tune.notes)]
    streams = [slice(0, 3)] if tokeniser == "joint" else [slice(0, 1), slice(1, 3)]
    found = Counter()

    def choices(stream, past):
        tokens = [token[stream] for token in corpus]
        if generator == "random":
            return [(token, 1 / len(set(tokens))) for token in set(tokens)]
        return following(tokens, [token[stream] for token in past], order).items()

    def grow(past, notes, time, probability):
        if time >= end:
            found[notes] += probability
            return
        for parts in product(*(choices(stream, past) for stream in streams)):
            token = tuple(value for part, _ in parts for value in part)
            pitch, duration, rest = token
            note = (pitch, time, min(duration, end - time))
            share = np.prod([one for _, one in parts])
            grow([*past, token], (*notes, note), time + duration + rest, probability * share)

    grow([], (), 0, 1.0)
    return found


@pytest.mark.parametrize("tokeniser", ["separate", "joint"])
@pytest.mark.parametrize(
    ("generator", "order"), [("random", 0), ("markov", 0), ("markov", 1), ("markov", 2)]
)
def test_the_decoder_is_exact(generator, order, tokeniser):
    tune = Melody(parse_notes(TINY).notes, key=Key(0))
    options = {"markov": {"order": order}} if generator == "markov" else {}
    model = melodyfw.train(generator, tune, tokeniser=tokeniser, set=options)
    assert isinstance(composing(model), FiniteState)
    allowed = {
        notes: probability
        for notes, probability in every_melody(
            tune, generator, order, tokeniser, 4 * QUARTER
        ).items()
        if all(pitch <= 64 for pitch, _, _ in notes) and notes[0][0] == 62
    }
    count = 40_000
    melodies = melodyfw.generate(
        model,
        count=count,
        bars=1,
        seed=1,
        constraint=["range=C4..E4", "pin=note 1: D"],
        set={"decoder": {"density": 1}},
    )
    seen = Counter(melody.notes for melody in melodies)
    assert seen.keys() <= allowed.keys()
    expected = count * np.array([*allowed.values()]) / sum(allowed.values())
    assert chisquare([seen[notes] for notes in allowed], expected).pvalue > 1e-3


@pytest.mark.parametrize("tokeniser", TOKENISERS)
def test_a_numbered_state_has_the_future_of_the_melody_it_stands_for(tokeniser):
    model = melodyfw.train("markov2", parse_notes(TINY), tokeniser=tokeniser, plugins=PLUGINS)
    rng = np.random.default_rng(0)
    rows = np.arange(300)
    state = composing(model, len(rows))
    for _ in range(8):
        copy = state.at(state.numbers())
        pitches = rng.choice([REST, 60, 62, 64, 73], len(rows))
        durations = rng.integers(1, 4, len(rows)) * QUARTER
        for one in (state, copy):
            one.advance(rows, pitches, durations)
        assert np.allclose(copy.duration_probabilities(rows), state.duration_probabilities(rows))
        assert np.allclose(
            copy.pitch_probabilities(rows, durations), state.pitch_probabilities(rows, durations)
        )


@pytest.mark.parametrize("generator", ["random", "markov2", "ppm"])
@pytest.mark.parametrize("tokeniser", TOKENISERS)
def test_every_tokeniser_predicts_composes_and_explains(generator, tokeniser):
    settings = {"tokeniser": tokeniser, "plugins": PLUGINS}
    model = melodyfw.train(generator, "minuet", **settings)
    strange = Melodies.of(parse_notes("R:1 G4:1 C#7:1/3 R:2/3 A4:7 R:9 B4:1 C1:1"))
    pitch, duration = predict_notes(model.note_model, strange)
    assert pitch.sum(axis=1) == pytest.approx(1)
    assert pitch.min() > 0
    assert ((duration > 0) & (duration < 1)).all()

    request = {"bars": 2, "count": 2, "seed": 0, "constraint": "end=tonic"}
    run = melodyfw.run(generator=generator, corpus="minuet", save=0, **request, **settings)
    melody, reasons, _, _ = melodyfw.explain(run, 1)
    assert melody.pitches[-1] % 12 == model.key.tonic
    assert len(reasons) == len(melody.notes)


def test_a_rest_is_an_event_that_completes_the_last_token():
    tune = parse_notes("C4:1 R:1 D4:2 E4:1 F4:1 G4:1 R:1 A4:2")
    state = composing(melodyfw.train("markov1", tune))
    row = np.array([0])
    assert state.durations.tolist() == [QUARTER, 2 * QUARTER]
    state.advance(row, np.array([60]), np.array([QUARTER]))
    [after_note] = state.duration_probabilities(row)
    assert after_note[NOTE] == pytest.approx([0.5, 0])
    assert after_note[SILENCE] == pytest.approx([0.5, 0])
    state.advance(row, np.array([REST]), np.array([5 * QUARTER]))  # a whole bar of it is dropped
    [after_rest] = state.duration_probabilities(row)
    assert after_rest[NOTE] == pytest.approx([0, 1])
    assert not after_rest[SILENCE].any()


def test_witten_bell_by_hand():
    model = melodyfw.train("markov1", parse_notes("C4:1 D4:1 C4:1 D4:1 C4:1"))
    pitch, _ = predict_notes(model.note_model, Melodies.of(parse_notes("C4:1 D4:1")))
    alone = (np.array([3, 0, 2]) + 2 / 128) / 7
    assert pitch[:, 60:63] == pytest.approx(np.array([alone, np.add(alone, [0, 0, 2]) / 3]))


LINE = st.lists(st.integers(0, 2), min_size=1, max_size=10)


@given(st.lists(LINE, max_size=3), st.lists(st.integers(0, 3), max_size=10), st.integers(0, 12))
def test_ngrams_against_counting_by_hand(tunes, line, order):
    tunes = [[0, 1, 2], *tunes]
    corpus = Melodies.of(
        Melody([(symbol, place * QUARTER, QUARTER) for place, symbol in enumerate(tune)])
        for tune in tunes
    )
    ngrams = NGrams.of({"pitch": corpus.pitches}, corpus, order)
    context = np.array([EMPTY])
    for place, symbol in enumerate(line):
        expected = np.array([0, 0, 0, 1.0])
        for length in range(min(order, place) + 1):
            counts = np.zeros(4)
            for tune in tunes:
                for at in range(length, len(tune)):
                    counts[tune[at]] += tune[at - length : at] == line[place - length : place]
            if counts.any():
                distinct = np.count_nonzero(counts)
                expected = (counts + distinct * expected) / (counts.sum() + distinct)
                longest = counts / counts.sum()
        assert ngrams.probabilities(context, smoothed=True)[0] == pytest.approx(expected)
        assert ngrams.probabilities(context, smoothed=False)[0] == pytest.approx(longest)
        context = ngrams.after(context, np.array([symbol]))


@frozen
class StepByStep:
    """A model, or its state, that offers the bare contract and nothing optional."""

    inner: object

    def start(self, context):
        return StepByStep(self.inner.start(context))

    def __getattr__(self, name):
        if name == "listen":
            raise AttributeError(name)
        return getattr(self.inner, name)


@pytest.mark.parametrize("tokeniser", TOKENISERS)
@pytest.mark.parametrize(
    ("generator", "options"),
    [("markov", {"order": 0}), ("markov", {"order": 3}), ("random", {}), ("ppm", {})],
)
def test_listening_at_once_equals_listening_step_by_step(generator, options, tokeniser):
    tune = parse_notes(TINY, key=Key(0))
    model = melodyfw.train(
        generator, [tune], tokeniser=tokeniser, set={generator: options}, plugins=PLUGINS
    ).note_model
    strange = parse_notes("R:1 F#5:0.3 R:0.7 C4:1 D4:1 R:9 E4:2 D4:1 C2:7 R:2", key=Key(2))
    long = parse_notes(" ".join([TINY] * 5), key=Key(0))
    melodies = Melodies.of([strange, tune, parse_notes("D4:1"), long] * 40)  # in two groups
    assert isinstance(model.start(Context([tune.header])), ListensAtOnce)
    assert not isinstance(StepByStep(model).start(Context([tune.header])), ListensAtOnce)
    at_once = predict_notes(model, melodies)
    by_steps = predict_notes(StepByStep(model), melodies)
    np.testing.assert_allclose(at_once.pitch, by_steps.pitch, rtol=1e-6)
    np.testing.assert_allclose(at_once.duration, by_steps.duration, rtol=1e-6)
