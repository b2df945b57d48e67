"""A trained model: a generator's sampler, with the recipe and the corpus that made it."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, get_origin

import attrs
import numpy as np
from attrs import evolve, field, frozen

from melodyfw.errors import UserError, at
from melodyfw.files import archive
from melodyfw.files.locations import without_folders
from melodyfw.files.output import write_new
from melodyfw.models import AdjustedModel, NoteModel
from melodyfw.models.one_at_a_time import as_note_model
from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.music.melody import Header
from melodyfw.music.time import Meter
from melodyfw.plugins.options import checked, option, settings_of, structure
from melodyfw.plugins.protocols import Codec, Remarks, Training
from melodyfw.plugins.registry import Registry
from melodyfw.plugins.specs import Generator, Tokeniser
from melodyfw.request import Request
from melodyfw.runs.capabilities import is_note_model
from melodyfw.runs.experiment import split_label
from melodyfw.runs.holdout import Split
from melodyfw.runs.setup import Setup
from melodyfw.runs.training import select_tunes


@frozen
class Recipe:
    """A generator and its tokeniser, each with its options."""

    label: str
    generator: Generator
    options: Any
    tokeniser: Tokeniser | None = None
    tokeniser_options: Any = None
    seed: int = 0
    temperature: float | None = None
    """For a note model whose own options have none."""

    @classmethod
    def named(cls, setup: Setup, text: str) -> "Recipe":
        """From "markov2" or "deep=markov"."""
        label, name = split_label(text)
        spec, label = setup.registry.get(Generator, name), label or name
        given, seed = setup.given(label), setup.experiment.fit_seed or 0
        tokeniser = given.pop("tokeniser", setup.experiment.tokeniser)
        temperature = _temperature(spec, label, given)
        if fixed := sorted(given.keys() & spec.preset.keys()):
            free = [
                g.name
                for g in setup.registry.all(Generator)
                if g.model == spec.model and not g.preset
            ]
            raise UserError(
                f"{name} is a preset whose {fixed[0]} is {spec.preset[fixed[0]]}."
                + "".join(
                    f" Use --generator {one} --set {one}.{fixed[0]}={given[fixed[0]]}."
                    for one in free[:1]
                )
            )
        options = setup.options(spec, label, {**given, **spec.preset})
        setup.resolved[label] = {
            k: v for k, v in settings_of(options).items() if k not in spec.preset
        }
        if temperature is not None:
            setup.resolved[label]["temperature"] = temperature
        if spec.tokeniser is None:
            if tokeniser:
                raise UserError(
                    f"{name} works on the notes themselves and takes no tokeniser. Give one to "
                    "each "
                    f"other generator instead, as in --set markov2.tokeniser={tokeniser}."
                )
            return cls(label, spec, options, seed=seed, temperature=temperature)
        tokeniser = checked(f"{label}.tokeniser", tokeniser or spec.tokeniser, str)
        if tokeniser != spec.tokeniser and not spec.any_tokeniser:
            raise UserError(f"{name} takes only the tokeniser {spec.tokeniser}, not {tokeniser}.")
        setup.resolved[label]["tokeniser"] = tokeniser
        codec = setup.registry.get(Tokeniser, tokeniser)
        return cls(label, spec, options, codec, setup.options(codec), seed, temperature)

    def fit(
        self, corpus: Melodies, split: Split, corpus_name: str, key: Key, meter: Meter
    ) -> "Model":
        training = split.training(corpus)
        tunes, selection = select_tunes(training, key, meter)
        codec = self.codec_class() and self.codec_class().fit(tunes, key, self.tokeniser_options)
        held = corpus[split.held] if split.held.any() else None
        with at(self.label):
            sampler = self.sampler_class().fit(
                Training(tunes, key, meter, codec, training, held, self.seed), self.options
            )
        kept_back = f"{len(held):,} of the corpus held out" if held else ""
        remark = sampler.remark if isinstance(sampler, Remarks) else ""
        selection = "; ".join(filter(None, (selection, kept_back, remark)))
        return Model(self, sampler, corpus, split, corpus_name, key, meter, len(tunes), selection)

    def sampler_class(self) -> Any:
        return self.generator.load(self.generator.model)

    def codec_class(self) -> Any:
        return self.tokeniser and self.tokeniser.load(self.tokeniser.codec)

    def to_json(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "generator": self.generator.name,
            "fit_seed": self.seed,
            "temperature": self.temperature,
            "options": settings_of(self.options),
            "tokeniser": self.tokeniser and self.tokeniser.name,
            "tokeniser_options": self.tokeniser and settings_of(self.tokeniser_options),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any], registry: Registry) -> "Recipe":
        spec = registry.get(Generator, data["generator"])
        recipe = cls(
            data["label"],
            spec,
            structure(spec.options, data["options"], spec.name),
            seed=data["fit_seed"],
            temperature=data.get("temperature"),
        )
        if not data["tokeniser"]:
            return recipe
        codec = registry.get(Tokeniser, data["tokeniser"])
        options: Any = structure(codec.options, data["tokeniser_options"], codec.name)
        return evolve(recipe, tokeniser=codec, tokeniser_options=options)


@frozen
class _Tempering:
    temperature: float = option(1, "Below 1 favours the likelier notes.", 0, 10)


def _temperature(spec: Generator, label: str, given: dict[str, Any]) -> float | None:
    """Every note model takes a temperature. Takes it out of `given` if its options have none."""
    is_own = "temperature" in attrs.fields_dict(spec.options)
    if "temperature" not in given or is_own or not is_note_model(spec):
        return None
    return structure(_Tempering, {"temperature": given.pop("temperature")}, label).temperature


@frozen(eq=False)
class Model:
    """A trained generator, with the recipe and the corpus that made it."""

    recipe: Recipe
    sampler: object = field(repr=False)
    """What the generator's `fit` gave."""
    corpus: Melodies
    split: Split = field(repr=False)
    corpus_name: str = field(converter=without_folders)
    key: Key
    meter: Meter
    trained_on: int
    selection: str
    """Which of the corpus's tunes those are, in words."""

    @cached_property
    def tunes(self) -> Melodies:
        """Those that it learnt from, moved to its key."""
        return select_tunes(self.split.training(self.corpus), self.key, self.meter)[0]

    @cached_property
    def note_model(self) -> NoteModel | None:
        """The generator under the note-model contract, or None if it writes whole melodies."""
        return as_note_model(self.sampler, Header(key=self.key, meter=self.meter))

    def adjusted(self, request: Request) -> AdjustedModel:
        """Its note model at its temperature, and in the register that the request calls for."""
        if not self.note_model:
            raise UserError("Its model has neither next_note, start nor sample.")
        temperature = self.recipe.temperature
        if temperature is None:
            temperature = settings_of(self.recipe.options).get("temperature", 1)
        return AdjustedModel.for_request(self.note_model, self.tunes, request, temperature)

    def suited_to(self, request: Request) -> "Model":
        """This model, or for another key or metre the same recipe fitted again."""
        if (self.key, self.meter) == (request.key, request.meter):
            return self
        model = self.recipe.fit(
            self.corpus, self.split, self.corpus_name, request.key, request.meter
        )
        return evolve(model, selection=f"{model.selection}; refitted for this key and metre")

    def to_bytes(self) -> bytes:
        content = {name: getattr(self, name) for name in _PLAIN_FIELDS}
        content |= {"key": str(self.key), "meter": str(self.meter), "recipe": self.recipe.to_json()}
        content |= {"sampler": _taken_apart(self.sampler), "split": self.split}
        return archive.pack("model", content)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Never overwrites a file."""
        try:
            write_new(Path(path).expanduser(), self.to_bytes())
        except TypeError as error:
            raise UserError(
                f"The model of {self.recipe.generator.name} cannot be saved: {error}."
            ) from None


_PLAIN_FIELDS = ("corpus", "corpus_name", "trained_on", "selection")


def load_model(path: str | os.PathLike[str], plugins: Iterable[object] | Registry = ()) -> Model:
    """Classes come from the installed plugins. The file only fills their fields."""
    registry = plugins if isinstance(plugins, Registry) else Registry(plugins)
    with at(path):
        content = archive.unpack("model", Path(path).expanduser())
        recipe = Recipe.from_json(content["recipe"], registry)
        converter, kind = _converter(recipe), recipe.sampler_class()
        try:
            sampler = converter.structure(content["sampler"], kind)
        except Exception as error:
            raise UserError(
                f"Its fields do not fit the installed {recipe.generator.name} ({error}). "
                "Install the version that trained it, or train it again."
            ) from error
        return Model(
            recipe=recipe,
            sampler=sampler,
            split=Split(*content["split"]),
            key=Key.parse(content["key"]),
            meter=Meter.parse(content["meter"]),
            **{name: content[name] for name in _PLAIN_FIELDS},
        )


def _taken_apart(value: Any) -> Any:
    """Down to the plain values, arrays and melodies of an archive."""
    if attrs.has(type(value)) and not isinstance(value, Melodies):
        value = attrs.asdict(value, recurse=False)
    if isinstance(value, dict):
        items = {key: _taken_apart(item) for key, item in value.items()}
        return items if all(type(key) is str for key in items) else {"$pairs": [*items.items()]}
    return (
        list(map(_taken_apart, value))
        if isinstance(value, list | tuple | set | frozenset)
        else value
    )


def _converter(recipe: Recipe) -> Any:
    """Puts a sampler together again, by the types of its fields."""
    import cattrs
    from cattrs.strategies import configure_union_passthrough

    def is_stored_whole(kind: Any) -> bool:
        return kind is Melodies or (get_origin(kind) or kind) is np.ndarray

    converter = cattrs.Converter()
    configure_union_passthrough(str | bool | int | float | None, converter)
    converter.register_structure_hook_func(is_stored_whole, lambda value, _: value)
    converter.register_structure_hook_func(
        lambda kind: kind is Codec,
        lambda value, _: converter.structure(value, recipe.codec_class()),
    )
    return converter


def stored_model(folder: Path, label: str, registry: Registry) -> Model | None:
    """A run's. None for melodies from outside, or if the model's plugin is gone."""
    try:
        return load_model(folder / f"models/{label}.npz", registry)
    except UserError:
        return None
