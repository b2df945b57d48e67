"""Draws the next stretch of many melodies at once, each from its own ending."""

from collections.abc import Sequence

import numpy as np

from melodyfw import Melodies, Request
from melodyfw.models import PITCHES
from melodyfw.music.ragged import Array, Ints, Ragged, offsets_of
from melodyfw.request import REST, Constraint, MaxCopy, MaxLeap, Pin, events_of
from melodyfw_constrained.counts import Counts
from melodyfw_constrained.decoding.automaton import Automaton, Memory, State
from melodyfw_constrained.decoding.chain import TooLarge
from melodyfw_constrained.decoding.clock import Clock, Moment
from melodyfw_constrained.decoding.kernels import Cursors
from melodyfw_constrained.decoding.layout import Gap
from melodyfw_constrained.decoding.messages import Messages
from melodyfw_constrained.decoding.planning import planned_constraints

_TRIES = 1000  # at one stretch, against max-copy
_BYTES_A_STATE = 4000


class Continuer:
    """Keeps the messages of each stretch and set of rules that it has met."""

    def __init__(self, counts: Counts, request: Request, density: float) -> None:
        self.counts = counts
        self.request = request
        self.density = density
        limit = request.constraint(MaxCopy)
        self.passages = limit.passages if limit else None
        self.memory = Memory(counts, request.constraint(MaxLeap), None)
        self._room = counts.options.megabytes * 2**20
        pitches = np.arange(REST, PITCHES)
        seeds = State(0 * pitches, 0 * pitches, pitches, np.array([[0], [1]])).packed().ravel()
        usable = np.ones(len(counts.pitches), bool)
        most_states = self._room // _BYTES_A_STATE
        self.automaton = Automaton.explore(self.memory, seeds, usable, [], most_states)
        self._clocks: dict[Gap, Clock] = {}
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
        gap = Gap(start, end)
        messages = self._messages_for(gap, rules)
        cursors = self._cursors(melodies, gap)
        states = cursors.states
        for _ in range(self.counts.options.order):  # where nothing can follow, forget a little
            stuck = (states >= 0) & (messages.beta[cursors.moments, states] == 0)
            shorter = self.memory.shorter(self.automaton.keys[states[stuck]])
            if shorter:
                states[stuck] = self.automaton.index(shorter[0])
        known = states >= 0
        cursors = cursors._replace(states=states.clip(0))
        notes, drawn = messages.draw(cursors, start, self.passages, _TRIES, rng)
        return melodies.merged(notes), known & drawn

    def _messages_for(self, gap: Gap, rules: Sequence[Constraint]) -> Messages:
        key = (gap, *rules)
        if key not in self._messages:
            clock = self._clock(gap)
            size = 8 * (len(clock.goto) * len(self.automaton.keys) + clock.weights.size)
            if size > self._room:
                raise TooLarge
            if size * len(self._messages) > self._room // 4:
                self._messages.clear()
            factors = clock.allowed([*planned_constraints(self.request), *rules]) * self.density
            self._messages[key] = Messages.of(
                self.counts, clock, factors, self.automaton.graph, 1.0
            )
        return self._messages[key]

    def _clock(self, gap: Gap) -> Clock:
        """It can be entered with any count of notes that makes a difference."""
        if gap not in self._clocks:
            pins = [pin.number or 0 for pin in self.request.constraints if isinstance(pin, Pin)]
            most_notes = (self.request.length or max(pins, default=-1) + 2) - 1
            notes = np.arange(min(most_notes, gap.start // self.counts.tick) + 1)
            megabytes = self.counts.options.megabytes
            starts = Moment(gap.start, notes)
            self._clocks[gap] = Clock.of(self.counts, self.request, gap, starts, megabytes)
        return self._clocks[gap]

    def _cursors(self, melodies: Melodies, gap: Gap) -> Cursors:
        counts = self.counts
        notes = melodies.by_melody(melodies.pitches)
        needed = max(counts.options.order, self.passages.depth if self.passages else 0) + 1
        recent = melodies.keep_notes(notes.places() >= notes.spread(notes.lengths) - needed)
        events, rows = events_of(recent, gap.start)
        offsets = offsets_of(np.bincount(rows, minlength=len(recent)))
        history = Ragged(counts.symbol_of(events.pitch), offsets)
        contexts = counts.context(Ragged(counts.trie.walk(history), offsets).last(0))
        pitches: Ints = notes.last(REST).astype(np.int64)
        resting = Ragged(events.pitch, offsets).last(0) == REST
        states = self.automaton.index(State(contexts, 0 * contexts, pitches, resting * 1).packed())
        moments = self._clock(gap).numbers(Moment(gap.start, notes.lengths))
        nodes = self.passages.last_nodes(recent) if self.passages else 0 * contexts
        return Cursors(moments, states, nodes, pitches)
