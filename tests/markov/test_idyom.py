"""The generator `idyom`: its viewpoints, its options, and Pearce's published figures."""

import numpy as np
import pytest
from attrs import fields

import melodyfw
from melodyfw import QUARTER, Key, Melodies, Melody, Training, UserError
from melodyfw.models import predict_notes
from melodyfw.music.time import COMMON_TIME
from melodyfw_markov.idyom.model import Idyom
from melodyfw_markov.idyom.options import IdyomOptions
from melodyfw_markov.idyom.state import UNSEEN
from melodyfw_markov.idyom.system import geometric_mean
from melodyfw_markov.idyom.viewpoints import VIEWPOINTS, Notes, Source

FOLK = melodyfw.read("folk")
CORPUS = FOLK[3:]
HELD_OUT = FOLK[:3]


def fitted(tunes=CORPUS, **options):
    return Idyom.fit(Training(tunes, Key(0), COMMON_TIME, None, tunes), IdyomOptions(**options))


def tunes_of(*lines):
    return Melodies.of(
        Melody([(pitch, place * QUARTER, QUARTER) for place, pitch in enumerate(line)])
        for line in lines
    )


def bits(model, melodies):
    probabilities = model.predict(melodies).pitch
    return -np.log2(probabilities[np.arange(len(probabilities)), melodies.pitches])


WORKED = {
    "cpitch": [62, 76, 62, 61, 67],
    "cpitch-class": [2, 4, 2, 1, 7],
    "tessitura": [-1, 1, -1, -1, 0],
    "cpint": [14, -14, -1, 6],
    "cpint-size": [14, 14, 1, 6],
    "cpcint": [2, -2, -1, 6],
    "cpcint-size": [2, 2, 1, 6],
    "contour": [1, -1, -1, 1],
    "newcontour": [0, 1, 0],
    "cpintfref": [7, 9, 7, 6, 0],
    "cpintfip": [14, 0, -1, 5],
    "dur": [QUARTER * quarters for quarters in (1, 2, 1, 2, 2)],
    "deltast": [QUARTER * quarters for quarters in (0, 0, 0, 1, 2)],
    "ioi": [QUARTER * quarters for quarters in (1, 2, 2, 4)],
    "ioi-contour": [1, 0, 1],
    "posinbar": [QUARTER * quarters for quarters in (0, 1, 0, 2, 0)],
    "fib": [1, 0, 1, 0, 1],
    "barlength": [3 * QUARTER] * 5,
}


def test_the_viewpoints_of_a_worked_example():
    played = [(62, 0, 1), (76, 1, 2), (62, 3, 1), (61, 5, 2), (67, 9, 2)]
    notes = [(pitch, onset * QUARTER, length * QUARTER) for pitch, onset, length in played]
    notes = Notes.of(Melodies.of(Melody(notes, key="G", meter="3/4")))
    found = {}
    for name in VIEWPOINTS:
        source = Source((name,))
        found[name] = source.symbols(notes)[source.is_defined(notes)].tolist()
    double, half, double_again, same = found.pop("dur-ratio")
    assert double == double_again and len({double, half, same}) == 3
    assert found.pop("ioi-ratio") == [double, same, double]
    assert found == WORKED


def test_pitches_share_the_probability_of_their_contour():
    """After 62 the counts are down 1, same 0 and up 3, and order -1 adds 2 / 2 to each."""
    model = fitted(tunes_of([60, 62, 64, 65, 60]), viewpoints="contour", models="ltm")
    first, second = model.predict(tunes_of([62, 64])).pitch[:, [60, 62, 64, 65]]
    assert first == pytest.approx([1 / 4] * 4, rel=UNSEEN)
    assert second == pytest.approx(np.array([2, 1, 4 / 2, 4 / 2]) / 7, rel=UNSEEN)


def test_a_new_pitch_joins_the_alphabet_only_when_it_has_been_heard():
    corpus = tunes_of([60, 62, 64])
    stimuli = tunes_of([60, 70, 70], [70])
    unseen = -np.log2(UNSEEN / 128)
    alone = bits(fitted(corpus, models="stm"), stimuli)
    assert alone[0] == pytest.approx(np.log2(3), abs=0.002)
    assert alone[[1, 3]] == pytest.approx(unseen)
    assert alone[2] < 2
    assert bits(fitted(corpus, models="ltm+"), stimuli)[3] < 2
    named = bits(fitted(corpus, models="stm", pitches="69..70"), stimuli)
    assert named[3] == pytest.approx(np.log2(5), abs=0.002)


def test_a_link_is_one_symbol():
    """Pitch tells its class, so linking them adds nothing. Linking the duration does."""
    plain = bits(fitted(), HELD_OUT)
    assert bits(fitted(viewpoints="(cpitch cpitch-class)"), HELD_OUT) == pytest.approx(plain)
    assert bits(fitted(viewpoints="(cpitch dur)"), HELD_OUT) != pytest.approx(plain)


def test_the_weights_are_relative_entropies_to_minus_the_bias():
    sure = np.array([1 / 2, 1 / 4, 1 / 8, 1 / 8])
    weight = (1.75 / 2) ** -7
    expected = sure ** (weight / (weight + 1))
    [found] = geometric_mean(np.array([[sure], [[1 / 4] * 4]]), 7)
    assert found == pytest.approx(expected / expected.sum())


