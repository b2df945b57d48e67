"""Keys: a tonic and one of the seven modes."""

import re
from functools import cache, lru_cache

import numpy as np
from attrs import field, frozen

from melodyfw.errors import UserError, excerpt, unknown
from melodyfw.music.pitch import SPELLING, fifths_of, spell, spelling_of
from melodyfw.music.ragged import Ints

# Sharps in each mode's signature when its tonic is C.
MODES = {
    "major": 0,
    "minor": -3,
    "mixolydian": -1,
    "dorian": -2,
    "lydian": 1,
    "phrygian": -4,
    "locrian": -5,
}
_MODE_NAMES = {"": "major", "ionian": "major", "m": "minor", "aeolian": "minor"}
_MODE_NAMES |= {mode: mode for mode in MODES}
_MODE_NAMES |= {name[:3]: mode for name, mode in _MODE_NAMES.items()}


@frozen
class Key:
    """`tonic` is a pitch class, with C as 0. F# major and Gb major are equal."""

    tonic: int
    mode: str = "major"
    signature: int = field(eq=False, repr=False)
    """Sharps, or flats if negative."""

    @signature.default
    def _fewest_accidentals(self) -> int:
        return (self.tonic * 7 + MODES[self.mode] + 5) % 12 - 5

    @classmethod
    def from_signature(cls, sharps: int, mode: str = "major") -> "Key":
        tonic = (sharps - MODES[mode]) * 7 % 12
        return cls(tonic, mode, sharps) if abs(sharps) <= 7 else cls(tonic, mode)

    @staticmethod
    @lru_cache(maxsize=256)
    def parse(text: str) -> "Key":
        """Reads "G", "F# minor", "Bbm", "E dorian" or "B flat major"."""
        plain = re.sub(r"(?i)[ -]?sharp", "#", re.sub(r"(?i)[ -]?flat", "b", text.strip()))
        if not (match := re.fullmatch(rf"({SPELLING})[\s:_-]*([A-Za-z]*)", plain)):
            raise UserError(f'{excerpt(text)} is not a key. Write it like "G" or "E dorian".')
        name = "major" if match[2] == "M" else match[2].lower()
        if name not in _MODE_NAMES:
            raise unknown("mode", name, MODES)
        mode = _MODE_NAMES[name]
        return Key.from_signature(fifths_of(match[1]) + MODES[mode], mode)

    @property
    def tonic_name(self) -> str:
        return spelling_of(self.signature - MODES[self.mode])

    @property
    def steps(self) -> tuple[int, ...]:
        """Semitones above the tonic of the seven degrees."""
        return tuple(sorted((MODES[self.mode] + fifth) * 7 % 12 for fifth in range(-1, 6)))

    @property
    def scale(self) -> tuple[int, ...]:
        """Pitch classes of the seven degrees, from the tonic up."""
        return tuple((self.tonic + step) % 12 for step in self.steps)

    @cache  # noqa: B019 - there are only so many keys
    def ladder(self) -> tuple[Ints, Ints]:
        """For each MIDI number: its scale steps above the lowest tonic, and its accidental."""
        letters = [spell(pitch, self.signature)[0] for pitch in range(128)]
        degrees = np.array([(ord(letter) - ord(self.tonic_name[0])) % 7 for letter in letters])
        above = np.arange(128) - self.tonic - np.array(self.steps)[degrees]
        octaves, accidentals = np.divmod(above + 6, 12)
        return 7 * octaves + degrees, accidentals - 6

    def pitch_at(self, rungs: Ints) -> Ints:
        """The pitches of the scale at these steps of the ladder."""
        return np.asarray(self.tonic + 12 * (rungs // 7) + np.array(self.steps)[rungs % 7])

    def transposed(self, semitones: int) -> "Key":
        return Key((self.tonic + semitones) % 12, self.mode) if semitones % 12 else self

    def __str__(self) -> str:
        return f"{self.tonic_name} {self.mode}"
