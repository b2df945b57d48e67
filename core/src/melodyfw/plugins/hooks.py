"""The hooks. A plugin is a module in the `melodyfw` entry-point group that implements some."""

from collections.abc import Iterable

import pluggy

from melodyfw.plugins import specs

hookimpl = pluggy.HookimplMarker("melodyfw")
hookspec = pluggy.HookspecMarker("melodyfw")


@hookspec
def melodyfw_generators() -> Iterable[specs.Generator]:
    """Models that learn from tunes and write new ones."""


@hookspec
def melodyfw_decoders() -> Iterable[specs.Decoder]:
    """Ways to draw, from any note model, melodies that meet constraints."""


@hookspec
def melodyfw_constraints() -> Iterable[specs.ConstraintType]:
    """More constraints, which every note model then takes."""


@hookspec
def melodyfw_tokenisers() -> Iterable[specs.Tokeniser]:
    """Ways to turn notes into the tokens that a model counts, and back."""


@hookspec
def melodyfw_criteria() -> Iterable[specs.Criterion]:
    """Measures of a melody."""


@hookspec
def melodyfw_evaluators() -> Iterable[specs.Evaluator]:
    """Named, weighted selections of criteria."""


@hookspec
def melodyfw_reports() -> Iterable[specs.Report]:
    """Analyses of a finished run."""


@hookspec
def melodyfw_formats() -> Iterable[specs.Format]:
    """Readers and writers of files."""


@hookspec
def melodyfw_corpora() -> Iterable[specs.Corpus]:
    """Collections of tunes that go by name."""


@hookspec
def melodyfw_commands() -> Iterable[specs.Command]:
    """More commands for `melodyfw`."""


@hookspec
def melodyfw_baselines() -> Iterable[specs.Baseline]:
    """Ways to cut, from held-out tunes, real excerpts to compare a run's sets with."""


@hookspec
def melodyfw_sweepers() -> Iterable[specs.Sweeper]:
    """Ways to run an experiment under several values of its settings."""


@hookspec
def melodyfw_schedulers() -> Iterable[specs.Scheduler]:
    """Ways to do a run's work on a cluster."""
