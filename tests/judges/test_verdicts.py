import csv
import json
from pathlib import Path

import numpy as np

import melodyfw
from melodyfw import Melodies
from tests.judges import cheats
from tests.judges.conftest import made_up

JUDGED = {
    "evaluator": ["scorecard", "realism", "originality"],
    "report": "stats",
    "save": 0,
    "jobs": 1,
}


def verdict(run):
    return json.loads((run.folder / "stats.json").read_text())["verdict"]


def test_no_cheat_is_called_good_and_a_replay_is_traced(corpus):
    names = ["drone", "trill", "shuffled", "replay", "random", "markov2"]
    run = melodyfw.run(
        generator=names, corpus=corpus, length=64, count=60, seed=1, plugins=[cheats], **JUDGED
    )
    assert [sentence.split(":")[0] for sentence in verdict(run)[:6]] == [
        f"{n} falls short" for n in names
    ]
    assert all(run.findings(name)["auc"].value >= 0.95 for name in names if name != "replay")
    assert not any(finding.fault for finding in run.findings("held-out").values())
    assert "copies its training tunes" in verdict(run)[3]
    assert run.findings("drone")["diversity"].value == 0
    with (run.folder / "copying.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["generator"] == "replay"]
    assert [(row["source"], row["notes"], row["bar"]) for row in rows] == [
        (melody.name, "64", "1") for melody in run.melodies("replay")
    ]


def test_outside_midi_gets_the_verdicts_and_a_report_that_can_be_rerun(corpus, cli):
    for folder, tunes in {"fresh": made_up(60, seed=1), "stolen": made_up(60, seed=0)}.items():
        Path(folder).mkdir()
        for number, tune in enumerate(tunes):
            Path(f"{folder}/{number}.mid").write_bytes(melodyfw.encode(tune, "midi"))
    cli(
        "score",
        "fresh",
        "stolen",
        "--corpus",
        corpus,
        "--report",
        "html",
        "--seed",
        1,
        "--out",
        "a",
    )
    page = Path("a/report.html").read_text("utf-8")
    assert "fresh is good by both checks" in page
    assert "stolen falls short: it copies its training tunes" in page
    cli("run", "a/experiment.toml", "--out", "b")
    assert melodyfw.open_run("b").findings("fresh") == melodyfw.open_run("a").findings("fresh")


def test_a_small_corpus_says_what_it_cannot_give(cli):
    assert "Cannot give auc" in cli("run", "--evaluator", "realism", "--report", "stats").stdout


def test_nottingham(data):
    run = melodyfw.run(corpus=data / "nottingham/abc", length=64, count=200, seed=0, **JUDGED)
    assert 0.38 < run.findings("held-out")["auc"].value < 0.62
    assert run.findings("markov2")["auc"].value >= 0.95


def test_a_generator_is_seldom_told_from_itself():
    twins, alarms = {"generator": ["a=markov2", "b=markov2"], "report": "stats", "save": 0}, []
    for seed in range(100):
        stats = json.loads(
            (melodyfw.run(seed=seed, count=40, **twins).folder / "stats.json").read_text()
        )
        different = {row["measure"] for row in stats["pairwise"] if row["p_holm"] < 0.05}
        alarms.append(["scorecard" in different, bool(different - {"scorecard"})])
    assert (np.sum(alarms, axis=0) <= 9).all()  # a true 5% passes this 97 times in 100


def copying(run, label):
    return run.findings(label)["copying"].value


def test_copies_are_found_in_sets_of_any_length_and_origin(corpus):
    def opening(tunes, notes):
        return tunes.keep_notes(tunes.by_melody(tunes.pitches).places() < notes)

    fresh = made_up(60, seed=1)
    sets = {
        "thief": opening(made_up(60, seed=0), 30),
        "ragged": Melodies.join([fresh, opening(fresh[:9], 4)]),
    }
    run = melodyfw.score(sets, corpus=corpus, seed=1, **JUDGED)
    assert (copying(run, "thief"), run.findings("ragged")["copying"].fault) == (1, None)


def test_a_model_is_held_against_the_tunes_that_it_learnt(corpus):
    parrot = {"generator": "markov", "corpus": corpus, "set": {"markov": {"order": 20}}}
    melodyfw.convert(made_up(100, seed=5), "other.json")
    model, asked = melodyfw.train(held_out=0, **parrot), {"length": 30, "count": 20, "seed": 1}
    for judge_by in (["other.json"], [corpus, "other.json"]):
        run = melodyfw.run(model=model, corpus=judge_by, **asked, **JUDGED)
        assert copying(run, "markov") > 0.8
        assert all(tune.name.startswith("tune 5.") for tune in run.melodies("held-out"))
        assert copying(melodyfw.score(run.folder, **JUDGED), "markov") > 0.8


def test_a_short_copy_counts_and_a_primer_does_not():
    asked = {"corpus": "folk", "count": 30, "seed": 1, **JUDGED}
    assert (
        copying(melodyfw.run(generator="markov", set={"markov": {"order": 15}}, **asked), "markov")
        > 0.8
    )
    primer = melodyfw.format_notes(melodyfw.read("folk")[0])
    run = melodyfw.run(
        generator="random", primer=primer, length=len(melodyfw.read("folk")[0].notes) + 14, **asked
    )
    assert copying(run, "random") == 0
    assert not melodyfw.explain(run, 1).blames["copied"].notes[:-14].any()


def test_too_few_melodies_can_fail_but_not_pass(corpus):
    drone = Melodies.of([melodyfw.parse_notes("C4:0.5 " * 64)] * 25)
    run = melodyfw.score(
        {"fresh": made_up(25, seed=1), "drone": drone}, corpus=corpus, seed=1, **JUDGED
    )
    assert verdict(run)[1].startswith("There is no verdict on fresh")
    assert "can be told from real tunes" in verdict(run)[0]
