"""Goes back to a stored run: why each note was written, and what it cost."""

from functools import cache, cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from attrs import evolve

from melodyfw.errors import UserError
from melodyfw.models import OpensWithPickup, Reason, explain_notes
from melodyfw.music.bars import has_pickup
from melodyfw.music.batch import Melodies
from melodyfw.music.melody import Melody
from melodyfw.music.pitch import pitch_name
from melodyfw.music.ragged import Floats
from melodyfw.music.time import quarters_text
from melodyfw.plugins.judging import Blame, Reference
from melodyfw.plugins.protocols import Describes, Explains
from melodyfw.plugins.specs import Criterion
from melodyfw.request import Request
from melodyfw.runs.experiment import read_experiment
from melodyfw.runs.holdout import Split
from melodyfw.runs.model import Model
from melodyfw.runs.model_storage import find_model
from melodyfw.runs.request import make_request
from melodyfw.runs.scoring import Gauge, Scorer
from melodyfw.runs.sets import MelodySet, Sets
from melodyfw.runs.setup import Setup
from melodyfw.runs.stored import Run


class Explanation(NamedTuple):
    melody: Melody
    reasons: list[Reason]
    """One for each note; none if the melody came from outside, or its generator gives none."""
    scores: dict[str, float]
    blames: dict[str, Blame]

    def note_names(self) -> list[str]:
        signature = self.melody.key.signature if self.melody.key else 0
        return [
            f"{pitch_name(n.pitch, signature)}:{quarters_text(n.duration)}"
            for n in self.melody.notes
        ]


def reasons_for(model: Model, melody: Melody, request: Request) -> list[Reason]:
    """Why the model wrote each note of a melody. Empty if it cannot say."""
    fitted = model.sampler
    if isinstance(fitted, OpensWithPickup) and fitted.wants_pickup():
        request = evolve(request, origin=request.meter.bar if has_pickup(melody) else 0)
    if not isinstance(fitted, Explains):
        return explain_notes(model.adjusted(request), melody, request) if model.note_model else []
    reasons = list(fitted.explain(melody, request, model.tunes))
    if len(reasons) != len(melody.notes):
        raise UserError(f"{model.recipe.label} is faulty: it must give one reason for each note.")
    return reasons


_found_models: WeakKeyDictionary[Run, dict[str, tuple[Model | None, str]]] = WeakKeyDictionary()
"""Kept while a run is open, so that several reports refit a model, or warn of it, only once."""


class Hindsight:
    """A run's criteria and models, set up again as they were, if they are still installed."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.scorer = cache(self._scorer)

    @cached_property
    def setup(self) -> Setup:
        return Setup(read_experiment(self.run.folder / "experiment.toml"), self.run.plugins)

    def model(self, label: str) -> Model | None:
        """The model that wrote a set. None if it is missing, or the set came from outside."""
        return self._found(label)[0]

    def why_missing(self, label: str) -> str:
        """Why the model that wrote a set is missing. Empty if nothing is."""
        return self._found(label)[1]

    def _found(self, label: str) -> tuple[Model | None, str]:
        found = _found_models.setdefault(self.run, {})
        if label not in found:
            found[label] = find_model(self.run.folder, label, self.setup.registry)
        return found[label]

    def _request(self, model: Model) -> Request:
        # Release 0.1.0 did not record it, and counted the bar of a pickup as bar 1.
        pickup_bar = self.run.manifest["request"].get("pickup_bar", 1)
        generators = [model.recipe.generator]
        return make_request(self.setup, model.corpus, generators, pickup_bar=pickup_bar)

    def _scorer(self, label: str) -> Scorer:
        run = self.run

        def reference() -> Reference:
            if (corpus := run.corpus()) is None:
                return Reference(Melodies.join([run.melodies(one) for one in run.entrants]))
            split = Split.of(corpus, run.manifest["corpus"]["held_out_share"])
            each = {
                one: MelodySet(one, [], about, self.model(one))
                for one, about in run.manifest["sets"].items()
            }
            request = (
                self._request(model)
                if (model := self.model(label)) and run.manifest["request"]
                else None
            )
            if run.manifest["request"] and not self.setup.experiment.corpus:  # saved models only
                split = next((one.model.split for one in each.values() if one.model), split)
            return (
                Sets(list(each.values()), corpus, "", {}, split, request)
                .unseen()
                .reference(each[label])
            )

        specs = (spec for spec in self.setup.registry.all(Criterion) if spec.per == "melody")
        gauges = {
            s.name: Gauge(s, self.setup.options(s))
            for s in specs
            if s.name in run.manifest["criteria"]
        }
        kept = tuple(gauges[name] for name in run.manifest["criteria"] if name in gauges)
        return Scorer(kept, run.manifest["evaluators"], ()).calibrated(cache(reference))

    def measure(self, label: str, melodies: Melodies) -> dict[str, Floats]:
        """Scores other melodies as the run scored this set."""
        for name in (m.name for m in self.run.measures if m.name not in self.scorer(label).columns):
            raise UserError(
                f"This takes the run's criterion {name}, whose plugin is not installed."
            )
        return self.scorer(label)(melodies)

    def describe(self, label: str) -> str:
        """The set's model as text, if it can be read."""
        model = self.model(label)
        return model.sampler.describe() if model and isinstance(model.sampler, Describes) else ""

    def explain(self, label: str, number: int) -> Explanation:
        """`number` counts from 1, as scores.csv and the saved files do."""
        melody = self.run.melody(label, number)
        batch = Melodies.of(melody)
        model = self.model(label) if self.run.manifest["request"] else None
        reasons = reasons_for(model, melody, self._request(model)) if model else []
        blames = {
            spec.name: spec.load(spec.blame)(batch, settings)
            for spec, _, settings in self.scorer(label).criteria
            if spec.blame
        }
        scores = {
            name: float(column[number - 1]) for name, column in self.run.scores[label].items()
        }
        return Explanation(melody, reasons, scores, blames)
