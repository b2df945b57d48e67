"""A trained model: a fitted generator, with the recipe and the corpus that made it."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from attrs import evolve, field, frozen

from melodyfw.errors import UserError, at
from melodyfw.files import archive
from melodyfw.files.locations import without_folders
from melodyfw.files.output import write_new
from melodyfw.models import AdjustedModel, NoteModel
from melodyfw.models.one_at_a_time import as_note_model
from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.music.melody import Header, Melody
from melodyfw.music.time import Meter
from melodyfw.plugins.options import settings_of
from melodyfw.plugins.protocols import Predicts, Prepares, Remarks, Sampler, Training
from melodyfw.request import Request
from melodyfw.runs.capabilities import is_note_model
from melodyfw.runs.experiment import Experiment
from melodyfw.runs.information import Information
from melodyfw.runs.model_fields import NotData, put_together, take_apart, why_unfit, with_options
from melodyfw.runs.recipe import TEMPERATURE, Recipe
from melodyfw.runs.selection import select_tunes
from melodyfw.runs.setup import Setup, batch_of, with_objects_read
from melodyfw.runs.split import Split
from melodyfw.runs.stimuli import Listener, listen_to_stimuli, warn_of_learnt


@frozen(eq=False)
class Model:
    """A trained generator, with the recipe and the corpus that made it."""

    recipe: Recipe
    sampler: object = field(repr=False)
    """What the generator's `fit` gave."""
    corpus: Melodies
    split: Split = field(repr=False)
    corpus_name: str = field(converter=without_folders)
    key: Key
    meter: Meter
    trained_on: int
    selection: str
    """Which of the corpus's tunes those are, in words."""

    @cached_property
    def tunes(self) -> Melodies:
        """Those that it learnt from, moved to its key."""
        return select_tunes(self.split.training(self.corpus), self.key, self.meter)[0]

    @cached_property
    def note_model(self) -> NoteModel | None:
        """The generator under the note-model contract, or None if it writes whole melodies."""
        return as_note_model(self.sampler, Header(key=self.key, meter=self.meter))

    def adjusted(self, request: Request) -> AdjustedModel:
        """Its note model at its temperature, and in the register that the request calls for."""
        if not self.note_model:
            raise UserError("Its model has neither next_note, start nor sample.")
        temperature = self.recipe.temperature
        if temperature is None:
            temperature = settings_of(self.recipe.options).get(TEMPERATURE, 1)
        return AdjustedModel.for_request(self.note_model, self.tunes, request, temperature)

    def predict(
        self,
        melodies: Melodies | Melody | Iterable[Melody] | str | os.PathLike[str],
        distributions: bool = False,
        warn: bool = True,
    ) -> Information:
        """The information content of each note of some melodies, or of those at a path.

        They may be in any key or metre, or have none. For a mode or metre other than the model's,
        its recipe is fitted again to its corpus. With `distributions`, the result also keeps the
        probability of every pitch at every note. With `warn`, it names the melodies that the model
        has already learnt, which the result marks in any case.
        """
        check_can_predict(self.recipe)
        melodies = with_objects_read(melodies, lambda one: Setup(Experiment()).read_object(one))
        if isinstance(melodies, str | os.PathLike):
            melodies = Setup(Experiment()).corpus([os.fspath(melodies)])[0]
        corpus = self.split.training(self.corpus)
        result = listen_to_stimuli(batch_of(melodies), self._listener, corpus, distributions)
        if warn:
            warn_of_learnt(self.recipe.label, result)
        return result

    def _listener(self, mode: str, meter: Meter) -> Listener:
        key = Key(self.key.tonic, mode)
        if (mode, meter) not in self._listeners:
            model = fit_model(self.recipe, self.corpus, self.split, self.corpus_name, key, meter)
            self._listeners[mode, meter] = Listener(model.sampler, key, meter)
        return self._listeners[mode, meter]

    @cached_property
    def _listeners(self) -> dict[tuple[str, Meter], Listener]:
        """By mode and metre: this model, and those that have been fitted for others so far."""
        return {(self.key.mode, self.meter): Listener(self.sampler, self.key, self.meter)}

    def with_remark(self, remark: str) -> "Model":
        """With a few more words in its description."""
        return evolve(self, selection=f"{self.selection}; {remark}")

    def suited_to(self, request: Request) -> "Model":
        """This model, or for another key or metre the same recipe fitted again."""
        if (self.key, self.meter) == (request.key, request.meter):
            return self
        model = fit_model(
            self.recipe, self.corpus, self.split, self.corpus_name, request.key, request.meter
        )
        return model.with_remark("refitted for this key and metre")

    def with_sampling_options(self, given: Mapping[str, Any]) -> "Model":
        """With options changed that only affect sampling. Any other option is refused."""
        if not given:
            return self
        recipe = self.recipe.with_sampling_options(given)
        if recipe.options == self.recipe.options:
            return evolve(self, recipe=recipe)
        sampler = with_options(self.sampler, self.recipe.options, recipe.options)
        holds_options = sampler is not self.sampler
        core_applies_it = set(given) == {TEMPERATURE} and not isinstance(
            sampler, Sampler | Prepares
        )
        if holds_options or core_applies_it:
            return evolve(self, recipe=recipe, sampler=sampler)
        model = fit_model(recipe, self.corpus, self.split, self.corpus_name, self.key, self.meter)
        return model.with_remark("refitted with these options")

    def to_bytes(self) -> bytes:
        """The content of its file. A `UserError` names any field that cannot be stored."""
        try:
            fields = take_apart(self.sampler)
        except NotData as error:
            raise self._unsaveable(str(error)) from None
        content = {
            "recipe": self.recipe.to_json(),
            "version": self.recipe.generator.version,
            "sampler": fields,
            "corpus": self.corpus,
            "split": self.split,
            "corpus_name": self.corpus_name,
            "key": str(self.key),
            "meter": str(self.meter),
            "trained_on": self.trained_on,
            "selection": self.selection,
        }
        return archive.pack("model", content)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file for `load_model`, once it is sure to load. It never overwrites one."""
        data = self.to_bytes()
        try:
            put_together(archive.unpack("model", data)["sampler"], self.recipe)
        except Exception as error:
            raise self._unsaveable(f"it would not load again ({why_unfit(error)})") from error
        write_new(Path(path).expanduser(), data)

    def _unsaveable(self, reason: str) -> UserError:
        return UserError(f"The model of {self.recipe.generator.name} cannot be saved: {reason}.")


def can_predict(recipe: Recipe) -> bool:
    """Whether its generator gives probabilities for notes."""
    return is_note_model(recipe.generator) or issubclass(recipe.sampler_class(), Predicts)


def check_can_predict(recipe: Recipe) -> None:
    """Refuses a generator that gives no probabilities for notes."""
    if not can_predict(recipe):
        raise UserError(f"{recipe.generator.name} gives no probabilities for notes.")


def fit_model(
    recipe: Recipe, corpus: Melodies, split: Split, corpus_name: str, key: Key, meter: Meter
) -> Model:
    """Trains on the tunes that are not held out and that suit the key and metre."""
    training = split.training(corpus)
    held_out = corpus[split.held] if split.held.any() else None
    tunes, selection = select_tunes(training, key, meter)
    codec = None
    if recipe.tokeniser:
        codec = recipe.codec_class().fit(tunes, key, recipe.tokeniser_options)
    with at(recipe.label):
        sampler = recipe.sampler_class().fit(
            Training(tunes, key, meter, codec, training, held_out, recipe.seed), recipe.options
        )
    remarks = [selection]
    if held_out:
        remarks.append(f"{len(held_out):,} of the corpus held out")
    if isinstance(sampler, Remarks):
        remarks.append(sampler.remark)
    description = "; ".join(filter(None, remarks))
    return Model(recipe, sampler, corpus, split, corpus_name, key, meter, len(tunes), description)
