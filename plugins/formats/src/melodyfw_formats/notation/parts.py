"""Which part of a score has the melody, and what it takes from the others."""

import re
from collections.abc import Sequence

from melodyfw import UserError
from melodyfw.files.midi.names import VOICE, name_evidence
from melodyfw_formats.notation.measures import Part

_FULL_CHORD = 3  # notes; the lower of only two may well be the third or fifth
_FEWEST_SYLLABLES_A_NOTE = 0.05  # fewer are remarks that were typed as lyrics
# What a score shows only once, above one of its parts.
_SHARED_MARKS = ("endings", "chords")
# Fingerings, figured bass and Roman numerals are often typed as lyrics.
_NOT_A_SYLLABLE = re.compile(r"[\W\d_]*|[#b♯♭]?(?:[IV]+|[iv]+)[\W\do]*(?:/.*)?|[#b♯♭]\d+")


def is_syllable(text: str) -> bool:
    """Whether a text under a note is something to sing."""
    return not _NOT_A_SYLLABLE.fullmatch(text.strip())


def melody_part(parts: Sequence[Part], wanted: int | str | None) -> Part:
    """The part that is wanted, or else the likeliest, with the marks that the whole score shares.

    `parts` are in order from the top. Those without notes do not count.
    """
    playing = [part for part in parts if any(measure.notes for measure in part.measures)]
    if not playing:
        raise UserError("It holds no notes.")
    if wanted is not None:
        part = _named(playing, wanted)
    else:
        place = _likeliest(playing)
        part = playing[place]
        if len(playing) > 1:
            name = part.name or "unnamed"
            part.repairs.insert(
                0, f"took part {place + 1} ({name}) as the melody, of {len(playing)}"
            )
    _borrow_marks(part, [other for other in parts if other is not part])
    return part


def final_bass(parts: Sequence[Part], melody: Part, last_place: int) -> int | None:
    """The lowest pitch of the chord with which the melody's last bar ends, if there is one.

    `last_place` counts the melody's bars that take time.
    """
    sounding = [place for place, measure in enumerate(melody.measures) if measure.length]
    aligned = [part for part in parts if len(part.measures) == len(melody.measures)]
    notes = [note for part in aligned for note in part.measures[sounding[last_place]].notes]
    last_onset = max((note.offset for note in notes), default=0)
    pitches = {note.pitch for note in notes if note.offset + note.length > last_onset}
    return min(pitches) if len(pitches) >= _FULL_CHORD else None


def _likeliest(parts: Sequence[Part]) -> int:
    """Lyrics count as much as the name "Voice" does. Between equals, the higher part wins."""
    most_syllables = max(part.syllables for part in parts)

    def evidence(place: int) -> tuple[int, bool]:
        part = parts[place]
        notes = sum(len(measure.notes) for measure in part.measures)
        is_sung = part.syllables > max(most_syllables / 3, _FEWEST_SYLLABLES_A_NOTE * notes)
        return name_evidence(part.name) + (VOICE if is_sung else 0), is_sung

    return max(range(len(parts)), key=evidence)


def _named(parts: Sequence[Part], wanted: int | str) -> Part:
    for number, part in enumerate(parts, 1):
        name = part.name.casefold()
        if wanted == number or str(wanted).casefold() in (name, *name.split()):
            return part
    names = ", ".join(f"{number} {part.name}".strip() for number, part in enumerate(parts, 1))
    raise UserError(f"It has no part {wanted}. It has: {names}.")


def _borrow_marks(part: Part, others: Sequence[Part]) -> None:
    """Parts with another number of bars cannot be lined up with it, and lend nothing."""
    lenders = [other for other in others if len(other.measures) == len(part.measures)]
    for lender in lenders:
        pairs = list(zip(part.measures, lender.measures, strict=True))
        for mark in _SHARED_MARKS:
            if not any(getattr(ours, mark) for ours in part.measures):
                for ours, theirs in pairs:
                    setattr(ours, mark, getattr(theirs, mark))
        for ours, theirs in pairs:
            ours.tempo = ours.tempo or theirs.tempo
            if theirs.signs:
                own = {sign for _, sign in ours.signs}
                ours.signs = ours.signs + [mark for mark in theirs.signs if mark[1] not in own]
