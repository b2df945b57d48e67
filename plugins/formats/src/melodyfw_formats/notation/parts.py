"""From the parts of a score to its melody."""

from collections.abc import Sequence

from attrs import Factory, define, evolve

from melodyfw import QUARTER, Melody, UserError, with_signature
from melodyfw_formats.notation.measures import Measure, choose_part, perform
from melodyfw_formats.notation.repeats import MOST_NOTES, bounded, unfold
from melodyfw_formats.options import ScoreOptions

MOST_BYTES = 20_000_000
_TRUST = 12  # a printed signature is nearly always right


@define
class Part:
    name: str = ""
    measures: list[Measure] = Factory(list)
    repairs: list[str] = Factory(list)
    trust_in_major: float | None = 0
    """How far to take a major key at its word, against the notes; None is entirely."""


def check_size(data: bytes) -> None:
    if len(data) > MOST_BYTES:
        raise UserError(f"It unpacks to more than the limit for a score, {MOST_BYTES:,} bytes.")


def melody_of(
    parts: Sequence[Part], options: ScoreOptions, title: str, tempo: float | None
) -> Melody:
    """`parts` are in order from the top."""
    if not (playing := [part for part in parts if any(measure.notes for measure in part.measures)]):
        raise UserError("It holds no notes.")
    chosen, repairs = choose_part([part.name for part in playing], options.part)
    part = playing[chosen]
    for mark in ("endings", "chords"):  # which a score shows only once, above one of its parts
        marked = (one for one in (part, *parts) if any(getattr(bar, mark) for bar in one.measures))
        for ours, theirs in zip(part.measures, next(marked, part).measures, strict=False):
            setattr(ours, mark, getattr(theirs, mark))
    measures = [measure for measure in part.measures if measure.length]
    for place, measure in enumerate(measures):
        measure.place = place
    played = bounded(unfold(measures) if options.repeats else measures)
    if sum(measure.length for measure in played) > MOST_NOTES * QUARTER:
        raise UserError(f"It is longer than the limit of {MOST_NOTES:,} quarter notes.")
    melody = perform(played, [*repairs, *part.repairs], title, tempo)
    if not melody.key or melody.key.mode != "major" or part.trust_in_major is None:
        return melody
    return with_signature(evolve(melody, key=None), melody.key, _TRUST, part.trust_in_major)
