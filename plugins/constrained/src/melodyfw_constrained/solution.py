"""One request, solved: the messages of every gap, joined across the given notes."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import frozen

from melodyfw import REST, Array, Ints, MaxLeap, Melodies, Passages, Request
from melodyfw_constrained.automaton import START, Automaton, Memory, TooLarge
from melodyfw_constrained.clock import Clock, Moment
from melodyfw_constrained.counts import Counts
from melodyfw_constrained.given import Gap, Given
from melodyfw_constrained.messages import Messages, reachable


@frozen(eq=False)
class Problem:
    """A request laid out as graphs. With `passages`, the automaton itself avoids copying."""

    memory: Memory
    given: Given
    breach: int | None
    clocks: list[tuple[Clock, Array, int]]
    """For each gap: its clock, the events allowed on it, and its first moment."""
    automaton: Automaton

    @classmethod
    def of(cls, counts: Counts, request: Request, passages: Passages | None) -> Self:
        given, memory = Given.of(request), Memory(counts, request.constraint(MaxLeap), passages)
        clocks = []
        for gap in given.gaps:
            start = _first_moment(counts, given, gap)
            clock = Clock.of(counts, request, [start], gap.end)
            allowed = clock.allowed(request.constraints)
            if not len(given.notes.pitches):  # one long rest is no melody
                allowed[0, -1] &= clock.goto[0, 1] != len(clock.goto)
            clocks.append((clock, allowed, clock.number(start)))
        usable = np.any([allowed.any(axis=(0, 2)) for _, allowed, _ in clocks], axis=0)
        moments = sum(len(clock.goto) + 40 for clock, _, _ in clocks)
        most = counts.options.megabytes * 2**20 // (8 * moments)
        seeds = _openings(memory, given)
        runs = [gap.before for gap in given.gaps[1:]]
        automaton = Automaton.explore(memory, seeds, usable, runs, most)
        if len(automaton.keys) > most:
            raise TooLarge
        return cls(memory, given, given.first_breach(request), clocks, automaton)

    def openings(self) -> Ints:
        """The states in which the first gap may begin, the longest context first."""
        fine = self.memory.through(START, self.given.gaps[0].before)[1].all()
        return self.automaton.index(_openings(self.memory, self.given))[: None if fine else 0]

    def join(self, run: Sequence[int]) -> tuple[Ints, Array]:
        """From each state through some given events: the state after them, and the weight.

        Only the step from a new note to a given one is weighed by the model.
        """
        keys, allowed = self.memory.through(self.automaton.keys, run)
        weight = self.memory.chance(self.automaton.keys, run[0]) if run else 1.0
        return self.automaton.index(keys), allowed * weight

    def runs_after(self) -> list[tuple[int, ...]]:
        return [*(gap.before for gap in self.given.gaps[1:]), self.given.after]

    def furthest(self) -> tuple[int, int]:
        """The latest time, and the most notes, that any attempt reaches."""
        states = np.isin(np.arange(len(self.automaton.keys)), self.openings())
        time = notes = 0
        for gap, (clock, allowed, moment), run in zip(
            self.given.gaps, self.clocks, self.runs_after(), strict=True
        ):
            if not states.any() or (self.breach is not None and self.breach < gap.start):
                break
            reached = reachable(clock, allowed, self.automaton, moment, states)
            met = reached[:-1].any(axis=1)
            time, notes = clock.times[met].max(), clock.candidates.number[met].max()
            time = (gap.end or time) if reached[-1].any() else time
            after, weight = self.join(run)
            states = np.isin(np.arange(len(states)), after[reached[-1] & (weight > 0)])
        return int(time if self.breach is None else self.breach), int(notes)


def _openings(memory: Memory, given: Given) -> Ints:
    """A primer is the user's, so if nothing can follow its whole ending, a shorter one serves."""
    keys = [memory.through(START, given.gaps[0].before)[0]]
    for _ in range(min(memory.counts.options.order, len(given.gaps[0].before))):
        keys.append(memory.forgetting(keys[-1]))
    return np.concatenate(keys)


def _first_moment(counts: Counts, given: Given, gap: Gap) -> Moment:
    earlier = given.events.onset < gap.start
    moment = Moment(gap.start, int(earlier.sum()))
    if counts.options.rhythm != "pulse" or not earlier.any():
        return moment
    last = gap.start - given.events.end[earlier][-1] or given.events.duration[earlier][-1]
    return moment._replace(
        last=counts.durations.tolist().index(last) if last in counts.durations else -1
    )


@frozen(eq=False)
class Solution:
    given: Given
    gaps: list[tuple[Messages, int, Ints]]
    """For each: its messages, its first moment, and where the given notes after it lead."""
    state: int
    log_total: float
    """ln Z: the weight of all melodies that meet the request."""

    @classmethod
    def of(cls, problem: Problem) -> Self | None:
        """None if there is no such melody."""
        if problem.breach is not None or not len(problem.openings()):
            return None
        gaps, onward, log_total = [], np.ones(len(problem.automaton.keys)), 0.0
        for (clock, allowed, moment), run in zip(
            problem.clocks[::-1], problem.runs_after()[::-1], strict=True
        ):
            after, weight = problem.join(run)
            messages = Messages.of(
                problem.memory.counts, clock, allowed, problem.automaton, weight * onward[after]
            )
            gaps.append((messages, moment, after))
            onward, log_total = messages.beta[moment], log_total + messages.scales[moment]
        state = next((int(state) for state in problem.openings() if onward[state]), None)
        if state is None:
            return None
        return cls(problem.given, gaps[::-1], state, log_total + float(np.log(onward[state])))

    def draw(
        self, count: int, passages: Passages | None, tries: int, rng: np.random.Generator
    ) -> Melodies:
        """Up to `count` melodies: those that copy one of `passages` are left out.

        The first gap is drawn again, up to `tries` times, as soon as it copies. That is still
        exact, since every melody starts from the same state.
        """
        opening = self.given.notes.until(self.given.gaps[0].start)
        node = passages.follow(opening)[0][0] if passages else 0
        cursor = [0, self.state, node, opening.by_melody(opening.pitches).last(REST)[0]]
        cursors, parts, fine = (
            np.tile(np.array(cursor, np.int64), (count, 1)),
            list[Melodies](),
            np.ones(count, bool),
        )
        for gap, (messages, moment, after) in zip(self.given.gaps, self.gaps, strict=True):
            cursors[:, 0] = moment
            notes, drawn = messages.draw(
                cursors, gap.start, None if parts else passages, tries, rng
            )
            cursors[:, 1] = after[cursors[:, 1]].clip(0)
            parts.append(notes)
            fine &= drawn
        if len(self.given.notes.pitches) or len(parts) > 1:
            melodies = self.given.notes[np.zeros(count, int)].merged(*parts)
            fine &= ~passages.follow(melodies)[1] if passages else True
        else:
            melodies = parts[0]
        return melodies if fine.all() else melodies[fine]
