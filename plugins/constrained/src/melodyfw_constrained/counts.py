"""What is learnt from the corpus: which symbol follows which, and how long each lasts."""

from functools import cached_property
from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import (
    QUARTER,
    REST,
    SYMBOLS,
    Array,
    Floats,
    Ints,
    Melodies,
    Ragged,
    Training,
    Trie,
    UserError,
    offsets_of,
    places_in_bar,
)
from melodyfw_constrained.events import events_of
from melodyfw_constrained.options import ConstrainedOptions

_TRIPLET = QUARTER // 6


@frozen(eq=False)
class Counts:
    """The corpus as events on a grid. A symbol is an index into `pitches`, whose last is `REST`."""

    options: ConstrainedOptions
    pitches: Ints
    durations: Ints
    symbols: Ints
    offsets: Ints
    by_pitch: Floats
    """Shape (symbols, durations)."""
    by_last: Floats
    """Shape (durations, durations): the second after the first."""
    by_place: Floats
    """Shape (places in the bar, durations). A place is a multiple of `tick`."""
    tick: int
    density: float

    @classmethod
    def of(cls, training: Training, options: ConstrainedOptions) -> Self:
        pulse, bar = 4 * QUARTER // options.shortest, training.meter.bar
        if bar % pulse:
            raise UserError(
                f"A bar of {training.meter} is no whole number of 1/{options.shortest} pulses. "
                "Raise the option shortest."
            )
        tunes = _on_grid(training.tunes, pulse, options.triplets)
        events, rows = events_of(tunes)
        offsets = offsets_of(np.bincount(rows, minlength=len(tunes)))
        # An interlude is not a rest in the melody, and a drone not one of its notes.
        lengths = np.where(
            events.rests, (events.duration - 1) % bar + 1, events.duration.clip(max=2 * bar)
        )
        pitches = np.append(np.unique(tunes.pitches), REST).astype(np.int64)
        symbols = np.where(
            events.rests, len(pitches) - 1, np.searchsorted(pitches[:-1], events.pitch)
        )
        durations, kinds = np.unique(lengths, return_inverse=True)
        places, bars = places_in_bar(tunes, Ragged(events.onset, offsets))
        if not (
            fitting := bars == bar
        ).any():  # tunes in another metre still show what a beat holds
            bar, fitting = max(int(np.gcd.reduce([bar, *np.unique(bars)])), pulse), ~fitting
        tick = int(np.gcd.reduce([pulse, *durations, *np.unique(places)]))

        def table(rows: Ints, columns: Ints, height: int) -> Floats:
            cells = np.bincount(rows * len(durations) + columns, minlength=height * len(durations))
            return cells.reshape(height, -1).astype(float)

        follows = np.flatnonzero(rows[1:] == rows[:-1])
        return cls(
            options,
            pitches,
            durations,
            symbols,
            offsets,
            by_pitch=table(symbols, kinds, len(pitches)),
            by_last=table(kinds[follows], kinds[follows + 1], len(durations)),
            by_place=table(places[fitting] % bar // tick, kinds[fitting], bar // tick),
            tick=tick,
            density=1.0 if options.density == "auto" else options.density,
        )

    @property
    def pulse(self) -> int:
        return 4 * QUARTER // self.options.shortest

    @property
    def notes_a_tick(self) -> float:
        return float(self.by_pitch[:-1].sum() / (self.by_pitch @ self.durations).sum())

    @cached_property
    def trie(self) -> Trie:
        return Trie.of(Ragged(self.symbols, self.offsets), self.options.order + 1)

    @cached_property
    def totals(self) -> Array:
        """How often each run of symbols is followed by anything."""
        parents = self.trie.keys[1:] // SYMBOLS
        return np.bincount(parents, self.trie.counts[1:], len(self.trie.keys))

    def context(self, nodes: Ints) -> Ints:
        """Each run, less as many of its oldest symbols as it takes to have a successor."""
        while (unseen := self.totals[nodes] == 0).any():
            nodes = np.where(unseen, self.trie.links[nodes], nodes)
        return nodes

    def symbol_of(self, pitches: Ints) -> Ints:
        """A pitch that the corpus lacks gets a symbol that nothing follows."""
        table = np.full(129, SYMBOLS - 1)
        table[self.pitches] = np.arange(len(self.pitches))
        return table[pitches]

    def steps(self) -> Array:
        """Shape (places, durations): on the pulse anything goes; off it, what the corpus does."""
        places = self.tick * np.arange(len(self.by_place))[:, None]
        return np.asarray(
            (self.by_place > 0) | ((places % self.pulse == 0) & (self.durations % self.pulse == 0))
        )

    def duration_weights(self, onsets: Ints, last: Ints) -> Floats:
        """Shape (onsets, symbols, durations). `last` is the previous duration's index, or -1."""
        overall = self.by_pitch.sum(axis=0) / self.by_pitch.sum()
        if self.options.rhythm == "pitch":
            weights = _shares(self.by_pitch)[None]
        elif self.options.rhythm == "pulse":
            known = self.by_last.sum(axis=1, keepdims=True) > 0
            weights = np.vstack([np.where(known, _shares(self.by_last), overall), overall])[
                last, None
            ]
        else:
            both = _shares(self.by_place + overall)[:, None] * _shares(self.by_pitch + overall)
            weights = _shares(both / overall)[onsets // self.tick % len(self.by_place)]
        return np.broadcast_to(weights * self.density, (len(onsets), *self.by_pitch.shape))

    def moved_to(self, low: int, high: int) -> Self:
        """Moved by octaves, if hardly any of the corpus lies between these pitches."""
        octaves, notes = self.options.octave, self.by_pitch[:-1].sum(axis=1)
        pitches = self.pitches[:-1]
        possible = [
            n for n in range(-5, 6) if pitches[0] + 12 * n >= 0 and pitches[-1] + 12 * n <= 127
        ]
        if octaves is None:
            inside = {
                n: notes[(low <= pitches + 12 * n) & (pitches + 12 * n <= high)].sum()
                for n in possible
            }
            best = max(possible, key=inside.__getitem__)
            octaves = best if inside[0] < 0.25 * inside[best] else 0
        if octaves not in possible:
            raise UserError(f"Moved by {octaves} octaves, the corpus would leave MIDI's range.")
        return evolve(self, pitches=np.append(pitches + 12 * octaves, REST)) if octaves else self


def _shares(counts: Floats) -> Floats:
    return np.asarray(counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-300))


def _on_grid(tunes: Melodies, pulse: int, triplets: bool) -> Melodies:
    """Of notes that fall on one pulse, the last stays."""

    def snap(times: Ints) -> Ints:
        return np.where(
            triplets & (times % _TRIPLET == 0) & (times % (QUARTER // 2) > 0),
            times,
            (times + pulse // 2) // pulse * pulse,
        )

    onsets, ends = snap(tunes.onsets), snap(tunes.onsets + tunes.durations)
    last = tunes.by_melody(onsets).places() == np.repeat(tunes.lengths - 1, tunes.lengths)
    room = np.where(last, pulse, np.roll(onsets, -1) - onsets)
    durations = np.where(ends > onsets, ends - onsets, np.minimum(room, pulse))
    durations = np.where(last, durations, np.minimum(durations, room))
    return evolve(tunes, onsets=onsets, durations=durations).keep_notes(durations > 0)
