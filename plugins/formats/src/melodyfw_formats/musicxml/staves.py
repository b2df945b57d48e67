"""Walks one <part>, bar by bar, at sounding pitch. Each of its staves becomes a `Part`."""

from collections import Counter, defaultdict
from fractions import Fraction
from itertools import groupby
from typing import TypeVar
from xml.etree.ElementTree import Element

from attrs import Factory, define, evolve

from melodyfw import Meter, UserError
from melodyfw.errors import excerpt
from melodyfw.files.signatures import Signature
from melodyfw.music.pitch import pitch_class
from melodyfw_formats.musicxml import marks
from melodyfw_formats.musicxml.chords import chord_of
from melodyfw_formats.musicxml.values import NOTE_VALUES, dotted, number
from melodyfw_formats.notation.measures import Measure, Part, Time, Written, ticks
from melodyfw_formats.notation.parts import is_syllable
from melodyfw_formats.notation.signs import Sign

T = TypeVar("T")

_STEPS = {step: pitch_class(step) for step in "CDEFGAB"}
_DOUBLE_BARS = ("light-light", "light-heavy", "heavy-light", "heavy-heavy", "heavy")
_MOST_STAVES = 64
_ALL_STAVES = 0


@define
class Cursor:
    """The time within a bar: as the file counts it, and as it is meant."""

    counted: Time = 0
    now: Time = 0
    onset: Time = 0
    """Of the latest note, which the other notes of its chord share."""
    meant: dict[Time, Time] = Factory(lambda: {0: 0})

    def play(self, written: Time, length: Time) -> None:
        """Moves past a note or rest."""
        self.onset = self.now
        self.now += length
        self.counted += written
        self.meant[self.counted] = self.now

    def skip(self, written: Time) -> None:
        """Moves forward, or back to begin another voice."""
        self.counted = max(self.counted + written, 0)
        self.now = self.meant.get(self.counted, self.counted)


@define
class Tuning:
    """The written key and the transposition, each by the number of its staff or `_ALL_STAVES`."""

    keys: dict[int, Signature] = Factory(dict)
    shifts: dict[int, int] = Factory(dict)

    def shift(self, staff: int) -> int:
        """Semitones from the written pitch to the sounding one."""
        return self.shifts.get(staff, self.shifts.get(_ALL_STAVES, 0))

    def sounding_key(self, staff: int) -> Signature | None:
        """A staff with no key of its own has that of all, or else of the first."""
        written = self.keys.get(staff) or self.keys.get(_ALL_STAVES) or self.keys.get(1)
        return written and written._replace(key=written.key.transposed(self.shift(staff)))


