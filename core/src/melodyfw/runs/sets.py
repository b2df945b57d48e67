"""The sets of melodies that a run compares: generated, or read from files and earlier runs."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from attrs import evolve, frozen

from melodyfw.errors import UserError
from melodyfw.files.sources import BUILTIN, is_glob, is_run, pinned
from melodyfw.files.text import format_notes
from melodyfw.music.batch import Melodies
from melodyfw.music.families import families
from melodyfw.music.key import Key
from melodyfw.music.melody import Melody
from melodyfw.plugins.judging import Reference
from melodyfw.plugins.protocols import Request, Sample
from melodyfw.plugins.specs import Generator
from melodyfw.runs.experiment import safe_label, split_label
from melodyfw.runs.holdout import LABEL, Split
from melodyfw.runs.model import Model, Recipe, load_model
from melodyfw.runs.request import make_request
from melodyfw.runs.sampling import Chunk, sampled_chunks
from melodyfw.runs.setup import Setup
from melodyfw.runs.stored import chunk_path, open_run, read_stored

_CHUNK = 8192
_GENERATING = (
    "generator",
    "model",
    "tokeniser",
    "count",
    "length",
    "bars",
    "meter",
    "tempo",
    "primer",
    "chords",
    "constraint",
)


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
        return cls(label, [Chunk(len(part), partial(_in_key, part, key)) for part in parts], about)


@frozen
class Sets:
    sets: list[MelodySet]
    corpus: Melodies | None
    corpus_name: str
    settings: dict[str, Any]
    """The experiment's settings that were resolved on the way."""
    split: Split | None
    request: Request | None = None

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


def recipes_of(setup: Setup) -> list[Recipe]:
    asked = setup.experiment
    names = asked.generator or (() if asked.model else setup.registry.defaults(Generator))
    if not names and not asked.model:
        known = ", ".join(spec.name for spec in setup.registry.all(Generator))
        raise UserError(f"Name a generator with --generator. Installed: {known or 'none'}.")
    return [Recipe.named(setup, name) for name in names]


def load_corpus(
    setup: Setup, sources: Iterable[str], generators: Iterable[Generator] = ()
) -> tuple[Melodies, str, tuple[str, ...]]:
    """The tunes, their name, and sources that mean the same from any folder."""
    usual = "folk" if any(spec.in_bars for spec in generators) else "minuet"
    sources = list(sources) or [BUILTIN + usual]
    name = ", ".join(source.removeprefix(BUILTIN) for source in sources)
    return setup.reading(sources).required(sources), name, tuple(_pin(setup, s) for s in sources)


def _pin(setup: Setup, source: str) -> str:
    return source if source in setup.inputs else pinned(source)


def generated_sets(setup: Setup, recipes: list[Recipe], seed: int) -> Sets:
    asked, (saved, files) = setup.experiment, _saved_models(setup)
    check_distinct([recipe.label for recipe in (*recipes, *(model.recipe for model in saved))])
    for name in ("tokeniser", "only", "held_out") if not recipes else ():
        if getattr(asked, name):
            raise UserError(
                f"A saved model is already trained. Give --{name.replace('_', '-')} to melodyfw "
                "train."
            )
    generators = [recipe.generator for recipe in (*recipes, *(model.recipe for model in saved))]
    if asked.corpus or not saved:
        corpus, name, sources = load_corpus(setup, asked.corpus, generators)
        split = Split.of(corpus, asked.held_out)
    else:
        corpus, name, sources, split = saved[0].corpus, saved[0].corpus_name, (), saved[0].split
        if len({model.corpus.digest() for model in saved}) > 1:
            raise UserError("The models learnt from different tunes. Name a --corpus to judge by.")
    if any(
        m.corpus.digest() == corpus.digest() and (split.held > m.split.held).any() for m in saved
    ):
        raise UserError(
            "A saved model learnt from tunes that this run holds out. Give both the same "
            "--held-out."
        )
    usual = (saved[0].key, saved[0].meter) if saved else None
    request = make_request(setup, corpus, generators, usual)
    models = [recipe.fit(corpus, split, name, request.key, request.meter) for recipe in recipes]
    for model in (model.suited_to(request) for model in saved):
        elsewhere = f"; from {model.corpus_name}, not the corpus above" * (
            model.corpus_name != name
        )
        models.append(evolve(model, selection=model.selection + elsewhere))
    settings = {
        "generator": asked.generator or tuple(recipe.label for recipe in recipes),
        "model": files,
        "corpus": sources,
        "count": request.count,
        "length": request.length,
        "bars": request.bars,
        "key": str(request.key),
        "meter": str(request.meter),
        "tempo": request.tempo if request.tempo_is_given else None,
        "primer": request.primer and format_notes(_as_given(request, asked.chords)),
        "seed": seed,
        "held_out": asked.held_out if recipes or asked.corpus else None,
    }
    return Sets(
        [_sampled(model, request, seed) for model in models], corpus, name, settings, split, request
    )


