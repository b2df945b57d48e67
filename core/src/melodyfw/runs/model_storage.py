"""Loads saved models, refitting those that are out of date, and keeps the models of a run."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

from melodyfw.errors import UserError, at, listed
from melodyfw.files import archive
from melodyfw.files.chunks import read_manifest
from melodyfw.files.output import replace_bytes, replace_text
from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.music.time import Meter
from melodyfw.plugins.registry import Registry
from melodyfw.plugins.specs import Generator
from melodyfw.runs.model import Model, fit_model
from melodyfw.runs.model_fields import put_together, why_unfit
from melodyfw.runs.recipe import Recipe
from melodyfw.runs.split import Split

_log = logging.getLogger("melodyfw")


def load_model(path: str | os.PathLike[str], plugins: Iterable[object] | Registry = ()) -> Model:
    """Opens a saved model. Classes come from the installed plugins; the file only fills them.

    A model that an older version of its generator saved, or whose fields no longer fit its class,
    is fitted again from the corpus and the options that it holds. A warning says so.
    """
    registry = plugins if isinstance(plugins, Registry) else Registry(plugins)
    with at(path):
        return _load(Path(path), registry)


def _load(path: Path, registry: Registry) -> Model:
    content = archive.unpack("model", path.expanduser())
    installed = registry.get(Generator, content["recipe"]["generator"])
    version = content.get("version", 1)
    if version > installed.version:
        raise UserError(
            f"Version {version} of the generator {installed.name} saved it, and version "
            f"{installed.version} is installed. Upgrade its plugin, or train the model again."
        )
    recipe, dropped = Recipe.from_json(content["recipe"], registry)
    corpus = content["corpus"]
    corpus_name = content["corpus_name"]
    split = Split(*content["split"])
    key = Key.parse(content["key"])
    meter = Meter.parse(content["meter"])

    if version < installed.version:
        reason = f"an older version of {installed.name} saved it"
    elif dropped:
        reason = f"the options of {installed.name} have changed"
    else:
        try:
            sampler = put_together(content["sampler"], recipe)
        except UserError:
            raise
        except Exception as error:
            reason = f"its fields do not fit the installed {installed.name} ({why_unfit(error)})"
        else:
            trained_on = content["trained_on"]
            selection = content["selection"]
            return Model(
                recipe, sampler, corpus, split, corpus_name, key, meter, trained_on, selection
            )

    with at(f"It must be fitted again, since {reason}, but that failed"):
        model = fit_model(recipe, corpus, split, corpus_name, key, meter)
    remark = f"refitted from its stored corpus, since {reason}"
    if dropped:
        remark += f"; {listed(dropped)} can no longer be set"
    _log.warning("The model %s was %s.", path, remark)
    return model.with_remark(remark)


def _model_path(folder: Path, label: str) -> Path:
    return folder / "models" / f"{label}.npz"


def _reason_path(folder: Path, label: str) -> Path:
    """The file that stands in for a model that could not be saved, and says why."""
    return folder / "models" / f"{label}.unsaved.txt"


def store_model(folder: Path, label: str, model: Model) -> None:
    """Keeps a model in a run's folder. If it cannot be saved, this warns and keeps the reason."""
    try:
        data = model.to_bytes()
    except UserError as error:
        replace_text(_reason_path(folder, label), f"{error}\n")
        _log.warning("%s The run goes on, but cannot explain the notes of %s.", error, label)
    else:
        replace_bytes(_model_path(folder, label), data)


def find_model(folder: Path, label: str, registry: Registry) -> tuple[Model | None, str]:
    """The model behind a set of a run, or None and why it is missing, which is also a warning.

    Melodies that no generator of the run wrote have neither a model nor a reason.
    """
    if "generator" not in read_manifest(folder)["sets"].get(label, {}):
        return None, ""
    path = _model_path(folder, label)
    if path.exists():
        try:
            return _load(path, registry), ""
        except UserError as error:
            reason = f"{path.relative_to(folder).as_posix()}: {error}"
    elif _reason_path(folder, label).exists():
        reason = _reason_path(folder, label).read_text("utf-8").strip()
    else:
        reason = f"There is no file {path.relative_to(folder).as_posix()}."
    message = f"The run's model for {label} is missing. {reason}"
    _log.warning("%s", message)
    return None, message


def stored_model(folder: Path, label: str, registry: Registry) -> Model | None:
    """As `find_model`, for a caller to whom the warning is enough."""
    return find_model(folder, label, registry)[0]


def stored_corpus(folder: Path, label: str) -> tuple[Melodies, Split] | None:
    """The corpus and split of a run's model, which take no plugin to read. None if missing."""
    try:
        content = archive.unpack("model", _model_path(folder, label))
    except UserError:
        return None
    return content["corpus"], Split(*content["split"])
