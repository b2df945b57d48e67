"""The sounding pitch of each ABC note, from the key, the clef and the accidentals before it."""

from attrs import Factory, define

from melodyfw import UserError
from melodyfw.errors import excerpt
from melodyfw_formats.abc.fields import KeyField, parse_key
from melodyfw_formats.abc.tokens import Token

_NATURALS = dict(zip("CDEFGAB", (60, 62, 64, 65, 67, 69, 71), strict=True))


@define
class Pitches:
    """What one voice has in force."""

    key_field: KeyField = Factory(lambda: parse_key("none"))
    shift: int = 0
    """Semitones from the written pitch to the sounding one."""
    propagation: str = "pitch"
    """An accidental holds for its letter in every octave, in its own "octave", or "not" at all."""
    _shifts: dict[str, int] = Factory(dict)
    _accidentals: dict[object, int] = Factory(dict)

    def change_key(self, field: KeyField) -> None:
        """A field with no tonic keeps the key, unless it is K:none."""
        is_complete = field.key or len(field.sharps) == len(_NATURALS)
        if not is_complete:
            field = self.key_field._replace(sharps=self.key_field.sharps | field.sharps)
        else:
            self._accidentals.clear()
        self.key_field = field

    def change_shifts(self, shifts: dict[str, int]) -> None:
        """Each shift replaces any earlier one of its name."""
        self._shifts |= shifts
        self.shift = sum(self._shifts.values())

    def new_bar(self) -> None:
        """Accidentals last until the bar line."""
        self._accidentals.clear()

    def sound(self, note: Token) -> int:
        """The MIDI number of a note. Its accidental is remembered for the rest of the bar."""
        sharps = note.sharps
        if sharps is not None or self._accidentals:
            scope = note.letter if self.propagation == "pitch" else (note.letter, note.octave)
            if sharps is None:
                sharps = self._accidentals.get(scope)
            elif self.propagation != "not":
                self._accidentals[scope] = sharps
        if sharps is None:
            sharps = self.key_field.sharps[note.letter]
        pitch = _NATURALS[note.letter] + 12 * note.octave + sharps + self.shift
        if not 0 <= pitch <= 127:
            raise UserError(f"{excerpt(note.text)} is outside MIDI's range.")
        return pitch
