"""Exact decoding: each melody comes up in proportion to its probability under the chain.

What the messages do not hold, such as a limit on copying, is met by rejection, which is exact too.
"""

from functools import partial

import numpy as np
from attrs import evolve, frozen

from melodyfw import Melodies, Request
from melodyfw.music.passages import Passages
from melodyfw.request import REST, MaxCopy, meets_request
from melodyfw_constrained.decoding.chain import Chain, TooLarge
from melodyfw_constrained.decoding.density import balanced
from melodyfw_constrained.decoding.kernels import Cursors
from melodyfw_constrained.decoding.planning import needs_checking
from melodyfw_constrained.decoding.rejection import gather
from melodyfw_constrained.decoding.solution import Problem, Solution

# Rejection serves if it accepts the good share of a short pilot. If nothing else will fit in
# memory, the lowest share of a long pilot must do.
_PILOT = 1000
_LONG_PILOT = 20_000
_GOOD_RATE = 0.05
_LOWEST_RATE = 0.0005
_DENSITY_PILOT = 200
_TRIES = 100
_NOTES_AT_ONCE = 2**20


class SeldomMet(Exception):
    """Rejection would take too long."""


@frozen(eq=False)
class ExactSampler:
    """A solved request. With `passages`, a draw is given up as soon as it copies one."""

    solution: Solution
    passages: Passages | None = None

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        """`request.count` melodies."""
        return gather(partial(self._attempt, request, rng, _TRIES), request.count)

    def acceptance(self, request: Request, attempts: int) -> float:
        """The share of draws that succeed. The seed is fixed, so that the method never varies."""
        if not self.passages and not _needs_check(request):
            return 1
        rng = np.random.default_rng(0)
        batch = max(1, _NOTES_AT_ONCE // self.solution.gaps[0].messages.most_notes)
        counts = [min(batch, attempts - start) for start in range(0, attempts, batch)]
        return sum(len(self._attempt(request, rng, 1, count)) for count in counts) / attempts

    def _attempt(
        self, request: Request, rng: np.random.Generator, tries: int, count: int
    ) -> Melodies:
        """Up to `count` melodies.

        The first gap is drawn again, up to `tries` times, as soon as it copies. That is still
        exact, since every melody starts from the same state.
        """
        layout = self.solution.layout
        cursors = self._first_cursors(count)
        parts: list[Melodies] = []
        succeeded = np.ones(count, bool)
        for gap, (messages, first, after) in zip(layout.gaps, self.solution.gaps, strict=True):
            cursors.moments[:] = first
            passages = None if parts else self.passages
            notes, drawn = messages.draw(cursors, gap.start, passages, tries, rng)
            if gap.end and (notes.onsets + notes.durations > gap.end).any():
                notes = notes.until(gap.end)
            cursors.states[:] = after[cursors.states].clip(0)
            parts.append(notes)
            succeeded &= drawn
        melodies = parts[0]
        if len(layout.given.pitches) or len(parts) > 1:
            melodies = layout.given[np.zeros(count, int)].merged(*parts)
        copies_may_remain = self.passages and (len(parts) > 1 or layout.runs[-1])
        if copies_may_remain or _needs_check(request):
            succeeded &= meets_request(melodies, request)
        return melodies if succeeded.all() else melodies[succeeded]

    def _first_cursors(self, count: int) -> Cursors:
        layout = self.solution.layout
        opening = layout.given.until(layout.gaps[0].start)
        node = self.passages.last_nodes(opening)[0] if self.passages else 0
        pitch = opening.by_melody(opening.pitches).last(REST)[0]
        values = (0, self.solution.state, node, pitch)
        return Cursors(*(np.full(count, value, np.int64) for value in values))


def _needs_check(request: Request) -> bool:
    return any(needs_checking(constraint, request) for constraint in request.constraints)


def solve(
    chain: Chain, request: Request, megabytes: int, density: float = 1
) -> ExactSampler | None:
    """None if no melody meets the request. It may raise `TooLarge`."""
    return _solved(Problem.of(chain, request, megabytes), request, megabytes, density)


def _solved(
    problem: Problem, request: Request, megabytes: int, density: float
) -> ExactSampler | None:
    """Copying is met by rejection if that is quick, and is otherwise tracked in the state."""
    solution = Solution.of(problem, density)
    if not solution:
        return None
    limit = request.constraint(MaxCopy)
    sampler = ExactSampler(solution, limit.passages if limit else None)
    if not sampler.passages or sampler.acceptance(request, _PILOT) >= _GOOD_RATE:
        return sampler
    try:
        tracking = Problem.of(problem.memory.chain, request, megabytes, sampler.passages)
    except TooLarge:
        if sampler.acceptance(request, _LONG_PILOT) >= _LOWEST_RATE:
            return sampler
        raise
    solution = Solution.of(tracking, density)
    return ExactSampler(solution) if solution else None


def prepare_exact(
    chain: Chain, request: Request, megabytes: int, density: float | None, notes_a_tick: float
) -> ExactSampler | None:
    """As `solve`, but with no `density` it finds the one that gives `notes_a_tick`.

    It raises `SeldomMet` if the draws hardly ever meet what the messages do not hold.
    """
    problem = Problem.of(chain, request, megabytes)
    samplers: dict[float, ExactSampler | None] = {}

    def sampler_at(factor: float) -> ExactSampler | None:
        if factor not in samplers:
            samplers.clear()  # they are large
            samplers[factor] = sampler = _solved(problem, request, megabytes, factor)
            is_checked = sampler and _needs_check(request)
            if sampler and is_checked and sampler.acceptance(request, _PILOT) < _GOOD_RATE:
                raise SeldomMet
        return samplers[factor]

    def pilot(factor: float) -> Melodies:
        sampler = sampler_at(factor)
        few = evolve(request, count=_DENSITY_PILOT)
        return sampler.sample(few, np.random.default_rng(0)) if sampler else Melodies.of([])

    return sampler_at(density or balanced(notes_a_tick, request, pilot))
