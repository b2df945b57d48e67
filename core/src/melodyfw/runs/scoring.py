"""Which criteria are on, and the totals that evaluators make of them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve, frozen

from melodyfw.errors import UserError
from melodyfw.music.batch import Melodies
from melodyfw.music.ragged import Floats
from melodyfw.plugins.options import checked, settings_of
from melodyfw.plugins.specs import Criterion, Evaluator
from melodyfw.runs.setup import Setup


class Gauge(NamedTuple):
    """A criterion with its options, and with what calibration made of them."""

    spec: Criterion
    options: Any
    settings: Any = None

    def calibrated(self, reference: Callable[[], Melodies]) -> "Gauge":
        spec, options, _ = self
        settings = spec.load(spec.calibrate)(reference(), options) if spec.calibrate else options
        return Gauge(spec, options, settings)

    @property
    def better(self) -> str:
        return self.spec.better

    def __call__(self, melodies: Melodies) -> Floats:
        scores = np.asarray(self.spec.load(self.spec.measure)(melodies, self.settings), float)
        if scores.shape != (len(melodies),):
            raise UserError(f"{self.spec.name} is faulty: it must give one number for each melody.")
        return scores

    def to_json(self) -> dict[str, Any]:
        given, settings = settings_of(self.options), settings_of(self.settings)
        learnt = {key: value for key, value in settings.items() if given.get(key) != value}
        about = {"unit": self.spec.unit, "better": self.spec.better}
        return {**about, "options": given, "calibration": learnt}


def named_criterion(setup: Setup, name: str, tunes: Melodies) -> Gauge:
    spec = setup.registry.get(Criterion, name)
    return Gauge(spec, setup.options(spec)).calibrated(lambda: tunes)


@frozen
class Scorer:
    criteria: tuple[Gauge, ...]
    totals: Mapping[str, Mapping[str, float]]
    """For each evaluator, the weight of each of its criteria."""

    @classmethod
    def of(cls, setup: Setup) -> "Scorer":
        asked, registry = setup.experiment, setup.registry
        names = registry.defaults(Evaluator) if asked.evaluator is None else asked.evaluator
        specs = [registry.get(Evaluator, name) for name in dict.fromkeys(names)]
        for name in asked.disable:
            if not any(name in spec.weights for spec in specs):  # even if it is not installed
                registry.get(Criterion, name)
        totals = {spec.name: _weights(setup, spec) for spec in specs}
        wanted = [*(name for weights in totals.values() for name in weights), *asked.enable]
        criteria = [registry.get(Criterion, name) for name in dict.fromkeys(wanted)]
        return cls(tuple(Gauge(spec, setup.options(spec)) for spec in criteria), totals)

    def calibrated(self, reference: Callable[[], Melodies]) -> "Scorer":
        """Lets each criterion that asks look at the corpus, once."""
        return evolve(self, criteria=tuple(gauge.calibrated(reference) for gauge in self.criteria))

    @property
    def columns(self) -> list[str]:
        return [*(gauge.spec.name for gauge in self.criteria), *self.totals]

    def __call__(self, melodies: Melodies) -> dict[str, Floats]:
        """A column for each criterion and total. A total is missing where any of its parts is."""
        scores = {gauge.spec.name: gauge(melodies) for gauge in self.criteria}
        for name, weights in self.totals.items():
            parts = [weight * scores[part] for part, weight in weights.items() if weight]
            scores[name] = np.sum(parts, axis=0) / sum(weights.values())
        return scores

    def to_json(self) -> dict[str, Any]:
        criteria = {gauge.spec.name: gauge.to_json() for gauge in self.criteria}
        return {"criteria": criteria, "evaluators": self.totals}


def _weights(setup: Setup, evaluator: Evaluator) -> dict[str, float]:
    """An evaluator's options are weights by criterion. Giving a new one a weight adds it."""
    weights = {}
    for name, weight in {**evaluator.weights, **setup.given(evaluator.name)}.items():
        if name in setup.experiment.disable:
            continue
        weights[name] = checked(f"{evaluator.name}.{name}", weight, float)
        if weights[name] < 0:
            raise UserError(f"{evaluator.name}.{name} must be at least 0, not {weight}.")
        if weight and setup.registry.get(Criterion, name).better != "higher":
            raise UserError(f"{name} cannot join a total, since higher is not better for it.")
    if not sum(weights.values()):
        raise UserError(f"No criterion of {evaluator.name} is left. Give one a weight above 0.")
    setup.resolved[evaluator.name] = weights
    return weights
