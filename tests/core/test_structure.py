"""The shape of core: its imports, its plans and manifests, and what it leaves to plugins."""

import json
from graphlib import TopologicalSorter
from pathlib import Path

import attrs
import grimp
import pytest

import melodyfw
from melodyfw import Criterion, UserError, hookimpl
from melodyfw.plugins import Finding, registry
from melodyfw.runs import RunManifest, make_plan
from melodyfw.runs.keywords import setup_of
from tests.conftest import ROOT

PACKAGES = ["melodyfw", *(path.name for path in sorted(ROOT.glob("plugins/*/src/melodyfw_*")))]
HELD_OUT = {"corpus": "folk", "held_out": 0.4, "bars": 2, "count": 5, "seed": 1, "save": 0}


def test_no_module_imports_itself_by_way_of_others():
    """Imports inside functions count too."""
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert "melodyfw.runs.resolve" in imports["melodyfw.runs.pipeline"]
    TopologicalSorter(imports).prepare()  # its CycleError names the modules


def test_resolving_changes_nothing_and_gives_the_same_plan_again(caplog):
    setup = setup_of({"generator": "all", "tokeniser": "degrees", "corpus": "folk"})
    first = make_plan(setup, seed=1)
    again = make_plan(setup, seed=1)
    assert (first.experiment, first.fingerprint) == (again.experiment, again.fingerprint)
    assert first.notices and first.notices == again.notices
    assert not (setup.resolved or setup.notices or caplog.messages)
    assert [path.name for path in Path().iterdir()] in ([], [".cache"])
    assert make_plan(setup.of(first.experiment), seed=1).experiment == first.experiment


def test_a_manifest_loses_nothing_of_its_file():
    generated = melodyfw.run(evaluator=["scorecard", "originality"], **HELD_OUT)
    scored = melodyfw.score("minuet", generated.folder)
    for run in (generated, scored):
        stored = json.loads((run.folder / "manifest.json").read_text())
        assert json.loads(json.dumps(run.manifest.to_json())) == stored


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/stored/format-1/run/manifest.json")))
def test_a_manifest_of_format_1_opens_whole(path):
    def check_kept(old, new):
        if isinstance(old, dict):
            for key, value in old.items():
                check_kept(value, new[key])
        else:
            assert new == old

    stored = json.loads(path.read_text())
    check_kept(stored, json.loads(json.dumps(RunManifest.from_json(stored).to_json())))


def test_a_run_knows_which_tunes_no_model_learnt():
    run = melodyfw.run(**HELD_OUT)
    model = melodyfw.load_model(run.folder / "models/markov2.npz")
    assert run.split.held.any() and (run.split.held == model.split.held).all()

    asked = {"bars": 2, "count": 5, "save": 0}
    assert (melodyfw.run(model=model, **asked).split.held == model.split.held).all()
    of_three = melodyfw.train("markov2", run.corpus()[run.split.held][:3])
    judged = melodyfw.run(generator="random", model=of_three, **HELD_OUT)
    assert 0 < judged.split.held.sum() <= run.split.held.sum() - 3
    assert melodyfw.score("minuet").split is None


@pytest.fixture
def uninstall(monkeypatch):
    def without(distribution):
        found, broken, modules = registry._discovered(())
        kept = [entry for entry in found if entry.distribution != distribution]
        monkeypatch.setattr(registry, "_discovered", lambda _: (kept, broken, modules))

    return without


def test_without_the_sweeps_plugin_each_use_says_what_to_install(uninstall):
    sweep = melodyfw.run(sweep={"seed": [1, 2]}, count=2, save=0, jobs=1)
    assert isinstance(sweep, melodyfw.Sweep)
    uninstall("melodyfw-sweeps")
    for use in (
        lambda: melodyfw.run(sweep={"seed": [1, 2]}, out="new"),
        lambda: melodyfw.run(scheduler="", out="new"),
        lambda: melodyfw.open_sweep(sweep.folder),
        lambda: melodyfw.resume(sweep.folder),
        lambda: melodyfw.report(sweep.folder),
    ):
        with pytest.raises(UserError, match=r"needs the plugin melodyfw-sweeps.*\./plugins/sweeps"):
            use()
    assert not Path("new").exists()


class WholeSets:
    """A third party's criteria, written for release 0.1.0."""

    @hookimpl
    def melodyfw_criteria(self):
        def measure(comparison, options):
            real = len(comparison.real.melodies) if comparison.real else 0
            rows = [{"real": real, "seed": comparison.seed, "given": comparison.given}]
            return Finding(len(comparison.ours.melodies), remarks=[f"{real} real"], rows=rows)

        about = {"unit": "", "better": "neither", "undefined": "never", "per": "set"}
        size = Criterion("size", "How many.", measure=measure, **about)
        return [size, attrs.evolve(size, name="beside", needs="held-out")]


def test_a_third_party_judges_whole_sets_with_or_without_real_tunes(uninstall):
    asked = {"enable": ["size", "beside"], "plugins": [WholeSets()], **HELD_OUT}
    asked |= {"held_out": 0.8, "bars": 1}
    run = melodyfw.run(**asked)
    real = len(run.melodies("held-out"))
    assert run.findings("markov2")["beside"] == Finding(5, remarks=[f"{real} real"])

    uninstall("melodyfw-judges")
    alone = melodyfw.run(**asked)
    assert alone.labels == ["markov2"]
    assert alone.melodies("markov2") == run.melodies("markov2")
    assert alone.findings("markov2") == {"size": Finding(5, remarks=["0 real"])}
    assert (alone.folder / "size.csv").read_text().split()[1] == "markov2,0,1,0"
    assert "takes the plugin melodyfw-judges" in alone.manifest.unavailable["beside"]
