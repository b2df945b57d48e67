import json
import subprocess
import sys
from pathlib import Path

import pytest
from attrs import frozen

import melodyfw
from melodyfw import QUARTER, Criterion, Generator, Melody, UserError, hookimpl


@frozen
class Drone:
    pitch: int

    @classmethod
    def fit(cls, training, options):
        return cls(int(training.tunes.pitches[0]))

    def sample(self, request, rng):
        notes = [(self.pitch, beat * QUARTER, QUARTER) for beat in range(min(request.length, 20))]
        return [Melody(notes)] * request.count


class Outside:
    @hookimpl
    def melodyfw_generators(self):
        return [Generator("drone", "One note.", model=Drone)]

    @hookimpl
    def melodyfw_criteria(self):
        def height(melodies, options):
            return melodies.by_melody(melodies.pitches).first() / 100

        about = {"unit": "", "better": "higher", "undefined": "never"}
        return [Criterion("height", "How high it starts.", measure=height, **about)]


def test_a_third_partys_generator_and_criterion():
    run = melodyfw.run(generator="drone", enable="height", plugins=[Outside()])
    scores = run.scores["drone"]
    assert scores["height"][0] == 0.74
    assert scores["scorecard"][0] == pytest.approx(0.4)  # smooth and stepwise, but ends on D
    weighted = melodyfw.run(
        generator="drone", set={"scorecard": {"height": 5}}, plugins=[Outside()]
    )
    assert weighted.scores["drone"]["scorecard"][0] == pytest.approx((2 + 5 * 0.74) / 10)


def test_core_saves_a_third_partys_model():
    melodyfw.train("drone", out="drone.npz", plugins=[Outside()])
    assert melodyfw.load_model("drone.npz", [Outside()]).sampler == Drone(74)
    with pytest.raises(UserError, match="Unknown generator 'drone'"):
        melodyfw.load_model("drone.npz")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bars": 4}, "drone cannot take --bars. These can: .*markov2"),
        ({"tokeniser": "joint"}, "takes no tokeniser"),
        ({"length": 21}, "drone is faulty"),
    ],
)
def test_what_a_generator_cannot_do_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        melodyfw.run(generator="drone", plugins=[Outside()], **settings)


def install(name, source, requires="melodyfw-core"):
    """A distribution in the current folder."""
    Path(f"{name}.py").write_text(source)
    info = Path(f"{name}-1.dist-info")
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\nRequires-Dist: {requires}\n")
    (info / "entry_points.txt").write_text(f"[melodyfw]\n{name} = {name}\n")


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import not_there", "not_there"),
        ("raise SystemExit('no licence')", "no licence"),
        ("from melodyfw import *\n@hookimpl\ndef melodyfw_generator(): ...", "unknown hook"),
        ("from melodyfw import *\n@hookimpl\ndef melodyfw_reports(): return [1]", "not a Report"),
    ],
)
def test_a_broken_plugin_fails_only_the_run_that_asks_for_it(cli, source, reason):
    install("shaky", source)
    [broken] = json.loads(cli("plugins", "--json").stdout)["broken"]
    assert broken["distribution"] == "shaky" and reason in broken["reason"]
    assert "scorecard" in cli("run").stdout
    assert reason in cli("run", "--generator", "shaky", fails=True).stderr


def test_a_clash_names_both_distributions(cli):
    hook = "def melodyfw_generators(): return [Generator('random', '', model='x:y')]"
    install("rival", f"from melodyfw import *\n@hookimpl\n{hook}")
    message = cli("run", "--generator", "random", fails=True).stderr
    assert "rival" in message and "melodyfw-markov" in message


@pytest.mark.parametrize("words", [["--help"], ["plugins"], ["run"]])
def test_quick_commands_import_nothing_heavy(words):
    command = [sys.executable, "-X", "importtime", "-m", "melodyfw", *words]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "numpy" in imported
    assert not imported & {"scipy", "numba", "music21", "matplotlib", "joblib"}


def test_one_plugins_options(cli):
    assert "markov.order" in cli("plugins", "markov").stdout
    assert "octave" in cli("plugins", "degrees").stdout


def test_a_plugin_for_another_core_is_named_and_not_imported(cli):
    install("future", "raise SystemExit('imported')", "melodyfw-core>=9")
    assert (
        "built for melodyfw-core >=9, and this is 0."
        in cli("run", "--generator", "future", fails=True).stderr
    )
    install(
        "present",
        "from melodyfw import *\n@hookimpl\ndef melodyfw_reports(): return []",
        "Melodyfw_Core (>=0.1, <9)",
    )
    assert len(json.loads(cli("plugins", "--json").stdout)["broken"]) == 1


def test_a_run_opens_without_the_plugins_that_made_it():
    run = melodyfw.run(generator="drone", set={"scorecard": {"height": 1}}, plugins=[Outside()])
    melodyfw.report(run.folder, ["stats", "html"])
    assert melodyfw.explain(run.folder, 1).scores["height"] == 0.74
