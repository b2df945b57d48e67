"""A melody as a MusicXML 4.0 lead sheet."""

import re
from collections.abc import Iterator
from fractions import Fraction
from xml.sax.saxutils import escape

from melodyfw import NO_CHORD, QUARTER, Melody, fifths_of, parse_chord
from melodyfw_formats.musicxml.chords import KINDS
from melodyfw_formats.notation.engraving import Head, engrave

SOFTWARE = "melodyfw"
_NAMES = ("whole", "half", "quarter", "eighth", "16th", "32nd", "64th", "128th", "256th", "512th")
_TYPES = {Fraction(4, 2**halvings): name for halvings, name in enumerate(_NAMES)}
_ACCIDENTALS = {-2: "flat-flat", -1: "flat", 0: "natural", 1: "sharp", 2: "double-sharp"}


def _tag(opening: str, *content: object) -> str:
    return f"<{opening}>{''.join(map(str, content))}</{opening.split()[0]}>"


def write(melody: Melody, options: object = None) -> bytes:
    title = escape(re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", melody.name))
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<score-partwise version="4.0">',
        _tag("work", _tag("work-title", title)),
        _tag("identification", _tag("encoding", _tag("software", SOFTWARE))),
        _tag(
            "part-list", _tag('score-part id="P1"', _tag('part-name print-object="no"', "Melody"))
        ),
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
        time = _tag("time", _tag("beats", bar.meter.beats), _tag("beat-type", bar.meter.unit))
        if bar.start == 0:
            yield from _opening(melody, time if melody.meter else "")
        elif bar.meter != meter:
            yield _tag("attributes", time)
        meter = bar.meter
        for head in heads:
            yield (_harmony(head.chord) if head.chord else "") + _note(head)
        if bar is bars[-1][0]:
            yield _tag('barline location="right"', _tag("bar-style", "light-heavy"))
        yield "</measure>"


def _opening(melody: Melody, time: str) -> Iterator[str]:
    key = melody.key and _tag(
        "key", _tag("fifths", melody.key.signature), _tag("mode", melody.key.mode)
    )
    sign, line = ("F", 4) if sum(melody.pitches) < 57 * len(melody.notes) else ("G", 2)
    clef = _tag("clef", _tag("sign", sign), _tag("line", line))
    yield _tag("attributes", _tag("divisions", QUARTER), key or "", time, clef)
    if melody.tempo:
        yield f'<sound tempo="{melody.tempo:g}"/>'


def _harmony(name: str) -> str:
    if name == NO_CHORD:
        return _tag(
            "harmony",
            _tag("root", _tag('root-step text=""', "C")),
            _tag('kind text="N.C."', "none"),
        )

    def tone(role: str, spelling: str) -> str:
        sharps = (fifths_of(spelling) + 1) // 7
        alter = _tag(f"{role}-alter", sharps) if sharps else ""
        return _tag(role, _tag(f"{role}-step", spelling[0]), alter)

    root, quality, bass = parse_chord(name)
    kind, changes = KINDS[quality]
    fields = ("degree-value", "degree-alter", "degree-type")
    degrees = [_tag('degree print-object="no"', *map(_tag, fields, change)) for change in changes]
    kind = _tag(f'kind text="{quality}"', kind)
    return _tag("harmony", tone("root", root), kind, bass and tone("bass", bass), *degrees)


def _note(head: Head) -> str:
    value, sound, accidental = head.value, "<rest/>", ""
    if head.spelling:
        letter, sharps, octave = head.spelling
        sound = _tag("pitch", _tag("step", letter), _tag("alter", sharps), _tag("octave", octave))
        if head.accidental and not head.tied_back:
            accidental = _tag("accidental", _ACCIDENTALS[sharps])
    ties = ["stop"] * head.tied_back + ["start"] * head.tied_on
    tuplets = ["start"] * bool(head.tuplet_size) + ["stop"] * head.ends_tuplet
    marks = [f'<tied type="{end}"/>' for end in ties] + [
        f'<tuplet type="{end}"/>' for end in tuplets
    ]
    ratio = _tag("actual-notes", value.actual), _tag("normal-notes", value.normal)
    return _tag(
        "note",
        sound,
        _tag("duration", head.ticks),
        *(f'<tie type="{end}"/>' for end in ties),
        _tag("type", _TYPES[value.base]) if value.base in _TYPES else "",
        "<dot/>" * value.dotted,
        accidental,
        _tag("time-modification", *ratio) if value.actual > 1 else "",
        _tag('beam number="1"', head.beam) if head.beam else "",
        _tag("notations", *marks) if marks else "",
    )
