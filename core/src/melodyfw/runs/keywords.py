"""The keywords of the Python API, as an experiment."""

import os
from collections.abc import Mapping
from typing import Any

from melodyfw.errors import UserError
from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.music.keyfinding import with_keys
from melodyfw.music.melody import Melody
from melodyfw.music.time import Meter
from melodyfw.runs.experiment import Experiment, safe_label
from melodyfw.runs.model import Model
from melodyfw.runs.setup import Setup, batch_of, with_objects_read

_KINDS_OF_SOURCE = {"corpus": "corpus", "model": "model", "score": "set"}
"""The settings that take paths, each with the word for what a path holds."""


def setup_of(settings: Mapping[str, Any], stored: Experiment | None = None) -> Setup:
    """The `stored` experiment, overridden by keywords. One that is None counts as not given.

    An experiment holds only what a file can. So melodies and models in memory go into the setup's
    `inputs`, and the experiment names the files that a run will keep them in.
    """
    stored = stored or Experiment()
    plugins = tuple(settings.get("plugins") or ())

    def read_object(given: Any) -> Melodies:
        with_options = stored.overridden({"set": settings.get("set")})
        return Setup(with_options, plugins).read_object(given)

    inputs: dict[str, Any] = {}
    plain = {}
    for name, value in settings.items():
        if value is None or name == "plugins":
            continue
        value = with_objects_read(value, read_object)
        if name == "sweep" and isinstance(value, Mapping):
            plain[name] = {key: _swept(key, values, inputs) for key, values in value.items()}
        else:
            plain[name] = _plain(name, value, inputs)
    setup = Setup(stored.overridden(plain), plugins)
    setup.inputs.update(inputs)
    return setup


def _plain(name: str, value: Any, inputs: dict[str, Any]) -> Any:
    if name in _KINDS_OF_SOURCE:
        return _sources(value, _KINDS_OF_SOURCE[name], inputs)
    if name == "primer" and isinstance(value, Melody | Melodies):
        return _source(value, name, inputs)
    return str(value) if isinstance(value, Key | Meter) else value


def _swept(name: str, values: Any, inputs: dict[str, Any]) -> Any:
    if not isinstance(values, list | tuple):
        return values
    return ["" if value is None else _plain(name, value, inputs) for value in values]


def _sources(value: Any, kind: str, inputs: dict[str, Any]) -> list[Any]:
    """From one source, a list of them, or a mapping from labels. A list of melodies is one."""
    if isinstance(value, Mapping):
        return [f"{safe_label(key)}={_source(one, kind, inputs)}" for key, one in value.items()]
    if isinstance(value, list | tuple) and not any(isinstance(one, Melody) for one in value):
        if not value and kind == "corpus":
            raise UserError("The corpus is empty.")
        return [name for one in value for name in _sources(one, kind, inputs)]
    return [_source(value, kind, inputs)]


def _source(value: Any, kind: str, inputs: dict[str, Any]) -> Any:
    """A path stays as it is. An object joins `inputs`, and its name there is given."""
    if value is None or isinstance(value, str | os.PathLike):
        return value
    if not isinstance(value, Model):
        value = with_keys(batch_of(value))
        if not len(value) or (kind == "corpus" and not value.lengths.all()):
            raise UserError(f"The {kind} is empty, or has a melody with no notes.")
    name = f"inputs/{kind}-{len(inputs) + 1}.npz"
    inputs[name] = value
    return name