class PartReader:
    """`major_is_meant` is for files whose writer names the mode truly."""

    def __init__(self, major_is_meant: bool) -> None:
        self.major_is_meant = major_is_meant
        self.divisions: int | Fraction = 1
        self.meter: Meter | None = None
        self.tuning = Tuning()
        self.endings: frozenset[int] = frozenset()
        self.next_bar_opens = False
        self.cursor = Cursor()
        self.voice: str | None = None
        self.staff: int | None = None
        """Where the voice began. Its notes belong there, even if it crosses to another."""
        self.bars: list[Measure] = []
        """With what all the staves share."""
        self.tunings: dict[int, list[tuple[Time, Tuning]]] = defaultdict(list)
        """The changes in each bar."""
        self.notes: dict[int, dict[int, list[Written]]] = defaultdict(lambda: defaultdict(list))
        """By staff and bar."""
        self.hidden: dict[tuple[int, int], list[Written]] = defaultdict(list)
        """Those of the notes that are not printed."""
        self.syllables: Counter[int] = Counter()
        self.repairs: dict[int, list[str]] = defaultdict(list)
        self._lengths: dict[str | None, Time] = {}

    def staves(self, measures: list[Element], name: str) -> list[Part]:
        """The staves with notes, from the top. A part with none still lends its marks."""
        for count, measure in enumerate(measures, 1):
            try:
                self._measure(measure)
            except UserError as error:
                raise UserError(f"Bar {measure.get('number', str(count))[:20]}: {error}") from None
        return [self._part(staff, name) for staff in sorted(self.notes) or [1]]

    def _part(self, staff: int, name: str) -> Part:
        measures = []
        for place, bar in enumerate(self.bars):
            notes = self.notes[staff].get(place, [])
            if (staff, place) in self.hidden:
                notes = _without_playback_notes(notes, self.hidden[staff, place])
            keys = {
                round(offset): key._replace(onset=round(offset))
                for offset, tuning in self.tunings.get(place, ())
                if (key := tuning.sounding_key(staff))
            }
            chords = _spread(bar.chords, notes)
            in_order = [keys[offset] for offset in sorted(keys)]
            measures.append(evolve(bar, notes=notes, chords=chords, keys=in_order))
        # Words between the staves of a hymn are sung to both.
        syllables = sum(count for other, count in self.syllables.items() if other >= staff)
        return Part(name, measures, syllables, self.repairs[staff] + self.repairs[_ALL_STAVES])

    def _measure(self, measure: Element) -> None:
        bar = Measure(opens=self.next_bar_opens, endings=self.endings)
        self.next_bar_opens = False
        self.staff = None
        self.cursor = Cursor()
        for element in measure:
            if element.tag == "note":
                self._note(element, bar)
            elif element.tag in ("backup", "forward"):
                written = self._duration(element)
                self.cursor.skip(written if element.tag == "forward" else -written)
                self.staff = None
                bar.length = max(bar.length, self.cursor.now)
            elif element.tag == "attributes":
                self._attributes(element)
            elif element.tag == "harmony":
                self._harmony(element, bar)
            elif element.tag == "barline":
                self._barline(element, bar)
            elif element.tag in ("direction", "sound"):
                bar.tempo = marks.tempo_of(element) or bar.tempo
                bar.signs += [(self.cursor.now, sign) for sign in marks.signs_of(element)]
        bar.meter = self.meter
        if not bar.length and measure.find("note") is None and measure.get("implicit") != "yes":
            bar.length = self.meter.bar if self.meter else 0  # an empty bar is a silent one
        self.bars.append(bar)

    def _ticks(self, text: str | None, element: str) -> Time:
        return ticks(*(Fraction(number(text, element)) / self.divisions).as_integer_ratio())

    def _duration(self, element: Element) -> Time:
        text = element.findtext("duration")
        if text not in self._lengths:
            self._lengths[text] = self._ticks(text, "duration")
        if self._lengths[text] < 0:
            raise UserError(f"It has a negative <duration>, {text}.")
        return self._lengths[text]

    def _unrounded(self, note: Element, written: Time) -> Time:
        """Sibelius and Finale count a triplet as, say, 85, 85 and 86."""
        ratio = note.find("time-modification")
        if ratio is None or note.findtext("type") not in NOTE_VALUES:
            return written
        actual = number(ratio.findtext("actual-notes"), "actual-notes")
        normal = number(ratio.findtext("normal-notes"), "normal-notes")
        plain = dotted(note.findtext("type", ""), len(note.findall("dot")))
        meant = ticks(*Fraction(plain * normal / (actual or 1)).as_integer_ratio())
        error = abs(float(meant - written))
        is_rounding = error <= 2 * self._ticks("1", "duration") and error <= written / 10
        return meant if is_rounding else written

    def _note(self, note: Element, bar: Measure) -> None:
        if note.find("grace") is not None:
            self.repairs[_staff_of(note)].append("left out grace notes")
            return
        written = self._duration(note)
        length = self._unrounded(note, written)
        if note.find("chord") is None:
            self.cursor.play(written, length)
        bar.length = max(bar.length, self.cursor.onset + length)
        if self.staff is None or note.findtext("voice") != self.voice:
            self.staff = _staff_of(note)
            self.voice = note.findtext("voice")
        notations = note.find("notations")
        if notations is not None and notations.find("fermata") is not None:
            bar.signs.append((self.cursor.onset, Sign.FERMATA))
        pitch = note.find("pitch")
        if pitch is not None and length:
            self._sound(note, pitch, self.staff, length)

    def _sound(self, note: Element, pitch: Element, staff: int, length: Time) -> None:
        if note.find("cue") is not None:  # it shows another player's notes
            self.repairs[staff].append("left out cue notes")
            return
        if note.findtext("notehead") == "slash":  # it shows only a rhythm
            self.repairs[staff].append("left out slashes")
            return
        step = pitch.findtext("step", "").strip()
        if step not in _STEPS:
            raise UserError(f"A note's <step> is {excerpt(step)}, not a letter from A to G.")
        alter = number(pitch.findtext("alter") or "0", "alter")
        if alter % 1:
            self.repairs[staff].append("rounded microtones to semitones")
        height = round(12 * (number(pitch.findtext("octave"), "octave") + 1) + _STEPS[step] + alter)
        if self.tuning.shifts:
            height += self.tuning.shift(_staff_of(note))
        ties = {tie.get("type") for tie in note.findall("tie") or note.iter("tied")}
        tied = bool(ties & {"start", "continue"})
        fresh = not ties & {"stop", "continue"}
        written = Written(height, self.cursor.onset, length, tied, fresh)
        if note.get("print-object") == "no":
            self.hidden[staff, len(self.bars)].append(written)
        self.notes[staff][len(self.bars)].append(written)
        lyric = note.find("lyric")
        if lyric is not None and is_syllable(lyric.findtext("text", "")):
            self.syllables[staff] += 1

    def _harmony(self, harmony: Element, bar: Measure) -> None:
        staff = _staff_of(harmony)
        signature = self.tuning.sounding_key(staff)
        key = signature.key if signature else None
        name = chord_of(harmony, self.tuning.shift(staff), self.repairs[_ALL_STAVES], key)
        if name:
            offset = self._ticks(harmony.findtext("offset", "0"), "offset")
            bar.chords.append((max(self.cursor.now + offset, 0), name))

    def _attributes(self, attributes: Element) -> None:
        divisions = attributes.findtext("divisions")
        if divisions is not None:
            self.divisions = number(divisions, "divisions")
            self._lengths.clear()
            if self.divisions <= 0:
                raise UserError(f"Its <divisions> must be above 0, not {divisions}.")
        time = attributes.find("time")
        if time is not None:
            self.meter = marks.meter_of(time) or self.meter

        keys = dict(self.tuning.keys)
        for key in attributes.iterfind("key"):
            signature = marks.signature_of(key, self.major_is_meant)
            if signature:
                keys = _with_value(keys, key, signature)
        shifts = dict(self.tuning.shifts)
        for transpose in attributes.iterfind("transpose"):
            semitones = number(transpose.findtext("chromatic", "0"), "chromatic")
            octaves = number(transpose.findtext("octave-change", "0"), "octave-change")
            shifts = _with_value(shifts, transpose, round(semitones + 12 * octaves))
        if Tuning(keys, shifts) != self.tuning:
            self.tuning = Tuning(keys, shifts)
            self.tunings[len(self.bars)].append((self.cursor.now, self.tuning))

    def _barline(self, line: Element, bar: Measure) -> None:
        is_left = line.get("location") == "left"
        closed = self.bars[-1] if is_left and self.bars else bar
        if line.findtext("bar-style") in _DOUBLE_BARS and (self.bars or not is_left):
            closed.double_bar = True
        bar.signs += [(0 if is_left else bar.length, sign) for sign in marks.signs_of(line)]
        for repeat in line.iterfind("repeat"):
            if repeat.get("direction") != "forward":
                times = max(int(number(repeat.get("times", "2"), "repeat")), 0) or 2
                closed.times = times if self.bars or not is_left else 0
            elif is_left or ("location" not in line.attrib and not bar.length):
                # One with no place is at the right, by the format, but stands where it is written.
                bar.opens = True
            else:
                self.next_bar_opens = True
        for ending in line.iterfind("ending"):
            passes = marks.passes_of(ending)
            if ending.get("type") == "start":
                bar.endings = self.endings = passes
                continue
            # One that never began, and goes back, is a first ending whatever its number.
            bar.endings = bar.endings or (frozenset([1]) if bar.times else passes)
            self.endings = frozenset()


