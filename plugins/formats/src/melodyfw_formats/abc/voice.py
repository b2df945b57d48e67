"""One ABC voice, from abcnotes' tokens to measures."""

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

import abcnotes

from melodyfw import Key, Meter, UserError, chord_name, excerpt, fifths_of
from melodyfw_formats.notation.measures import Measure, Time, Written, ticks
from melodyfw_formats.notation.repeats import JUMPS_IGNORED, MOST_BARS

_NATURALS = dict(zip("CDEFGAB", (60, 62, 64, 65, 67, 69, 71), strict=True))
_SHARPS = {"=": 0, "^": 1, "^^": 2, "_": -1, "__": -2, "": 0, "#": 1, "##": 2, "b": -1, "bb": -2}
_JUMP = re.compile(r"(?i)\bD\. ?[CS]\b|da ?capo|dal ?segno")


class Voice:
    """Keeps its own key, metre and note length, which abcnotes would share between voices."""

    def __init__(self, header: Mapping[str, str], declarations: Sequence[str], name: str) -> None:
        self.parts: list[tuple[str, list[Measure]]] = [("", [])]
        self.repairs: list[str] = []
        self.tempo = header.get("tempo", "")
        self.measure = Measure()
        self.now: Time = 0
        self.meter: Meter | None = None
        self.key: Key | None = None
        self.written_key: Any = None
        self.shifts = {"octave": 0, "transpose": 0, "clef": 0}
        self.chord_start: int | None = None  # where in `notes` an open [ began
        self.last = 0  # and where the notes that a tie would hold begin
        self.tied: dict[tuple[str, int], int] = {}
        self.just_played: dict[tuple[str, int], int] = {}
        self.ending: frozenset[int] = frozenset()
        self.ending_bars = self.first_ending_bars = self.opened = 0
        self._field("M", header.get("meter", ""))
        short = self.meter and self.meter.beats / self.meter.unit < 0.75
        self._field("L", header.get("unit note length", "1/16" if short else "1/8"))
        self._field("K", header.get("key", ""))
        for text in declarations:
            if text.split()[:1] == name.split()[:1]:
                self._field("V", text)

    def take(self, token: Any) -> None:
        if handle := _HANDLERS.get(type(token)):
            handle(self, token)

    def finish(self) -> list[tuple[str, list[Measure]]]:
        self._close_measure()
        return [(name, measures) for name, measures in self.parts if measures]

    def _length(self, token: Any) -> Time:
        (count, per), unit = token.length, self.unit
        if not count or not per:
            raise UserError(f"{excerpt(token._text)} has no length.")
        return ticks(4 * count * unit.numerator, per * unit.denominator)

    def _note(self, note: Any) -> None:
        if note.grace:
            return
        letter = note.note.upper()
        pitch = _NATURALS[letter] + 12 * note.octave + self.shift
        accidental = note.accidental or note.bar_accidental
        pitch += _SHARPS[accidental] if accidental else self.signature[letter]
        if self.tied and not note.accidental:
            pitch = self.tied.get((letter, note.octave), pitch)
        if not 0 <= pitch <= 127:
            raise UserError(f"{excerpt(note._text)} is outside MIDI's range.")
        length = self._length(note)
        if self.chord_start is None:
            self.last, self.tied, self.just_played = len(self.measure.notes), {}, {}
        self.just_played[letter, note.octave] = pitch
        self.measure.notes.append(Written(pitch, self.now, length))
        if self.chord_start is None:
            self.now += length
        else:
            self.last = len(self.measure.notes) - 1

    def _rest(self, rest: Any) -> None:
        self.tied, self.just_played, self.last = {}, {}, len(self.measure.notes)
        if rest.symbol in "xz":
            self.now += self._length(rest) if self.chord_start is None else 0
        elif rest.length[0] > MOST_BARS:
            raise UserError(f"{excerpt(rest._text)} passes the limit of {MOST_BARS:,} bars.")
        else:
            self.now += rest.length[0] * (self.meter or Meter(4, 4)).bar

    def _bracket(self, bracket: Any) -> None:
        if bracket._text == "[":
            self.chord_start, self.just_played = len(self.measure.notes), {}
        elif self.chord_start is not None:
            self.last, self.chord_start = self.chord_start, None
            if notes := self.measure.notes[self.last :]:  # a chord lasts as long as its first note
                self.now += notes[0].length
                self.tied = self.tied if any(note.tied for note in notes) else {}

    def _tie(self, _: Any) -> None:
        earlier = self.parts[-1][1]  # a tie may also stand just after the bar line
        notes = self.measure.notes if self.now or not earlier else earlier[-1].notes
        notes[self.last :] = [note._replace(tied=True) for note in notes[self.last :]]
        self.tied = dict(self.just_played)

    def _symbol(self, symbol: Any) -> None:
        if name := _chord(text := symbol._text.strip('" ')):
            if self.measure.chords and self.measure.chords[-1][0] == self.now:
                self.repairs.append("left out alternative chords")
            self.measure.chords.append((self.now, name))
        elif _JUMP.search(text):
            self.repairs.append(JUMPS_IGNORED)
        elif re.fullmatch(r"[A-G][#b]?[^a-z\s]\S*", text):
            self.repairs.append(f"left out an unknown chord, {excerpt(text)}")

    def _remark(self, token: Any) -> None:
        self.repairs += [JUMPS_IGNORED] * bool(_JUMP.search(token._text))

    def _overlay(self, _: Any) -> None:
        self.measure.length, self.now = max(self.measure.length, self.now), 0

    def _unknown(self, token: Any) -> None:
        if token._text not in "!\\+":  # line breaks and half-typed decorations change no note
            raise UserError(f"{excerpt(token._text)} has no meaning there in ABC.")

    def _bar_line(self, line: Any) -> None:
        if line._text.endswith("-"):
            self._tie(line)
        self._close_measure()
        done, signs = self.parts[-1][1], line._text.rstrip("0123456789,-[")
        before, after = len(signs) - len(signs.lstrip(":")), len(signs) - len(signs.rstrip(":"))
        before, after = (1, 1) if not signs.strip(":") and signs else (before, after)
        if before and done:
            done[-1].times = max(before, self.opened, 1) + 1
        if 1 in self.ending and (before or line.endings):
            self.first_ending_bars = self.ending_bars
        # With nothing to close it, a last ending is as long as the first.
        ran_out = 1 not in self.ending and self.ending_bars >= self.first_ending_bars
        if self.ending and self.ending_bars and (before or after or line.double or ran_out):
            self.ending = frozenset()
        if line.endings:
            self.ending, self.ending_bars = frozenset(line.endings), 0
            self.measure.opens = False
        elif after or (line.double and not self.opened):
            self.measure.opens = True
        self.opened = after or (0 if before else self.opened)

    def _close_measure(self) -> None:
        """Two bar lines in a row make no bar; what was marked between them waits for the next."""
        if self.chord_start is not None:
            raise UserError("A chord's [ is never closed.")
        measure = self.measure
        if length := max(measure.length, self.now):
            measure.length, measure.endings = length, self.ending
            self.parts[-1][1].append(measure)
            self.measure, self.now = Measure(self.meter, self.key), 0
            self.ending_bars += 1

    def _body_field(self, token: Any) -> None:
        field, _, value = token._text.removeprefix("[").removesuffix("]").partition(":")
        self._field(field, value.strip())

    def _field(self, field: str, value: str) -> None:
        if field == "M":
            self.meter = None if value.lower() in ("", "none", "free") else Meter.parse(value)
        elif field == "L":
            if not (match := re.fullmatch(r"([1-9]\d?)(?: ?/ ?([1-9]\d{0,2}))?", value)):
                raise UserError(f"L:{value[:20]} is not a note length such as L:1/8.")
            self.unit = Fraction(int(match[1]), int(match[2] or 1))
        elif field == "Q":
            self.tempo = self.tempo or value
        elif field == "P":
            self._close_measure()
            self.parts.append((value, []))
            self.ending, self.opened = frozenset(), self.opened if self.measure.opens else 0
        elif field in "KV":
            self._pitch_field(field, value)
        if not self.now:
            self.measure.meter, self.measure.key = self.meter, self.key

    def _pitch_field(self, field: str, value: str) -> None:
        for name, number in re.findall(r"\b(octave|transpose)=([+-]?\d{1,3})", value):
            self.shifts[name] = int(number)
        if clef := re.search(r"(?:treble|bass|alto|tenor)\d?([+-]8)?", value):
            self.shifts["clef"] = int(clef[1] or 0) // 8
        self.shift = 12 * (self.shifts["octave"] + self.shifts["clef"]) + self.shifts["transpose"]
        if field == "K":
            written = self.written_key = abcnotes.Key(value, base=self.written_key)
            key = Key.parse(f"{written.root.name} {written.mode}")
            sharps = key.signature + fifths_of(written.root.name) - fifths_of(key.tonic_name)
            self.signature = {
                letter: 0 if written.explicit_only else (sharps - place + 6) // 7
                for place, letter in enumerate("FCGDAEB")
            } | {letter: _SHARPS[sign] for letter, sign in written.extra_accidentals.items()}
            if re.match(r"(?i)none|hp", value):
                self.key = Key.parse("A mixolydian") if value[0] in "Hh" else None
            elif re.match(r"[A-Ga-g]", value) and not re.match(r"clef|bass|alto", value):
                self.key = key.transposed(self.shifts["transpose"])


