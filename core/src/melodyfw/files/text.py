"""Notes typed as text, a melody a line: `D5:1 G4:0.5 R:0.5 [G7] B4:1/3`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from attrs import evolve

from melodyfw.errors import NotMusic, UserError, at, excerpt, unknown
from melodyfw.music.bars import bars_of, cut_at
from melodyfw.music.chords import Chord
from melodyfw.music.key import Key
from melodyfw.music.melody import KeyChange, Melody, MeterChange, Note
from melodyfw.music.modulation import with_key_changes
from melodyfw.music.numerals import chord_in_key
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
_BRACKETS_OR_COMMENT = re.compile(r"(\[[^\[\]]*\])|(?:^|\s)#.*")
_KEY_MARK = re.compile(r"(?i)(?:key|k)\s*[:=](.*)")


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
                value = field[2] if name == "name" else _without_comment(field[2]).strip()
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
        line = _without_comment(line).rstrip()
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if joined := " ".join(parts).strip():
                yield number - len(parts) + 1, joined
            parts = []


def _without_comment(line: str) -> str:
    """A sharp inside brackets, as in [C7(b9, #11)], begins no comment."""
    return _BRACKETS_OR_COMMENT.sub(r"\1", line)


def _is_field(line: str) -> re.Match[str] | None:
    field = _FIELD.fullmatch(line)
    return field if field and field[1].lower() != "rest" else None


def parse_notes(text: str, **header: Any) -> Melody:
    """One melody. Keywords such as `key` and `name` go to its header."""
    if "|:" in text or ":|" in text:
        raise UserError("Typed notes have no repeat signs. Write the passage out, or use ABC.")
    notes: list[Note] = []
    marks = []
    now = 0
    tied = False
    for word in _WORD.findall(re.sub(r"(?<!\s)\s*:\s*", ":", text)):
        if word.startswith("[") and word.endswith("]"):
            marks.append((word[1:-1].strip(), now))
            continue
        pitch, ticks = _event(word.removesuffix("~"))
        if tied and pitch != notes[-1].pitch:
            raise UserError(f"The note before {word} is tied (~) to another pitch.")
        if tied:
            notes[-1] = notes[-1]._replace(duration=notes[-1].duration + ticks)
        elif pitch is not None:
            notes.append(Note(pitch, now, ticks))
        now += ticks
        tied = word.endswith("~") and pitch is not None
    if not notes:
        raise UserError("It holds no notes.")
    header["closing_rest"] = now - notes[-1].end
    melody = Melody(notes, **header)
    return _with_marks(melody, marks) if marks else melody


def _with_marks(melody: Melody, marks: list[tuple[str, int]]) -> Melody:
    """Adds what stands in brackets at these times: keys, metres and chords."""
    keys = []
    meters = []
    chords = []
    for mark, onset in marks:
        key_mark = _KEY_MARK.fullmatch(mark)
        if key_mark:
            keys.append(KeyChange(Key.parse(key_mark[1]), onset))
        elif mark[:1].isdigit():
            meters.append(MeterChange(Meter.parse(mark), onset))
        else:
            chords.append((mark, onset))
    if keys and keys[0].onset > melody.notes[0].onset:
        if not melody.key:
            raise UserError(
                f"It changes to {keys[0].key}, but from no stated key. "
                "Begin the melody with its first key, like [key: G major]."
            )
        keys.insert(0, KeyChange(melody.key, 0))
    melody = with_key_changes(melody, keys)
    meter = meters.pop(0).meter if meters and meters[0].onset == 0 else melody.meter
    named = [Chord(chord_in_key(mark, melody.key_at(onset)), onset) for mark, onset in chords]
    return evolve(melody, meter=meter, meter_changes=tuple(meters), chords=tuple(named))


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
    marks = _marks(melody)
    words = []
    for pitch, start, stop, tied in cut_at(melody, [*marks, melody.end + melody.closing_rest]):
        key = melody.key_at(start)
        name = "R" if pitch is None else pitch_name(pitch, key.signature if key else 0)
        tie = "~" if tied else ""
        words += marks.pop(start, [])
        words.append(f"{name}:{quarters_text(stop - start)}{tie}")
    for after_the_end in marks.values():
        words += after_the_end
    return " ".join(words)


def _marks(melody: Melody) -> dict[int, list[str]]:
    """The bar lines and brackets at each time. A melody that changes key states its first one."""
    marks = defaultdict(list)
    if melody.meter:
        for bar in list(bars_of(melody, melody.end))[1:]:
            marks[bar.start].append("|")
    if melody.key and melody.key_changes and melody.key_changes[0].onset > 0:
        marks[0].append(f"[key: {melody.key}]")
    for key, onset in melody.key_changes:
        marks[onset].append(f"[key: {key}]")
    for mark, onset in (*melody.meter_changes, *melody.chords):
        marks[onset].append(f"[{mark}]")
    return marks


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
