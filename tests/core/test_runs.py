import csv
from pathlib import Path

import numpy as np
import pytest
import symusic

import melodyfw
from melodyfw import QUARTER, UserError, parse_notes

MANY = {"count": 9000, "seed": 7, "save": 2}  # more than one chunk


def same(one, other, criteria=("tonic", "motif", "rhythm")):
    assert one.melodies("markov2") == other.melodies("markov2")
    for name in criteria:
        assert np.array_equal(one.scores["markov2"][name], other.scores["markov2"][name])


def test_a_seed_fixes_the_result_whatever_else_changes():
    first = melodyfw.run(jobs=1, **MANY)
    second = melodyfw.run(jobs=2, **MANY)
    same(first, second)
    assert (first.folder / "scores.csv").read_bytes() == (second.folder / "scores.csv").read_bytes()
    same(first, melodyfw.run(generator=["random", "markov2"], disable="stepwise", **MANY))
    same(first, melodyfw.run(first.folder / "experiment.toml"))
    melodies = first.melodies("markov2")
    assert melodies[:800] != melodies[8192:8992]
    assert melodies != melodyfw.run(**MANY | {"seed": 8}).melodies("markov2")


def test_an_unseeded_run_with_a_primer_reruns_from_another_folder(monkeypatch):
    Path("tunes.txt").write_text("A4:1 C5:1 E5:2 D5:1 B4:1 G#4:1 A4:1 C5:1 B4:1 A4:3")
    Path("start.txt").write_text("R:3 A4:1")
    first = melodyfw.run(corpus="*es.txt", primer="start.txt", bars=4, tokeniser="degrees")
    stored = (first.folder / "experiment.toml").resolve()
    melodies = first.melodies("markov2")
    monkeypatch.chdir(first.folder)
    assert melodyfw.run(stored).melodies("markov2") == melodies


@pytest.mark.parametrize("tokeniser", ["separate", "joint", "intervals", "degrees"])
@pytest.mark.parametrize("generator", ["markov2", "random"])
@pytest.mark.parametrize("style", [{}, {"key": "Eb minor", "meter": "4/4"}])
def test_a_saved_model_gives_the_same_melodies(generator, tokeniser, style):
    model = melodyfw.train(generator, tokeniser=tokeniser, out="m.npz")
    direct = melodyfw.run(generator=generator, tokeniser=tokeniser, seed=1, save=0, **style)
    loaded = melodyfw.run(model="m.npz", seed=1, save=0, **style)
    assert direct.melodies(generator) == loaded.melodies(generator)
    assert direct.melodies(generator) == melodyfw.generate(model, seed=1, **style)
    assert np.array_equal(direct.scores[generator]["rhythm"], loaded.scores[generator]["rhythm"])


def test_objects_in_memory_are_kept_with_the_run():
    tunes = [parse_notes("C4:1 D4:1 E4:2 D4:1 C4:1 E4:1 C4:2")]
    first = melodyfw.run(corpus=tunes, generator="markov2", model={"old": melodyfw.train("random")})
    again = melodyfw.run(first.folder / "experiment.toml")
    same(first, again)
    assert first.melodies("old") == again.melodies("old")


def test_the_files_hold_the_melodies_and_their_scores():
    run = melodyfw.run(count=120, key="F# minor", tempo=90, bars=3)
    files = sorted((run.folder / "midi/markov2").iterdir())
    assert len(files) == 100
    for file, melody in zip(files, run.melodies("markov2"), strict=False):
        score = symusic.Score(file)
        notes = [(note.pitch, note.time, note.duration) for note in score.tracks[0].notes]
        assert (score.ticks_per_quarter, tuple(notes)) == (QUARTER, melody.notes)
        assert (score.key_signatures[0].key, round(score.tempos[0].qpm)) == (3, 90)
    with (run.folder / "scores.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(row["generator"], row["melody"]) for row in rows[::119]] == [
        ("markov2", "1"),
        ("markov2", "120"),
    ]
    assert [float(row["motif"]) for row in rows] == pytest.approx(run.scores["markov2"]["motif"])


