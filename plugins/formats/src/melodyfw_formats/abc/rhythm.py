"""The length of each ABC note, from the unit length, tuplets and broken rhythm."""

from fractions import Fraction

from attrs import Factory, define

from melodyfw import Meter
from melodyfw_formats.notation.measures import Time, ticks

# A tuplet's notes take the time of so many; for five, seven and nine it depends on the metre.
_USUAL_TIMES = {2: 3, 3: 2, 4: 3, 6: 2, 8: 3}
_MOST_NESTED_TUPLETS = 4


@define
class Tuplet:
    """The next `notes_left` notes, rests or chords each last `ratio` of their written length."""

    ratio: Fraction
    notes_left: int
    is_counted: bool
    """Its number of notes was spelt out, as it must be if another tuplet lies inside it."""


@define
class Rhythm:
    """What one voice has in force."""

    unit: Fraction = Fraction(1, 8)
    """In whole notes."""
    _tuplets: list[Tuplet] = Factory(list)
    _next_ratio: Fraction | None = None

    def written(self, numerator: int, denominator: int) -> Time:
        """The ticks in this fraction of the unit."""
        return ticks(4 * numerator * self.unit.numerator, denominator * self.unit.denominator)

    def played(self, written: Time) -> Time:
        """The length of the next note, rest or chord. It is counted into the open tuplets."""
        length = written
        if self._next_ratio:
            length = scaled(length, self._next_ratio)
            self._next_ratio = None
        if self._tuplets:
            for tuplet in self._tuplets:
                length = scaled(length, tuplet.ratio)
                tuplet.notes_left -= 1
            self._tuplets = [tuplet for tuplet in self._tuplets if tuplet.notes_left > 0]
        return length

    def begin_tuplet(self, text: str, meter: Meter | None) -> None:
        """Takes "(p:q:r": p notes in the time of q, for the next r notes."""
        numbers = [int(number or 0) for number in text[1:].split(":")]
        notes, time, count = [*numbers, 0, 0][:3]
        is_compound = meter is not None and meter.beats % 3 == 0 and meter.beats > 3
        time = time or _USUAL_TIMES.get(notes, 3 if is_compound else 2)
        self._tuplets = [tuplet for tuplet in self._tuplets if tuplet.is_counted]
        if notes > 1 and len(self._tuplets) < _MOST_NESTED_TUPLETS:
            self._tuplets.append(Tuplet(Fraction(time, notes), count or notes, bool(count)))

    def break_rhythm(self, signs: str) -> Fraction:
        """Takes ">" or "<<", which changes the next length, and gives the ratio for the last."""
        short = Fraction(1, 2 ** len(signs))
        self._next_ratio = short if signs[0] == ">" else 2 - short
        return 2 - self._next_ratio


def scaled(length: Time, ratio: Fraction) -> Time:
    """A multiple of a length, as a plain integer where it is whole."""
    numerator = length.numerator * ratio.numerator
    denominator = length.denominator * ratio.denominator
    whole, left = divmod(numerator, denominator)
    return Fraction(numerator, denominator) if left else whole
