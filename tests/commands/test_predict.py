"""`predict` on stimuli, its table, and each of its settings."""

import csv
import inspect
from pathlib import Path

import mido
import numpy as np
import pytest
from attrs import evolve

import melodyfw
from melodyfw import Melodies, UserError
from melodyfw.files.text import parse_notes
from melodyfw.music.clock import onset_seconds
from melodyfw.music.transposition import transpose

NOTES = "G4:1 E4:1 F4:0.5 D4:0.5 C4:2 B3:1 C4:1 A4:1"
IN_C = Melodies.of(parse_notes(NOTES, key="C", meter="4/4"))


@pytest.fixture(scope="module")
def model():
    return melodyfw.train("markov1", "folk", key="C", meter="4/4")


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def test_a_stimulus_is_heard_in_its_key_and_answered_at_its_own_pitch(model):
    home = model.predict(IN_C, distributions=True)
    away = model.predict(transpose(IN_C, 3), distributions=True)
    assert away.pitch == pytest.approx(home.pitch)
    assert away.distributions[:, 3:] == pytest.approx(home.distributions[:, :-3])
    assert 2**-away.pitch == pytest.approx(away.distributions[np.arange(8), IN_C.pitches + 3])


def test_a_stimulus_with_no_key_has_the_mean_of_its_probabilities_in_every_key(model):
    keys = [melodyfw.Key(tonic, mode) for tonic in range(12) for mode in ("major", "minor")]
    in_each = model.predict([parse_notes(NOTES, key=key) for key in keys]).pitch.reshape(24, -1)
    expected = -np.log2(np.mean(2 ** -in_each.cumsum(axis=1), axis=0))
    guessed = parse_notes(NOTES, key="F# minor", key_estimated=True)
    found = model.predict([parse_notes(NOTES), guessed]).pitch.reshape(2, -1)
    assert found.cumsum(axis=1) == pytest.approx(np.stack([expected, expected]))


@pytest.mark.parametrize("generator", ["random", "markov2", "constrained", "decision-tree"])
def test_stimuli_in_any_style_do_not_affect_one_another(generator):
    styles = [{"key": "Eb", "meter": "3/4"}, {"key": "D dorian", "meter": "7/8"}, {}]
    stimuli = [parse_notes(NOTES, **style) for style in styles]
    corpus = melodyfw.read("folk")[:6]
    together = melodyfw.predict(generator, corpus, on=stimuli, distributions=True)[generator]
    alone = melodyfw.predict(generator, corpus, on=stimuli[1])[generator]
    assert together.distributions.sum(axis=1) == pytest.approx(1)
    assert np.isfinite([together.pitch, together.duration, together.duration_entropy]).all()
    assert together.pitch[8:16] == pytest.approx(alone.pitch)


def test_the_entropy_of_durations_is_that_of_their_probabilities():
    corpus = parse_notes("C4:1 D4:1 E4:2 C4:1 D4:2 E4:1 C4:1", key="C")
    openings = [parse_notes(f"C4:{quarters}", key="C") for quarters in (1, 2, 3)]
    result = melodyfw.predict("markov1", corpus, on=openings)["markov1"]
    probabilities = 2**-result.duration  # of the two known durations, and of any other
    assert probabilities.sum() == pytest.approx(1)
    assert result.duration_entropy == pytest.approx(probabilities @ result.duration)


def test_learnt_stimuli_are_named(model, caplog):
    known = transpose(model.corpus[:1], 2)
    assert model.predict(Melodies.join([IN_C, known])).learnt.tolist() == [False, True]
    assert known[0].name in caplog.text


def test_pretraining_never_gives_away_a_tested_tune():
    corpus = melodyfw.read("folk")[:8]
    copies = corpus.with_headers(lambda header: evolve(header, name="copy"))
    doubled = melodyfw.predict("markov2", corpus, 2, pretrain=copies)["markov2"]
    honest = melodyfw.predict("markov2", corpus, 2)["markov2"]
    seen = melodyfw.predict("markov2", corpus, on=corpus)["markov2"]
    assert seen.pitch.mean() < honest.pitch.mean() <= doubled.pitch.mean()


def test_the_table_places_each_note_as_a_score_does(cli, model):
    model.save("model.npz")
    tune = "X:1\nT:=jig\nM:6/8\nL:1/8\nQ:1/4=120\nK:G\nD|G3 AB2|\nM:2/4\nQ:1/4=60\nd2 BA|G4|\n"
    Path("jig.abc").write_text(tune, "utf-8")
    files = ["--out", "notes.csv", "--distributions", "pitches.csv"]
    cli("predict", "--model", "model.npz", "--on", "jig.abc", *files)
    rows = rows_of("notes.csv")
    assert [row["bar"] for row in rows] == list("01112223")
    assert [float(row["beat"]) for row in rows] == [2.666667, 1, 2, 2.333333, 1, 2, 2.5, 1]
    assert [float(row["onset_seconds"]) for row in rows] == [
        0,
        0.25,
        1,
        1.25,
        1.75,
        2.75,
        3.25,
        3.75,
    ]
    first = rows[0]
    assert (first["melody"], first["source"], first["phrase"]) == ("'=jig", "jig.abc", "1")
    for row, pitches in zip(rows, rows_of("pitches.csv"), strict=True):
        probability = float(pitches[f"p{row['pitch']}"])
        assert -np.log2(probability) == pytest.approx(float(row["pitch_bits"]), abs=1e-5)


