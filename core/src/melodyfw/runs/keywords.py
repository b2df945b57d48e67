"""The keywords of the Python API, as an experiment."""

import os
from collections.abc import Mapping
from typing import Any

from melodyfw.errors import UserError, unknown
from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.music.keyfinding import with_keys
from melodyfw.music.melody import Melody
from melodyfw.music.time import Meter
from melodyfw.runs.experiment import Experiment, safe_label
from melodyfw.runs.model import Model
from melodyfw.runs.setup import Setup


def setup_of(settings: dict[str, Any], *allowed: str, stored: Experiment | None = None) -> Setup:
    """Turns Python objects into settings that an experiment file can hold."""
    plugins = settings.pop("plugins", ())
    for name in settings.keys() - {*allowed} if allowed else ():
        raise unknown("setting", name, allowed)
    inputs: dict[str, Any] = {}

    def source(value: Any, kind: str) -> Any:
        if value is None or isinstance(value, str | os.PathLike):
            return value
        if not isinstance(value, Model):
            value = with_keys(Melodies.of(value))
            if not len(value) or (kind == "corpus" and not value.lengths.all()):
                raise UserError(f"The {kind} is empty, or has a melody with no notes.")
        inputs[name := f"inputs/{kind}-{len(inputs) + 1}.npz"] = value
        return name

    def sources(value: Any, kind: str) -> list[Any]:
        if isinstance(value, Mapping):
            return [f"{safe_label(k)}={source(v, kind)}" for k, v in value.items()]
        if isinstance(value, list | tuple) and not any(isinstance(v, Melody) for v in value):
            if not value and kind == "corpus":
                raise UserError("The corpus is empty.")
            return [name for item in value for name in sources(item, kind)]
        return [source(value, kind)]

    for name, kind in (("corpus", "corpus"), ("model", "model"), ("score", "set")):
        if settings.get(name) is not None:
            settings[name] = sources(settings[name], kind)

    def plain(name: str, value: Any) -> Any:
        if name == "primer" and isinstance(value, Melody | Melodies):
            return source(value, name)
        return str(value) if isinstance(value, Key | Meter) else value

    def level(name: str, value: Any) -> Any:
        return (
            ""
            if value is None
            else sources(value, name)
            if name == "corpus"
            else plain(name, value)
        )

    settings = {name: plain(name, value) for name, value in settings.items()}
    if isinstance(swept := settings.get("sweep"), Mapping):
        settings["sweep"] = {
            name: [level(name, one) for one in values]
            if isinstance(values, list | tuple)
            else values
            for name, values in swept.items()
        }
    setup = Setup((stored or Experiment()).overridden(settings), plugins)
    setup.inputs.update(inputs)
    return setup