def _staff_of(element: Element) -> int:
    staff = int(number(element.findtext("staff", "1"), "staff"))
    if not 1 <= staff <= _MOST_STAVES:
        raise UserError(f"A note is on staff {staff}, and the limit is {_MOST_STAVES}.")
    return staff


def _with_value(by_staff: dict[int, T], element: Element, value: T) -> dict[int, T]:
    """Sets the value for the staff that the element numbers, or else for them all."""
    if "number" not in element.attrib:
        return {_ALL_STAVES: value}
    return by_staff | {int(number(element.get("number"), element.tag)): value}


def _without_playback_notes(notes: list[Written], hidden: list[Written]) -> list[Written]:
    """Hidden notes under a printed one spell out an ornament, for programs that play the score."""
    hidden_ids = set(map(id, hidden))
    printed = [note for note in notes if id(note) not in hidden_ids]

    def is_covered(note: Written) -> bool:
        return any(other.offset <= note.offset < other.offset + other.length for other in printed)

    kept = printed + [note for note in hidden if not is_covered(note)]
    return sorted(kept, key=lambda note: note.offset)


def _spread(chords: list[tuple[Time, str]], notes: list[Written]) -> list[tuple[Time, str]]:
    """Several chords written before one note share its length."""
    spread: list[tuple[Time, str]] = []
    for offset, group in groupby(chords, lambda chord: chord[0]):
        names = list(dict.fromkeys(name for _, name in group))
        length = next((note.length for note in notes if note.offset == offset), 0)
        for place, name in enumerate(names):
            spread.append((offset + length * place // len(names), name))
    return spread
