"""Finds, for each generated melody, the real excerpt that is most like it in all but its music.

This is nearest-neighbour matching without replacement, on the traits that could give a set away.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from attrs import evolve

from melodyfw import QUARTER, Melodies, Melody
from melodyfw.errors import counted
from melodyfw.music.families import families
from melodyfw.music.time import quarters_text
from melodyfw_survey.excerpts import Excerpt, Section, cut_excerpts, sections_of, whole_excerpts
from melodyfw_survey.traits import (
    Traits,
    felt_meter,
    fingerprint,
    key_of,
    melody_traits,
    meter_of,
)

_SECTIONS_TRIED = 120
"""For each generated melody. More would match better, and take longer."""

# What each difference costs. One unit is about as easy to hear as two semitones of register.
_PER_DOUBLED_LENGTH = 30.0
_PER_DOUBLED_LAST_NOTE = 3.0
_PER_SEMITONE_OF_REGISTER = 0.5
_PER_SEMITONE_OF_LAST_NOTE = 0.4
_PER_SEMITONE_OF_EXTREMES = 0.15
_ALL_SILENCE = 20.0
_OTHER_UPBEAT = 4.0
_OTHER_OPENING_NOTE = 2.0
_OTHER_ENDING = 6.0
_OTHER_LAST_BEAT = 2.0
_STARTS_MID_PHRASE = 1.0
_NOT_WHOLE = 10.0
_CLOSES_MID_STRAIN = 2.0


class Clip(NamedTuple):
    """A melody as it will be heard."""

    number: int
    """In its set, from 1."""
    melody: Melody
    changes: tuple[str, ...] = ()


class _Source(NamedTuple):
    number: int
    family: int
    tune: Melody
    section: Section


class Matcher:
    """Hands out excerpts of some tunes. It repeats no excerpt, and no family until it must."""

    def __init__(self, tunes: Melodies, numbers: Sequence[int], rng: np.random.Generator) -> None:
        self._rng = rng
        self._sources = [
            _Source(number, family, tune, section)
            for number, family, tune in zip(numbers, families(tunes).tolist(), tunes, strict=True)
            for section in sections_of(tune)
        ]
        self._uses: Counter[int] = Counter()
        self._taken: list[Excerpt] = []
        self._heard: set[tuple[tuple[int, int], ...]] = set()

    def avoid(self, melody: Melody) -> None:
        """Keeps out any excerpt that is this melody, which another set plays."""
        self._heard.add(fingerprint(melody.notes))

    def usual_length(self, target: Melody) -> float:
        """The median length, in ticks, of the tunes nearest to this melody in metre and mode."""
        nearest = min(_style_gap(source.section, target) for source in self._sources)
        longest: dict[int, int] = {}
        for source in self._sources:
            if _style_gap(source.section, target) == nearest:
                ticks = _span(source.section.melody)
                longest[source.number] = max(ticks, longest.get(source.number, 0))
        return float(np.median(list(longest.values())))

    def match(self, target: Melody) -> Clip | None:
        """The nearest excerpt, in the target's key and register. None if all are used."""
        wanted = melody_traits(target)
        for sources in self._in_order_of_preference(target):
            options = [
                (_distance(excerpt, target, wanted), source, excerpt)
                for source in sources
                for excerpt in _excerpts(source.section, target.notes[0].onset, _span(target))
            ]
            options.sort(key=lambda option: option[0])
            for _, source, excerpt in options:
                if self._is_new(excerpt):
                    self._uses[source.family] += 1
                    self._taken.append(excerpt)
                    self._heard.add(fingerprint(excerpt.notes))
                    shift = _shift(excerpt, target, wanted)
                    return _clip(source.number, source.tune, excerpt, shift)
        return None

    def _in_order_of_preference(self, target: Melody) -> Iterator[list[_Source]]:
        """The same metre and mode come first, then enough length, then the least used family."""
        ranks: dict[tuple[int, bool, int], list[_Source]] = {}
        for place in self._rng.permutation(len(self._sources)).tolist():
            source = self._sources[place]
            too_short = much_longer(_span(target), _span(source.section.melody))
            rank = (_style_gap(source.section, target), too_short, self._uses[source.family])
            ranks.setdefault(rank, []).append(source)
        for rank in sorted(ranks):
            sources = iter(ranks[rank])
            while some := list(islice(sources, _SECTIONS_TRIED)):
                yield some

    def _is_new(self, excerpt: Excerpt) -> bool:
        if fingerprint(excerpt.notes) in self._heard:
            return False
        return not any(excerpt.overlaps(other) for other in self._taken)


def much_longer(ticks: float, other: float) -> bool:
    """Whether the first length is over a quarter more than the second."""
    return ticks > 1.25 * other


