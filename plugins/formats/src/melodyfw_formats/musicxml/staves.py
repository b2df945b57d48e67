"""Walks one <part>, bar by bar, at sounding pitch. Each of its staves becomes a `Part`."""

import re
from collections import defaultdict
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import groupby
from xml.etree.ElementTree import Element

from attrs import Factory, define, evolve

from melodyfw import Key, Meter, UserError, excerpt, pitch_class
from melodyfw_formats.musicxml.chords import chord_of
from melodyfw_formats.notation.measures import Measure, Time, Written, ticks
from melodyfw_formats.notation.parts import Part
from melodyfw_formats.notation.repeats import JUMPS_IGNORED

_STEPS = {step: pitch_class(step) for step in "CDEFGAB"}
TYPES = {
    name: Fraction(8, 2**halvings)
    for halvings, name in enumerate(
        ["breve", "whole", "half", "quarter", "eighth", "16th", "32nd", "64th", "128th", "256th"]
    )
}
"""In quarter notes."""
_JUMP = re.compile(r"(?i)\bD\.? ?[CS]\b|\bda capo\b|\bdal segno\b")
_TRUST_IN_MAJOR = 4  # programs write "major" whatever the mode
_MOST_STAVES = 64


@lru_cache(maxsize=1024)
def number(text: str | None, what: str) -> int | Fraction:
    if not re.fullmatch(r"\s*[+-]?(\d{1,12}(\.\d{0,20})?|\.\d{1,20})\s*", text or "", re.ASCII):
        raise UserError(f"Its <{what}> is {excerpt(text or '')}, which is not a number.")
    value = Fraction((text or "").strip())
    return value.numerator if value.denominator == 1 else value


@define
class Cursor:
    """The time within a bar: as the file counts it, and as it is meant."""

    counted: Time = 0
    now: Time = 0
    onset: Time = 0
    meant: dict[Time, Time] = Factory(lambda: {0: 0})

    def play(self, written: Time, length: Time) -> None:
        self.onset, self.now, self.counted = self.now, self.now + length, self.counted + written
        self.meant[self.counted] = self.now

    def skip(self, written: Time) -> None:
        self.counted = max(self.counted + written, 0)
        self.now = self.meant.get(self.counted, self.counted)


