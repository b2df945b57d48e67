"""`constrained`: melodies drawn exactly from the chain, given every constraint."""

import logging
from collections.abc import Callable
from typing import Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import (
    GIVEN,
    Contour,
    MaxCopy,
    Melodies,
    Melody,
    Passages,
    Pin,
    Prediction,
    Range,
    Reason,
    Request,
    Rewrite,
    Scale,
    Training,
    UserError,
    own_chances,
    pitch_name,
    places_in_bar,
    precedents,
    witten_bell,
)
from melodyfw_constrained.automaton import TooLarge
from melodyfw_constrained.conflicts import explain_conflict, place_in_words
from melodyfw_constrained.counts import Counts
from melodyfw_constrained.density import balanced
from melodyfw_constrained.given import Given
from melodyfw_constrained.options import ConstrainedOptions
from melodyfw_constrained.solution import Problem, Solution

_PILOT, _LONG_PILOT = 1000, 20_000
_GOOD_RATE, _LOWEST_RATE = 0.05, 0.0005


@frozen(eq=False)
class Plan:
    """A solved request. With `passages`, copying is ruled out by rejection, which is exact too."""

    solution: Solution
    passages: Passages | None = None

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        return gather(
            lambda count: self.solution.draw(count, self.passages, 100, rng), request.count
        )

    def acceptance(self, attempts: int) -> float:
        """The seed is fixed, so that the choice of method never varies."""
        rng, batch = np.random.default_rng(0), max(1, 2**20 // self.solution.gaps[0][0].most_notes)
        counts = [min(batch, attempts - start) for start in range(0, attempts, batch)]
        return (
            sum(len(self.solution.draw(count, self.passages, 1, rng)) for count in counts)
            / attempts
        )


def gather(attempt: Callable[[int], Melodies], count: int) -> Melodies:
    """Makes attempts, in numbers that suit their success so far, until `count` have succeeded."""
    found, successes, attempts = [], 0, 0
    while successes < count:
        size = min(round((count - successes) * (attempts + 1) / (successes + 1)), max(count, 2048))
        found.append(attempt(size := size + (attempts and size // 8 + 4)))
        successes, attempts = successes + len(found[-1]), attempts + size
    melodies = Melodies.join(found)
    return melodies[:count] if successes > count else melodies


@frozen(eq=False)
class Constrained:
    counts: Counts
    corpus: Melodies
    """Every tune, for max-copy in any key."""
    tunes: Melodies
    """Those learnt from, in the run's key."""

    @classmethod
    def fit(cls, training: Training, options: ConstrainedOptions) -> Self:
        everything = Melodies.join([training.corpus, *filter(None, [training.held_out])])
        return cls(Counts.of(training, options), everything, training.tunes)

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        return self.prepare(request).sample(request, rng)

    def predict(self, melodies: Melodies) -> Prediction:
        """Its chain without constraints or rests. A duration depends on what `rhythm` says."""
        both, known, options = (
            Melodies.join([self.tunes, melodies]),
            len(self.tunes.pitches),
            self.counts.options,
        )
        places = places_in_bar(both, both.by_melody(both.onsets))[0]
        given = {"meter": places, "pitch": both.pitches}.get(options.rhythm)
        return Prediction(
            witten_bell(both.by_melody(both.pitches), both.pitches, known, options.order, 128),
            own_chances(
                both.by_melody(both.durations), both.durations, known, int(given is None), given
            ),
        )

    def explain(self, melody: Melody, request: Request, tunes: Melodies) -> list[Reason]:
        shift = self.counts_for(request).pitches[0] - self.counts.pitches[0]
        ours, theirs = {"pitch": np.array(melody.pitches)}, {"pitch": self.tunes.pitches + shift}
        rules = "; ".join(one.text for one in request.constraints) or "the bar lines"
        return [
            reason
            if reason is GIVEN
            else reason._replace(
                because=f"{reason.because} Drawn to fit {rules}.",
                unit="Chances before the constraints",
            )
            for reason in precedents(ours, theirs, self.tunes, self.counts.options.order, request)
        ]

    def prepare(self, request: Request) -> Plan:
        def pilot(counts: Counts) -> Melodies:
            plan = self.solve(counts, request)
            return (
                plan.sample(evolve(request, count=200), np.random.default_rng(0))
                if plan
                else Melodies.of([])
            )

        counts = self.counts_for(request)
        try:
            if plan := self.solve(counts, request):
                tuned = balanced(counts, request, pilot)
                return plan if tuned is counts else self.solve(tuned, request) or plan
        except TooLarge:
            copy, megabytes = request.constraint(MaxCopy), counts.options.megabytes
            cause = (
                f"{copy.text} rules out nearly every melody, and tracking it"
                if copy
                else "This request"
            )
            raise UserError(
                f"{cause} needs more than {megabytes:,} MB. "
                f"{'Raise max-copy, a' if copy else 'A'}sk for "
                "fewer bars, a narrower range or a lower order, or raise the option megabytes."
            ) from None
        raise UserError(explain_conflict(counts, request, self.solve, self.passages))

    def counts_for(self, request: Request) -> Counts:
        """In the register that the request calls for. Checks that its times lie on the grid."""
        given, pins = (
            Given.of(request),
            [one for one in request.constraints if isinstance(one, Pin)],
        )
        times = {pin.text: pin.onset for pin in pins if pin.onset}
        for text, time in {"The primer's end": given.gaps[0].start, **times}.items():
            steps = self.counts.steps()
            if time % self.counts.tick or not steps[time // self.counts.tick % len(steps)].any():
                raise UserError(
                    f"{text} falls at {place_in_words(time, request.meter)}, between the pulses. "
                    "Move it, or raise the option shortest."
                )
        if request.constraint(Rewrite) and any(pin.number is not None for pin in pins):
            raise UserError("Rewriting changes the notes' numbers, so pin by bar and beat instead.")
        pitches = request.primer.pitches if request.primer else [0, 127]
        low, high = min(pitches) - 7, max(pitches) + 7
        if bounds := request.constraint(Range):
            low, high = bounds.low, bounds.high
        elif line := request.constraint(Contour):
            low, high = round(min(line.points)) - line.band, round(max(line.points)) + line.band
        counts, scale = self.counts.moved_to(low, high), request.constraint(Scale)
        if scale and (lacking := {p % 12 for p in scale.pitches} - {*(counts.pitches[:-1] % 12)}):
            names = ", ".join(
                pitch_name(60 + tone, request.key.signature)[:-1] for tone in sorted(lacking)
            )
            logging.getLogger("melodyfw").warning(
                "In %s the corpus has no %s, so no melody will.", request.key, names
            )
        return counts

    def passages(self, counts: Counts, request: Request) -> Passages | None:
        if not (limit := request.constraint(MaxCopy)):
            return None
        moved = evolve(
            self.tunes, pitches=self.tunes.pitches + counts.pitches[0] - self.counts.pitches[0]
        )
        tunes = Melodies.join([self.corpus, moved]) if limit.any_key else moved
        return Passages.of(tunes, limit.notes + 1, limit.any_key)

    def solve(self, counts: Counts, request: Request) -> Plan | None:
        """None if no melody meets the request."""
        if not (solution := Solution.of(Problem.of(counts, request, None))):
            return None
        plan = Plan(solution, self.passages(counts, request))
        if not plan.passages or plan.acceptance(_PILOT) >= _GOOD_RATE:
            return plan
        try:
            solution = Solution.of(Problem.of(counts, request, plan.passages))
        except TooLarge:
            if plan.acceptance(_LONG_PILOT) >= _LOWEST_RATE:
                return plan
            raise
        return Plan(solution) if solution else None