def shortened(clip: Clip, limit: float) -> Clip:
    """The clip, cut to about `limit` ticks if it is much longer. It keeps its kind of ending."""
    melody = clip.melody
    if not much_longer(_span(melody), limit):
        return clip
    bar = meter_of(melody).bar
    ticks = max(round(limit / bar), 1) * bar
    wanted = melody_traits(melody)._replace(length=ticks / QUARTER)
    options = [
        excerpt
        for section in sections_of(melody)
        for excerpt in _excerpts(section, melody.notes[0].onset, ticks)
    ]
    best = min(options, key=lambda excerpt: _distance(excerpt, melody, wanted))
    return _clip(clip.number, melody, best, shift=0)


def released_with(clip: Clip, other: Melody) -> Clip:
    """The clip with its last note let go early, if both it and the clip outlast the other's.

    A tune with an upbeat closes short of the bar line, where a generated melody fills the bar.
    """
    *notes, last = clip.melody.notes
    excess = min(_span(clip.melody) - _span(other), last.duration - other.notes[-1].duration)
    if excess <= 0:
        return clip
    melody = evolve(clip.melody, notes=[*notes, last._replace(duration=last.duration - excess)])
    lengths = f"{quarters_text(last.duration)} to {quarters_text(last.duration - excess)}"
    change = f"last note shortened from {lengths} quarter notes"
    return Clip(clip.number, melody, (*clip.changes, change))


def _span(melody: Melody) -> int:
    return melody.end - melody.notes[0].onset


def _style_gap(section: Section, target: Melody) -> int:
    """0 for the same metre and mode, 1 for another mode, and 2 or 3 for another metre."""
    gap = 0
    if felt_meter(section.melody) != felt_meter(target):
        gap += 2
    if key_of(section.melody).mode != key_of(target).mode:
        gap += 1
    return gap


def _excerpts(section: Section, offset: int, ticks: int) -> list[Excerpt]:
    return [*whole_excerpts(section, ticks), *cut_excerpts(section, offset, ticks)]


def _shift(excerpt: Excerpt, target: Melody, wanted: Traits) -> int:
    """Semitones to the target's tonic, in the octave nearest to its register."""
    up = (key_of(target).tonic - key_of(excerpt.section.melody).tonic) % 12
    octaves = round((wanted.register - excerpt.traits.register - up) / 12)
    shift = up + 12 * octaves
    if excerpt.traits.lowest + shift < 0 or excerpt.traits.highest + shift > 127:
        return 0
    return shift


def _distance(excerpt: Excerpt, target: Melody, wanted: Traits) -> float:
    found = excerpt.traits
    shift = _shift(excerpt, target, wanted)
    cost = _PER_DOUBLED_LENGTH * abs(math.log2(found.length / wanted.length))
    cost += _PER_DOUBLED_LAST_NOTE * abs(math.log2(found.last_length / wanted.last_length))
    cost += _PER_SEMITONE_OF_REGISTER * abs(found.register + shift - wanted.register)
    cost += _PER_SEMITONE_OF_LAST_NOTE * abs(found.last_pitch + shift - wanted.last_pitch)
    cost += _PER_SEMITONE_OF_EXTREMES * abs(found.lowest + shift - wanted.lowest)
    cost += _PER_SEMITONE_OF_EXTREMES * abs(found.highest + shift - wanted.highest)
    cost += _ALL_SILENCE * abs(found.silence - wanted.silence)
    if found.upbeat != wanted.upbeat:
        cost += _OTHER_UPBEAT
    if found.opens_on_triad != wanted.opens_on_triad:
        cost += _OTHER_OPENING_NOTE
    if found.ends_on_tonic != wanted.ends_on_tonic:
        cost += _OTHER_ENDING
    if not excerpt.on_phrase:
        cost += _STARTS_MID_PHRASE
    if found.ends_on_strong_beat != wanted.ends_on_strong_beat:
        cost += _OTHER_LAST_BEAT
    # A short tonic on a weak beat is no full close, and would stand out beside real ones.
    settles = wanted.ends_on_strong_beat or wanted.last_length >= 2
    target_closes = wanted.ends_on_tonic and wanted.last_length >= 1 and settles
    if target_closes and not excerpt.whole:
        cost += _NOT_WHOLE
    if wanted.ends_on_tonic and not excerpt.ends_strain:
        cost += _CLOSES_MID_STRAIN
    return cost


def _clip(number: int, tune: Melody, excerpt: Excerpt, shift: int) -> Clip:
    """The excerpt as a melody of its own, with an account of how it differs from the tune."""
    section = excerpt.section
    origin = excerpt.notes[0].onset // section.bar * section.bar
    melody = evolve(
        section.melody,
        notes=[(pitch + shift, onset - origin, held) for pitch, onset, held in excerpt.notes],
        key=key_of(section.melody).transposed(shift),
    )
    changes = []
    if len(melody.notes) < len(tune.notes) or _span(melody) < _span(tune):
        first, last = excerpt.bars()
        manner = "as whole phrases" if excerpt.whole else "and cut off there"
        changes.append(f"taken from bar {first} to bar {last}, {manner}")
    if shift:
        direction = "up" if shift > 0 else "down"
        changes.append(f"moved {direction} {counted(abs(shift), 'semitone')}, to {melody.key}")
    return Clip(number, melody, tuple(changes)) if changes else Clip(number, tune)
