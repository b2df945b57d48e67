"""Seeded chunks of melodies. A chunk depends on the seed, the label and its number alone."""

import hashlib
import secrets
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from attrs import evolve

from melodyfw.errors import UserError, at, counted
from melodyfw.music.batch import Melodies
from melodyfw.music.melody import Header
from melodyfw.plugins.protocols import Request, Sample, Sampler, no_criteria
from melodyfw.plugins.specs import Generator
from melodyfw.runs.model import Model

_CHUNK_NOTES = 1 << 17


class Chunk(NamedTuple):
    """Melodies that are made, or loaded, only when a worker asks for them."""

    count: int  # type: ignore[assignment]
    make: Callable[[], Sample]


def new_seed() -> int:
    return secrets.randbelow(10**9)


def chunk_size(request: Request, generator: Generator) -> int:
    notes = request.length or 8 * (request.bars or 1)
    return min(max(64, _CHUNK_NOTES // notes), generator.chunk)


def sampled_chunks(model: Model, request: Request, seed: int) -> list[Chunk]:
    sampler, label = model.sampler, model.recipe.label
    if hasattr(sampler, "prepare"):
        with at(label):
            sampler = sampler.prepare(request)
    size = chunk_size(request, model.recipe.generator)
    request = evolve(request, criterion=no_criteria)  # not for workers
    counts = [min(size, request.count - start) for start in range(0, request.count, size)]
    return [
        Chunk(count, partial(_sample, sampler, evolve(request, count=count), seed, label, number))
        for number, count in enumerate(counts)
    ]


def _sample(sampler: Sampler, request: Request, seed: int, label: str, number: int) -> Sample:
    name = int.from_bytes(hashlib.sha256(label.encode()).digest()[:8])
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(name, number)))
    result = sampler.sample(request, rng)
    sample = result if isinstance(result, Sample) else Sample(Melodies.of(result))
    melodies = sample.melodies
    wrong_length = request.length and (melodies.lengths != request.length).any()
    too_long = request.ticks and (melodies.onsets + melodies.durations > request.ticks).any()
    if len(melodies) != request.count or wrong_length or too_long:
        size = f"{request.length} notes" if request.length else f"at most {request.bars} bars"
        raise UserError(
            f"{label} is faulty: it was asked for {counted(request.count, 'melody')} of {size}, "
            "and "
            "wrote another count or length. Its sample can leave the length to request.melody."
        )

    def complete(header: Header) -> Header:
        key, meter = header.key or request.key, header.meter or request.meter
        return evolve(header, key=key, meter=meter, tempo=header.tempo or request.tempo)

    return evolve(sample, melodies=_with_chords(melodies.with_headers(complete), request))


def _with_chords(melodies: Melodies, request: Request) -> Melodies:
    """The requested chords go with each melody, for as long as it lasts."""
    if not request.chords:
        return melodies
    ends = melodies.by_melody(melodies.onsets + melodies.durations).last(0).clip(request.ticks or 0)
    chords = request.chords.until(int(ends.max()))
    heard = np.searchsorted([chord.onset for chord in chords], ends)
    return melodies.with_each(heard, lambda header, count: evolve(header, chords=chords[:count]))
