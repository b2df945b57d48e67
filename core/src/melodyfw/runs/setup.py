"""An experiment with its plugins. It hands each its options, and notices any that none took."""

import logging
import sys
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar, cast

from attrs import evolve

from melodyfw.errors import UserError, unknown
from melodyfw.files.corpus import Reading, read_corpus, read_in_memory
from melodyfw.files.filters import only
from melodyfw.files.sources import BUILTIN, pinned
from melodyfw.music.batch import Melodies
from melodyfw.plugins.options import settings_of, structure
from melodyfw.plugins.registry import Registry
from melodyfw.plugins.specs import Format, Generator, Report, Spec
from melodyfw.runs.experiment import Experiment

T = TypeVar("T")

_OTHER_LIBRARIES = {"mido": "MidiFile", "music21.stream": "Stream"}
"""The classes that may stand in for a file, by their modules."""


class Setup:
    """An experiment, the plugins that serve it, and any objects that were given in Python."""

    def __init__(self, experiment: Experiment, plugins: Iterable[object] = ()) -> None:
        self.experiment = experiment
        self.plugins = tuple(plugins)
        self.registry = Registry(self.plugins)
        self.inputs: dict[str, Any] = {}
        """Melodies and models given in Python, by the name of the file that a run keeps them in."""
        self.resolved: dict[str, dict[str, Any]] = {}
        """The options in force for each plugin that has been asked for so far."""
        self.notices: list[str] = []
        """What the user should be told."""
        self._shared: dict[object, Any] = {}
        for spec in self.registry.all(Format):  # any format may turn up in a corpus
            if spec.name in experiment.set:
                self.options(spec)

    def of(self, experiment: Experiment) -> "Setup":
        """A fresh one for an experiment, which need not read the same tunes again."""
        other = Setup(experiment, self.plugins)
        other.inputs = self.inputs
        other._shared = self._shared
        return other

    def shared(self, key: object, make: Callable[[], T]) -> T:
        """What `make` gives, made only once for this setup and those that come from it."""
        if key not in self._shared:
            self._shared[key] = make()
        return cast(T, self._shared[key])

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker finds its own plugins, and needs none that the run does not use."""
        return Setup, (self.experiment, self.plugins), {"inputs": self.inputs}

    def given(self, name: str) -> dict[str, Any]:
        """The options that the user set under a name, which now counts as used."""
        self.resolved.setdefault(name, {})
        return dict(self.experiment.set.get(name, {}))

    def options(self, spec: Spec, label: str = "", given: Mapping[str, Any] | None = None) -> Any:
        """An instance of the plugin's options class, from `given` or else from what was set."""
        name = label or spec.name
        if given is None:
            given = self.given(name)
        options: Any = structure(spec.options, given, name)
        self.resolved[name] = settings_of(options)
        return options

    def leave_out(self, name: str, why: str) -> None:
        """Forgets the options of a generator that will take no part, and notes the reason."""
        self.resolved.pop(name, None)
        self.notices.append(f"Left out {name}: {why}.")

    def check_all_used(self, excused: Iterable[str] = ()) -> None:
        """Refuses options under a name that nothing has asked for, unless it is `excused`."""
        unused = self.experiment.set.keys() - self.resolved.keys() - set(excused)
        if not unused:
            return
        name = min(unused)
        if not any(entry.spec.name == name for entry in self.registry.installed()):
            raise unknown("name in the options:", name, self.resolved)
        problem = f"There are options for {name}, which this run does not train or use."
        if self.experiment.model:
            problem += (
                " A saved model keeps the options that it was trained with, but for those "
                "that only affect sampling. Set these under its label."
            )
        raise UserError(problem)

    def writer(self, name: str) -> tuple[Format, Any]:
        """A format that can be written, with its options."""
        spec = self.registry.get(Format, name)
        if not spec.write:
            able = ", ".join(other.name for other in self.registry.all(Format) if other.write)
            raise UserError(f"The format {name} is only read. These are written: {able}.")
        return spec, self.options(spec)

    def reports(self, names: Iterable[str]) -> list[tuple[Report, Any]]:
        """Each report with its options."""
        specs = [self.registry.get(Report, name) for name in dict.fromkeys(names)]
        return [(spec, self.options(spec)) for spec in specs]

    def pinned(self, source: str) -> str:
        """The source, written so that it means the same from any folder."""
        return source if source in self.inputs else pinned(source)

    def corpus(
        self, sources: Iterable[str], generators: Iterable[Generator] = ()
    ) -> tuple[Melodies, str, tuple[str, ...]]:
        """The tunes, their name, and their pinned sources. The default suits the `generators`."""
        default = "folk" if any(spec.in_bars for spec in generators) else "minuet"
        named = list(sources) or [BUILTIN + default]
        name = ", ".join(source.removeprefix(BUILTIN) for source in named)
        pinned_sources = tuple(map(self.pinned, named))
        reading_options = [self._reading_options(spec) for spec in self.registry.all(Format)]
        key = (pinned_sources, self.experiment.only, repr(reading_options))
        tunes = self.shared(key, lambda: self.reading(named).required(named))
        return tunes, name, pinned_sources

    def reading(self, sources: Sequence[str], filtered: bool = True) -> Reading:
        """What is read from the sources. If `filtered`, only the tunes that `only` asks for."""
        batches = [self.inputs[source] for source in sources if source in self.inputs]
        paths = [source for source in sources if source not in self.inputs]
        reading = Reading(Melodies.of([]))
        if paths:
            reading = read_corpus(paths, self.registry, self._reading_options, self.experiment.jobs)
            batches.insert(0, reading.melodies)
        wanted = self.experiment.only if filtered else ()
        melodies = only(Melodies.join(batches), wanted)
        return evolve(reading, melodies=melodies, told=self.shared("notices of repairs", set))

    def read_object(self, given: Any) -> Melodies:
        """The melodies of a `mido.MidiFile` or a music21 stream, by its format's options."""
        from melodyfw.files.objects import check_musicxml, exported

        batches = []
        for format, file, name in exported(given):
            if format == "musicxml":
                check_musicxml(self.registry)
            spec = self.registry.get(Format, format)
            batches.append(read_in_memory(file, name, spec, self._reading_options(spec)))
        return Melodies.join(batches)

    def _reading_options(self, spec: Format) -> Any:
        """A format that shares its suffix and its options with another takes that one's too."""
        alike = [
            other.name
            for other in self.registry.all(Format)
            if other.options is spec.options and {*other.suffixes} & {*spec.suffixes}
        ]
        given = [self.experiment.set.get(name, {}) for name in (spec.name, *alike)]
        return structure(spec.options, ChainMap(*given), spec.name)


def with_objects_read(value: Any, read: Callable[[Any], Melodies]) -> Any:
    """With melodies in place of each `mido.MidiFile` or music21 stream, at any depth."""
    if isinstance(value, Mapping):
        return {key: with_objects_read(one, read) for key, one in value.items()}
    if type(value) in (list, tuple):
        return type(value)(with_objects_read(one, read) for one in value)
    for module, name in _OTHER_LIBRARIES.items():
        # Whoever has such an object has imported its library, so this need not.
        if module in sys.modules and isinstance(value, getattr(sys.modules[module], name)):
            return read(value)
    return value


def batch_of(value: Any) -> Melodies:
    """One batch from a melody, a batch, or a list of either."""
    if isinstance(value, list | tuple) and any(isinstance(one, Melodies) for one in value):
        return Melodies.join([Melodies.of(one) for one in value])
    return Melodies.of(value)


def announce(notices: Iterable[str]) -> None:
    """Warns of each distinct notice once."""
    for notice in dict.fromkeys(notices):
        logging.getLogger("melodyfw").warning("%s", notice)
