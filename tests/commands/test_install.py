"""Each documented way to install, from the last commit, outside the checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.commands.test_declarations import MEMBERS, requirements
from tests.conftest import ROOT

pytestmark = pytest.mark.install
MAIN_JOB = ["run", "--generator", "markov2", "--evaluator", "scorecard"]


def call(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip_install(*what):
    call(sys.executable, "-m", "venv", "env")
    call("env/bin/pip", "install", "--no-compile", *what)


def midi_files():
    return len(list(Path().glob("runs/*/midi/markov2/*.mid")))


def test_from_a_git_url():
    pip_install(f"git+{ROOT.as_uri()}")
    assert "scorecard" in call("env/bin/melodyfw", *MAIN_JOB)
    assert midi_files() == 75


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """With the checkout gone."""
    folder = tmp_path_factory.mktemp("built")
    call("git", "clone", ROOT, folder / "clone")
    call("uv", "build", "--all-packages", "--project", folder / "clone", "--out-dir", folder)
    shutil.rmtree(folder / "clone")
    return {
        wheel.name.split("-")[0].removeprefix("melodyfw_"): wheel for wheel in folder.glob("*.whl")
    }


def uv_pip(*words):
    if not Path("env").exists():
        call("uv", "venv", "--python", sys.executable, "env")
    call("uv", "pip", *words, "--python", "env")


def melodyfw(line):
    return call("env/bin/python", "-m", "melodyfw", *line.split())


def test_from_wheels_and_without_any_one_plugin(wheels):
    uv_pip("install", *wheels.values())
    assert "scorecard" in call("env/bin/melodyfw", *MAIN_JOB)
    assert midi_files() == 75
    melodyfw("run --generator markov2 --generator random --report html --out old")
    for name in sorted(wheels.keys() - {"core", "melodyfw"}):
        uv_pip("uninstall", f"melodyfw-{name}")
        assert json.loads(melodyfw("plugins --json"))["broken"] == []
        melodyfw("score minuet" if name == "markov" else "run --bars 2")
        if name in ("formats", "judges", "markov", "scorecards"):  # which made the old run
            melodyfw("report old --report html")
        uv_pip("install", wheels[name])


ALONE = {
    "markov": "run --generator markov2 --generator ppm",
    "constrained": "run --generator phrased --constraint end=tonic",
    "hmm_gp": "run --generator hmm --count 2",
    "modal_tree": "run --generator modal-tree --count 2",
    "scorecards": "score folk minuet --evaluator scorecard --evaluator phrasing",
    "judges": "score folk --corpus folk --held-out 0.5 --evaluator realism --evaluator originality --evaluator muspy",
    "formats": "score minuet --format abc --format musicxml --format wav --format csv",
    "reports": "score folk minuet --report stats --report html",
    "survey": "score folk minuet --out r",
    "sweeps": "run --generator markov2 --sweep seed=1,2",
}


@pytest.mark.parametrize("name", [folder.name for folder in sorted(ROOT.glob("plugins/*"))])
def test_each_plugin_with_only_what_it_depends_on(wheels, name):
    needed = ["core", "reports"] if name == "survey" else ["core"]
    uv_pip("install", wheels[name], *(wheels[other] for other in needed))
    if name == "sweeps":  # which need something to generate with
        uv_pip("install", wheels["markov"])
    melodyfw(ALONE[name])
    if name == "survey":
        with pytest.raises(AssertionError, match="Install melodyfw-formats"):
            melodyfw("survey create r")


ON_A_CLUSTER = """
import distributed, melodyfw
with distributed.LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
    melodyfw.run(generator="markov2", scheduler=cluster.scheduler_address)
"""
LOAD_MODELS = """
import sys, melodyfw
for path in sys.argv[1:]:
    melodyfw.load_model(path)
"""
SERVED = """
from melodyfw_survey.site.app import make_app
from melodyfw_survey.survey import open_survey
client = make_app(open_survey("r")).test_client()
assert client.post("/consent", data={"token": "0" * 32}).status_code == 204
assert client.get("/").status_code == client.get("/static/survey.js").status_code == 200
import melodyfw_survey.site.server, melodyfw_survey.results.analysis
"""


def test_every_plugin_with_the_lowest_declared_versions(wheels):
    libraries = [
        requirement
        for member in MEMBERS
        for requirement in requirements(member)
        if not requirement.name.startswith("melodyfw")
    ]
    # Naming the libraries makes them direct, which is what uv keeps low.
    uv_pip("install", "--resolution", "lowest-direct", *wheels.values(), *libraries)
    listing = json.loads(call("uv", "pip", "list", "--format", "json", "--python", "env"))
    installed = {canonicalize_name(one["name"]): Version(one["version"]) for one in listing}
    for library in libraries:
        bounds = [Version(one.version) for one in library.specifier]
        assert installed[canonicalize_name(library.name)] == min(bounds), library

    assert json.loads(melodyfw("plugins --json"))["broken"] == []
    assert "--generator" in melodyfw("run --help")
    for line in ALONE.values():
        melodyfw(line)
    melodyfw("inspect music21:leadSheet")
    melodyfw("survey create r --count 1")
    call("env/bin/python", "-c", LOAD_MODELS, *ROOT.glob("tests/stored/*/models/*.npz"))
    call("env/bin/python", "-c", SERVED)
    call("env/bin/python", "-c", ON_A_CLUSTER)


def test_scaffolded_plugins_and_the_examples(wheels):
    uv_pip("install", wheels["core"], wheels["markov"], "pytest")
    kinds = ("generator", "criterion", "tokeniser", "report")
    for kind in kinds:
        melodyfw(f"new-plugin my-{kind} --kind {kind}")
    for example in ROOT.glob("examples/melodyfw-*"):
        shutil.copytree(example, example.name)
    packages = sorted(Path.cwd().glob("melodyfw-*"))
    uv_pip("install", *packages)
    for package in packages:
        assert " passed" in call("env/bin/python", "-m", "pytest", package)
    shown = melodyfw(
        "run --generator my-generator --generator cantus --generator markov2 --bars 8 --enable climax "
        "--enable my-criterion --set markov2.tokeniser=my-tokeniser --report my-report"
    )
    assert all(
        word in shown for word in ("my-generator", "cantus", "climax", "my-criterion", "highest")
    )
    uv_pip("uninstall", *(package.name for package in packages))
    assert "my-" not in melodyfw("plugins") and "markov2" in melodyfw("run")
