"""The sets of melodies that a run compares: generated, or read from files and earlier runs."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve, frozen

from melodyfw.errors import UserError
from melodyfw.music.batch import Melodies
from melodyfw.music.families import families
from melodyfw.music.key import Key
from melodyfw.plugins.judging import Reference
from melodyfw.plugins.protocols import Sample
from melodyfw.request import Request
from melodyfw.runs.holdout import LABEL, Split
from melodyfw.runs.model import Model
from melodyfw.runs.recipe import Recipe
from melodyfw.runs.sampling import Chunk, sampled_chunks

_CHUNK = 8192


@frozen
class MelodySet:
    label: str
    chunks: list[Chunk]
    about: dict[str, Any]
    """Where it came from, for the manifest."""
    model: Model | None = None

    @classmethod
    def of(
        cls, label: str, melodies: Melodies, about: dict[str, Any], key: Key | None = None
    ) -> "MelodySet":
        parts = [melodies[start : start + _CHUNK] for start in range(0, len(melodies), _CHUNK)]
        return cls(label, [Chunk(len(part), partial(in_key, part, key)) for part in parts], about)


class Entrant(NamedTuple):
    """A model that is yet to be trained, or to be suited to the request."""

    recipe: Recipe
    train: Callable[[], Model]


@frozen
class Sets:
    sets: list[MelodySet]
    corpus: Melodies | None
    corpus_name: str
    settings: dict[str, Any]
    """The experiment's settings that were resolved on the way."""
    split: Split | None
    request: Request | None = None
    entrants: Sequence[Entrant] = ()

    def trained(self, stored: Callable[[str], Model | None]) -> "Sets":
        """With a set for each entrant. A model that is `stored` is not trained again."""
        sets = [
            _sampled(stored(recipe.label) or train(), self.request, self.settings["seed"])
            for recipe, train in self.entrants
            if self.request
        ]
        return evolve(self, sets=[*self.sets, *sets], entrants=()).unseen()

    @property
    def given(self) -> int:
        return len(self.request.primer.notes) if self.request and self.request.primer else 0

    def reference(self, one: MelodySet) -> Reference:
        """Melodies from outside may have been learnt from the whole corpus, held-out tunes too."""
        if self.corpus is None or self.split is None:
            scored = (chunk.make().melodies for one in self.sets for chunk in one.chunks)
            return Reference(Melodies.join(list(scored)))
        kept = self.split.training(self.corpus)
        if "real" in one.about:
            return Reference(self.corpus, kept)
        learnt = one.model.split.training(one.model.corpus) if one.model else self.corpus
        return Reference(self.corpus, learnt, None if learnt == kept else kept, self.given)

    def unseen(self) -> "Sets":
        """A tune that any of the models learnt is not held out, whichever corpus it came in."""
        corpus, split = self.corpus, self.split
        for model in (one.model for one in self.sets if one.model):
            if (
                corpus
                and split
                and split.held.any()
                and (learnt := model.split.training(model.corpus)) != split.training(corpus)
            ):
                kin = families(Melodies.join([corpus, learnt]))
                split = split._replace(
                    held=split.held & ~np.isin(kin[: len(corpus)], kin[len(corpus) :])
                )
        return evolve(self, split=split)


def _sampled(model: Model, request: Request, seed: int) -> MelodySet:
    about = model.recipe.to_json()
    about |= {"trained_on": model.trained_on, "of": len(model.corpus), "selection": model.selection}
    label = about.pop("label")
    return MelodySet(label, sampled_chunks(model, request, seed), about, model)


def check_distinct(labels: list[str]) -> None:
    label, uses = Counter(label.casefold() for label in labels).most_common(1)[0]
    if LABEL in map(str.casefold, labels):
        raise UserError(
            f"{LABEL} is the label of the real tunes. Give another, as in ours={LABEL}."
        )
    if uses > 1:
        raise UserError(f"Two sets are called {label}. Label one, as in other={label}.")


def in_key(melodies: Melodies, key: Key | None) -> Sample:
    """The melodies under a key that the user gave, which holds from start to end."""
    stated = partial(evolve, key=key, key_estimated=False, key_changes=())
    return Sample(melodies.with_headers(stated) if key else melodies)
