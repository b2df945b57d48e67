"""Saved models: refitting, options for sampling, a plugin's own state, and what cannot be saved."""

import json
import threading
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from attrs import frozen

import melodyfw
from melodyfw import QUARTER, Generator, UserError, hookimpl, option
from melodyfw.music.ragged import Floats

SHORT = {"count": 3, "length": 6, "seed": 1}


@frozen
class Options:
    shift: int = option(0, "Semitones to add in training.")
    lift: int = option(0, "Semitones to add in sampling.", 0, 12, sampling=True)


@frozen
class FewerOptions:
    shift: int = option(0, "Semitones to add in training.")


class Plugin:
    def __init__(self, model, options=Options, version=1):
        self.spec = Generator("drone", "One pitch.", model=model, options=options, version=version)

    @hookimpl
    def melodyfw_generators(self):
        return [self.spec]


class Drones:
    """Repeats the one pitch that `pitch_now` gives."""

    def next_note(self, melody):
        return {(self.pitch_now(), QUARTER): 1}


@frozen
class Voice:
    options: Options


@frozen
class Drone(Drones):
    pitch: int
    voices: dict[str, tuple[Voice, ...]]

    @classmethod
    def fit(cls, training, options):
        return cls(60 + options.shift + training.seed, {"top": (Voice(options),)})

    def pitch_now(self):
        return self.pitch + self.voices["top"][0].options.lift


@frozen
class Renamed(Drones):
    height: int

    @classmethod
    def fit(cls, training, options):
        return cls(70 + options.shift + training.seed)

    def pitch_now(self):
        return self.height


@frozen
class Forgetful(Renamed):
    """It reads an option for sampling in training, and does not keep the options."""

    @classmethod
    def fit(cls, training, options):
        return cls(60 + options.lift)


@frozen
class Weighted(Drones):
    blob: bytes
    weights: dict[str, Floats]
    spare: bytes | None = None

    @classmethod
    def fit(cls, training, options):
        return cls(b"\x00\xff>", {"$array": np.eye(2, dtype=np.float32), "a/b": np.empty((0, 3))})

    def pitch_now(self):
        return self.blob[2]


class InBytes(Drones):
    def __init__(self, pitch, options):
        self.pitch = pitch
        self.lift = options.lift
        self.lock = threading.Lock()

    @classmethod
    def fit(cls, training, options):
        return cls(62, options)

    def pitch_now(self):
        return self.pitch + self.lift

    def to_state(self):
        return bytes([self.pitch])

    @classmethod
    def from_state(cls, state, options):
        return cls(state[0], options)


class InArrays(InBytes):
    def to_state(self):
        return {"pitch": np.array([self.pitch - 2]), "offset": 2}

    @classmethod
    def from_state(cls, state, options):
        return cls(int(state["pitch"][0]) + state["offset"], options)


@frozen
class Wrapper(Drones):
    network: InArrays

    @classmethod
    def fit(cls, training, options):
        return cls(InArrays.fit(training, options))

    def pitch_now(self):
        return self.network.pitch_now()


@frozen
class Unsaveable(Drones):
    parts: dict[str, Any]

    @classmethod
    def fit(cls, training, options):
        return cls({"steps": range(60, 62)})

    def pitch_now(self):
        return self.parts["steps"][0]


def pitches(model, **settings):
    return set(melodyfw.generate(model, **SHORT, **settings).pitches.tolist())


def saved_drone(version=1):
    settings = {"set": {"drone": {"shift": 2, "lift": 1}}, "fit_seed": 3, "key": "A major"}
    plugins = [Plugin(Drone, version=version)]
    return melodyfw.train("drone", out="drone.npz", plugins=plugins, **settings)


def test_a_model_of_this_version_loads_as_it_was(caplog):
    trained = saved_drone(version=2)
    loaded = melodyfw.load_model("drone.npz", [Plugin(Drone, version=2)])
    assert loaded.sampler == trained.sampler
    assert loaded.selection == trained.selection
    assert not caplog.messages


@pytest.mark.parametrize(
    ("plugin", "pitch", "reason"),
    [
        (Plugin(Drone, version=2), 66, "an older version of drone"),
        (Plugin(Renamed), 75, "height: nothing was stored"),
        (Plugin(Renamed, FewerOptions), 75, "drone.lift=1 can no longer be set"),
    ],
)
def test_an_outdated_model_is_refitted_and_says_so_once(plugin, pitch, reason, caplog):
    saved_drone()
    run = melodyfw.run(model="drone.npz", plugins=[plugin], **SHORT)
    assert set(run.melodies("drone").pitches.tolist()) == {pitch}
    assert str(run.melody("drone", 1).key) == "A major"
    assert len(melodyfw.explain(run, 1).reasons) == 6
    [warning] = caplog.messages
    assert "refitted from its stored corpus" in warning and reason in warning
    assert reason in (run.folder / "manifest.json").read_text()


def test_a_model_of_a_newer_version_is_refused():
    saved_drone(version=3)
    with pytest.raises(UserError, match=r"drone.npz: Version 3 .* version 1 is installed. Upgrade"):
        melodyfw.load_model("drone.npz", [Plugin(Drone)])


