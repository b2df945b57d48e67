"""Chords from the parts that are not the melody."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from melodyfw.files.midi.performance import Part
from melodyfw.music.chords import QUALITIES, Chord, name_chord
from melodyfw.music.quantise import snap
from melodyfw.music.ragged import Floats, Ints
from melodyfw.music.time import QUARTER

# What an estimate may call a chord, and how much less likely than a plain triad each is.
_ESTIMATED = {"": 0, "m": 0, "7": 0.06, "m7": 0.08, "maj7": 0.08, "dim": 0.08, "sus4": 0.08}
_BASS_BONUS, _CHANGE_COST = 0.25, 0.35
_MOST_BEATS = 20_000


def chords_of(parts: Sequence[Part], signature: int) -> tuple[tuple[Chord, ...], tuple[str, ...]]:
    """Block chords are named as they stand. From any other texture they are estimated."""
    if not parts:
        return (), ()
    order = np.argsort(np.concatenate([part.onsets for part in parts]), kind="stable")
    pitches, onsets, ends = (
        np.concatenate([getattr(part, name) for part in parts])[order]
        for name in ("pitches", "onsets", "ends")
    )
    if chords := _blocks(pitches, onsets, signature):
        return chords, ()
    if ends.max() < _MOST_BEATS and (chords := _estimate(pitches, onsets, ends, signature)):
        return chords, ("estimated the chords from the accompaniment",)
    return (), ()


@lru_cache(maxsize=4096)
def _name(mask: int, bass: int, signature: int) -> str | None:
    tones = frozenset(tone for tone in range(12) if mask >> tone & 1)
    return name_chord(tones, bass, signature) if len(tones) > 2 else None


def _blocks(pitches: Ints, onsets: Floats, signature: int) -> tuple[Chord, ...]:
    firsts = np.flatnonzero(np.diff(onsets, prepend=-1) > 0.06)
    masks = np.bitwise_or.reduceat(1 << pitches % 12, firsts).tolist()
    basses = (np.minimum.reduceat(pitches, firsts) % 12).tolist()
    names = [_name(mask, bass, signature) for mask, bass in zip(masks, basses, strict=True)]
    if names.count(None) > 0.1 * len(names):
        return ()
    return _changes(names, snap(onsets[firsts]).ticks.tolist())


def _estimate(pitches: Ints, onsets: Floats, ends: Floats, signature: int) -> tuple[Chord, ...]:
    """Matches each quarter note to chord templates, with a price on changing chord (Viterbi)."""
    # How much of each quarter note every pitch fills: a ramp up at onsets and down at ends.
    beats = int(ends.max()) + 2
    slopes = np.zeros((beats + 1, 128))
    for times, sign in ((onsets, 1), (ends, -1)):
        whole, part = np.divmod(times, 1)
        np.add.at(slopes, (whole.astype(int), pitches), sign * (1 - part))
        np.add.at(slopes, (whole.astype(int) + 1, pitches), sign * part)
    sounding = np.cumsum(slopes, axis=0)[:beats].clip(0, 1)
    heard = sounding > 0.2
    chroma = np.sqrt(sounding @ (np.arange(128)[:, None] % 12 == np.arange(12)))
    active = heard.sum(axis=1) > 0
    tones_in_two_beats = ((chroma[1:] + chroma[:-1]) > 0.4).sum(axis=1)[active[1:]]
    if not len(tones_in_two_beats) or np.median(tones_in_two_beats) < 3:
        return ()  # a bass line or a second voice, which names no chords
    roots = np.tile(np.arange(12), len(_ESTIMATED))
    qualities = np.repeat(list(_ESTIMATED), 12)
    tones = [(root + np.array(QUALITIES[q])) % 12 for root, q in zip(roots, qualities, strict=True)]
    templates = np.array([np.isin(np.arange(12), row) / np.sqrt(len(row)) for row in tones])
    fit = chroma / np.maximum(np.linalg.norm(chroma, axis=1, keepdims=True), 0.5) @ templates.T
    fit += _BASS_BONUS * (heard.argmax(axis=1)[:, None] % 12 == roots)
    path = _steadiest((fit - np.repeat(list(_ESTIMATED.values()), 12)) * active[:, None])
    names = [name_chord(frozenset(row.tolist()), int(row[0]), signature) for row in tones]
    named = [names[chord] if on else None for chord, on in zip(path, active, strict=True)]
    return _changes(named, range(0, beats * QUARTER, QUARTER))


def _steadiest(fit: Floats) -> list[int]:
    totals = fit.copy()
    for beat in range(1, len(fit)):
        totals[beat] += np.maximum(totals[beat - 1], totals[beat - 1].max() - _CHANGE_COST)
    path = [int(totals[-1].argmax())]
    for row in totals[-2::-1]:
        path.append(path[-1] if row[path[-1]] >= row.max() - _CHANGE_COST else int(row.argmax()))
    return path[::-1]


def _changes(names: Sequence[str | None], onsets: Sequence[int]) -> tuple[Chord, ...]:
    chords: list[Chord] = []
    for name, onset in zip(names, onsets, strict=True):
        if name and not (chords and chords[-1].name == name):
            chords.append(Chord(name, onset))
    return tuple(chords)
