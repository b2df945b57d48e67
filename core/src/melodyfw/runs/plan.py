"""An experiment with everything settled and checked, short of training. It can go to a worker."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, frozen

from melodyfw.files.cache import digest
from melodyfw.plugins.specs import Format, Spec
from melodyfw.runs.experiment import Experiment
from melodyfw.runs.generating import generated_sets, recipes_of, saved_models
from melodyfw.runs.limits import check_request
from melodyfw.runs.outside import scored_sets
from melodyfw.runs.sampling import new_seed
from melodyfw.runs.scoring import Scorer
from melodyfw.runs.sets import Sets
from melodyfw.runs.setup import Setup


@frozen(eq=False)
class Plan:
    experiment: Experiment
    """Resolved, so that running it again gives the same."""
    sets: Sets
    scorer: Scorer
    formats: tuple[tuple[Format, Any], ...]
    setup: Setup
    needs: dict[str, str]
    """The version of each distribution whose code makes the result."""

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the tunes or the code, so that a run is not resumed with others."""
        parts = [
            repr(self.needs),
            np.__version__,
            *(one.about.get("digest", "") for one in self.sets.sets),
        ]
        if corpus := self.sets.corpus:
            styles = corpus.each(lambda header: f"{header.key} {header.meter} {len(header.chords)}")
            parts += [corpus.digest(), *styles.tolist()]
        return digest(*parts, self.experiment.primer or "")


def make_plan(setup: Setup, excused: Iterable[str] = ()) -> Plan:
    """`excused` names may have options without being part of the run."""
    asked = setup.experiment
    recipes = [] if asked.score else recipes_of(setup)
    saved = {} if asked.score else saved_models(setup)
    names = setup.registry.defaults(Format) if asked.format is None else asked.format
    scorer, formats = Scorer.of(setup), tuple(map(setup.writer, dict.fromkeys(names)))
    setup.reports(asked.report)
    setup.check_all_used([*excused, *asked.disable])
    seed = new_seed() if asked.seed is None else asked.seed
    sets = scored_sets(setup, seed) if asked.score else generated_sets(setup, recipes, saved, seed)
    if sets.request and asked.save:
        for spec, _ in formats:
            check_request(spec, sets.request)
    resolved = evolve(
        asked,
        **sets.settings,
        evaluator=scorer.evaluators,
        format=tuple(spec.name for spec, _ in formats),
        out=None,
        jobs=None,
        scheduler=None,
        set={name: values for name, values in setup.resolved.items() if values},
    )
    used: list[Spec | None] = [
        *(spec for one in sets.entrants for spec in (one.recipe.generator, one.recipe.tokeniser)),
        *(gauge.spec for gauge in scorer.criteria),
        *(spec for spec, _ in formats),
    ]
    needs = setup.registry.versions([spec.name for spec in used if spec])
    return Plan(resolved, sets, scorer, formats, setup, needs)