@lru_cache(maxsize=1024)
def _chord(text: str) -> str | None:
    """Also reads Nottingham's dialect: Cd is diminished, Ca augmented, and D/f+ is D/F#."""
    text = re.sub(r"^\((.*)\)$|(?<=.)\([A-G].*\)$", r"\1", text)
    text = re.sub(r"(?<=/[a-g])\+$", "#", text)
    text = re.sub(
        r"^([A-G][#b]?)([da])(?=7?$|7?/)", lambda m: m[1] + {"d": "dim", "a": "aug"}[m[2]], text
    )
    try:
        return chord_name(text)
    except UserError:
        return None


_HANDLERS = {
    abcnotes.Note: Voice._note,
    abcnotes.Rest: Voice._rest,
    abcnotes.ChordBracket: Voice._bracket,
    abcnotes.Tie: Voice._tie,
    abcnotes.ChordSymbol: Voice._symbol,
    abcnotes.Annotation: Voice._remark,
    abcnotes.Decoration: Voice._remark,
    abcnotes.VoiceOverlay: Voice._overlay,
    abcnotes.Unknown: Voice._unknown,
    abcnotes.BarLine: Voice._bar_line,
    abcnotes.BodyField: Voice._body_field,
    abcnotes.InlineField: Voice._body_field,
}