class Walk:
    def __init__(self, key_is_stated: bool) -> None:
        self.key_is_stated = key_is_stated
        self.divisions: int | Fraction = 1
        self.meter: Meter | None = None
        self.key: Key | None = None
        self.trust: float | None = 0
        self.shift, self.endings, self.opens = 0, frozenset[int](), False
        self.voice: str | None = None
        self.staff = 0
        """Where the voice began. Its notes belong there, even if it crosses to another."""
        self.bars: list[Measure] = []
        """With what all the staves share."""
        self.notes: dict[int, dict[int, list[Written]]] = defaultdict(lambda: defaultdict(list))
        """By staff and bar."""
        self.repairs: dict[int, list[str]] = defaultdict(list)
        """By staff; 0 for all."""

    def parts(self, part: Element, name: str) -> list[Part]:
        for count, measure in enumerate(part.iterfind("measure"), 1):
            try:
                self._measure(measure)
            except UserError as error:
                raise UserError(f"Bar {measure.get('number', str(count))[:20]}: {error}") from None
        return [
            Part(
                name,
                [_with_notes(bar, notes[place]) for place, bar in enumerate(self.bars)],
                self.repairs[staff] + self.repairs[0],
                self.trust,
            )
            for staff, notes in sorted(self.notes.items())
        ]

    def _ticks(self, text: str | None, what: str = "duration") -> Time:
        return ticks(*(Fraction(number(text, what)) / self.divisions).as_integer_ratio())

    def _measure(self, measure: Element) -> None:
        bar = Measure(opens=self.opens, endings=self.endings)
        self.opens, self.staff, cursor, lengths = False, 0, Cursor(), dict[str | None, Time]()
        for element in measure:
            tag = element.tag
            if tag in ("note", "backup", "forward"):
                if element.find("grace") is not None:
                    self.repairs[self._staff(element)].append("left out grace notes")
                    continue
                if (text := element.findtext("duration")) not in lengths:
                    lengths[text] = self._ticks(text)
                if (written := lengths[text]) < 0:
                    raise UserError(f"It has a negative <duration>, {text}.")
                length = self._unrounded(element, written)
                if tag != "note":
                    cursor.skip(written if tag == "forward" else -written)
                    self.staff = 0
                elif element.find("chord") is None:
                    cursor.play(written, length)
                if tag == "note":
                    self._note(element, cursor.onset, length)
                bar.length = max(bar.length, cursor.onset + length if tag == "note" else cursor.now)
            elif tag == "attributes":
                self._attributes(element)
                lengths.clear()
            elif tag == "harmony":
                offset = self._ticks(element.findtext("offset", "0"), "offset")
                if name := chord_of(element, self.shift, self.repairs[0]):
                    bar.chords.append((max(cursor.now + offset, 0), name))
            elif tag == "barline":
                self._barline(element, bar)
            elif tag in ("direction", "sound") and _jumps(element):
                self.repairs[0].append(JUMPS_IGNORED)
        bar.meter, bar.key = self.meter, self.key and self.key.transposed(self.shift)
        if not bar.length and measure.find("note") is None and measure.get("implicit") != "yes":
            bar.length = self.meter.bar if self.meter else 0  # an empty bar is a silent one
        self.bars.append(bar)

    def _unrounded(self, note: Element, written: Time) -> Time:
        """Sibelius and Finale count a triplet as, say, 85, 85 and 86."""
        if (ratio := note.find("time-modification")) is None or note.findtext("type") not in TYPES:
            return written
        actual, normal = (
            number(ratio.findtext(name), name) for name in ("actual-notes", "normal-notes")
        )
        plain = TYPES[note.findtext("type", "")] * (
            2 - Fraction(1, 2 ** min(len(note.findall("dot")), 9))
        )
        meant = ticks(*Fraction(plain * normal / (actual or 1)).as_integer_ratio())
        off = abs(float(meant - written))
        return meant if off <= 2 * self._ticks("1") and off <= written / 10 else written

    def _staff(self, note: Element) -> int:
        if not 1 <= (staff := int(number(note.findtext("staff", "1"), "staff"))) <= _MOST_STAVES:
            raise UserError(f"A note is on staff {staff}, and the limit is {_MOST_STAVES}.")
        return staff

    def _note(self, note: Element, onset: Time, length: Time) -> None:
        if not self.staff or note.findtext("voice") != self.voice:
            self.staff, self.voice = self._staff(note), note.findtext("voice")
        if (pitch := note.find("pitch")) is None or not length:
            return
        staff, step = self.staff, pitch.findtext("step", "").strip()
        # A cue shows another player's notes, and a slash only a rhythm.
        if (cue := note.find("cue") is not None) or note.findtext("notehead") == "slash":
            self.repairs[staff].append(f"left out {'cue notes' if cue else 'slashes'}")
            return
        if step not in _STEPS:
            raise UserError(f"A note's <step> is {excerpt(step)}, not a letter from A to G.")
        alter = number(pitch.findtext("alter") or "0", "alter")
        if alter % 1:
            self.repairs[staff].append("rounded microtones to semitones")
        height = round(12 * (number(pitch.findtext("octave"), "octave") + 1) + _STEPS[step] + alter)
        ties = {tie.get("type") for tie in note.findall("tie") or note.iter("tied")}
        tied, fresh = bool(ties & {"start", "continue"}), not ties & {"stop", "continue"}
        self.notes[staff][len(self.bars)].append(
            Written(height + self.shift, onset, length, tied, fresh)
        )

    def _attributes(self, attributes: Element) -> None:
        if (text := attributes.findtext("divisions")) is not None:
            self.divisions = number(text, "divisions")
            if self.divisions <= 0:
                raise UserError(f"Its <divisions> must be above 0, not {text}.")
        if (shift := attributes.find("transpose")) is not None:
            parts = (
                number(shift.findtext(name, "0"), name) for name in ("chromatic", "octave-change")
            )
            self.shift = round(next(parts) + 12 * next(parts))
        with suppress(UserError, ValueError):  # free time, and home-made signatures
            if (time := attributes.find("time")) is not None:
                pairs = zip(time.iterfind("beats"), time.iterfind("beat-type"), strict=True)
                meters = [Meter.parse(f"{beats.text}/{unit.text}") for beats, unit in pairs]
                unit = max(meter.unit for meter in meters)
                self.meter = Meter(sum(meter.beats * unit // meter.unit for meter in meters), unit)
        with suppress(UserError):
            if (key := attributes.find("key")) is not None and key.get("number", "1") == "1":
                mode, sharps = "", int(number(key.findtext("fifths"), "fifths"))
                with suppress(UserError):  # such as "none"
                    mode = Key.parse(f"C {key.findtext('mode') or '?'}").mode
                if not self.key and mode:
                    self.trust = None if self.key_is_stated else _TRUST_IN_MAJOR
                self.key = Key.from_signature(sharps, mode or "major")

    def _barline(self, line: Element, bar: Measure) -> None:
        left = line.get("location") == "left"
        for repeat in line.iterfind("repeat"):
            if repeat.get("direction") == "forward":
                # One with no place is at the right, by the format, but stands where it is written.
                early = left or ("location" not in line.attrib and not bar.length)
                bar.opens, self.opens = bar.opens or early, not early
            elif closed := [bar] if not left else self.bars[-1:]:
                closed[0].times = max(int(number(repeat.get("times", "2"), "repeat")), 0) or 2
        for ending in line.iterfind("ending"):
            numbers = frozenset(map(int, re.findall(r"[1-9]\d{0,3}", ending.get("number", ""))))
            if span := re.fullmatch(r"(\d{1,3}) *- *(\d{1,3})", ending.get("number", "")):
                numbers = frozenset(range(int(span[1]), int(span[2]) + 1))
            if ending.get("type") == "start":
                bar.endings = self.endings = numbers
            else:  # one that never began, and goes back, is a first ending whatever its number
                unopened = frozenset([1]) if bar.times else numbers
                bar.endings, self.endings = bar.endings or unopened, frozenset()


def _jumps(direction: Element) -> bool:
    sounds = (
        sound.get("dacapo") == "yes" or sound.get("dalsegno") for sound in direction.iter("sound")
    )
    return any(sounds) or any(_JUMP.search(words.text or "") for words in direction.iter("words"))


def _with_notes(bar: Measure, notes: list[Written]) -> Measure:
    """Several chords written before one note share its length."""
    chords: list[tuple[Time, str]] = []
    for offset, group in groupby(bar.chords, lambda chord: chord[0]):
        names = list(dict.fromkeys(name for _, name in group))
        length = next((note.length for note in notes if note.offset == offset), 0)
        chords += [(offset + length * n // len(names), name) for n, name in enumerate(names)]
    return evolve(bar, notes=notes, chords=chords)
