import csv
import json

import melodyfw
from melodyfw import Key, parse_notes


def stats_of(**sets):
    lines = {label: [parse_notes(line, key=Key(0)) for line in one] for label, one in sets.items()}
    run = melodyfw.score(lines, report="stats", save=0)
    return run, json.loads((run.folder / "stats.json").read_text())


def test_a_clear_winner_is_named_whichever_comes_first():
    _, stats = stats_of(leaps=["C4:1 D5:1"] * 9, steps=["D4:1 C4:1"] * 9)
    assert stats["verdict"][0].startswith("steps wins on scorecard. Against leaps")
    assert "+0.600" in stats["verdict"][0]


def test_equal_sets_have_no_winner_and_missing_scores_are_counted():
    run, stats = stats_of(a=["C4:1 D4:1"] * 5, b=["C4:1 D4:1"] * 4 + ["C4:1"], c=["C4:1"])
    assert stats["verdict"][0].startswith("No clear winner")
    assert "differ in length" in stats["verdict"][1]
    with (run.folder / "stats-descriptives.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["measure"] == "scorecard"]
    assert [(row["n"], row["missing"]) for row in rows] == [("5", "0"), ("4", "1"), ("0", "1")]


def test_one_set_is_described_but_not_compared():
    _, stats = stats_of(a=["C4:1 D4:1"])
    assert "nothing to compare" in stats["verdict"][0] and stats["pairwise"] == []


def test_a_longer_set_does_not_win_by_its_length():
    figure = "C4:1 D4:1 F4:2 A4:1 G4:1 E4:1 D4:0.5 C4:0.5 "
    run, stats = stats_of(short=[figure] * 9, long=[figure * 4] * 9)
    assert run.scores["long"]["motif"].min() > run.scores["short"]["motif"].max()
    assert stats["cut_to"] == 8
    assert {row["rank_biserial"] for row in stats["pairwise"]} == {0}


def test_a_verdict_on_many_sets_lists_them_and_says_who_beats_them():
    steps, leaps = ["D4:1 C4:1"] * 12, ["C4:1 D5:1"] * 12
    _, stats = stats_of(a=steps, b=steps, c=leaps, d=leaps, e=leaps)
    assert "do not tell a from b, though a beats c, d and e." in stats["verdict"][0]
