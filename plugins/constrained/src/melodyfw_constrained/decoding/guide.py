"""The guide: a first-order chain of a model's training tunes, smoothed to allow every event."""

from typing import Self

import numpy as np
from attrs import frozen

from melodyfw import Melodies, Meter
from melodyfw.music.ragged import Array, Floats, Ints
from melodyfw.request import REST, events_of
from melodyfw_constrained.decoding.chain import ANY_DURATION, Edges

_PRIOR_NOTES = 5  # the weight of the prior, against the pitches that were seen after each pitch
_USUAL_INTERVAL = 3  # semitones; the prior falls by a factor of e with each such distance
_LEAST_SHARE = 1e-4  # of any pitch after any other, and of rests


@frozen(eq=False)
class Guide:
    """A context is 1 plus the place of the last pitch that sounded, or 0 before any."""

    pitches: Ints
    durations: Ints
    transitions: Floats
    """Shape (contexts, pitches): the probability of each pitch, or of a rest."""
    places: Ints
    """Sorted: the times in the bar at which the tunes' events begin."""
    rhythm: Floats
    """Shape (places + 1, note or rest, durations). The last row is for any other place."""
    bar: int

    has_rests = True
    cuts_events = True
    remembers_duration = False

    @classmethod
    def of(cls, tunes: Melodies, pitches: Ints, durations: Ints, meter: Meter) -> Self:
        """Counts the tunes over a model's pitches and durations, taking the nearest of each."""
        events, _ = events_of(tunes)
        notes = ~events.rests
        pairs = np.zeros((len(pitches) + 1, len(pitches)))
        symbols = _nearest(pitches, events.pitch[notes])
        np.add.at(pairs, (_contexts(pitches, events.previous[notes]), symbols), 1)
        prior = np.tile(pairs.sum(axis=0) + 1, (len(pairs), 1))
        prior[1:] *= np.exp(-abs(pitches[:, None] - pitches) / _USUAL_INTERVAL)
        transitions = _shares(_shares(pairs + _PRIOR_NOTES * _shares(prior)) + _LEAST_SHARE)
        rest = max(events.rests.mean(), _LEAST_SHARE)
        transitions = np.c_[(1 - rest) * transitions, np.full(len(pairs), rest)]

        places, place_of = np.unique(events.onset % meter.bar, return_inverse=True)
        counts = np.zeros((len(places) + 1, 2, len(durations)))
        np.add.at(counts, (place_of, events.rests * 1, _nearest(durations, events.duration)), 1)
        rhythm = _shares(counts + _shares(counts.sum(axis=0) + 1))
        return cls(np.append(pitches, REST), durations, transitions, places, rhythm, meter.bar)

    def contexts_after(self, pitches: Ints) -> Ints:
        """The context after each of these pitches, or with `REST` before any."""
        return _contexts(self.pitches[:-1], pitches)

    def edges(self, contexts: Ints) -> Edges:
        """Every pitch after every context, and a rest, which leaves the context as it is."""
        parents, symbols = np.divmod(
            np.arange(len(contexts) * len(self.pitches)), len(self.pitches)
        )
        after = np.where(self.pitches[symbols] == REST, contexts[parents], symbols + 1)
        probabilities = self.transitions[contexts[parents], symbols]
        return Edges(parents, symbols, np.full(len(parents), ANY_DURATION), probabilities, after)

    def follow(self, contexts: Ints, pitch: int, duration: int) -> Ints:
        """Each context after a given event."""
        return contexts if pitch == REST else self.contexts_after(np.full(len(contexts), pitch))

    def probability(self, contexts: Ints, pitch: int, duration: int) -> Floats:
        """That of the nearest pitch. A rest joins on to anything."""
        if pitch == REST:
            return np.ones(len(contexts))
        return self.transitions[contexts, _nearest(self.pitches[:-1], np.array(pitch))]

    def shorter(self, contexts: Ints) -> list[Ints]:
        """None, since anything can follow any context."""
        return []

    def possible_durations(self, times: Ints) -> Array:
        """Any duration may begin at any time."""
        return np.ones((len(times), len(self.durations)), bool)

    def duration_weights(self, times: Ints, last: Ints) -> Floats:
        """The share of each duration at that place in the bar."""
        rows = _nearest(self.places, times % self.bar)
        rows = np.where(self.places[rows] == times % self.bar, rows, len(self.places))
        return self.rhythm[rows][:, (self.pitches == REST) * 1]


def _nearest(known: Ints, values: Ints) -> Ints:
    """The place of the nearest of some sorted numbers to each value."""
    return np.asarray(np.searchsorted((known[:-1] + known[1:]) / 2, values))


def _contexts(pitches: Ints, previous: Ints) -> Ints:
    return np.where(previous == REST, 0, 1 + _nearest(pitches, previous))


def _shares(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))
