import csv
import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import melodyfw
from melodyfw import Report, UserError, hookimpl
from melodyfw.runs import Explainer

FILE = """
generator = ["markov", "random"]
count = 30
save = 1
report = ["stats", "html"]
[sweep]
seed = [1, 2, 3]
corpus = ["minuet", "=tunes.txt"]
markov.order = [1, 2]
"""


@pytest.fixture
def sweep():
    melodyfw.convert("folk", "study/=tunes.txt")
    Path("study/sweep.toml").write_text(FILE)
    return melodyfw.run("study/sweep.toml", out="s")


def rows(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_one_table_and_one_report_with_the_seed_as_unit(sweep, browser):
    assert len(sweep.manifest.cells) == 3 * 2 * (2 + 1)  # random has no order
    table = rows("s/scores.csv")
    assert len(table) == 18 * 30 and {row["corpus"] for row in table} == {"minuet", "'=tunes.txt"}
    means = {}
    for order in (1, 2):
        for seed in (1, 2, 3):
            alone = melodyfw.run(
                generator="markov", count=30, seed=seed, set={"markov": {"order": order}}, save=0
            )
            ours = [
                float(r["scorecard"])
                for r in table
                if (r["seed"], r["corpus"], r["markov.order"]) == (str(seed), "minuet", str(order))
            ]
            assert ours == approx(alone.scores["markov"]["scorecard"])
            means.setdefault(str(order), []).append(np.mean(ours))
    found = json.loads(Path("s/stats.json").read_text())
    [test] = [
        r
        for r in found["pairwise"]
        if (r["measure"], r["factor"], r["others"])
        == ("scorecard", "markov.order", "markov, corpus=minuet")
    ]
    peer = stats.ttest_ind(means[test["first"]], means[test["second"]], equal_var=False)
    assert (found["unit"], test["p"]) == ("seed", approx(peer.pvalue))
    assert (test["low"], test["high"]) == approx(peer.confidence_interval())
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto(Path("s/report.html").absolute().as_uri())
    assert "markov beats random" in page.inner_text(".verdict")
    assert page.locator(".melody").count() == 6
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_sweep_and_each_of_its_runs_rerun_from_anywhere(sweep, monkeypatch):
    folder, cell = sweep.folder.absolute(), sweep.rows[-1].folder.absolute()
    monkeypatch.chdir("s/cells")
    again = melodyfw.run(folder / "experiment.toml", report=[])
    assert (again.folder / "scores.csv").read_bytes() == (folder / "scores.csv").read_bytes()
    assert melodyfw.run(cell / "experiment.toml").melodies("random") == melodyfw.open_run(
        cell
    ).melodies("random")
    with pytest.raises(UserError, match="Name one of its runs"):
        melodyfw.explain(folder, 1)


def test_flags_override_a_swept_setting(sweep, cli):
    cli(
        "run",
        "study/sweep.toml",
        "--seed",
        5,
        "--set",
        "markov.order=3",
        "--sweep",
        "key=G,E minor",
        "--report",
        "stats",
        "--out",
        "t",
    )
    other = melodyfw.open_sweep("t")
    assert (other.factors, other.unit) == (["corpus", "key"], "melody")


def test_generators_share_defaults_and_a_seed_trains_afresh():
    sweep = melodyfw.run(
        generator=["markov2", "modal-tree"],
        count=2,
        sweep={"seed": range(2)},
        set={"modal-tree": {"instances": 300}},
    )
    runs = [sweep.run(row) for row in sweep.rows]
    assert {(run.manifest.corpus.name, run.manifest.request.bars) for run in runs} == {("folk", 8)}
    first, second = (Explainer(run).describe("modal-tree") for run in runs[2:])
    assert first != second


def test_tunes_in_memory_can_be_swept():
    tunes = melodyfw.read("folk")
    sweep = melodyfw.run(sweep={"corpus": [tunes[:5], tunes]}, count=2, jobs=2)
    assert [sweep.run(row).manifest.corpus.tunes for row in sweep.rows] == [5, 22]


def test_a_generator_keeps_its_own_tokeniser():
    swept = {"tokeniser": ["degrees", "intervals"], "primer": [None, melodyfw.parse_notes("A4:1")]}
    sweep = melodyfw.run(
        generator=["own=markov", "markov2"],
        set={"own": {"tokeniser": "joint"}},
        sweep=swept,
        count=2,
    )
    used = [
        (
            row.settings.get("tokeniser"),
            sweep.run(row).manifest.sets[row.generator].origin.tokeniser,
        )
        for row in sweep.rows
    ]
    assert used[::2] == [(None, "joint"), ("degrees", "degrees"), ("intervals", "intervals")]
    assert sweep.rows[0].settings["primer"] == "none"
    assert {one.pitches[0] for one in sweep.run(sweep.rows[1]).melodies("own")} == {69}


def test_a_change_of_scoring_wins_nothing():
    sweep = melodyfw.run(sweep={"scorecard.tonic": [0, 5]}, report="stats")
    assert sweep.reports["stats"].verdict == ["There is nothing to compare."]


class OnlyRuns:
    @hookimpl
    def melodyfw_reports(self):
        return [Report("mine", "For runs.", write=print)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sweep": {"sead": [1]}}, "Did you mean 'seed'"),
        ({"sweep": {"seed": []}}, "no values"),
        ({"sweep": {"seed": [1, 1]}}, "same value twice"),
        ({"sweep": {"seed": [1, 2]}, "seed": 3}, "both set and swept"),
        ({"sweep": {"bars": [4, 8.5]}}, "With bars = 8.5: bars must be a whole number"),
        ({"sweep": {"markov.order": [1, 2]}}, "does not train or use"),
        ({"sweep": {"corpus": ["folk", "none"]}}, "no file or folder none"),
        ({"sweep": {"stats.alpha": [0.1, 0.2]}, "report": "stats"}, "changes none of the runs"),
        ({"sweep": {"constraint": ["end=tonic"]}, "constraint": "end=fifth"}, "both set and swept"),
        ({"sweep": {"seed": range(10_001)}}, "limit is 10,000"),
        ({"sweep": {"seed": [1]}, "report": "mine", "plugins": [OnlyRuns()]}, "takes no sweep"),
    ],
)
def test_mistakes_are_found_before_any_work(settings, message):
    with pytest.raises(UserError, match=message):
        melodyfw.run(out="s", **settings)
    assert not Path("s").exists()
