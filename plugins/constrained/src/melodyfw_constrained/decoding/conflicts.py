"""Says why no melody meets a request: which constraints clash, where, and what to relax."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from attrs import evolve, frozen

from melodyfw import QUARTER, Request
from melodyfw.errors import listed
from melodyfw.music.pitch import pitch_name
from melodyfw.request import REST, Constraint, End, EndLength, MaxCopy, MaxLeap, Pin, Range, Rewrite
from melodyfw.request.constraints import LocalConstraint
from melodyfw_constrained.decoding.chain import Chain, TooLarge
from melodyfw_constrained.decoding.solution import Problem

_SMALLER_SETS_TRIED = 150
_WIDER_LEAPS_TRIED = 12


@frozen
class _Primer(LocalConstraint):
    """Stands for the given notes, which can be part of a conflict too."""

    name = "primer"


@frozen
class Conflict:
    """A request that a chain cannot meet. `is_possible` says whether it can meet another."""

    chain: Chain
    request: Request
    is_possible: Callable[[Request], object]
    problem_of: Callable[[Request], Problem]

    def explanation(self) -> str:
        """The smallest set of constraints that is found to clash, with remedies."""
        request = self.request
        clashing = self._smallest()
        time, notes = self.problem_of(self._asking(clashing)).furthest()
        if request.bars:
            length = f"{request.bars} bars of {request.meter}"
            place = request.place_in_words(time)
        else:
            length = f"{request.length} notes"
            place = f"note {notes + 1}"
        first, *others = [item.text for item in clashing] or ["the corpus's durations"]
        wanted = f"{first} together with {listed(others)}" if others else first
        sentences = [f"No melody of {length} meets {wanted}: every attempt stops by {place}."]
        for item in clashing:
            sentences += self._remedies_for(item, clashing)
        return " ".join([*sentences, self._what_to_relax(clashing)])

    @property
    def _items(self) -> list[Constraint]:
        items = list(self.request.constraints)
        if self.request.primer and not self.request.constraint(Rewrite):
            items.append(_Primer(text="the primer"))
        return items

    def _asking(self, kept: Sequence[Constraint]) -> Request:
        if any(isinstance(item, _Primer | Rewrite) for item in kept):
            return evolve(self.request, constraints=tuple(kept))
        return evolve(self.request, constraints=tuple(kept), primer=None, origin=0)

    def _can_meet(self, kept: Sequence[Constraint]) -> bool:
        try:
            return bool(self.is_possible(self._asking(kept)))
        except TooLarge:
            return True  # it is not shown to be impossible

    def _smallest(self) -> list[Constraint]:
        """Drops each in turn while the rest still clash, then looks for a smaller set."""
        clashing = self._items
        costliest_first = sorted(clashing, key=lambda item: not isinstance(item, MaxCopy))
        for item in costliest_first:
            if not self._can_meet(_without(clashing, item)):
                clashing = _without(clashing, item)
        cheap = [item for item in self._items if item in clashing or not isinstance(item, MaxCopy)]
        smaller = (
            some
            for size in range(1, len(clashing))
            for some in itertools.combinations(cheap, size)
            if not all(item in clashing for item in some)
        )
        for some in itertools.islice(smaller, _SMALLER_SETS_TRIED):
            if not self._can_meet(some):
                return list(some)
        return clashing

    def _remedies_for(self, item: Constraint, clashing: list[Constraint]) -> Iterator[str]:
        durations = self.chain.durations
        lengths = ", ".join(f"{ticks / QUARTER:.3g}" for ticks in durations)
        if isinstance(item, End | Pin) and REST not in item.pitches:
            yield from self._remedies_for_pitches(item, clashing)
        if isinstance(item, Pin) and item.pitches == {REST} and not self.chain.has_rests:
            yield "The corpus has no rests. For a pickup, begin a --primer with one."
        if isinstance(item, Pin) and item.duration and item.duration not in durations:
            yield f"The corpus has no note of that length, only of {lengths} quarter notes."
        if isinstance(item, EndLength) and item.ticks > durations[-1]:
            yield f"The corpus has no note that long, only of {lengths} quarter notes."
        if isinstance(item, MaxLeap):
            for leap in range(item.semitones + 1, item.semitones + 1 + _WIDER_LEAPS_TRIED):
                if self._can_meet([*_without(self._items, item), MaxLeap(leap)]):
                    yield f"It works with max-leap={leap}."
                    break

    def _remedies_for_pitches(self, item: End | Pin, clashing: list[Constraint]) -> Iterator[str]:
        known = self.chain.pitches[:-1].tolist()
        wanted = [pitch for pitch in known if pitch in item.pitches]
        bounds = next((other for other in clashing if isinstance(other, Range)), None)
        if not wanted:
            span = f"{self._names(known[:1])} to {self._names(known[-1:])}"
            yield f"The corpus, which in this key runs from {span}, has no pitch for {item.text}."
        elif bounds and not any(bounds.low <= pitch <= bounds.high for pitch in wanted):
            below = [pitch for pitch in wanted if pitch < bounds.low]
            above = [pitch for pitch in wanted if pitch > bounds.high]
            yield f"Widen the range to include {self._names(below[-1:] + above[:1])}."

    def _names(self, pitches: Sequence[int]) -> str:
        return " or ".join(pitch_name(pitch, self.request.key.signature) for pitch in pitches)

    def _what_to_relax(self, clashing: list[Constraint]) -> str:
        enough = [item.text for item in clashing if self._can_meet(_without(self._items, item))]
        if enough:
            return f"Relaxing {listed(enough, 'or')} is enough."
        if clashing:
            return "Relax one of them; there is more to mend after that."
        return "Ask for another length."


def _without(items: list[Constraint], item: Constraint) -> list[Constraint]:
    return [other for other in items if other != item]
