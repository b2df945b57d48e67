"""A melody as the note heads, ties, tuplets and beams that a writer puts in each bar."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby

from attrs import define

from melodyfw import QUARTER, Key, Melody
from melodyfw.music.bars import Bar, bars_of, cut_at
from melodyfw.music.pitch import LINE_OF_FIFTHS
from melodyfw_formats.notation.rhythm import (
    Value,
    beam_group,
    plain_values,
    tuplet_number,
    tuplet_spans,
    values_of,
)
from melodyfw_formats.notation.spelling import spell_notes


@define
class Head:
    """A note or rest as it is printed."""

    spelling: tuple[str, int, int] | None
    """Letter, sharps and octave; None for a rest."""
    start: int
    value: Value
    tied_on: bool
    tied_back: bool
    tuplet: int | None
    """When the tuplet that holds it begins."""
    chord: str | None
    new_key: Key | None
    """A change of key that is printed just before it."""
    accidental: bool = False
    tuplet_size: int = 0
    """On the first head of a tuplet, how many it has."""
    ends_tuplet: bool = False
    beam: str = ""
    """One of "begin", "continue" and "end", if it is beamed."""


def opening_key(melody: Melody) -> Key | None:
    """The key at the head of the first line."""
    return melody.key_at(_entry(melody))


def engrave(melody: Melody) -> Iterator[tuple[Bar, list[Head]]]:
    """The last bar is filled with rests. A pickup's bar loses the silence before it."""
    bars = _bars(melody)
    bar_starts = [bar.start for bar in bars]
    heads = _heads(melody, bars)
    key = opening_key(melody)
    for count, run in groupby(heads, lambda head: bisect_right(bar_starts, head.start)):
        bar = bars[count - 1]
        inside = list(run)
        _mark_accidentals(inside, key)
        _mark_tuplets(inside)
        _mark_beams(inside, bar)
        key = melody.key_at(inside[-1].start)
        yield bar, inside


def _bars(melody: Melody) -> list[Bar]:
    last_chord = max((chord.onset for chord in melody.chords), default=0)
    return list(bars_of(melody, max(melody.end, last_chord + 1)))


def _entry(melody: Melody) -> int:
    """Where printing begins: at a pickup, or at the beat on which its tuplet begins."""
    bars = _bars(melody)
    if not melody.meter or not melody.notes or len(bars) == 1:
        return 0
    entry = min([melody.notes[0].onset, *(chord.onset for chord in melody.chords)])
    if entry >= bars[0].end:
        return 0
    if tuplet_number(entry) > 1:
        return entry - entry % min(melody.meter.bar // melody.meter.beats, QUARTER)
    return entry


def _heads(melody: Melody, bars: list[Bar]) -> Iterator[Head]:
    entry = _entry(melody)
    chords = {onset: name for name, onset in melody.chords}
    keys = {onset: key for key, onset in melody.key_changes if entry < onset < bars[-1].end}
    cuts = [entry, *chords, *keys, *(bar.end for bar in bars)]
    times = [piece.end for piece in cut_at(melody, cuts) if piece.end > entry]
    tuplets = _tuplets([entry, *times], bars)
    cuts += [edge for start, end, _ in tuplets for edge in (start, end)]
    tuplet_starts = [start for start, _, _ in tuplets]
    bar_starts = [bar.start for bar in bars]
    onsets = [note.onset for note in melody.notes]
    spellings = spell_notes(melody)
    tied_back = False
    for pitch, start, end, tied in cut_at(melody, cuts):
        if start < entry:
            continue
        spelling = None if pitch is None else spellings[bisect_right(onsets, start) - 1]
        begun = bisect_right(tuplet_starts, start)
        if begun and start < tuplets[begun - 1][1]:
            tuplet, _, actual = tuplets[begun - 1]
            values = values_of(end - start, actual)
        else:
            tuplet = None
            bar = bars[bisect_right(bar_starts, start) - 1]
            values = plain_values(start - bar.start, end - bar.start, bar.meter, pitch is None)
        for value in values:
            tied_on = pitch is not None and (tied or start + value.ticks < end)
            chord = chords.get(start)
            yield Head(spelling, start, value, tied_on, tied_back, tuplet, chord, keys.get(start))
            start += value.ticks
            tied_back = tied_on


def _tuplets(times: list[int], bars: list[Bar]) -> list[tuple[int, int, int]]:
    """The start, end and number of every tuplet."""
    tuplets = []
    for bar in bars:
        inside = times[bisect_right(times, bar.start - 1) : bisect_right(times, bar.end)]
        offsets = [time - bar.start for time in inside]
        for start, end, actual in tuplet_spans(offsets, bar.meter):
            tuplets.append((bar.start + start, bar.start + end, actual))
    return tuplets


def _signature_sharps(letter: str, key: Key | None) -> int:
    signature = key.signature if key else 0
    return (signature - LINE_OF_FIFTHS.index(letter) + 6) // 7


def _mark_accidentals(heads: list[Head], key: Key | None) -> None:
    """Right for readers who carry an accidental to other octaves, and for those who do not.

    Readers also differ on whether one outlasts a tie or a change of key. None stands for that.
    Verovio prints a change of key at the start of its bar, so notes must be right under both keys.
    """
    new_keys = [head.new_key for head in heads if head.new_key]
    by_letter: dict[str, int | None] = {}
    by_octave: dict[tuple[str, int], int | None] = {}
    for head in heads:
        if head.new_key:
            key = head.new_key
            by_letter = dict.fromkeys(by_letter)
            by_octave = dict.fromkeys(by_octave)
        if not head.spelling:
            continue
        letter, sharps, octave = head.spelling
        in_key = _signature_sharps(letter, key)
        in_force = {by_letter.get(letter, in_key), by_octave.get((letter, octave), in_key)}
        if (letter, octave) not in by_octave:
            in_force.update(_signature_sharps(letter, new_key) for new_key in new_keys)
        head.accidental = in_force != {sharps}
        if head.accidental and head.tied_back:
            by_letter[letter] = None
        elif head.accidental:
            by_letter[letter] = sharps
            by_octave[letter, octave] = sharps


def _mark_tuplets(heads: list[Head]) -> None:
    for tuplet, run in groupby(heads, lambda head: head.tuplet):
        members = list(run)
        if tuplet is not None:
            members[0].tuplet_size = len(members)
            members[-1].ends_tuplet = True


def _mark_beams(heads: list[Head], bar: Bar) -> None:
    """A beam joins the flagged notes of one beat or one tuplet.

    It never crosses a tuplet's edge, which would make Verovio's note times drift.
    """

    def group(head: Head) -> tuple[str, int] | None:
        if not head.spelling or head.value.base >= 1:
            return None
        if head.tuplet is not None:
            return "tuplet", head.tuplet
        return "beat", beam_group(head.start - bar.start, bar.meter)

    for shared, run in groupby(heads, group):
        members = list(run)
        if shared and len(members) > 1:
            for head in members:
                head.beam = "continue"
            members[0].beam = "begin"
            members[-1].beam = "end"
