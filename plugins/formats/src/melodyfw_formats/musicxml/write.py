"""A melody as a MusicXML 4.0 lead sheet."""

import re
from collections.abc import Iterator
from fractions import Fraction
from xml.sax.saxutils import escape

from melodyfw import QUARTER, Melody
from melodyfw_formats.musicxml.tags import tag
from melodyfw_formats.musicxml.write_chords import harmony
from melodyfw_formats.notation.engraving import Head, engrave

SOFTWARE = "melodyfw"
_NAMES = ("whole", "half", "quarter", "eighth", "16th", "32nd", "64th", "128th", "256th", "512th")
_TYPES = {Fraction(4, 2**halvings): name for halvings, name in enumerate(_NAMES)}
_ACCIDENTALS = {-2: "flat-flat", -1: "flat", 0: "natural", 1: "sharp", 2: "double-sharp"}


def write(melody: Melody, options: object = None) -> bytes:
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
    bars, meter = list(engrave(melody)), None
    has_pickup = bars[0][1][0].start > 0
    for number, (bar, heads) in enumerate(bars, 0 if has_pickup else 1):
        short = sum(head.ticks for head in heads) < bar.meter.bar
        yield f'<measure number="{number}"' + ' implicit="yes"' * short + ">"
        time = tag("time", tag("beats", bar.meter.beats), tag("beat-type", bar.meter.unit))
        if bar.start == 0:
            yield from _opening(melody, time if melody.meter else "")
        elif bar.meter != meter:
            yield tag("attributes", time)
        meter = bar.meter
        for head in heads:
            yield (harmony(head.chord) if head.chord else "") + _note(head)
        if bar is bars[-1][0]:
            yield tag('barline location="right"', tag("bar-style", "light-heavy"))
        yield "</measure>"


def _opening(melody: Melody, time: str) -> Iterator[str]:
    key = melody.key and tag(
        "key", tag("fifths", melody.key.signature), tag("mode", melody.key.mode)
    )
    sign, line = ("F", 4) if sum(melody.pitches) < 57 * len(melody.notes) else ("G", 2)
    clef = tag("clef", tag("sign", sign), tag("line", line))
    yield tag("attributes", tag("divisions", QUARTER), key or "", time, clef)
    if melody.tempo:
        yield f'<sound tempo="{melody.tempo:g}"/>'


def _note(head: Head) -> str:
    value, sound, accidental = head.value, "<rest/>", ""
    if head.spelling:
        letter, sharps, octave = head.spelling
        sound = tag("pitch", tag("step", letter), tag("alter", sharps), tag("octave", octave))
        if head.accidental and not head.tied_back:
            accidental = tag("accidental", _ACCIDENTALS[sharps])
    ties = ["stop"] * head.tied_back + ["start"] * head.tied_on
    tuplets = ["start"] * bool(head.tuplet_size) + ["stop"] * head.ends_tuplet
    marks = [f'<tied type="{end}"/>' for end in ties] + [
        f'<tuplet type="{end}"/>' for end in tuplets
    ]
    ratio = tag("actual-notes", value.actual), tag("normal-notes", value.normal)
    return tag(
        "note",
        sound,
        tag("duration", head.ticks),
        *(f'<tie type="{end}"/>' for end in ties),
        tag("type", _TYPES[value.base]) if value.base in _TYPES else "",
        "<dot/>" * value.dotted,
        accidental,
        tag("time-modification", *ratio) if value.actual > 1 else "",
        tag('beam number="1"', head.beam) if head.beam else "",
        tag("notations", *marks) if marks else "",
    )
