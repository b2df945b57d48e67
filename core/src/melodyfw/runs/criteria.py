"""Which criteria are on, and the totals that evaluators make of them."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from attrs import asdict, evolve, field, frozen

from melodyfw.errors import UserError
from melodyfw.music.batch import Melodies
from melodyfw.music.ragged import Floats
from melodyfw.plugins.judging import Finding, Reference, SetComparison
from melodyfw.plugins.options import checked, settings_of
from melodyfw.plugins.specs import Criterion, Evaluator, Report
from melodyfw.runs.manifest import CriterionRecord
from melodyfw.runs.setup import Setup


@frozen
class ConfiguredCriterion:
    """A criterion with its options."""

    spec: Criterion
    options: Any
    settings: Any = None
    """What its `measure` is given: the options, or what calibration made of them."""

    def calibrated(self, reference: Callable[[], Reference]) -> Self:
        """Ready to use. `reference` is called only if the criterion asks to be calibrated."""
        if not self.spec.calibrate:
            return evolve(self, settings=self.options)
        calibrate = self.spec.load(self.spec.calibrate)
        return evolve(self, settings=calibrate(reference(), self.options))

    @property
    def better(self) -> str:
        """Which scores are the better: "higher", "lower" or "neither"."""
        return self.spec.better

    def __call__(self, melodies: Melodies) -> Floats:
        """A score for each melody."""
        measure = self.spec.load(self.spec.measure)
        scores = np.asarray(measure(melodies, self.settings), float)
        if scores.shape != (len(melodies),):
            raise UserError(f"{self.spec.name} is faulty: it must give one number for each melody.")
        return scores

    def judge(self, comparison: SetComparison) -> Finding:
        """What a criterion that is `per` set says of one."""
        finding: Finding = self.spec.load(self.spec.measure)(comparison, self.settings)
        return finding

    def record(self) -> CriterionRecord:
        """Its entry in the manifest."""
        options = settings_of(self.options)
        calibration = {
            name: value
            for name, value in asdict(self.settings, recurse=False).items()
            if isinstance(value, int | float | str) and options.get(name) != value
        }
        spec = self.spec
        return CriterionRecord(spec.unit, spec.better, spec.per, spec.summary, options, calibration)


def named_criterion(setup: Setup, name: str, tunes: Melodies) -> ConfiguredCriterion:
    """A criterion calibrated on some tunes, for a generator to steer by."""
    spec = setup.registry.get(Criterion, name)
    if spec.per == "set":
        raise UserError(f"{name} judges a whole set, not each melody.")
    criterion = ConfiguredCriterion(spec, setup.options(spec))
    return criterion.calibrated(lambda: Reference(tunes, tunes))


@frozen
class Scorer:
    """The criteria and totals of a run. Calling it scores a batch of melodies."""

    criteria: tuple[ConfiguredCriterion, ...]
    totals: dict[str, dict[str, float]]
    """For each evaluator that has a total, the weight of each of its criteria."""
    evaluators: tuple[str, ...] = ()
    """Those without a total too."""
    unavailable: dict[str, str] = field(factory=dict)
    """The criteria that were left out, each with the reason."""

    @classmethod
    def of(cls, setup: Setup) -> Self:
        """As the experiment asks, and not yet calibrated."""
        asked = setup.experiment
        evaluators = _evaluators(setup)
        for name in asked.disable:
            # An evaluator's own criterion can be disabled even if it is not installed.
            if not any(name in evaluator.weights for evaluator in evaluators):
                setup.registry.get(Criterion, name)
        weights = {evaluator.name: _weights(setup, evaluator) for evaluator in evaluators}
        names = [name for selection in weights.values() for name in selection]
        specs = [
            setup.registry.get(Criterion, name) for name in dict.fromkeys([*names, *asked.enable])
        ]
        criteria = tuple(ConfiguredCriterion(spec, setup.options(spec)) for spec in specs)
        totals = {name: selection for name, selection in weights.items() if any(selection.values())}
        return cls(criteria, totals, tuple(weights))

    def without(self, unmet_needs: Mapping[str, str]) -> Self:
        """Less the criteria whose `needs` are among these, each of which has a reason."""
        kept = []
        unavailable = {}
        for criterion in self.criteria:
            name = criterion.spec.name
            reason = unmet_needs.get(criterion.spec.needs or "")
            if not reason:
                kept.append(criterion)
            elif any(weights.get(name) for weights in self.totals.values()):
                raise UserError(f"{name} is part of a total, but {reason}.")
            else:
                unavailable[name] = reason
        return evolve(self, criteria=tuple(kept), unavailable=unavailable)

    def calibrated(self, reference: Callable[[], Reference]) -> Self:
        """Criteria with the same `calibrate` and the same options share one calibration."""
        settings: dict[object, Any] = {}
        criteria = []
        for criterion in self.criteria:
            key = (criterion.spec.calibrate, repr(criterion.options))
            if key not in settings:
                settings[key] = criterion.calibrated(reference).settings
            criteria.append(evolve(criterion, settings=settings[key]))
        return evolve(self, criteria=tuple(criteria))

    def per(self, unit: str) -> Self:
        """With only the criteria that judge a "melody", or only those that judge a "set"."""
        criteria = tuple(one for one in self.criteria if one.spec.per == unit)
        return evolve(self, criteria=criteria)

    @property
    def columns(self) -> list[str]:
        """The names of the criteria, and then of the totals."""
        return [*(criterion.spec.name for criterion in self.criteria), *self.totals]

    def __call__(self, melodies: Melodies) -> dict[str, Floats]:
        """A column for each criterion and total. A total is missing where any of its parts is."""
        scores = {criterion.spec.name: criterion(melodies) for criterion in self.criteria}
        for name, weights in self.totals.items():
            parts = [weight * scores[part] for part, weight in weights.items() if weight]
            scores[name] = np.sum(parts, axis=0) / sum(weights.values())
        return scores


def _evaluators(setup: Setup) -> list[Evaluator]:
    """Those that are named, or else the defaults and any that the reports are best with."""
    registry = setup.registry
    names = setup.experiment.evaluator
    if names is None:
        names = registry.defaults(Evaluator)
        installed = {spec.name for spec in registry.all(Evaluator)}
        for report in setup.experiment.report:
            preferred = registry.get(Report, report).evaluators
            names += tuple(name for name in preferred if name in installed)
    return [registry.get(Evaluator, name) for name in dict.fromkeys(names)]


def _weights(setup: Setup, evaluator: Evaluator) -> dict[str, float]:
    """An evaluator's options are weights by criterion. Giving a new one a weight adds it."""
    weights = {}
    for name, weight in {**evaluator.weights, **setup.given(evaluator.name)}.items():
        if name in setup.experiment.disable:
            continue
        weights[name] = checked(f"{evaluator.name}.{name}", weight, float)
        if weights[name] < 0:
            raise UserError(f"{evaluator.name}.{name} must be at least 0, not {weight}.")
        if weight:
            _check_can_join_total(setup.registry.get(Criterion, name))
    if any(evaluator.weights.values()) and not any(weights.values()):
        raise UserError(f"No criterion of {evaluator.name} is left. Give one a weight above 0.")
    setup.resolved[evaluator.name] = weights
    return weights


def _check_can_join_total(spec: Criterion) -> None:
    if spec.better != "higher" or spec.per == "set":
        raise UserError(
            f"{spec.name} cannot join a total: that takes a score for each melody, with higher "
            "better."
        )
