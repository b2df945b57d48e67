"""A recipe: a generator and its tokeniser with their options, which is all but the tunes."""

from collections.abc import Mapping
from typing import Any

import attrs
from attrs import evolve, frozen

from melodyfw.errors import UserError, listed
from melodyfw.plugins.options import checked, option, settings_of, structure
from melodyfw.plugins.registry import Registry
from melodyfw.plugins.specs import Generator, Spec, Tokeniser
from melodyfw.runs.capabilities import is_note_model
from melodyfw.runs.experiment import split_label
from melodyfw.runs.setup import Setup

TEMPERATURE = "temperature"


@frozen
class _Tempering:
    temperature: float = option(1, "Below 1 favours the likelier notes.", 0, 10)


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
        """From "markov2" or "deep=markov". The options in force are recorded in `setup`."""
        label, name = split_label(text)
        label = label or name
        spec = setup.registry.get(Generator, name)
        given = setup.given(label)
        wanted_tokeniser = given.pop("tokeniser", setup.experiment.tokeniser)
        temperature = _pop_temperature(spec, label, given)
        _check_preset(setup.registry, spec, given)
        options = setup.options(spec, label, {**given, **spec.preset})
        recorded = setup.resolved[label]
        for fixed in spec.preset:
            recorded.pop(fixed, None)
        if temperature is not None:
            recorded[TEMPERATURE] = temperature
        seed = setup.experiment.fit_seed or 0
        recipe = cls(label, spec, options, seed=seed, temperature=temperature)

        tokeniser_name = _tokeniser_name(spec, label, wanted_tokeniser)
        if tokeniser_name is None:
            return recipe
        recorded["tokeniser"] = tokeniser_name
        tokeniser = setup.registry.get(Tokeniser, tokeniser_name)
        return evolve(recipe, tokeniser=tokeniser, tokeniser_options=setup.options(tokeniser))

    def sampler_class(self) -> Any:
        """The generator's class, which is imported now if it was not before."""
        return self.generator.load(self.generator.model)

    def codec_class(self) -> Any:
        """The tokeniser's class, or None if there is no tokeniser."""
        return self.tokeniser and self.tokeniser.load(self.tokeniser.codec)

    def sampling_options(self) -> list[str]:
        """The names of the options that can be changed after training."""
        fields = attrs.fields(self.generator.options)
        names = {field.name for field in fields if field.metadata.get("sampling")}
        if is_note_model(self.generator):
            names.add(TEMPERATURE)
        return sorted(names - self.generator.preset.keys())

    def with_sampling_options(self, given: Mapping[str, Any]) -> "Recipe":
        """With these options changed. One that affects training is refused."""
        given = {name.replace("-", "_"): value for name, value in given.items()}
        settable = self.sampling_options()
        known = {*attrs.fields_dict(self.generator.options), "tokeniser"}
        for name in given:
            if name in settable:
                continue
            if name in known:
                problem = f"{self.label}.{name} is fixed when a model is trained."
            else:
                problem = f"{self.label} has no option {name!r}."
            remedy = "Train it again to change one."
            if settable:
                remedy = f"On this one you can set {listed(settable)}."
            raise UserError(
                f"{problem} A saved model keeps the options that it was trained with. {remedy}"
            )
        temperature = _pop_temperature(self.generator, self.label, given)
        if temperature is None:
            temperature = self.temperature
        parsed: Any = structure(
            self.generator.options, settings_of(self.options) | given, self.label
        )
        options = evolve(self.options, **{name: getattr(parsed, name) for name in given})
        return evolve(self, options=options, temperature=temperature)

    def to_json(self) -> dict[str, Any]:
        """As a saved model and a run's manifest record it."""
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
    def from_json(cls, data: dict[str, Any], registry: Registry) -> tuple["Recipe", list[str]]:
        """The recipe, and the stored settings that the installed plugins no longer take."""
        spec = registry.get(Generator, data["generator"])
        stored = dict(data["options"])
        if data.get(TEMPERATURE) is not None:
            stored[TEMPERATURE] = data[TEMPERATURE]
        temperature = _pop_temperature(spec, spec.name, stored)
        options, dropped = _surviving_options(spec, {**stored, **spec.preset})
        recipe = cls(data["label"], spec, options, seed=data["fit_seed"], temperature=temperature)

        tokeniser_name = spec.tokeniser
        if spec.tokeniser and spec.any_tokeniser:
            tokeniser_name = data["tokeniser"] or spec.tokeniser
        stored = data["tokeniser_options"] or {}
        if data["tokeniser"] and data["tokeniser"] != tokeniser_name:
            dropped.append(f"{spec.name}.tokeniser={data['tokeniser']}")
            stored = {}
        if tokeniser_name is None:
            return recipe, dropped
        tokeniser = registry.get(Tokeniser, tokeniser_name)
        options, also_dropped = _surviving_options(tokeniser, stored)
        recipe = evolve(recipe, tokeniser=tokeniser, tokeniser_options=options)
        return recipe, dropped + also_dropped


def _pop_temperature(spec: Generator, label: str, given: dict[str, Any]) -> float | None:
    """Every note model takes a temperature. Takes it out of `given` if its options have none."""
    is_own = TEMPERATURE in attrs.fields_dict(spec.options)
    if TEMPERATURE not in given or is_own or not is_note_model(spec):
        return None
    return structure(_Tempering, {TEMPERATURE: given.pop(TEMPERATURE)}, label).temperature


def _check_preset(registry: Registry, spec: Generator, given: Mapping[str, Any]) -> None:
    """Refuses an option that a preset fixes, and names the generator that leaves it free."""
    fixed = sorted(given.keys() & spec.preset.keys())
    if not fixed:
        return
    name = fixed[0]
    message = f"{spec.name} is a preset whose {name} is {spec.preset[name]}."
    for other in registry.all(Generator):
        if other.model == spec.model and not other.preset:
            message += f" Use --generator {other.name} --set {other.name}.{name}={given[name]}."
            break
    raise UserError(message)


def _tokeniser_name(spec: Generator, label: str, wanted: object) -> str | None:
    """The tokeniser that is wanted, or else the generator's usual one."""
    if spec.tokeniser is None:
        if wanted:
            raise UserError(
                f"{spec.name} works on the notes themselves and takes no tokeniser. Give one to "
                f"each other generator instead, as in --set markov2.tokeniser={wanted}."
            )
        return None
    name: str = checked(f"{label}.tokeniser", wanted or spec.tokeniser, str)
    if name != spec.tokeniser and not spec.any_tokeniser:
        raise UserError(f"{spec.name} takes only the tokeniser {spec.tokeniser}, not {name}.")
    return name


def _surviving_options(spec: Spec, stored: Mapping[str, Any]) -> tuple[Any, list[str]]:
    """The options, without those stored ones that are gone or whose values are no longer taken."""
    try:
        return structure(spec.options, stored, spec.name), []
    except UserError:
        pass
    kept: dict[str, Any] = {}
    dropped = []
    for name, value in stored.items():
        try:
            structure(spec.options, kept | {name: value}, spec.name)
        except UserError:
            dropped.append(f"{spec.name}.{name}={value}")
        else:
            kept[name] = value
    return structure(spec.options, kept, spec.name), dropped
