"""Draws the next stretch of many melodies at once, each from its own ending."""

from collections.abc import Sequence

import numpy as np

from melodyfw import (
    REST,
    Array,
    Constraint,
    Ints,
    MaxLeap,
    Melodies,
    Passages,
    Pin,
    Ragged,
    Request,
    endings,
    offsets_of,
)
from melodyfw_constrained.automaton import Automaton, Memory, State, TooLarge
from melodyfw_constrained.clock import Clock, Moment
from melodyfw_constrained.counts import Counts
from melodyfw_constrained.events import events_of
from melodyfw_constrained.messages import Messages

_TRIES = 1000  # at one stretch, against max-copy


class Continuer:
    """Keeps the messages of each stretch and set of rules that it has met."""

    def __init__(self, counts: Counts, request: Request, passages: Passages | None) -> None:
        self.counts, self.request, self.passages = counts, request, passages
        memory, pitches = Memory(counts, request.constraint(MaxLeap), None), np.arange(-1, 128)
        self.memory = memory
        seeds = State(0 * pitches, 0 * pitches, pitches, np.array([[0], [1]])).packed().ravel()
        usable, self._room = np.ones(len(counts.pitches), bool), counts.options.megabytes * 2**20
        self.automaton = Automaton.explore(memory, seeds, usable, [], self._room // 4000)
        self._clocks: dict[tuple[int, int | None], Clock] = {}
        self._messages: dict[object, Messages] = {}

    def extend(
        self,
        melodies: Melodies,
        start: int,
        end: int | None,
        rules: Sequence[Constraint],
        rng: np.random.Generator,
    ) -> tuple[Melodies, Array]:
        """The melodies with new notes from `start` to `end`, and which of them could go on."""
        clock = self._clock(start, end)
        if (key := (start, end, *rules)) not in self._messages:
            size = 8 * (len(clock.goto) * len(self.automaton.keys) + clock.weights.size)
            if size > self._room:
                raise TooLarge
            if size * len(self._messages) > self._room // 4:
                self._messages.clear()
            allowed = clock.allowed([*self.request.constraints, *rules])
            self._messages[key] = Messages.of(self.counts, clock, allowed, self.automaton, 1.0)
        cursors = self._cursors(melodies, clock, start)
        beta = self._messages[key].beta
        for _ in range(self.counts.options.order):  # where nothing can follow, forget a little
            if not (
                stuck := (cursors[:, 1] >= 0) & (beta[cursors[:, 0], cursors[:, 1]] == 0)
            ).any():
                break
            cursors[stuck, 1] = self.automaton.index(
                self.memory.forgetting(self.automaton.keys[cursors[stuck, 1]])
            )
        known, cursors = cursors[:, 1] >= 0, cursors.clip([0, 0, 0, REST])
        notes, drawn = self._messages[key].draw(cursors, start, self.passages, _TRIES, rng)
        return melodies.merged(notes), known & drawn

    def _clock(self, start: int, end: int | None) -> Clock:
        """It can be entered with any count of notes that makes a difference."""
        if (start, end) not in self._clocks:
            pins = [pin.number or 0 for pin in self.request.constraints if isinstance(pin, Pin)]
            most = (self.request.length or max(pins, default=-1) + 2) - 1
            starts = [
                Moment(start, notes) for notes in range(min(most, start // self.counts.tick) + 1)
            ]
            self._clocks[start, end] = Clock.of(self.counts, self.request, starts, end)
        return self._clocks[start, end]

    def _cursors(self, melodies: Melodies, clock: Clock, start: int) -> Ints:
        counts, notes = self.counts, melodies.by_melody(melodies.pitches)
        needed = max(counts.options.order, self.passages.depth if self.passages else 0) + 1
        recent = endings(melodies, needed)
        events, rows = events_of(recent, start)
        offsets = offsets_of(np.bincount(rows, minlength=len(recent)))
        history = Ragged(counts.symbol_of(events.pitch), offsets)
        contexts = counts.context(Ragged(counts.trie.walk(history), offsets).last(0))
        pitches, resting = (
            notes.last(REST).astype(np.int64),
            Ragged(events.pitch, offsets).last(0) == REST,
        )
        states = self.automaton.index(
            State(contexts, 0 * contexts, pitches, resting.astype(int)).packed()
        )
        lengths, index = np.unique(notes.lengths, return_inverse=True)
        moments = np.array([clock.number(Moment(start, n)) for n in lengths.tolist()], int)[index]
        nodes = self.passages.follow(recent)[0] if self.passages else 0 * contexts
        return np.stack([moments, states, nodes, pitches], axis=1)
