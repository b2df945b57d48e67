"""Says why no melody meets a request: which constraints clash, where, and what to relax."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, combinations, islice

from attrs import evolve, frozen

from melodyfw import (
    QUARTER,
    REST,
    Constraint,
    End,
    EndLength,
    MaxCopy,
    MaxLeap,
    Meter,
    Passages,
    Pin,
    Range,
    Request,
    Rewrite,
    listed,
    pitch_name,
)
from melodyfw_constrained.automaton import TooLarge
from melodyfw_constrained.counts import Counts
from melodyfw_constrained.solution import Problem

_SMALLER_SETS_TRIED = 150


@frozen
class _Primer(Constraint):
    """Stands for the given notes, which can be part of a conflict too."""

    name = "primer"


def place_in_words(time: int, meter: Meter) -> str:
    bar, within = divmod(time, meter.bar)
    return f"bar {bar + 1}, beat {1 + within * meter.beats / meter.bar:.3g}"


def explain_conflict(
    counts: Counts,
    request: Request,
    solve: Callable[[Counts, Request], object],
    passages: Callable[[Counts, Request], Passages | None],
) -> str:
    items = list(request.constraints)
    if request.primer and not request.constraint(Rewrite):
        items.append(_Primer(text="the primer"))

    def asking(kept: Sequence[Constraint]) -> Request:
        has_primer = any(isinstance(item, _Primer | Rewrite) for item in kept)
        return evolve(
            request, constraints=tuple(kept), primer=request.primer if has_primer else None
        )

    def possible(kept: Sequence[Constraint], model: Counts = counts) -> bool:
        try:
            return bool(solve(model, asking(kept)))
        except TooLarge:
            return True  # not shown to be impossible

    conflict = _smallest(items, possible)
    time, notes = Problem.of(
        counts, asking(conflict), passages(counts, asking(conflict))
    ).furthest()
    length = (
        f"{request.bars} bars of {request.meter}" if request.bars else f"{request.length} notes"
    )
    first, *others = [item.text for item in conflict] or ["the corpus's durations"]
    together = f" together with {listed(others)}" if others else ""
    where = place_in_words(time, request.meter) if request.bars else f"note {notes + 1}"
    remedies = list(_remedies(counts, request, items, conflict, possible))
    return " ".join(
        [
            f"No melody of {length} meets {first}{together}: every attempt stops by {where}.",
            *remedies,
        ]
    )


def _smallest(items: list[Constraint], possible: Callable[..., bool]) -> list[Constraint]:
    """Drops each in turn while the rest still clash, then looks for any smaller set that does."""
    conflict = items
    for item in sorted(
        items, key=lambda item: not isinstance(item, MaxCopy)
    ):  # the costliest first
        if not possible(rest := [other for other in conflict if other is not item]):
            conflict = rest
    cheap = [item for item in items if item in conflict or not isinstance(item, MaxCopy)]
    smaller = chain.from_iterable(combinations(cheap, size) for size in range(1, len(conflict)))
    fresh = (some for some in smaller if not all(item in conflict for item in some))
    return next(
        (list(some) for some in islice(fresh, _SMALLER_SETS_TRIED) if not possible(some)), conflict
    )


def _remedies(
    counts: Counts,
    request: Request,
    items: list[Constraint],
    conflict: list[Constraint],
    possible: Callable[..., bool],
) -> Iterator[str]:
    def names(pitches: Sequence[int]) -> str:
        return " or ".join(pitch_name(pitch, request.key.signature) for pitch in pitches)

    known = counts.pitches[:-1].tolist()
    lengths = ", ".join(f"{ticks / QUARTER:.3g}" for ticks in counts.durations)
    bounds = next((item for item in conflict if isinstance(item, Range)), None)
    for item in conflict:
        if isinstance(item, End | Pin) and REST not in item.pitches:
            wanted = [pitch for pitch in known if pitch in item.pitches]
            if not wanted:
                span = f"{names(known[:1])} to {names(known[-1:])}"
                yield (
                    f"The corpus, which in this key runs from {span}, has no pitch for "
                    f"{item.text}. The option octave moves it."
                )
            elif bounds and not any(bounds.low <= pitch <= bounds.high for pitch in wanted):
                below, above = (
                    [p for p in wanted if p < bounds.low],
                    [p for p in wanted if p > bounds.high],
                )
                yield f"Widen the range to include {names(below[-1:] + above[:1])}."
        if isinstance(item, Pin) and item.pitches == {REST} and not counts.by_pitch[-1].any():
            yield "The corpus has no rests. For a pickup, begin a --primer with one."
        if isinstance(item, Pin) and item.duration and item.duration not in counts.durations:
            yield f"The corpus has no note of that length, only of {lengths} quarter notes."
        if isinstance(item, EndLength) and item.ticks > counts.durations[-1]:
            yield f"The corpus has no note that long, only of {lengths} quarter notes."
        if isinstance(item, MaxLeap):
            others = [other for other in items if other is not item]
            leaps = range(item.semitones + 1, item.semitones + 13)
            if wider := next((leap for leap in leaps if possible([*others, MaxLeap(leap)])), None):
                yield f"It works with max-leap={wider}."
    enough = [
        item.text for item in conflict if possible([other for other in items if other is not item])
    ]
    if enough:
        yield f"Relaxing {listed(enough, 'or')} is enough."
    else:
        yield (
            "Relax one of them; there is more to mend after that."
            if conflict
            else "Ask for another length."
        )
    for order in [order for order in (3, 2, 1, 0) if order < counts.options.order]:
        if possible(items, evolve(counts, options=evolve(counts.options, order=order))):
            yield (
                f"The corpus is too sparse for order {counts.options.order}: it works at order "
                f"{order}."
            )
            break
