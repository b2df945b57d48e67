"""Hands each plugin its options, and notices options that no plugin took."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar, cast

from attrs import evolve

from melodyfw.errors import UserError, unknown
from melodyfw.files.corpus import Reading, read_corpus
from melodyfw.files.filters import only
from melodyfw.files.sources import BUILTIN, pinned
from melodyfw.music.batch import Melodies
from melodyfw.plugins.options import settings_of, structure
from melodyfw.plugins.registry import Registry
from melodyfw.plugins.specs import Format, Generator, Report, Spec
from melodyfw.runs.experiment import Experiment

T = TypeVar("T")


class Setup:
    """An experiment with the plugins that serve it. `resolved` gathers every option in force."""

    def __init__(self, experiment: Experiment, plugins: Iterable[object] = ()) -> None:
        self.experiment = experiment
        self.plugins = tuple(plugins)
        self.registry = Registry(self.plugins)
        self.resolved: dict[str, dict[str, Any]] = {}
        self.inputs: dict[str, Any] = {}
        """Objects given in Python, by the name of the file that a run keeps them in."""
        self._shared: dict[object, Any] = {}
        for spec in self.registry.all(Format):  # any format may turn up in a corpus
            if spec.name in experiment.set:
                self.options(spec)

    def of(self, experiment: Experiment) -> "Setup":
        """For another experiment, which need not read the same tunes again."""
        other = Setup(experiment, self.plugins)
        other.inputs, other._shared = self.inputs, self._shared
        return other

    def shared(self, key: object, make: Callable[[], T]) -> T:
        if key not in self._shared:
            self._shared[key] = make()
        return cast(T, self._shared[key])

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker finds its own plugins, and needs none that the run does not use."""
        return Setup, (self.experiment, self.plugins), {"inputs": self.inputs}

    def given(self, name: str) -> dict[str, Any]:
        self.resolved.setdefault(name, {})
        return dict(self.experiment.set.get(name, {}))

    def options(self, spec: Spec, label: str = "", given: Mapping[str, Any] | None = None) -> Any:
        name = label or spec.name
        options: Any = structure(spec.options, self.given(name) if given is None else given, name)
        self.resolved[name] = settings_of(options)
        return options

    def check_all_used(self, excused: Iterable[str] = ()) -> None:
        for name in sorted(self.experiment.set.keys() - self.resolved.keys() - {*excused}):
            if any(entry.spec.name == name for entry in self.registry.installed()):
                problem = f"There are options for {name}, which this run does not train or use."
                if self.experiment.model:
                    problem += (
                        " A saved model keeps the options that it was trained with, but for those "
                        "that only affect sampling. Set these under its label."
                    )
                raise UserError(problem)
            raise unknown("name in the options:", name, self.resolved)

    def writer(self, name: str) -> tuple[Format, Any]:
        spec = self.registry.get(Format, name)
        if not spec.write:
            able = ", ".join(other.name for other in self.registry.all(Format) if other.write)
            raise UserError(f"The format {name} is only read. These are written: {able}.")
        return spec, self.options(spec)

    def reports(self, names: Iterable[str]) -> list[tuple[Report, Any]]:
        specs = [self.registry.get(Report, name) for name in dict.fromkeys(names)]
        return [(spec, self.options(spec)) for spec in specs]

    def pinned(self, source: str) -> str:
        """The source, written so that it means the same from any folder."""
        return source if source in self.inputs else pinned(source)

    def corpus(
        self, sources: Iterable[str], generators: Iterable[Generator] = ()
    ) -> tuple[Melodies, str, tuple[str, ...]]:
        """The tunes, their name, and their pinned sources."""
        usual = "folk" if any(spec.in_bars for spec in generators) else "minuet"
        named = list(sources) or [BUILTIN + usual]
        name, pins = (
            ", ".join(one.removeprefix(BUILTIN) for one in named),
            tuple(map(self.pinned, named)),
        )
        how: list[object] = [
            structure(spec.options, self.experiment.set.get(spec.name, {}))
            for spec in self.registry.all(Format)
        ]
        tunes = self.shared(
            (pins, self.experiment.only, repr(how)), lambda: self.reading(named).required(named)
        )
        return tunes, name, pins

    def reading(self, sources: Sequence[str], filtered: bool = True) -> Reading:
        def options(spec: Format) -> Any:
            # A format that shares its suffix and its options with another takes that one's too.
            alike = [
                other.name
                for other in self.registry.all(Format)
                if other.options is spec.options and {*other.suffixes} & {*spec.suffixes}
            ]
            given = [self.experiment.set.get(name, {}) for name in (spec.name, *alike)]
            return structure(spec.options, ChainMap(*given), spec.name)

        batches = [self.inputs[source] for source in sources if source in self.inputs]
        reading = Reading(Melodies.of([]))
        if paths := [source for source in sources if source not in self.inputs]:
            reading = read_corpus(paths, self.registry, options, self.experiment.jobs)
            batches.insert(0, reading.melodies)
        wanted = self.experiment.only if filtered else ()
        melodies = only(Melodies.join(batches), wanted)
        return evolve(reading, melodies=melodies, told=self.shared("notices of repairs", set))
