"""Reads constraints as people type them: `end=tonic`, `range=D4..G5`, `pin="bar 2 beat 1: G4"`."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from attrs import evolve

from melodyfw.errors import UserError, at, excerpt, unknown
from melodyfw.music.key import MODES, Key
from melodyfw.music.pitch import SPELLING, parse_pitch, pitch_class
from melodyfw.music.time import QUARTER, Meter, parse_ticks
from melodyfw.request import constraints as rules
from melodyfw.request.events import REST

_DEGREES = ("tonic", "second", "third", "fourth", "fifth", "sixth", "seventh")
_SCALES = {
    "major-pentatonic": (0, 2, 4, 7, 9),
    "minor-pentatonic": (0, 3, 5, 7, 10),
    "harmonic-minor": (0, 2, 3, 5, 7, 8, 11),
    "blues": (0, 3, 5, 6, 7, 10),
    **{mode: Key(0, mode).steps for mode in MODES},
}
_SHAPES = {
    "rise": (0, 1),
    "fall": (1, 0),
    "arch": (0, 1, 0),
    "valley": (1, 0, 1),
    "wave": (0, 1, 0, 1, 0),
}
_BAND = 4
_TO = r"\s*(?:\.\.\.?|[-–…]|to)\s*"


class Frame(NamedTuple):
    """What the words refer to."""

    key: Key
    meter: Meter
    bars: int | None
    length: int | None
    compass: tuple[float, float]
    """The usual lowest and highest pitch, which a named contour spans."""
    has_pickup: bool = False
    """The melody has a bar 0."""


class Reader(NamedTuple):
    """How to read one kind of constraint. `read` may give None for a value that asks nothing."""

    read: Callable[[str, Frame], rules.Constraint | None]
    example: str
    """A value, for messages."""


def constraint_name(text: str) -> str:
    """Such as "max-leap" from "max_leap=4"."""
    return text.partition("=")[0].strip().lower().replace("_", "-")


def mode_of_scale(texts: tuple[str, ...]) -> str | None:
    """The mode that a named scale among the constraints belongs to."""
    for text in texts:
        name = re.sub(r"[\s_]+", "-", text.partition("=")[2].strip().lower())
        if constraint_name(text) == "scale" and name in _SCALES:
            return name if name in MODES else "major" if 4 in _SCALES[name] else "minor"
    return None


def parse_constraints(
    texts: tuple[str, ...], frame: Frame, more_readers: Mapping[str, Reader]
) -> tuple[rules.Constraint, ...]:
    """The constraints in the order given. `more_readers` are those of plugins, by name."""
    readers = {**more_readers, **_READERS}
    names = [constraint_name(text) for text in texts]
    found = {}
    # The range comes first, since a named contour spans it.
    for text in sorted(texts, key=lambda text: constraint_name(text) != "range"):
        name = constraint_name(text)
        if name not in readers:
            raise unknown("constraint", name, readers)
        if name in _READERS and name != "pin" and names.count(name) > 1:
            raise UserError(f"The constraint {name} is given twice. Give it once.")
        with at(f"The constraint {excerpt(text)}"):
            constraint = _read(text, readers[name], frame)
        if isinstance(constraint, rules.Range):
            frame = frame._replace(compass=(constraint.low + 2, constraint.high - 2))
        if constraint:
            found[text] = evolve(constraint, text=text)
    return tuple(found[text] for text in dict.fromkeys(texts) if text in found)


def _read(text: str, reader: Reader, frame: Frame) -> rules.Constraint | None:
    try:
        return reader.read(text.partition("=")[2].strip(), frame)
    except UserError:
        raise
    except ValueError:
        raise UserError(f"Write it like {constraint_name(text)}={reader.example}.") from None


def _match(pattern: str, value: str) -> re.Match[str]:
    if not (match := re.fullmatch(pattern, value, re.IGNORECASE)):
        raise ValueError(value)
    return match


def _pitches(value: str, key: Key, rests: bool = False) -> rules.Pitches:
    """Any of G4, G in every octave, or a degree such as "third"."""
    pitches: set[int] = set()
    for word in re.split(r"[\s,/]+", _match(r"\S.*", value)[0].strip(", ")):
        if word.lower() in _DEGREES:
            pitches.update(range(key.scale[_DEGREES.index(word.lower())], 128, 12))
        elif re.fullmatch(SPELLING, word):
            pitches.update(range(pitch_class(word), 128, 12))
        elif rests and word.lower() in ("r", "rest"):
            pitches.add(REST)
        elif word.isalpha():
            raise unknown("pitch or degree", word, _DEGREES)
        else:
            pitches.add(parse_pitch(word))
    return frozenset(pitches)


def _scale(value: str, frame: Frame) -> rules.Scale:
    name, key = re.sub(r"[\s_]+", "-", value.lower()), frame.key
    pentatonic = _SCALES["major-pentatonic" if key.steps[2] == 4 else "minor-pentatonic"]
    named = {"diatonic": key.steps, "pentatonic": pentatonic, **_SCALES}
    if name in named:
        return rules.Scale(frozenset(p for p in range(128) if (p - key.tonic) % 12 in named[name]))
    if re.fullmatch(r"[a-z-]{4,}", value.lower()):
        raise unknown("scale", name, named)
    return rules.Scale(_pitches(value, key))


def _range(value: str, _: Frame) -> rules.Range:
    low, high = map(parse_pitch, _match(rf"(\S+?\d){_TO}(\S+\d)", value).groups())
    if low > high:
        raise UserError("Put the lower pitch first.")
    return rules.Range(low, high)


def _max_copy(value: str, _: Frame) -> rules.MaxCopy:
    notes, same_key = _match(r"([1-9]\d{0,2})([\s:]+same[ -]key)?", value).groups()
    return rules.MaxCopy(int(notes), any_key=not same_key)


def _pin(value: str, frame: Frame) -> rules.Pin:
    place = r"(?:(?:note)?\s*([1-9]\d{0,5})|bar\s*(\d{1,5})(?:[\s,]*beat\s*([\d./]+))?)"
    number, bar, beat, pitches, length = _match(
        rf"{place}\s*:\s*([^:]+)(?::\s*(\S+))?", value
    ).groups()
    pin = rules.Pin(
        _pitches(pitches, frame.key, rests=bool(bar)), parse_ticks(length) if length else None
    )
    if pin.duration == 0:
        raise UserError("The note has no length.")
    if number:
        if int(number) > (frame.length or int(number)):
            raise UserError(f"The melody has only {frame.length} notes.")
        return evolve(pin, number=int(number) - 1)
    meter = frame.meter
    within = (parse_ticks(beat or "1") - QUARTER) * 4 // meter.unit
    if not 0 <= within < meter.bar:
        raise UserError(f"A bar of {meter} has beats 1 to {meter.beats}.")
    _check_bar(int(bar), frame)
    return evolve(pin, onset=(int(bar) - 1) * meter.bar + within)


def _check_bar(bar: int, frame: Frame) -> None:
    if bar == 0 and not frame.has_pickup:
        raise UserError("Bar 0 is a pickup, and this melody has none. Count from bar 1.")
    if bar > (frame.bars or bar):
        raise UserError(f"The melody has only {frame.bars} bars.")


def _cross_bars(value: str, frame: Frame) -> rules.WithinBars | None:
    forbidden = _match("(no|false)|yes|true", value)[1]
    return rules.WithinBars(frame.meter.bar) if forbidden else None


def _contour(value: str, frame: Frame) -> rules.Contour:
    shape, band = _match(r"([^:]+?)(?:\s*:\s*(\d{1,2}))?", value).groups()
    (low, high), words = frame.compass, re.split(r"[\s,]+", shape)
    if shape.isalpha():
        if shape.lower() not in _SHAPES:
            raise unknown("contour", shape, _SHAPES)
        points = tuple(low + height * (high - low) for height in _SHAPES[shape.lower()])
    else:
        points = tuple(map(parse_pitch, words))
    ticks = frame.bars and frame.bars * frame.meter.bar
    return rules.Contour(points, int(band or _BAND), ticks, frame.length)


def _rewrite(value: str, frame: Frame) -> rules.Rewrite:
    bars: set[int] = set()
    for part in value.split(","):
        first, last = _match(rf"(\d{{1,5}})(?:{_TO}(\d{{1,5}}))?", part.strip()).groups()
        if int(last or first) < int(first):
            raise UserError("Put the earlier bar first.")
        _check_bar(int(first), frame)
        _check_bar(int(last or first), frame)
        bars.update(range(int(first), int(last or first) + 1))
    starts = [(bar - 1) * frame.meter.bar for bar in sorted(bars) if bar - 1 not in bars]
    ends = [bar * frame.meter.bar for bar in sorted(bars) if bar + 1 not in bars]
    return rules.Rewrite(tuple(zip(starts, ends, strict=True)))


def _end(value: str, frame: Frame) -> rules.End:
    return rules.End(_pitches(value, frame.key))


def _end_length(value: str, _: Frame) -> rules.EndLength:
    return rules.EndLength(parse_ticks(_match(r"\S+", value)[0]))


def _max_leap(value: str, _: Frame) -> rules.MaxLeap:
    return rules.MaxLeap(int(_match(r"\d{1,3}", value)[0]))


_READERS = {
    "end": Reader(_end, "tonic"),
    "end-length": Reader(_end_length, "2"),
    "range": Reader(_range, "D4..G5"),
    "scale": Reader(_scale, "pentatonic"),
    "max-leap": Reader(_max_leap, "7"),
    "max-copy": Reader(_max_copy, "8"),
    "pin": Reader(_pin, '"note 3: G4" or pin="bar 2 beat 1: G4,B4:2"'),
    "cross-bars": Reader(_cross_bars, "no"),
    "contour": Reader(_contour, 'arch or contour="G4 D5 G4:3"'),
    "rewrite": Reader(_rewrite, "3..4,7"),
}
CONSTRAINTS = tuple(_READERS)
"""The names of the constraints that core defines."""
