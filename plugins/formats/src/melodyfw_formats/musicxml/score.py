"""From a score in music21's objects to a melody, at sounding pitch."""

from contextlib import suppress
from itertools import groupby
from typing import Any

from attrs import evolve
from music21 import bar, harmony, repeat, spanner

from melodyfw import (
    NO_CHORD,
    Key,
    Melody,
    Meter,
    UserError,
    excerpt,
    name_chord,
    parse_tempo,
    with_signature,
)
from melodyfw_formats.musicxml.kinds import KINDS
from melodyfw_formats.notation.measures import Measure, Time, Written, choose_part, perform, ticks
from melodyfw_formats.notation.repeats import JUMPS_IGNORED, bounded, unfold
from melodyfw_formats.options import ScoreOptions

_QUALITIES = {kind: quality for quality, kind in KINDS.items()}
# A printed signature is nearly always right, but programs write "major" whatever the mode.
_TRUST, _TRUST_IN_MAJOR = 12, 4


def melody_of(score: Any, options: ScoreOptions, key_is_stated: bool) -> Melody:
    parts = [part for part in score.parts if any(map(_pitches, part.recurse().notes))]
    if not parts:
        raise UserError("It holds no notes.")
    chosen, repairs = choose_part([part.partName or "" for part in parts], options.part)
    part = parts[chosen]
    if part.atSoundingPitch is False:
        part.toSoundingPitch(inPlace=True)
    measures = _measures(part, repairs)
    if part.recurse().getElementsByClass(repeat.RepeatExpressionCommand):
        repairs.append(JUMPS_IGNORED)
    played = bounded(unfold(measures) if options.repeats else measures)
    title = score.metadata.bestTitle if score.metadata else ""
    melody = perform(played, repairs, title or "", _tempo(score))
    signature = part.recurse().getElementsByClass("KeySignature").first()
    mode_given = hasattr(signature, "mode")
    if not melody.key or melody.key.mode != "major" or (key_is_stated and mode_given):
        return melody
    return with_signature(
        evolve(melody, key=None), melody.key, _TRUST, _TRUST_IN_MAJOR * mode_given
    )


def _time(quarters: Any) -> Time:
    return ticks(*quarters.as_integer_ratio())


def _pitches(element: Any) -> list[Any]:
    return [] if isinstance(element, harmony.Harmony) else list(element.pitches)


def _measures(part: Any, repairs: list[str]) -> list[Measure]:
    sources = list(part.getElementsByClass("Measure")) or [part]
    measures, meter, key = [], None, None
    for source in [part, *sources] if sources[0] is not part else sources:
        for mark in source.getElementsByClass(["TimeSignature", "KeySignature"]):
            with suppress(UserError, TypeError, KeyError):  # free time, and home-made signatures
                if hasattr(mark, "numerator"):
                    meter = Meter(mark.numerator, mark.denominator)
                else:
                    written = Key.parse(f"C {getattr(mark, 'mode', None) or 'major'}")
                    key = Key.from_signature(mark.sharps, written.mode)
        if source is part and sources[0] is not part:
            continue
        measures.append(_measure(source, Measure(meter, key), repairs))
    _mark_repeats(part, sources, measures)
    return [measure for measure in measures if measure.length]


def _measure(source: Any, measure: Measure, repairs: list[str]) -> Measure:
    flat = source.flatten()
    for element in flat.notesAndRests:
        offset, length = _time(flat.elementOffset(element)), _time(element.quarterLength)
        if isinstance(element, harmony.Harmony):
            if name := _chord(element, repairs):
                measure.chords.append((offset, name))
            continue
        measure.length = max(measure.length, offset + length)
        if not length and element.pitches:
            repairs.append("left out grace notes")
        for note in getattr(element, "notes", [element]) if length else ():
            if note.isNote:
                tied = bool(note.tie) and note.tie.type in ("start", "continue")
                measure.notes.append(Written(round(note.pitch.ps), offset, length, tied))
                repairs += ["rounded microtones to semitones"] * bool(note.pitch.ps % 1)
    measure.chords = _spread(measure)
    return measure


def _spread(measure: Measure) -> list[tuple[Time, str]]:
    """Several chords written before one note share its length."""
    chords: list[tuple[Time, str]] = []
    for offset, group in groupby(measure.chords, lambda chord: chord[0]):
        names = list(dict.fromkeys(name for _, name in group))
        length = next((note.length for note in measure.notes if note.offset == offset), 0)
        chords += [(offset + length * n // len(names), name) for n, name in enumerate(names)]
    return chords


def _chord(symbol: Any, repairs: list[str]) -> str | None:
    if isinstance(symbol, harmony.NoChord):
        return NO_CHORD
    if not isinstance(symbol, harmony.ChordSymbol) or not symbol.pitches:
        return None
    root, bass = (tone.name.replace("-", "b") for tone in (symbol.root(), symbol.bass()))
    kind = {new: old for old, new in harmony.CHORD_ALIASES.items()}.get(symbol.chordKind, "")
    kind = kind if (kind, ()) in _QUALITIES else symbol.chordKind
    changes = tuple(
        (change.degree, change.interval.semitones, change.modType)
        for change in symbol.chordStepModifications
    )
    slash = "" if bass == root else f"/{bass}"
    if (kind, changes) in _QUALITIES:
        return root + _QUALITIES[kind, changes] + slash
    if name := name_chord(frozenset(symbol.pitchClasses), symbol.bass().pitchClass):
        return name
    known = (kind, ()) in _QUALITIES
    repairs.append(f"{'simplified' if known else 'left out'} a chord, {excerpt(symbol.figure)}")
    return root + _QUALITIES[kind, ()] + slash if known else None


def _mark_repeats(part: Any, sources: list[Any], measures: list[Measure]) -> None:
    for place, source in enumerate(sources):
        for line in source.getElementsByClass(bar.Repeat):
            at_start = line is getattr(source, "leftBarline", None)
            if line.direction == "start" and (opened := place + (not at_start)) < len(measures):
                measures[opened].opens = True
            elif line.direction == "end" and place >= at_start:
                measures[place - at_start].times = line.times or 2
    places = {id(source): place for place, source in enumerate(sources)}
    for bracket in part.spannerBundle.getByClass(spanner.RepeatBracket):
        covered = [places[id(one)] for one in bracket.getSpannedElements() if id(one) in places]
        for measure in measures[min(covered) : max(covered) + 1] if covered else ():
            measure.endings = frozenset(bracket.numberRange) - {0}


def _tempo(score: Any) -> float | None:
    for mark in score.recurse().getElementsByClass("MetronomeMark"):
        with suppress(UserError, TypeError):
            return parse_tempo(f"{mark.getQuarterBPM():.2f}")
    return None
