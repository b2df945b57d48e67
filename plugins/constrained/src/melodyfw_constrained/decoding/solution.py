"""One request laid out as graphs, and solved: the messages of every gap, joined across the rest."""

from typing import NamedTuple, Self

import numpy as np
from attrs import frozen

from melodyfw import Request
from melodyfw.music.passages import Passages
from melodyfw.music.ragged import Array, Floats, Ints
from melodyfw.request import REST, MaxLeap
from melodyfw_constrained.decoding.automaton import START, Automaton, Memory, State
from melodyfw_constrained.decoding.chain import Chain
from melodyfw_constrained.decoding.clock import Clock, Moment
from melodyfw_constrained.decoding.layout import Gap, Layout, Run
from melodyfw_constrained.decoding.messages import Messages, reachable
from melodyfw_constrained.decoding.planning import Repeated, planned_constraints

_BYTES_A_MESSAGE = 8
_ROWS_FOR_EDGES = 40  # a state's edges take about as much memory as so many of its messages


class Stage(NamedTuple):
    """One gap's clock, the events that are allowed on it, and the number of its first moment."""

    clock: Clock
    allowed: Array
    first: int


@frozen(eq=False)
class Problem:
    """A chain under a request."""

    memory: Memory
    layout: Layout
    stages: list[Stage]
    automaton: Automaton

    @classmethod
    def of(
        cls,
        chain: Chain,
        request: Request,
        megabytes: int,
        passages: Passages | None = None,
        seeds: Ints = START[:0],
    ) -> Self:
        """With `passages`, the automaton itself avoids copying. It also has the states `seeds`."""
        layout = Layout.of(request)
        memory = Memory(chain, request.constraint(MaxLeap), passages)
        stages = [_stage(chain, request, layout, gap, megabytes) for gap in layout.gaps]
        usable = np.any([stage.allowed.any(axis=(0, 2)) for stage in stages], axis=0)
        rows = sum(len(stage.clock.goto) + _ROWS_FOR_EDGES for stage in stages)
        most_states = megabytes * 2**20 // (_BYTES_A_MESSAGE * rows)
        seeds = np.append(seeds, _openings(memory, layout))
        automaton = Automaton.explore(memory, seeds, usable, layout.runs[1:-1], most_states)
        return cls(memory, layout, stages, automaton)

    def openings(self) -> Ints:
        """The states in which the first gap may begin, the longest context first."""
        return self.automaton.index(_openings(self.memory, self.layout))

    def join(self, run: Run | None) -> tuple[Ints, Floats]:
        """From each state through some given events: the state after them, and the weight.

        Only the step from a new note to a given one is weighed by the chain.
        """
        keys, allowed = self.memory.through(self.automaton.keys, run)
        weights = allowed * 1.0
        if run:
            contexts = State.unpacked(self.automaton.keys).context
            weights *= self.memory.chain.probability(contexts, *run[0])
        return self.automaton.index(keys), weights

    def furthest(self) -> tuple[int, int]:
        """The latest time, and the most notes, that any attempt reaches."""
        numbers = np.arange(len(self.automaton.keys))
        states = np.isin(numbers, self.openings())
        time = 0
        notes = 0
        for gap, stage, run in zip(
            self.layout.gaps, self.stages, self.layout.runs[1:], strict=True
        ):
            if not states.any():
                break
            clock = stage.clock
            reached = reachable(clock, stage.allowed, self.automaton.graph, stage.first, states)
            met = reached[:-1].any(axis=1)
            time = gap.end if gap.end and reached[-1].any() else clock.times[met].max()
            notes = clock.candidates.number[met].max()
            after, weights = self.join(run)
            states = np.isin(numbers, after[reached[-1] & (weights > 0)])
        return int(time), int(notes)


def _stage(chain: Chain, request: Request, layout: Layout, gap: Gap, megabytes: int) -> Stage:
    start = _first_moment(chain, request, gap)
    clock = Clock.of(chain, request, gap, start, megabytes)
    constraints = planned_constraints(request)
    repeats = [Repeated(constraints, copy, request.ticks) for copy in layout.copies]
    allowed = clock.allowed([*constraints, *repeats])
    first = int(clock.numbers(start))
    if not len(layout.given.pitches) and gap is layout.gaps[0]:  # one long rest is no melody
        allowed[first, -1] &= clock.goto[first, 1] != len(clock.goto)
    return Stage(clock, allowed, first)


def _first_moment(chain: Chain, request: Request, gap: Gap) -> Moment:
    earlier = [note for note in request.given.notes if note.onset < gap.start]
    moment = Moment(gap.start, len(earlier))
    if not chain.remembers_duration or not earlier:
        return moment
    last = gap.start - earlier[-1].end or earlier[-1].duration
    durations = chain.durations.tolist()
    return moment._replace(last=durations.index(last) if last in durations else -1)


def _openings(memory: Memory, layout: Layout) -> Ints:
    """A primer is the user's, so if nothing can follow its whole ending, a shorter one serves."""
    run = layout.runs[0]
    if run and all(pitch == REST for pitch, _ in run):  # silence before a melody is no rest
        run = ()
    keys, _ = memory.through(START, run)
    return np.concatenate([keys, *(memory.shorter(keys) if run else [])])


class Solved(NamedTuple):
    """One gap's messages, its first moment, and where the notes after it lead from each state."""

    messages: Messages
    first: int
    after: Ints


@frozen(eq=False)
class Solution:
    """The messages of a request that can be met."""

    layout: Layout
    gaps: list[Solved]
    state: int
    """In which the first gap begins."""
    log_total: float
    """ln Z: the weight of all the melodies that meet the request."""

    @classmethod
    def of(cls, problem: Problem, density: float = 1) -> Self | None:
        """None if there is no such melody. `density` is a factor for each event."""
        chain = problem.memory.chain
        gaps = []
        onward = np.ones(len(problem.automaton.keys))
        log_total = 0.0
        for stage, run in zip(problem.stages[::-1], problem.layout.runs[:0:-1], strict=True):
            after, weights = problem.join(run)
            terminal = weights * onward[after]
            factors = stage.allowed * density
            messages = Messages.of(chain, stage.clock, factors, problem.automaton.graph, terminal)
            gaps.append(Solved(messages, stage.first, after))
            onward = messages.beta[stage.first]
            log_total += messages.scales[stage.first]
        state = next((int(state) for state in problem.openings() if onward[state]), None)
        if state is None:
            return None
        return cls(problem.layout, gaps[::-1], state, log_total + float(np.log(onward[state])))