@pytest.mark.parametrize(
    ("model", "pitch"), [(Drone, 60), (Forgetful, 60), (InBytes, 62), (InArrays, 62), (Wrapper, 62)]
)
def test_a_sampling_option_reaches_the_loaded_model(model, pitch, caplog):
    plugins = [Plugin(model)]
    melodyfw.train("drone", out="drone.npz", plugins=plugins)
    loaded = melodyfw.load_model("drone.npz", plugins)
    assert pitches(loaded, set={"drone": {"lift": 5}}) == {pitch + 5}
    assert pitches(loaded) == {pitch}
    assert not caplog.messages


def mark_interrupted(run):
    path = run.folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"status": "interrupted"}))


def test_a_run_records_the_options_set_on_a_saved_model():
    saved_drone()
    plugins = [Plugin(Drone)]
    options = {"lift": 7, "temperature": 0.5}
    run = melodyfw.run(model="low=drone.npz", set={"low": options}, plugins=plugins, **SHORT)
    experiment = run.folder / "experiment.toml"
    assert tomllib.loads(experiment.read_text())["set"]["low"] == options
    stored = melodyfw.load_model(run.folder / "models/low.npz", plugins)
    assert stored.recipe.temperature == 0.5
    assert pitches(stored) == {72}
    assert melodyfw.run(experiment, plugins=plugins).melodies("low") == run.melodies("low")
    mark_interrupted(run)
    resumed = melodyfw.resume(run.folder, plugins=plugins)
    assert set(resumed.melodies("low").pitches.tolist()) == {72}


def test_a_temperature_on_a_saved_model_is_as_if_it_were_given_in_training():
    cold = {"drone": {"temperature": 0}}
    plugins = [Plugin(TwoPitches)]
    model = melodyfw.train("drone", plugins=plugins)
    assert pitches(model) == {60, 62}
    assert pitches(model, set=cold) == pitches(melodyfw.train("drone", set=cold, plugins=plugins))
    assert pitches(model, set=cold) == {60}


@frozen
class TwoPitches:
    @classmethod
    def fit(cls, training, options):
        return cls()

    def next_note(self, melody):
        return {(60, QUARTER): 3, (62, QUARTER): 2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shift": 1}, r"drone.shift is fixed when .* you can set lift and temperature"),
        ({"lfit": 1}, r"no option 'lfit'.* you can set lift and temperature"),
        ({"lift": 13}, "drone.lift must be at most 12"),
    ],
)
def test_other_options_are_refused_on_a_saved_model(options, message):
    saved_drone()
    with pytest.raises(UserError, match=message):
        melodyfw.run(model="drone.npz", set={"drone": options}, plugins=[Plugin(Drone)], out="run")
    assert not Path("run").exists()


def test_bytes_and_named_arrays_come_back(caplog):
    plugins = [Plugin(Weighted)]
    trained = melodyfw.train("drone", out="drone.npz", plugins=plugins).sampler
    loaded = melodyfw.load_model("drone.npz", plugins).sampler
    assert loaded.blob == b"\x00\xff>"
    assert loaded.weights.keys() == trained.weights.keys()
    for name, array in trained.weights.items():
        np.testing.assert_array_equal(loaded.weights[name], array, strict=True)
    assert not caplog.messages


UNSAVED = "The model of drone cannot be saved: its field parts.steps is of the type range"


def test_a_model_that_cannot_be_saved_is_refused_before_any_file():
    plugins = [Plugin(Unsaveable)]
    model = melodyfw.train("drone", plugins=plugins)
    with pytest.raises(UserError, match=UNSAVED):
        model.save("drone.npz")
    with pytest.raises(UserError, match=UNSAVED):
        melodyfw.run(model=model, plugins=plugins, out="run", **SHORT)
    assert not Path("drone.npz").exists() and not Path("run").exists()


def test_a_model_that_would_not_load_is_not_saved():
    @frozen
    class Mistyped(Renamed):
        @classmethod
        def fit(cls, training, options):
            return cls("high")

    with pytest.raises(UserError, match=r"would not load again \(height: "):
        melodyfw.train("drone", out="drone.npz", plugins=[Plugin(Mistyped)])


def test_every_step_says_why_a_runs_model_is_missing(caplog):
    plugins = [Plugin(Unsaveable)]

    def said():
        messages = [message for message in caplog.messages if UNSAVED in message]
        caplog.clear()
        return len(messages)

    run = melodyfw.run(generator="drone", plugins=plugins, **SHORT)
    assert said() == 1
    assert melodyfw.explain(run, 1).reasons == []
    assert said() == 1
    melodyfw.report(run, "html")
    assert said() == 1
    assert UNSAVED in (run.folder / "report.html").read_text("utf-8")
    mark_interrupted(run)
    assert melodyfw.resume(run.folder, plugins=plugins).melodies("drone") == run.melodies("drone")
    assert said()


def test_explain_says_what_became_of_a_stored_model(caplog):
    folder = melodyfw.run(generator="drone", plugins=[Plugin(Drone)], **SHORT).folder
    melodyfw.explain(folder, 1)
    (folder / "models/drone.npz").write_bytes(b"PK")
    melodyfw.explain(folder, 1)
    (folder / "models/drone.npz").unlink()
    melodyfw.explain(folder, 1)
    uninstalled, damaged, deleted = caplog.messages
    assert "Unknown generator 'drone'" in uninstalled
    assert "damaged" in damaged
    assert "There is no file models/drone.npz" in deleted
