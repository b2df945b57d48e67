"""Walks one <part>, bar by bar, at sounding pitch. Each of its staves becomes a `Part`."""

import re
from collections import defaultdict
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import groupby
from xml.etree.ElementTree import Element

from attrs import evolve

from melodyfw import Key, Meter, UserError, excerpt, pitch_class
from melodyfw_formats.musicxml.chords import chord_of
from melodyfw_formats.notation.measures import Measure, Time, Written, ticks
from melodyfw_formats.notation.parts import Part
from melodyfw_formats.notation.repeats import JUMPS_IGNORED

_STEPS = {step: pitch_class(step) for step in "CDEFGAB"}
_JUMP = re.compile(r"(?i)\bD\.? ?[CS]\b|\bda capo\b|\bdal segno\b")
_TRUST_IN_MAJOR = 4  # programs write "major" whatever the mode
_MOST_STAVES = 64


@lru_cache(maxsize=1024)
def number(text: str | None, what: str) -> int | Fraction:
    if not re.fullmatch(r"\s*[+-]?(\d{1,12}(\.\d{0,20})?|\.\d{1,20})\s*", text or "", re.ASCII):
        raise UserError(f"Its <{what}> is {excerpt(text or '')}, which is not a number.")
    value = Fraction((text or "").strip())
    return value.numerator if value.denominator == 1 else value


class Walk:
    def __init__(self, key_is_stated: bool) -> None:
        self.key_is_stated = key_is_stated
        self.divisions: int | Fraction = 1
        self.meter: Meter | None = None
        self.key: Key | None = None
        self.trust: float | None = 0
        self.shift, self.endings, self.opens = 0, frozenset[int](), False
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
        self.opens, now, onset, lengths = False, ticks(0, 1), ticks(0, 1), dict[str | None, Time]()
        for element in measure:
            tag = element.tag
            if tag in ("note", "backup", "forward"):
                if element.find("grace") is not None:
                    self.repairs[self._staff(element)].append("left out grace notes")
                    continue
                if (text := element.findtext("duration")) not in lengths:
                    lengths[text] = self._ticks(text)
                if (length := lengths[text]) < 0:
                    raise UserError(f"It has a negative <duration>, {text}.")
                if element.find("chord") is None:
                    onset, now = now, max(now - length, 0) if tag == "backup" else now + length
                if tag == "note":
                    self._note(element, onset, length)
                if tag != "backup":
                    bar.length = max(bar.length, onset + length)
            elif tag == "attributes":
                self._attributes(element)
                lengths.clear()
            elif tag == "harmony":
                offset = self._ticks(element.findtext("offset", "0"), "offset")
                if name := chord_of(element, self.shift, self.repairs[0]):
                    bar.chords.append((max(now + offset, 0), name))
            elif tag == "barline":
                self._barline(element, bar)
            elif tag in ("direction", "sound") and _jumps(element):
                self.repairs[0].append(JUMPS_IGNORED)
        bar.meter, bar.key = self.meter, self.key and self.key.transposed(self.shift)
        if not bar.length and measure.find("note") is None and measure.get("implicit") != "yes":
            bar.length = self.meter.bar if self.meter else 0  # an empty bar is a silent one
        self.bars.append(bar)

    def _staff(self, note: Element) -> int:
        if not 1 <= (staff := int(number(note.findtext("staff", "1"), "staff"))) <= _MOST_STAVES:
            raise UserError(f"A note is on staff {staff}, and the limit is {_MOST_STAVES}.")
        return staff

    def _note(self, note: Element, onset: Time, length: Time) -> None:
        if (pitch := note.find("pitch")) is None or not length:
            return
        staff, step = self._staff(note), pitch.findtext("step", "").strip()
        if note.find("cue") is not None:  # it shows another player's notes, and is silent
            self.repairs[staff].append("left out cue notes")
            return
        if step not in _STEPS:
            raise UserError(f"A note's <step> is {excerpt(step)}, not a letter from A to G.")
        alter = number(pitch.findtext("alter") or "0", "alter")
        if alter % 1:
            self.repairs[staff].append("rounded microtones to semitones")
        height = round(12 * (number(pitch.findtext("octave"), "octave") + 1) + _STEPS[step] + alter)
        ties = note.findall("tie") or note.iter("tied")
        tied = any(tie.get("type") in ("start", "continue") for tie in ties)
        self.notes[staff][len(self.bars)].append(Written(height + self.shift, onset, length, tied))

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
