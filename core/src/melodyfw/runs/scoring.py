"""Which criteria are on, and the totals that evaluators make of them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from attrs import asdict, evolve, field, frozen

from melodyfw.errors import UserError
from melodyfw.music.batch import Melodies
from melodyfw.music.ragged import Floats
from melodyfw.plugins.judging import Reference
from melodyfw.plugins.options import checked, settings_of
from melodyfw.plugins.specs import Criterion, Evaluator, Report
from melodyfw.runs.setup import Setup


class Gauge(NamedTuple):
    """A criterion with its options, and with what calibration made of them."""

    spec: Criterion
    options: Any
    settings: Any = None

    def calibrated(self, reference: Callable[[], Reference]) -> "Gauge":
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
        given = settings_of(self.options)
        learnt = {
            key: value
            for key, value in asdict(self.settings, recurse=False).items()
            if isinstance(value, int | float | str) and given.get(key) != value
        }
        about = {"unit": self.spec.unit, "better": self.spec.better, "per": self.spec.per}
        about["summary"] = self.spec.summary
        return {**about, "options": given, "calibration": learnt}


def named_criterion(setup: Setup, name: str, tunes: Melodies) -> Gauge:
    if (spec := setup.registry.get(Criterion, name)).per == "set":
        raise UserError(f"{name} judges a whole set, not each melody.")
    return Gauge(spec, setup.options(spec)).calibrated(lambda: Reference(tunes, tunes))


@frozen
class Scorer:
    criteria: tuple[Gauge, ...]
    totals: Mapping[str, Mapping[str, float]]
    """For each evaluator, the weight of each of its criteria."""
    evaluators: tuple[str, ...]
    """Those without a total too."""
    unavailable: Mapping[str, str] = field(factory=dict)

    @classmethod
    def of(cls, setup: Setup) -> "Scorer":
        asked, registry = setup.experiment, setup.registry
        installed = [spec.name for spec in registry.all(Evaluator)]
        liked = [
            name for report in asked.report for name in registry.get(Report, report).evaluators
        ]
        names = (*registry.defaults(Evaluator), *(name for name in liked if name in installed))
        names = names if asked.evaluator is None else asked.evaluator
        specs = [registry.get(Evaluator, name) for name in dict.fromkeys(names)]
        for name in asked.disable:
            if not any(name in spec.weights for spec in specs):  # even if it is not installed
                registry.get(Criterion, name)
        totals = {spec.name: _weights(setup, spec) for spec in specs}
        wanted = [*(name for weights in totals.values() for name in weights), *asked.enable]
        criteria = [registry.get(Criterion, name) for name in dict.fromkeys(wanted)]
        gauges = tuple(Gauge(spec, setup.options(spec)) for spec in criteria)
        return cls(
            gauges, {name: one for name, one in totals.items() if any(one.values())}, tuple(totals)
        )

    def without(self, lacking: Mapping[str, str]) -> "Scorer":
        """Less the criteria that need something that is lacking, for the reason given."""
        gone = {
            g.spec.name: lacking[g.spec.needs]
            for g in self.criteria
            if g.spec.needs and g.spec.needs in lacking
        }
        for name in (
            name for weights in self.totals.values() for name in gone if weights.get(name)
        ):
            raise UserError(f"{name} is part of a total, but {gone[name]}.")
        return evolve(
            self,
            criteria=tuple(g for g in self.criteria if g.spec.name not in gone),
            unavailable=gone,
        )

    def calibrated(self, reference: Callable[[], Reference]) -> "Scorer":
        """Lets each criterion that asks look at the corpus. Those that ask alike share a look."""
        answers: dict[object, Any] = {}
        for gauge in self.criteria:
            if (key := (gauge.spec.calibrate, repr(gauge.options))) not in answers:
                answers[key] = gauge.calibrated(reference).settings
        gauges = (
            g._replace(settings=answers[g.spec.calibrate, repr(g.options)]) for g in self.criteria
        )
        return evolve(self, criteria=tuple(gauges))

    def per(self, kind: str) -> "Scorer":
        return evolve(
            self, criteria=tuple(gauge for gauge in self.criteria if gauge.spec.per == kind)
        )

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
        return {"criteria": criteria, "evaluators": self.totals, "unavailable": self.unavailable}


def _weights(setup: Setup, evaluator: Evaluator) -> dict[str, float]:
    """An evaluator's options are weights by criterion. Giving a new one a weight adds it."""
    weights = {}
    for name, weight in {**evaluator.weights, **setup.given(evaluator.name)}.items():
        if name in setup.experiment.disable:
            continue
        weights[name] = checked(f"{evaluator.name}.{name}", weight, float)
        if weights[name] < 0:
            raise UserError(f"{evaluator.name}.{name} must be at least 0, not {weight}.")
        if weight and (
            (spec := setup.registry.get(Criterion, name)).better != "higher" or spec.per == "set"
        ):
            raise UserError(
                f"{name} cannot join a total: that takes a score for each melody, with higher "
                "better."
            )
    if any(evaluator.weights.values()) and not any(weights.values()):
        raise UserError(f"No criterion of {evaluator.name} is left. Give one a weight above 0.")
    setup.resolved[evaluator.name] = weights
    return weights
