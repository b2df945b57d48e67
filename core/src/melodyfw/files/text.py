"""Notes typed as text, a melody a line: `D5:1 G4:0.5 R:0.5 [G7] B4:1/3`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from melodyfw.errors import NotMusic, UserError, at, excerpt, unknown
from melodyfw.music.bars import bars_of, cut_at
from melodyfw.music.chords import Chord, chord_name
from melodyfw.music.key import Key
from melodyfw.music.melody import Melody, MeterChange
from melodyfw.music.pitch import SPELLING, parse_pitch, pitch_name
from melodyfw.music.time import Meter, parse_tempo, parse_ticks, quarters_text
from melodyfw.plugins.protocols import File, Skipped

_NOTE = re.compile(rf"(?<!\w){SPELLING}\d\s*:\s*\.?\d")
_FIELD = re.compile(r"([A-Za-z]{3,})\s*[:=]\s*(.*)")
_FIELDS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "title": ("name", str),
    "key": ("key", Key.parse),
    "meter": ("meter", Meter.parse),
    "metre": ("meter", Meter.parse),
    "time": ("meter", Meter.parse),
    "tempo": ("tempo", parse_tempo),
}
# A comma between digits is a decimal mark; anywhere else it parts two notes.
_WORD = re.compile(r"\[[^\]]*\]|(?:[^\s|;,\[]|(?<=\d),(?=\d))+|\[")
_COMMENT = re.compile(r"(?:^|\s)#.*")


def looks_like_notes(text: str) -> bool:
    return bool(_NOTE.search(text))


def read(file: File, options: object = None) -> Iterator[Melody | Skipped]:
    """A bad melody is skipped. A bad field is fatal, since it speaks for the lines below it."""
    if not looks_like_notes(file.text):
        raise NotMusic("It holds no notes written like D5:1 G4:0.5 in UTF-8 text.")
    header: dict[str, Any] = {}
    for number, line in _lines(file.text):
        place = f"line {number}"
        if field := _is_field(line):
            with at(place):
                if field[1].lower() not in _FIELDS:
                    raise unknown("field", field[1], _FIELDS)
                name, parse = _FIELDS[field[1].lower()]
                value = field[2] if name == "name" else _COMMENT.sub("", field[2]).strip()
                header[name] = parse(value) if value or name == "name" else None
            continue
        try:
            yield parse_notes(line, source=place, **header)
        except UserError as error:
            yield Skipped(place, str(error))
        header.pop("name", None)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines with content. A final backslash carries a melody on to the next line."""
    parts: list[str] = []
    for number, line in enumerate([*map(str.strip, text.splitlines()), ""], 1):
        if not parts and _is_field(line):
            yield number, line
            continue
        line = _COMMENT.sub("", line).rstrip()
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if joined := " ".join(parts).strip():
                yield number - len(parts) + 1, joined
            parts = []


def _is_field(line: str) -> re.Match[str] | None:
    field = _FIELD.fullmatch(line)
    return field if field and field[1].lower() != "rest" else None


def parse_notes(text: str, **header: Any) -> Melody:
    """One melody. Keywords such as `key` and `name` go to its header."""
    notes: list[tuple[int, int, int]] = []
    if "|:" in text or ":|" in text:
        raise UserError("Typed notes have no repeat signs. Write the passage out, or use ABC.")
    chords, changes, now, tied = [], [], 0, False
    for word in _WORD.findall(re.sub(r"(?<!\s)\s*:\s*", ":", text)):
        if word[0] != "[" or word[-1] != "]":
            pitch, ticks = _event(word.removesuffix("~"))
            if tied and pitch != notes[-1][0]:
                raise UserError(f"The note before {word} is tied (~) to another pitch.")
            if pitch is not None:
                _, onset, held = notes.pop() if tied else (pitch, now, 0)
                notes.append((pitch, onset, held + ticks))
            now, tied = now + ticks, word[-1] == "~" and pitch is not None
        elif word[1].isdigit():
            changes.append(MeterChange(Meter.parse(word[1:-1]), now))
        else:
            chords.append(Chord(chord_name(word[1:-1]), now))
    if not notes:
        raise UserError("It holds no notes.")
    if changes and changes[0].onset == 0:
        header["meter"] = changes.pop(0).meter
    header["closing_rest"] = now - notes[-1][1] - notes[-1][2]
    return Melody(notes, chords=tuple(chords), meter_changes=tuple(changes), **header)


@lru_cache(maxsize=4096)
def _event(word: str) -> tuple[int | None, int]:
    name, colon, quarters = word.partition(":")
    if not colon:
        raise UserError(f"{excerpt(word)} is not a note. Write pitch:quarters, like F#4:0.5.")
    if not (ticks := parse_ticks(quarters)):
        raise UserError(f"{excerpt(word)} has no length.")
    return None if name.lower() in ("r", "rest") else parse_pitch(name), ticks


def format_notes(melody: Melody) -> str:
    """The line that `parse_notes` reads, with bar lines if the metre is known."""
    if not isinstance(melody, Melody):
        raise UserError("format_notes takes one melody, such as melodies[0].")
    signature = melody.key.signature if melody.key else 0
    marks = defaultdict(list)
    for bar in list(bars_of(melody, melody.end))[1:] if melody.meter else ():
        marks[bar.start].append("|")
    for mark, onset in (*melody.meter_changes, *melody.chords):
        marks[onset].append(f"[{mark}]")
    words = []
    for pitch, start, stop, tied in cut_at(melody, [*marks, melody.end + melody.closing_rest]):
        name = "R" if pitch is None else pitch_name(pitch, signature)
        words += [*marks.pop(start, []), f"{name}:{quarters_text(stop - start)}{'~' * tied}"]
    return " ".join([*words, *(mark for last in marks.values() for mark in last)])


def write(melody: Melody, options: object = None) -> bytes:
    return write_many([melody])


def write_many(melodies: Iterable[Melody], options: object = None) -> bytes:
    lines, before = [], dict[str, object]()
    for melody in melodies:
        fields: dict[str, object] = {
            "title": " ".join(melody.name.split()),
            "key": melody.key,
            "meter": melody.meter,
        }
        fields["tempo"] = melody.tempo and f"{melody.tempo:g}"
        lines += [f"{k}: {v or ''}" for k, v in fields.items() if (v or None) != before.get(k)]
        lines += [format_notes(melody), ""]
        before = {**fields, "title": None}
    return "\n".join(lines).encode(errors="replace")
