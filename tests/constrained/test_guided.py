"""The guided decoder against brute force, on a model that remembers its whole past."""

from collections import Counter, defaultdict

import numpy as np
import pytest
from attrs import frozen

import melodyfw
from melodyfw import QUARTER, Generator, Key, Melody, Meter, UserError, hookimpl, parse_notes
from tests.constrained import oracle

DRAWS = 2000
PITCHES = (60, 62, 64, 67)
STYLE = {"key": Key(0), "meter": Meter(2, 4)}
CORPUS = parse_notes("C4:1 D4:1 E4:2 G4:1 E4:1 D4:2 C4:2", **STYLE)


def weights_after(pitches):
    """A note likes to return to the first, and tires of each pitch that it has used."""
    return {
        (pitch, quarters): (6 if pitches[:1] == [pitch] else 1)
        * 0.6 ** pitches.count(pitch)
        / quarters
        for pitch in PITCHES
        for quarters in (1, 2)
    }


@frozen
class Remembering:
    @classmethod
    def fit(cls, training, options):
        return cls()

    def next_note(self, melody):
        weights = weights_after(melody.pitches)
        return {(pitch, quarters * QUARTER): w for (pitch, quarters), w in weights.items()}


class Plugin:
    @hookimpl
    def melodyfw_generators(self):
        return [Generator("remembering", "Long memory.", model=Remembering)]


def steps(notes, end):
    """Each next note with its probability. One that would pass the end is cut."""
    now = notes[-1][1] + notes[-1][2] if notes else 0
    weights = weights_after([pitch for pitch, _, _ in notes])
    found = defaultdict(float)
    for (pitch, quarters), weight in weights.items():
        found[pitch, now, min(quarters, end - now)] += weight / sum(weights.values())
    return found


def distribution(end, allows=None, notes=()):
    """Every melody with its probability. With `allows`, each step is masked and renormalised."""
    if notes and notes[-1][1] + notes[-1][2] == end:
        return {notes: 1}
    options = {
        note: p for note, p in steps(notes, end).items() if not allows or allows(notes, note)
    }
    total = sum(options.values())
    return {
        melody: probability / total * rest
        for note, probability in options.items()
        for melody, rest in distribution(end, allows, (*notes, note)).items()
    }


def normalised(weights):
    total = sum(weights.values())
    return {notes: weight / total for notes, weight in weights.items()}


def distance(one, other):
    """Total variation."""
    return sum(abs(one.get(key, 0) - other.get(key, 0)) for key in {*one, *other}) / 2


def sampling_error(exact):
    """The distance to expect between a distribution and so many draws from it."""
    draws = np.random.default_rng(0).multinomial(DRAWS, list(exact.values()), size=100) / DRAWS
    return np.abs(draws - list(exact.values())).sum(axis=1).mean() / 2


def decoded(particles, count, **request):
    model = melodyfw.train("remembering", CORPUS, plugins=[Plugin()])
    options = {"decoder": {"particles": particles, "density": 1}}
    melodies = melodyfw.generate(
        model, count=count, seed=1, set=options, plugins=[Plugin()], **request
    )
    return normalised(Counter(map(in_quarters, melodies)))


def in_quarters(melody: Melody):
    return tuple((pitch, at // QUARTER, held // QUARTER) for pitch, at, held in melody.notes)


def test_more_particles_approach_the_conditional_and_beat_masking():
    rules = {"end": 0, "max-leap": 4}

    def is_fine_so_far(notes, note):
        is_last = note[1] + note[2] == 4
        due = rules if is_last else {"max-leap": 4}
        return not oracle.breaches((*notes, note), due, 2, 4 if is_last else None)

    everything = distribution(4).items()
    exact = normalised(
        {notes: p for notes, p in everything if not oracle.breaches(notes, rules, 2, 4)}
    )
    masked = distance(normalised(distribution(4, is_fine_so_far)), exact)
    request = {"bars": 2, "constraint": ["end=tonic", "max-leap=4"]}
    one, four, many = (distance(decoded(size, DRAWS, **request), exact) for size in (1, 4, 16))
    assert one > four > many
    assert many < 1.5 * sampling_error(exact) < masked / 2
    assert four < masked / 2


def test_a_repeated_section_is_weighed_once_and_then_for_its_join():
    exact = {}
    for notes, probability in distribution(2).items():
        pitch, _, quarters = notes[0]
        weights = weights_after([pitch for pitch, _, _ in notes])
        join = weights[pitch, quarters] / sum(w for (_, q), w in weights.items() if q == quarters)
        exact[(*notes, *((p, at + 2, held) for p, at, held in notes))] = probability * join
    exact = normalised(exact)
    assert distance(decoded(16, DRAWS, form="A:1 A"), exact) < 1.5 * sampling_error(exact)


def test_density_is_kept_unless_the_plain_conditional_is_asked_for():
    tunes = melodyfw.read("folk", only=["4/4", "major"])
    real = len(tunes.pitches) / sum(tune.end - tune.notes[0].onset for tune in tunes) * 4 * QUARTER
    model = melodyfw.train("markov1", tunes, key="C")
    request = {"bars": 8, "constraint": ["scale=C D", "range=C4..D4"], "count": 100, "seed": 1}
    for is_exact in (True, False):
        kept, plain = (
            melodyfw.generate(
                model, set={"decoder": {"exact": is_exact, "density": density}}, **request
            )
            for density in ("auto", 1)
        )
        assert kept.lengths.mean() / 8 == pytest.approx(real, rel=0.15)
        assert plain.lengths.mean() < 0.95 * kept.lengths.mean()


def test_an_impossible_request_is_explained_for_any_model():
    with pytest.raises(UserError, match=r"meets end=tonic together with range=D4..G4: .* bar 2"):
        decoded(4, 1, bars=2, constraint=["max-leap=9", "end=tonic", "range=D4..G4"])
    with pytest.raises(UserError, match="pin=bar 1: C4 together with pin=bar 2: D4 and the form"):
        decoded(4, 1, form="A:1 A", constraint=["pin=bar 1: C4", "pin=bar 2: D4"])
    with pytest.raises(
        UserError, match=r"None of [\d,]+ attempts met pin=bar 2: F4.* bar 2, beat 1"
    ):
        decoded(4, 1, bars=2, constraint="pin=bar 2: F4")


def test_a_long_melody_does_not_underflow():
    model = melodyfw.train("markov1", "folk", key="C")
    options = {"decoder": {"exact": False, "density": 1, "particles": 2}}
    [melody] = melodyfw.generate(model, bars=400, constraint="scale=C D", count=1, set=options)
    assert melody.end > 399 * 4 * QUARTER and set(np.array(melody.pitches) % 12) == {0, 2}


@pytest.mark.parametrize("is_exact", [True, False])
def test_a_temperature_of_zero_still_meets_a_request(is_exact):
    model = melodyfw.train("markov1", "folk", key="C", set={"markov1": {"temperature": 0}})
    options = {"decoder": {"exact": is_exact}}
    melodies = melodyfw.generate(model, bars=4, constraint="end=A", count=3, set=options)
    assert [melody.pitches[-1] % 12 for melody in melodies] == [9] * 3