def test_what_a_melody_does_not_state_is_left_empty(model):
    melodyfw.predict(model=model, on=parse_notes(NOTES), out="notes.csv")
    cells = {row[name] for row in rows_of("notes.csv") for name in ("bar", "beat", "onset_seconds")}
    assert cells == {""}


@pytest.mark.parametrize("seed", range(12))
def test_seconds_are_those_at_which_mido_plays_the_file(seed):
    rng = np.random.default_rng(seed)
    signatures = [(1, 0), (4, 480)] if seed % 2 else []  # a pickup, which moves the notes
    conductor = [
        mido.MetaMessage("time_signature", numerator=beats, time=wait) for beats, wait in signatures
    ]
    for _ in range(seed // 2):
        tempo = int(rng.integers(200_000, 1_500_000))
        conductor.append(mido.MetaMessage("set_tempo", tempo=tempo, time=int(rng.integers(3000))))
    notes = []
    for pitch in rng.integers(60, 64, 30).tolist():
        late = int(rng.integers(40)) if seed % 3 else 0
        length = int(rng.choice([240, 480, 960])) - late
        notes.append(mido.Message("note_on", note=pitch, time=late))
        notes.append(mido.Message("note_off", note=pitch, time=length))
    file = mido.MidiFile(tracks=[mido.MidiTrack(conductor), mido.MidiTrack(notes)])
    file.save("played.mid")
    times = np.cumsum([message.time for message in file])
    expected = times[[message.type == "note_on" for message in file]]

    assert onset_seconds(melodyfw.read("played.mid")) == pytest.approx(expected, abs=1e-6)
    melodyfw.train("random", "played.mid", out="model.npz")
    stored = melodyfw.load_model("model.npz").corpus
    assert onset_seconds(stored) == pytest.approx(expected, abs=1e-6)


def test_seconds_follow_the_tempos_of_a_note_table():
    table = "pitch,duration,tempo\n60,1,60\n62,2,\n64,1,120\n65,1,\n"
    Path("notes.csv").write_text(table, "utf-8")
    assert onset_seconds(melodyfw.read("notes.csv")) == pytest.approx([0, 1, 3, 3.5])


CHANGES = [
    ("generator", "random"),
    ("corpus", ["folk", "minuet"]),
    ("folds", 3),
    ("plain_folds", True),
    ("on", "minuet"),
    ("model", "other.npz"),
    ("pretrain", "minuet"),
    ("only", "4/4"),
    ("tokeniser", "intervals"),
    ("out", "written.csv"),
    ("distributions", "written.csv"),
    ("set", {"markov": {"order": 3}}),
    ("set", {"markov": {"temperature": 0.5}}),
]


def test_every_setting_is_tried():
    # Plugins act only through the names in other settings, and jobs must change nothing.
    tried = {name for name, _ in CHANGES} | {"plugins", "jobs"}
    assert tried == set(inspect.signature(melodyfw.predict).parameters)


@pytest.mark.parametrize("way", ["folds", "stimuli", "saved"])
def test_each_setting_changes_the_result_or_is_refused(way, model):
    melodyfw.train("markov2", "minuet", out="other.npz")
    usual = {
        "folds": {"generator": "markov", "corpus": "folk", "folds": 2},
        "stimuli": {"generator": "markov", "corpus": "folk", "on": [IN_C, melodyfw.read("minuet")]},
        "saved": {"model": {"markov": model}, "on": IN_C},
    }[way]

    def outcome(settings):
        results = melodyfw.predict(**settings)
        wrote = Path("written.csv").exists()
        Path("written.csv").unlink(missing_ok=True)
        return wrote, [result.pitch.round(9).tolist() for result in results.values()]

    before = outcome(usual)
    refused = set()
    for name, value in CHANGES:
        try:
            assert outcome(usual | {name: value}) != before, name
        except UserError:
            refused.add(name)
    of_folds = {"folds", "plain_folds", "pretrain"}
    assert (
        refused - {"set"}
        == {
            "folds": {"on", "model"},
            "stimuli": of_folds,
            "saved": of_folds | {"corpus", "only", "tokeniser"},
        }[way]
    )
    assert outcome(usual | {"jobs": 1}) == before


def test_one_file_cannot_hold_both_tables(model):
    with pytest.raises(UserError, match="the same file"):
        melodyfw.predict(model=model, on=IN_C, out="a.csv", distributions="./a.csv")
