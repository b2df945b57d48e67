"""Turns melodies into rows of views."""

import numpy as np

from melodyfw import (
    Header,
    Ints,
    Key,
    Melodies,
    Ragged,
    call_compiled,
    chords_at,
    first_downbeats,
    tone_masks,
)
from melodyfw_markov.viewpoints import views as v
from melodyfw_markov.viewpoints.evidence import VALUES
from melodyfw_markov.viewpoints.form import form_of


def spans(melodies: Melodies) -> Ints:
    """From each onset to the next; for a last note, its duration."""
    notes = melodies.by_melody(melodies.onsets)
    last = notes.places() == notes.spread(notes.lengths - 1)
    return np.where(last, melodies.durations, np.roll(melodies.onsets, -1) - melodies.onsets)


def commonest(lengths: Ints) -> Ints:
    """Those that get a kind of their own, sorted. All others share the next kind."""
    values, counts = np.unique(lengths, return_counts=True)
    return np.sort(values[np.argsort(-counts, kind="stable")[: VALUES - 1]])


def kinds_of(lengths: Ints, known: Ints) -> Ints:
    return np.where(np.isin(lengths, known), np.searchsorted(known, lengths), len(known))


def key_of(header: Header) -> tuple[int, int]:
    """The tonic, and the mode as the set of its steps."""
    key = header.key or Key(0)
    return key.tonic, sum(1 << step for step in key.steps)


def chord_masks(melodies: Melodies, times: Ragged) -> Ints:
    """Each chord's tones, as bits counted from the tonic; 0 for none."""
    codes, names = chords_at(melodies, times)
    masks, tonics = (
        tone_masks(names)[codes].astype(np.int64),
        times.spread(melodies.each(lambda h: key_of(h)[0])),
    )
    return np.asarray((masks << 12 | masks) >> tonics & 0xFFF)


def rows_of(melodies: Melodies, known: Ints, composing: bool) -> list[Ints]:
    """A composer knows the form, and chooses when the next note comes. A listener hears lengths."""
    notes, rows = (
        melodies.by_melody(melodies.onsets),
        np.zeros((len(melodies.pitches), v.WIDTH), np.int64),
    )
    rows[:, v.PITCH], rows[:, v.ONSET], rows[:, v.CHORD] = (
        melodies.pitches,
        melodies.onsets,
        chord_masks(melodies, notes),
    )
    rows[:, v.KIND] = kinds_of(spans(melodies) if composing else melodies.durations, known)
    if not composing:
        rows[:, v.GAP] = (notes.places() > 0) & (
            melodies.onsets > np.roll(melodies.onsets + melodies.durations, 1)
        )
    tunes, bars = np.split(rows, melodies.offsets[1:-1]), melodies.bar_lengths()
    for tune, bar, origin, index in zip(
        tunes,
        bars.tolist(),
        (first_downbeats(melodies) // bars).tolist(),
        melodies.header_index,
        strict=True,
    ):
        size = int(tune[-1, v.ONSET]) // bar + 1 if composing else 0
        form = call_compiled(
            form_of, tune[:, v.PITCH].copy(), tune[:, v.ONSET].copy(), bar, size, origin
        )
        call_compiled(
            v.observe_all, tune, v.Setting(bar, origin, *key_of(melodies.headers[index]), form)
        )
    return list(tunes)
