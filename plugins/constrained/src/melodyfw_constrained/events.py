"""Melodies as the events that constraints judge."""

from typing import Any

import numpy as np

from melodyfw import REST, Events, Ints, Melodies


def events_of(melodies: Melodies, end: int = 0) -> tuple[Events, Ints]:
    """Each note, then the rest after it if there is one, up to `end`; and each event's melody.

    Silence before the first note is no event.
    """
    notes = melodies.by_melody(melodies.pitches.astype(np.int64))
    places, stops = notes.places(), melodies.onsets + melodies.durations
    last = places == notes.spread(notes.lengths - 1)
    rests = np.where(last, np.maximum(end - stops, 0), melodies.rests())
    previous = np.where(places > 0, np.roll(notes.values, 1), REST)
    pairs: list[tuple[Any, Any]] = [
        (notes.values, REST),
        (melodies.onsets, stops),
        (melodies.durations, rests),
        (places, places + 1),
        (last, False),
        (previous, notes.values),
    ]
    real = np.stack([np.ones(len(rests), bool), rests > 0], axis=1)
    columns = (np.stack(np.broadcast_arrays(*pair), axis=1)[real] for pair in pairs)
    return Events(*columns), np.repeat(notes.rows(), real.sum(axis=1))
