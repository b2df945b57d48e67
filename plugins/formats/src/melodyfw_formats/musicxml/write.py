"""A melody as a MusicXML 4.0 lead sheet."""

import re
from collections.abc import Iterator
from fractions import Fraction
from xml.sax.saxutils import escape

from melodyfw import QUARTER, Key, Melody, Meter
from melodyfw_formats.musicxml.tags import tag
from melodyfw_formats.musicxml.write_chords import harmony
from melodyfw_formats.notation.engraving import Head, engrave, opening_key

SOFTWARE = "melodyfw"
_NAMES = ("whole", "half", "quarter", "eighth", "16th", "32nd", "64th", "128th", "256th", "512th")
_TYPES = {Fraction(4, 2**halvings): name for halvings, name in enumerate(_NAMES)}
_ACCIDENTALS = {-2: "flat-flat", -1: "flat", 0: "natural", 1: "sharp", 2: "double-sharp"}
_LOWEST_IN_TREBLE = 57  # a melody whose mean pitch is below A3 takes the bass clef


def write(melody: Melody, options: object = None) -> bytes:
    """A score of one part."""
    title = escape(re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", melody.name))
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<score-partwise version="4.0">',
        tag("work", tag("work-title", title)),
        tag("identification", tag("encoding", tag("software", SOFTWARE))),
        tag("part-list", tag('score-part id="P1"', tag('part-name print-object="no"', "Melody"))),
        '<part id="P1">',
        *_measures(melody),
        "</part>",
        "</score-partwise>\n",
    ]
    return "\n".join(lines).encode()


def _measures(melody: Melody) -> Iterator[str]:
    bars = list(engrave(melody))
    _, first_heads = bars[0]
    last_bar, _ = bars[-1]
    first_number = 0 if first_heads[0].start > 0 else 1
    meter = None
    for number, (bar, heads) in enumerate(bars, first_number):
        full = sum(head.value.ticks for head in heads) == bar.meter.bar
        implicit = "" if full else ' implicit="yes"'
        yield f'<measure number="{number}"{implicit}>'
        if bar.start == 0:
            yield from _opening(melody)
        elif bar.meter != meter or heads[0].new_key:
            time = _time(bar.meter) if bar.meter != meter else ""
            yield tag("attributes", _key(heads[0].new_key), time)
        meter = bar.meter
        for head in heads:
            if head.new_key and head.start > bar.start:
                yield tag("attributes", _key(head.new_key))
            if head.chord:
                yield harmony(head.chord)
            silent_bar = full and len(heads) == 1 and not head.spelling
            yield _bar_rest(bar.meter) if silent_bar else _note(head)
        if bar is last_bar:
            yield tag('barline location="right"', tag("bar-style", "light-heavy"))
        yield "</measure>"


def _opening(melody: Melody) -> Iterator[str]:
    if sum(melody.pitches) < _LOWEST_IN_TREBLE * len(melody.notes):
        clef = tag("clef", tag("sign", "F"), tag("line", 4))
    else:
        clef = tag("clef", tag("sign", "G"), tag("line", 2))
    divisions = tag("divisions", QUARTER)
    yield tag("attributes", divisions, _key(opening_key(melody)), _time(melody.meter), clef)
    if melody.tempo:
        yield f'<sound tempo="{melody.tempo:g}"/>'


def _key(key: Key | None) -> str:
    return tag("key", tag("fifths", key.signature), tag("mode", key.mode)) if key else ""


def _time(meter: Meter | None) -> str:
    return tag("time", tag("beats", meter.beats), tag("beat-type", meter.unit)) if meter else ""


def _bar_rest(meter: Meter) -> str:
    return tag("note", '<rest measure="yes"/>', tag("duration", meter.bar))


def _note(head: Head) -> str:
    """Its children come in the order that the standard sets."""
    value = head.value
    ties = _ends(stop=head.tied_back, start=head.tied_on)
    children = [_sound(head), tag("duration", value.ticks)]
    children += [f'<tie type="{end}"/>' for end in ties]
    if value.base in _TYPES:
        children.append(tag("type", _TYPES[value.base]))
    if value.dotted:
        children.append("<dot/>")
    if head.spelling and head.accidental and not head.tied_back:
        _, sharps, _ = head.spelling
        children.append(tag("accidental", _ACCIDENTALS[sharps]))
    if value.actual > 1:
        ratio = tag("actual-notes", value.actual) + tag("normal-notes", value.normal)
        children.append(tag("time-modification", ratio))
    if head.beam:
        children.append(tag('beam number="1"', head.beam))
    marks = [f'<tied type="{end}"/>' for end in ties]
    tuplet_ends = _ends(start=head.tuplet_size > 0, stop=head.ends_tuplet)
    marks += [f'<tuplet type="{end}"/>' for end in tuplet_ends]
    if marks:
        children.append(tag("notations", *marks))
    return tag("note", *children)


def _ends(**present: bool) -> list[str]:
    return [end for end, is_present in present.items() if is_present]


def _sound(head: Head) -> str:
    if not head.spelling:
        return "<rest/>"
    letter, sharps, octave = head.spelling
    return tag("pitch", tag("step", letter), tag("alter", sharps), tag("octave", octave))
