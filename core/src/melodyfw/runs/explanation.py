"""Goes back to a stored run: why each note was written, and what it cost."""

from functools import cache, cached_property, partial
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
from melodyfw.runs.criteria import ConfiguredCriterion, Scorer
from melodyfw.runs.model import Model
from melodyfw.runs.model_storage import find_model
from melodyfw.runs.request import make_request
from melodyfw.runs.score import reference_for
from melodyfw.runs.setup import Setup
from melodyfw.runs.stored import Run


class Explanation(NamedTuple):
    """Why each note of a melody was written, its scores, and the notes that cost it points."""

    melody: Melody
    reasons: list[Reason]
    """One for each note; none if the melody came from outside, or its generator gives none."""
    scores: dict[str, float]
    blames: dict[str, Blame]

    def note_names(self) -> list[str]:
        """Each note as it is typed, such as G4:1."""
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


class Explainer:
    """A run's criteria and models, set up again as they were, if they are still installed."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.scorer = cache(self._scorer)

    @cached_property
    def setup(self) -> Setup:
        """The run's experiment, with the plugins that are installed now."""
        return Setup(self.run.experiment, self.run.plugins)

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
        assert self.run.manifest.request
        pickup_bar = self.run.manifest.request.pickup_bar
        generators = [model.recipe.generator]
        return make_request(self.setup, model.corpus, generators, pickup_bar=pickup_bar)

    def _scorer(self, label: str) -> Scorer:
        installed = {spec.name: spec for spec in self.setup.registry.all(Criterion)}
        specs = [installed[name] for name in self.run.manifest.criteria if name in installed]
        criteria = tuple(ConfiguredCriterion(spec, self.setup.options(spec)) for spec in specs)
        scorer = Scorer(criteria, self.run.manifest.evaluators).per("melody")
        return scorer.calibrated(cache(partial(self._reference, label)))

    def _reference(self, label: str) -> Reference:
        """What the run calibrated its criteria on, for this set."""
        run = self.run
        corpus = run.corpus()
        if corpus is None or run.split is None:
            return Reference(Melodies.join([run.melodies(one) for one in run.own_labels]))
        if label not in run.own_labels:
            return Reference(corpus, run.split.training(corpus))
        model = self.model(label)
        primer = self._request(model).primer if model else None
        primer_notes = len(primer.notes) if primer else 0
        return reference_for(corpus, run.split, run.training_tunes(label), primer_notes)

    def measure(self, label: str, melodies: Melodies) -> dict[str, Floats]:
        """Scores other melodies as the run scored this set."""
        scorer = self.scorer(label)
        for measure in self.run.measures:
            if measure.name not in scorer.columns:
                raise UserError(
                    f"This takes the run's criterion {measure.name}, whose plugin is not installed."
                )
        return scorer(melodies)

    def describe(self, label: str) -> str:
        """The set's model as text, if it can be read."""
        model = self.model(label)
        return model.sampler.describe() if model and isinstance(model.sampler, Describes) else ""

    def explain(self, label: str, number: int) -> Explanation:
        """`number` counts from 1, as scores.csv and the saved files do."""
        melody = self.run.melody(label, number)
        batch = Melodies.of(melody)
        model = self.model(label)
        reasons = reasons_for(model, melody, self._request(model)) if model else []
        blames = {}
        for criterion in self.scorer(label).criteria:
            spec = criterion.spec
            if spec.blame:
                blames[spec.name] = spec.load(spec.blame)(batch, criterion.settings)
        scores = {
            name: float(column[number - 1]) for name, column in self.run.scores[label].items()
        }
        return Explanation(melody, reasons, scores, blames)