def test_a_run_and_its_midi_score_as_the_run_did():
    run = melodyfw.run(key="E dorian")
    same(run, melodyfw.score(run.folder))
    again = melodyfw.score(run.folder / "midi/markov2", corpus="minuet")
    assert np.array_equal(again.scores["markov2"]["scorecard"], run.scores["markov2"]["scorecard"])


def test_titles_stay_text_in_the_csv():
    Path("a.txt").write_text('title: =1+1, "x"\nC4:1\n')
    run = melodyfw.score("a.txt")
    with (run.folder / "scores.csv").open() as file:
        [row] = csv.DictReader(file)
    assert (row["melody"], row["stepwise"], row["scorecard"]) == ('\'=1+1, "x"', "", "")


def test_sets_with_one_name_go_by_their_folders():
    for folder in ("ours", "theirs"):
        Path(folder).mkdir()
        Path(folder, "out.txt").write_text("C4:1 D4:1")
    assert melodyfw.score("ours/out.txt", "theirs/out.txt").labels == ["ours-out", "theirs-out"]


def test_a_corpus_never_takes_in_earlier_runs():
    Path("tune.txt").write_text("C4:1 D4:1 E4:1 C4:1")
    melodyfw.run(corpus=".")
    assert melodyfw.run(corpus=".").manifest.corpus.tunes == 1


def test_stored_data_is_checked():
    Path("m.npz").write_bytes(melodyfw.train().to_bytes()[:-40])
    with pytest.raises(UserError, match="damaged"):
        melodyfw.run(model="m.npz")
    manifest = melodyfw.run(out="r").folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"format": 1', '"format": 99'))
    with pytest.raises(UserError, match="format 99"):
        melodyfw.open_run("r")


def test_a_runs_folder_stands_for_its_melodies_alone():
    run = melodyfw.run(count=5)
    assert melodyfw.read(run.folder).digest() == run.melodies("markov2").digest()


@pytest.mark.parametrize("generator", ["markov2", "constrained", "phrased", "modal-tree"])
def test_a_primers_closing_rest_is_kept(generator):
    run = melodyfw.run(generator=generator, primer="G4:1 A4:1 B4:1 R:1", count=20)
    assert min(melody.notes[3].onset for melody in run.melodies(generator)) == 4 * QUARTER
    assert melodyfw.run(run.folder / "experiment.toml").melodies(generator) == run.melodies(
        generator
    )


@pytest.mark.parametrize("settings", [{"only": "3/4"}, {"set": {"markov2": {"order": 1}}}])
def test_a_saved_model_is_not_silently_changed(settings):
    with pytest.raises(UserError, match="A saved model"):
        melodyfw.run(model=melodyfw.train(), **settings)


def test_a_compound_metre_learns_from_one_with_its_beat():
    assert "6/8; no tune is in 12/8" in melodyfw.train("markov2", "folk", meter="12/8").selection


def test_python_takes_text_for_keys_and_lists_for_paths():
    assert melodyfw.measure(parse_notes("A4:1 G4:1", key="G", meter="3/4"))["tonic"] == [1]
    assert (
        len(melodyfw.read(["folk", "minuet"]))
        == len(melodyfw.measure(["folk", "minuet"])["tonic"])
        == 23
    )


def test_moments_pooled_by_chunk_are_those_of_the_whole():
    run = melodyfw.run(**MANY)
    for name, scores in run.scores["markov2"].items():
        found = run.moments("markov2")[name]
        assert (found.n, found.mean, found.sd) == pytest.approx(
            (9000, scores.mean(), scores.std(ddof=1))
        )


def test_a_large_family_does_not_stop_the_holding_out():
    tunes = list(melodyfw.read("folk"))
    for common in tunes[:6]:
        split = melodyfw.train("markov2", tunes + [common] * 28).split
        assert split.held.sum() == 10 and not split.held[-1]