def _as_given(request: Request, chords: str | None) -> Melody:
    """The primer, with the chords that came with it."""
    assert request.primer
    own = request.chords.chords if request.chords and not chords else ()
    return evolve(request.primer, chords=own)


def _saved_models(setup: Setup) -> tuple[list[Model], tuple[str, ...]]:
    """A model goes by the label that it was trained under or, if that is taken, by its file."""
    named = [split_label(text) for text in setup.experiment.model]
    models = [setup.inputs.get(path) or load_model(path, setup.registry) for _, path in named]
    taken = Counter(model.recipe.label for model in models)
    taken.update(split_label(text)[0] or text for text in setup.experiment.generator)
    labelled, files = [], []
    for (label, path), model in zip(named, models, strict=True):
        own = model.recipe.label
        label = label or safe_label(own if taken[own] == 1 else Path(path).stem)
        labelled.append(evolve(model, recipe=evolve(model.recipe, label=label)))
        files.append(f"{label}={_pin(setup, path)}")
    return labelled, tuple(files)


def _sampled(model: Model, request: Request, seed: int) -> MelodySet:
    about = model.recipe.to_json()
    about |= {"trained_on": model.trained_on, "of": len(model.corpus), "selection": model.selection}
    label = about.pop("label")
    return MelodySet(label, sampled_chunks(model, request, seed), about, model)


def scored_sets(setup: Setup, seed: int) -> Sets:
    asked = setup.experiment
    if extra := [name for name in _GENERATING if getattr(asked, name)]:
        raise UserError(f"Scoring generates nothing, so it takes no {extra[0]}.")
    key = Key.parse(asked.key) if asked.key is not None else None
    corpus, name, sources = load_corpus(setup, asked.corpus) if asked.corpus else (None, "", ())
    named = [split_label(text) for text in asked.score]
    sets, paths, share = [], [], asked.held_out
    for (given, path), label in zip(named, _labels(named), strict=True):
        if is_run(path):
            run = open_run(path)
            if corpus is None and (corpus := run.corpus()) is not None:
                name = run.manifest["corpus"]["name"]
                share = run.manifest["corpus"]["held_out_share"] if share is None else share
            prefix = f"{label}-" if given or len(named) > 1 else ""
            for inner, about in ((name, run.manifest["sets"][name]) for name in run.entrants):
                chunks = [
                    Chunk(count, partial(_stored, chunk_path(run.folder, inner, number), key))
                    for number, count in enumerate(about["chunks"])
                ]
                model = stored_model(run.folder, inner, setup)
                sets.append(MelodySet(safe_label(prefix + inner), chunks, {"source": path}, model))
            paths.append(f"{label}={pinned(path)}" if prefix else pinned(path))
            continue
        sets.append(
            MelodySet.of(label, setup.reading([path]).required([path]), {"source": path}, key)
        )
        paths.append(f"{label}={_pin(setup, path)}")
    check_distinct([one.label for one in sets])
    settings = {"score": tuple(paths), "corpus": sources, "seed": seed, "held_out": share}
    return Sets(sets, corpus, name, settings, Split.of(corpus, share) if corpus else None)


def _labels(named: list[tuple[str, str]]) -> list[str]:
    """The last part of each path, with as many parts before it as it takes to tell them apart."""
    paths = [Path(path.removeprefix(BUILTIN)).resolve() for _, path in named]
    parts = [[p for p in (*path.parent.parts, path.stem) if not is_glob(p)] for path in paths]
    for depth in range(1, 5):
        labels = [safe_label("-".join(names[-depth:])) for names in parts]
        if len({label.casefold() for label in labels}) == len(labels):
            break
    else:
        labels = [safe_label(path.name) for path in paths]
    return [given or label for (given, _), label in zip(named, labels, strict=True)]


def check_distinct(labels: list[str]) -> None:
    label, uses = Counter(label.casefold() for label in labels).most_common(1)[0]
    if LABEL in map(str.casefold, labels):
        raise UserError(
            f"{LABEL} is the label of the real tunes. Give another, as in ours={LABEL}."
        )
    if uses > 1:
        raise UserError(f"Two sets are called {label}. Label one, as in other={label}.")


def stored_model(folder: Path, label: str, setup: Setup) -> Model | None:
    """None for melodies from outside, or if the model's plugin is gone."""
    try:
        return load_model(folder / f"models/{label}.npz", setup.registry)
    except UserError:
        return None


def _stored(path: Path, key: Key | None) -> Sample:
    return _in_key(read_stored(path, "melodies"), key)


def _in_key(melodies: Melodies, key: Key | None) -> Sample:
    stated = partial(evolve, key=key, key_estimated=False)
    return Sample(melodies.with_headers(stated) if key else melodies)