def test_the_long_term_model_goes_on_learning_but_is_left_unchanged():
    twice = Melodies.join([HELD_OUT[:1], HELD_OUT[:1]])
    first, second = bits(fitted(models="ltm"), twice).reshape(2, -1)
    assert first == pytest.approx(second)
    model = fitted(models="ltm+")
    first, second = bits(model, twice).reshape(2, -1)
    assert second.mean() < first.mean() - 0.5
    assert bits(model, twice) == pytest.approx([*first, *second])
    taught = fitted(Melodies.join([CORPUS, HELD_OUT[:1]]), models="ltm+")
    assert bits(taught, HELD_OUT[:1]) == pytest.approx(second)


def test_a_stimulus_that_is_tried_in_every_key_does_not_teach_itself():
    line = [60, 66, 61, 69, 62, 63, 71, 60, 70, 65]
    stimuli = [tunes_of(line), tunes_of(line[:4])]
    whole, opening = (melodyfw.predict("idyom", CORPUS, on=one)["idyom"].pitch for one in stimuli)
    assert opening == pytest.approx(whole[:4])
    assert whole[4:].mean() > 4


def test_note_by_note_it_expects_what_it_does_of_whole_melodies():
    links = [f"(cpint {name})" for name in VIEWPOINTS if name != "cpint"]
    model = fitted(FOLK, viewpoints=" ".join([*links, "dur (dur-ratio posinbar)"]), models="both")
    whole = model.predict(HELD_OUT)
    stepwise = predict_notes(model, HELD_OUT)
    assert np.allclose(stepwise.pitch, whole.pitch)
    assert np.allclose(stepwise.duration, whole.duration, atol=UNSEEN)


CHANGES = {"viewpoints": "cpint", "models": "both", "viewpoint_bias": 0, "ltm_stm_bias": 0}
CHANGES["pitches"] = "40..90"
for memory in ("ltm", "stm"):
    CHANGES |= {f"{memory}_escape": "d", f"{memory}_order_bound": 1}
    CHANGES |= {f"{memory}_mixtures": False, f"{memory}_exclusion": False}
    CHANGES[f"{memory}_update_exclusion"] = memory == "ltm"


@pytest.mark.parametrize("name", [field.name for field in fields(IdyomOptions)])
def test_each_option_changes_the_result(name):
    usual = {"viewpoints": "cpitch cpint"}
    changed = bits(fitted(**usual | {name: CHANGES[name]}), HELD_OUT)
    assert abs(changed - bits(fitted(**usual), HELD_OUT)).max() > 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"viewpoints": "cpich"}, "cpitch"),
        ({"viewpoints": "(cpint dur"}, "stray or empty bracket"),
        ({"viewpoints": "(cpitch (cpint dur))"}, "no brackets around the whole"),
        ({"viewpoints": "ioi"}, r"as in \(cpint ioi\)"),
        ({"viewpoints": "(cpint dur), (dur cpint)"}, "named twice"),
        ({"pitches": "84..55"}, "rising ranges"),
        ({"pitches": "60, 128"}, "from 0 to 127"),
        ({"pitches": 128}, "from 0 to 127"),
        ({"viewpoints": " "}, "at least one"),
        ({"models": "stm", "ltm_escape": "a"}, "no effect with models=stm"),
        ({"models": "ltm+", "ltm_stm_bias": 1}, "no effect with models=ltm"),
        ({"viewpoint_bias": 1}, "no effect with one viewpoint"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(UserError, match=message):
        melodyfw.train("idyom", "folk", set={"idyom": options})


def test_a_saved_model_writes_the_same_melodies():
    options = {"idyom": {"viewpoints": "(cpint cpintfref) cpitch", "stm_order_bound": 2}}
    model = melodyfw.train("idyom", "folk", set=options, out="idyom.npz")
    loaded = melodyfw.load_model("idyom.npz")
    assert melodyfw.generate(loaded, count=3, seed=1) == melodyfw.generate(model, count=3, seed=1)


@pytest.mark.parametrize(
    ("options", "published"),
    [
        ({"models": "ltm"}, 2.861),
        ({"models": "ltm+"}, 2.655),
        ({"stm_escape": "c", "stm_update_exclusion": False, "ltm_stm_bias": 2}, 2.468),
    ],
)
def test_pearces_figures_for_nova_scotia(data, options, published):
    songs = data / "prediction/1-nova-scotia"
    found = melodyfw.predict("idyom", songs, plain_folds=True, jobs=1, set={"idyom": options})
    assert found["idyom"].pitch.mean() == pytest.approx(published, abs=0.05)


def test_the_short_term_model_has_pearces_figure_for_the_chorales_by_melody(data):
    options = {"models": "stm", "stm_escape": "c", "stm_update_exclusion": False}
    chorales = melodyfw.read(data / "prediction/2-chorales")
    found = bits(fitted(chorales, **options), chorales)
    assert chorales.by_melody(found).mean_of(found).mean() == pytest.approx(3.139, abs=0.005)


def test_it_remembers_stimuli_across_metres_and_any_number_of_notes():
    notes = "C4:1 F#4:1 D4:1 Bb4:1 E4:1 C#5:1 G4:1 Eb4:1"
    first = melodyfw.parse_notes(notes, key="C", meter="4/4")
    filler = melodyfw.parse_notes("C4:1 D4:1 " * 500, key="C", meter="4/4")
    again = melodyfw.parse_notes(notes, key="C", meter="3/4")
    stimuli = melodyfw.Melodies.of([first, *[filler] * 17, again])
    bits = melodyfw.predict("idyom", "folk", on=stimuli)["idyom"].pitch
    assert bits[-6:].mean() < bits[2:8].mean() / 2
