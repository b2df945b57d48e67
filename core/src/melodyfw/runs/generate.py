"""The generate stage: a model's melodies, in chunks that workers draw.

The random stream of a chunk depends on the seed, the label and the chunk's number alone.
"""

import hashlib
import secrets
from functools import partial

import numpy as np
from attrs import evolve

from melodyfw.errors import UserError, at, counted
from melodyfw.models import FreeSampler, OpensWithPickup
from melodyfw.music.batch import Melodies
from melodyfw.music.chords import Chord
from melodyfw.music.melody import Header
from melodyfw.music.passages import Passages
from melodyfw.plugins.protocols import Prepares, Sample, Sampler
from melodyfw.plugins.specs import Generator
from melodyfw.request import MaxCopy, Request, first_breach
from melodyfw.request.request import no_criteria
from melodyfw.runs.experiment import Experiment
from melodyfw.runs.manifest import Generated, record_of
from melodyfw.runs.model import Model
from melodyfw.runs.sets import MelodySet, numbered_chunks

_NOTES_IN_A_CHUNK = 1 << 17
_NOTES_IN_A_FULL_BAR = 8
_SMALLEST_CHUNK = 64
_NEW_SEEDS = 10**9


def seed_of(experiment: Experiment) -> int:
    """The experiment's seed or, if it has none, a new one."""
    return secrets.randbelow(_NEW_SEEDS) if experiment.seed is None else experiment.seed


def chunk_size(request: Request, generator: Generator) -> int:
    """The number of melodies in each chunk but the last."""
    notes = request.length or _NOTES_IN_A_FULL_BAR * (request.bars or 1)
    return min(max(_SMALLEST_CHUNK, _NOTES_IN_A_CHUNK // notes), generator.chunk)


def generated_set(model: Model, request: Request, seed: int) -> MelodySet:
    """Prepares the request, which refuses one that cannot be met, and divides it into chunks."""
    label = model.recipe.label
    request = request_for(model, request)
    with at(label):
        sampler = _sampler(model, request)
    size = chunk_size(request, model.recipe.generator)
    request = evolve(request, criterion=no_criteria, decoder=None)  # these are not for workers
    parts = []
    for number, start in enumerate(range(0, request.count, size)):
        part = evolve(request, count=min(size, request.count - start))
        parts.append((part.count, partial(_sample, sampler, part, seed, label, number)))
    return MelodySet(label, numbered_chunks(label, parts), _origin(model), model)


def _origin(model: Model) -> Generated:
    tunes = {"trained_on": model.trained_on, "of": len(model.corpus), "selection": model.selection}
    return record_of(Generated, model.recipe.to_json() | tunes)


def request_for(model: Model, request: Request) -> Request:
    """The request with what depends on the model: its own pickup, and the tunes not to copy."""
    fitted = model.sampler
    if isinstance(fitted, OpensWithPickup) and fitted.wants_pickup() and not request.primer:
        request = evolve(request, origin=request.meter.bar)
    limit = request.constraint(MaxCopy)
    if not limit:
        return request
    tunes = Melodies.join([model.corpus, model.tunes]) if limit.any_key else model.tunes
    filled = evolve(limit, passages=Passages.of(tunes, limit.notes + 1, limit.any_key))
    constraints = tuple(filled if one is limit else one for one in request.constraints)
    return evolve(request, constraints=constraints)


def _sampler(model: Model, request: Request) -> Sampler:
    """A generator may write by itself. A note model is decoded, or with no constraints sampled."""
    fitted = model.sampler
    if isinstance(fitted, Prepares):
        return fitted.prepare(request)
    if isinstance(fitted, Sampler):
        is_plain = not request.constraints and model.recipe.temperature is None
        if is_plain or not model.note_model:
            return fitted
    adjusted = model.adjusted(request)
    if not request.constraints:
        return FreeSampler(adjusted)
    assert request.decoder, "a request with constraints and no decoder was refused"
    decoded: Sampler = request.decoder(adjusted, request)
    return decoded


def _sample(sampler: Sampler, request: Request, seed: int, label: str, number: int) -> Sample:
    name = int.from_bytes(hashlib.sha256(label.encode()).digest()[:8])
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(name, number)))
    with at(label):
        result = sampler.sample(request, rng)
        sample = result if isinstance(result, Sample) else Sample(Melodies.of(result))
    _check(sample.melodies, request, label)

    def complete(header: Header) -> Header:
        return evolve(
            header,
            key=header.key or request.key,
            meter=header.meter or request.meter,
            tempo=header.tempo or request.tempo,
        )

    melodies = _with_chords(sample.melodies.with_headers(complete), request)
    return evolve(sample, melodies=_without_empty_pickups(melodies, request))


def _check(melodies: Melodies, request: Request, label: str) -> None:
    if len(melodies) != request.count:
        raise UserError(
            f"{label} is faulty: it was asked for {counted(request.count, 'melody')}, and wrote "
            f"{len(melodies):,}."
        )
    breach = first_breach(melodies, request)
    if breach:
        raise UserError(
            f"{label} is faulty: one of its melodies breaks {breach.rule} with {breach.place}. It "
            "must obey all that it supports. request.melody keeps to the length and the primer."
        )


def _with_chords(melodies: Melodies, request: Request) -> Melodies:
    """The requested chords go with each melody, for as long as it lasts."""
    if not request.chords:
        return melodies
    ends = melodies.by_melody(melodies.onsets + melodies.durations).last(0).clip(request.ticks or 0)
    chords = request.chords_until(int(ends.max()))
    heard = np.searchsorted([chord.onset for chord in chords], ends)
    return melodies.with_each(heard, lambda header, count: evolve(header, chords=chords[:count]))


def _without_empty_pickups(melodies: Melodies, request: Request) -> Melodies:
    """A melody that was offered a pickup and took none begins with its first full bar."""
    if request.primer or not request.origin:
        return melodies
    shifts = request.origin * (melodies.by_melody(melodies.onsets).first(0) >= request.origin)

    def moved(header: Header, ticks: int) -> Header:
        chords = {max(onset - ticks, 0): name for name, onset in header.chords}
        return evolve(header, chords=tuple(Chord(name, onset) for onset, name in chords.items()))

    onsets = melodies.onsets - np.repeat(shifts, melodies.lengths)
    return evolve(melodies.with_each(shifts, moved), onsets=onsets)
