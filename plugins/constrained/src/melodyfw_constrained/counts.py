"""The paper's chain: which pitch follows which, and how long each lasts, as a corpus has them."""

from functools import cached_property
from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import QUARTER, Melodies, Training, UserError
from melodyfw.models import PITCHES
from melodyfw.music.bars import places_in_bar
from melodyfw.music.ragged import Array, Floats, Ints, Ragged, offsets_of
from melodyfw.music.trie import SYMBOLS, Trie
from melodyfw.request import REST, events_of
from melodyfw_constrained.decoding.chain import ANY_DURATION, Edges
from melodyfw_constrained.options import ConstrainedOptions

_TRIPLET = QUARTER // 6
_UNKNOWN_SYMBOL = SYMBOLS - 1


@frozen(eq=False)
class Counts:
    """The corpus as events on a grid, and a `Chain`. A context is a node of `trie`."""

    options: ConstrainedOptions
    pitches: Ints
    """A symbol is a place in this. The last is `REST`."""
    durations: Ints
    symbols: Ints
    """Of every event of the corpus, in the tunes that `offsets` marks."""
    offsets: Ints
    by_pitch: Floats
    """Shape (symbols, durations)."""
    by_last: Floats
    """Shape (durations, durations): the second after the first."""
    by_place: Floats
    """Shape (places in the bar, durations). A place is a multiple of `tick`."""
    tick: int

    cuts_events = False

    @classmethod
    def of(cls, training: Training, options: ConstrainedOptions) -> Self:
        """Rounds the tunes to the pulse, and counts them."""
        pulse = 4 * QUARTER // options.shortest
        bar = training.meter.bar
        if bar % pulse:
            raise UserError(
                f"A bar of {training.meter} is no whole number of 1/{options.shortest} pulses. "
                "Raise the option shortest."
            )
        tunes = _on_grid(training.tunes, pulse, options.triplets)
        events, rows = events_of(tunes)
        offsets = offsets_of(np.bincount(rows, minlength=len(tunes)))
        # An interlude is not a rest in the melody, and a drone not one of its notes.
        without_whole_bars = (events.duration - 1) % bar + 1
        lengths = np.where(events.rests, without_whole_bars, events.duration.clip(max=2 * bar))
        durations, steps = np.unique(lengths, return_inverse=True)
        pitches = np.append(np.unique(tunes.pitches), REST).astype(np.int64)
        rest = len(pitches) - 1
        symbols = np.where(events.rests, rest, np.searchsorted(pitches[:-1], events.pitch))

        places, bars = places_in_bar(tunes, Ragged(events.onset, offsets))
        in_meter = bars == bar
        if not in_meter.any():  # tunes in another metre still show what a beat holds
            bar = max(int(np.gcd.reduce([bar, *np.unique(bars)])), pulse)
            in_meter = ~in_meter
        tick = int(np.gcd.reduce([pulse, *durations, *np.unique(places)]))

        def table(rows: Ints, columns: Ints, height: int) -> Floats:
            cells = np.bincount(rows * len(durations) + columns, minlength=height * len(durations))
            return cells.reshape(height, -1).astype(float)

        followed = np.flatnonzero(rows[1:] == rows[:-1])
        return cls(
            options,
            pitches,
            durations,
            symbols,
            offsets,
            by_pitch=table(symbols, steps, len(pitches)),
            by_last=table(steps[followed], steps[followed + 1], len(durations)),
            by_place=table(places[in_meter] % bar // tick, steps[in_meter], bar // tick),
            tick=tick,
        )

    @property
    def pulse(self) -> int:
        """Ticks in the shortest plain note."""
        return 4 * QUARTER // self.options.shortest

    @property
    def notes_a_tick(self) -> float:
        """How densely the corpus is filled with notes."""
        return float(self.by_pitch[:-1].sum() / (self.by_pitch @ self.durations).sum())

    @property
    def has_rests(self) -> bool:
        """Whether the corpus has any."""
        return bool(self.by_pitch[-1].any())

    @property
    def remembers_duration(self) -> bool:
        """With the paper's pulse states, a duration depends on the last."""
        return self.options.rhythm == "pulse"

    @cached_property
    def trie(self) -> Trie:
        """Every run of up to `order` symbols, with what follows it."""
        return Trie.of(Ragged(self.symbols, self.offsets), self.options.order + 1)

    @cached_property
    def totals(self) -> Array:
        """How often each run of symbols is followed by anything."""
        parents = self.trie.keys[1:] // SYMBOLS
        return np.bincount(parents, self.trie.counts[1:], len(self.trie.keys))

    def context(self, nodes: Ints) -> Ints:
        """Each run, less as many of its oldest symbols as it takes to have a successor."""
        while (self.totals[nodes] == 0).any():
            nodes = np.where(self.totals[nodes] == 0, self.trie.links[nodes], nodes)
        return nodes

    def symbol_of(self, pitches: Ints) -> Ints:
        """A pitch that the corpus lacks gets a symbol that nothing follows."""
        table = np.full(PITCHES + 1, _UNKNOWN_SYMBOL)  # REST indexes the last place
        table[self.pitches] = np.arange(len(self.pitches))
        return table[pitches]

    def after(self, contexts: Ints, pitches: Ints) -> Ints:
        """Each context after its pitch or rest."""
        return self.context(self.trie.step(contexts, self.symbol_of(pitches)))

    def edges(self, contexts: Ints) -> Edges:
        """The pitches and rests that followed each context, with their shares."""
        children = Ragged(self.trie.keys, self.trie.first_child).index(contexts)
        parents = children.rows()
        nodes = children.values
        shares = self.trie.counts[nodes] / self.totals[contexts[parents]]
        steps = np.full(len(nodes), ANY_DURATION)
        return Edges(parents, self.trie.keys[nodes] % SYMBOLS, steps, shares, self.context(nodes))

    def follow(self, contexts: Ints, pitch: int, duration: int) -> Ints:
        """Each context after a given event."""
        return self.after(contexts, np.full(len(contexts), pitch))

    def probability(self, contexts: Ints, pitch: int, duration: int) -> Floats:
        """That of the pitch or rest. One that the corpus lacks favours no context."""
        symbols = self.symbol_of(np.full(len(contexts), pitch))
        if not self.trie.child(np.zeros(1, np.int64), symbols[:1]).any():
            return np.ones(len(contexts))
        children = self.trie.child(contexts, symbols)
        return np.where(children > 0, self.trie.counts[children] / self.totals[contexts], 0)

    def shorter(self, contexts: Ints) -> list[Ints]:
        """The contexts, dropping one more of their oldest symbols each time."""
        found = []
        for _ in range(int(self.trie.depths[contexts].max(initial=0))):
            contexts = self.trie.links[contexts]
            found.append(contexts)
        return found

    def possible_durations(self, times: Ints) -> Array:
        """On the pulse, any whole number of pulses. Elsewhere, what the corpus has there."""
        seen = self.by_place[times // self.tick % len(self.by_place)] > 0
        is_plain = (times[:, None] % self.pulse == 0) & (self.durations % self.pulse == 0)
        return np.asarray((seen | is_plain) & (times[:, None] % self.tick == 0))

    def duration_weights(self, times: Ints, last: Ints) -> Floats:
        """Shape (times, symbols, durations): each duration's probability, by `rhythm`."""
        overall = self.by_pitch.sum(axis=0) / self.by_pitch.sum()
        if self.options.rhythm == "pitch":
            weights = _shares(self.by_pitch)[None]
        elif self.options.rhythm == "pulse":
            is_followed = self.by_last.any(axis=1, keepdims=True)
            by_last = np.where(is_followed, _shares(self.by_last), overall)
            weights = np.vstack([by_last, overall])[last, None]
        else:
            weights = self._by_place_and_pitch[times // self.tick % len(self.by_place)]
        return np.broadcast_to(weights, (len(times), *self.by_pitch.shape))

    @cached_property
    def _by_place_and_pitch(self) -> Floats:
        """The place and the pitch are taken as independent evidence about the duration."""
        overall = self.by_pitch.sum(axis=0) / self.by_pitch.sum()
        both = _shares(self.by_place + overall)[:, None] * _shares(self.by_pitch + overall)
        return _shares(both / overall)

    def moved(self, octaves: int) -> Self:
        """The same chain, higher or lower."""
        if not octaves:
            return self
        pitches = self.pitches[:-1] + 12 * octaves
        if pitches[0] < 0 or pitches[-1] >= PITCHES:
            raise UserError(f"Moved by {octaves} octaves, the corpus would leave MIDI's range.")
        return evolve(self, pitches=np.append(pitches, REST))


def _shares(counts: Floats) -> Floats:
    return np.asarray(counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-300))


def _on_grid(tunes: Melodies, pulse: int, triplets: bool) -> Melodies:
    """Of notes that fall on one pulse, the last stays."""

    def snap(times: Ints) -> Ints:
        is_triplet = triplets & (times % _TRIPLET == 0) & (times % (QUARTER // 2) > 0)
        return np.where(is_triplet, times, (times + pulse // 2) // pulse * pulse)

    onsets = snap(tunes.onsets)
    ends = snap(tunes.onsets + tunes.durations)
    is_last = tunes.by_melody(onsets).places() == np.repeat(tunes.lengths - 1, tunes.lengths)
    room = np.where(is_last, pulse, np.roll(onsets, -1) - onsets)
    durations = np.where(ends > onsets, ends - onsets, np.minimum(room, pulse))
    durations = np.where(is_last, durations, np.minimum(durations, room))
    return evolve(tunes, onsets=onsets, durations=durations).keep_notes(durations > 0)
