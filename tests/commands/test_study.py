"""The Markov-orders study: its own melodies give its tables, and fresh ones its populations."""

import hashlib
import json
from pathlib import Path

import pytest

import melodyfw
from tests.conftest import ROOT

STUDY = [ROOT / f"examples/study/{name}.txt" for name in ("order1", "order2", "random")]
# Mean, SD, median, Q1 and Q3, in hundredths, for order 1, order 2 and random.
TABLE_2 = {
    "tonic": [(24, 43, 0, 0, 0), (31, 46, 0, 0, 100), (12, 33, 0, 0, 0)],
    "smoothness": [(94, 6, 93, 93, 100), (95, 8, 100, 93, 100), (63, 13, 60, 53, 73)],
    "stepwise": [(75, 12, 73, 67, 80), (75, 12, 73, 67, 80), (26, 12, 27, 13, 33)],
    "motif": [(32, 14, 31, 23, 39), (37, 16, 36, 27, 47), (5, 8, 0, 0, 8)],
    "rhythm": [(56, 14, 59, 52, 65), (58, 10, 59, 54, 66), (76, 7, 77, 73, 80)],
    "scorecard": [(56, 10, 54, 49, 62), (59, 10, 56, 52, 64), (36, 8, 34, 32, 39)],
}
POPULATIONS = {
    "markov1": [0.254, 0.944, 0.746, 0.328, 0.551, 0.565],
    "markov2": [0.254, 0.944, 0.748, 0.349, 0.583, 0.576],
    "random": [0.171, 0.680, 0.264, 0.056, 0.753, 0.385],
}


def test_the_melodies_are_the_studys():
    digests = [hashlib.sha256(path.read_text().encode()).hexdigest()[:8] for path in STUDY]
    assert digests == ["a53de4e6", "d5012a76", "b89020f1"]


def test_the_papers_tables(cli):
    shown = cli(
        "score", *STUDY, "--set", "tonic.rule=paper", "--report", "stats", "--out", "r"
    ).stdout
    assert "order2 wins" in shown and "148.81" in shown
    stats = json.loads(Path("r/stats.json").read_text())
    described = [
        tuple(round(100 * row[name]) for name in ("mean", "sd", "median", "q1", "q3"))
        for row in stats["descriptives"]
    ]
    assert described == [cell for row in TABLE_2.values() for cell in row]
    hs = [round(row["h"], 4) for row in stats["kruskal_wallis"]]
    assert hs == [7.7312, 148.8134, 149.1419, 129.8679, 113.3692, 123.1149]
    names = ("u", "rank_biserial", "hodges_lehmann", "low", "high")
    pairs = [row for row in stats["pairwise"] if row["measure"] == "scorecard"]
    assert [[round(row[name], 5) for name in names] for row in pairs] == [
        [2274, -0.19147, -0.02782, -0.05625, -0.00113],
        [5287, 0.87982, 0.19300, 0.16955, 0.21608],
        [5399, 0.91964, 0.22022, 0.19744, 0.24362],
    ]
    expected = [0.043156, 2 * 1.4165e-20, 3 * 2.4761e-22]
    assert [row["p_holm"] for row in pairs] == pytest.approx(expected, rel=1e-4, abs=0)


def test_a_large_fresh_sample_matches_the_populations():
    run = melodyfw.run(ROOT / "examples/markov-orders.toml", count=200_000, save=0, jobs=1)
    for label, means in POPULATIONS.items():
        found = [column.mean() for column in run.scores[label].values()]
        assert found == pytest.approx(means, abs=0.005)
