"""From a score to the melody that a musician would play from it."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from attrs import define

from melodyfw import QUARTER, Chord, Melody, Note, UserError
from melodyfw.errors import counted, excerpt
from melodyfw.files.repairs import doubtful
from melodyfw.files.signatures import Signature, weigh_signatures
from melodyfw.music.bars import Bar, with_bars
from melodyfw.music.clock import clock_of_tempos
from melodyfw.music.time import prevailing
from melodyfw.music.topline import top_line
from melodyfw_formats.notation.jumps import follow_jumps
from melodyfw_formats.notation.measures import Measure, Score, Time, stated_key
from melodyfw_formats.notation.parts import final_bass, melody_part
from melodyfw_formats.notation.repeats import MOST_NOTES, bounded, extend_endings, unfold
from melodyfw_formats.options import ScoreOptions

Timeline = list[tuple[Time, Measure]]
"""Each bar that is played, with the time at which it begins."""


def melody_of(score: Score, options: ScoreOptions) -> Melody:
    """Chooses the part, plays it out, and finds its key."""
    part = melody_part(score.parts, options.part)
    repairs = [*score.repairs, *part.repairs]
    measures = _sounding_bars(part.measures)
    if options.repeats:
        measures = bounded(_in_playing_order(measures, score.order, repairs))
    starts = list(accumulate((measure.length for measure in bounded(measures)), initial=0))
    end = starts.pop()
    if end > MOST_NOTES * QUARTER:
        raise UserError(f"It is longer than the limit of {MOST_NOTES:,} quarter notes.")
    timeline: Timeline = list(zip(starts, measures, strict=True))

    notes = _notes(timeline, repairs)
    tempo = _main_tempo(timeline, end, repairs)
    tempos = [(round(now), measure.tempo) for now, measure in timeline if measure.tempo]
    melody = Melody(
        notes,
        name=score.title,
        tempo=tempo,
        clock=clock_of_tempos(tempos, round(end)),
        chords=_chords(timeline),
        repairs=tuple(dict.fromkeys(repairs)),
    )
    signatures = list(_signatures(timeline))
    if options.keys == "written":
        signatures = [stated_key(signature.key, signature.onset) for signature in signatures]
    bass = final_bass(score.parts, part, timeline[-1][1].place)
    return with_bars(weigh_signatures(melody, signatures, bass), _bars(timeline))


def _sounding_bars(measures: Sequence[Measure]) -> list[Measure]:
    """Numbers the bars that take time, and writes into each the key and tempo in force there.

    A player who jumps to a bar finds those again, whatever came in between.
    """
    sounding: list[Measure] = []
    key: Signature | None = None
    tempo = None
    for measure in measures:
        if key and not (measure.keys and measure.keys[0].onset == 0):
            measure.keys.insert(0, key)
        if measure.keys and measure.keys[-1] is not key:
            key = measure.keys[-1]._replace(onset=0)
        tempo = measure.tempo or tempo
        measure.tempo = tempo
        if measure.length:
            measure.place = len(sounding)
            sounding.append(measure)
    return sounding


def _in_playing_order(
    measures: Sequence[Measure], order: Sequence[str], repairs: list[str]
) -> Iterator[Measure]:
    """An order of sections spells the form out, so with one there are no jumps to follow."""
    extend_endings(measures)
    sections: dict[str, list[Measure]] = {"": []}
    label = ""
    for measure in measures:
        label = measure.label or label
        sections.setdefault(label, []).append(measure)
    if order and order[0] not in sections and sections[""]:  # the first section went unlabelled
        sections[order[0]] = sections[""]
        sections[""] = []

    if not order or not set(order) <= sections.keys():
        if order and len(sections) > 2:
            wanted = excerpt(" ".join(order))
            repairs.append(doubtful(f"played the parts as written, not as {wanted}"))
        yield from follow_jumps(measures, repairs)
        return
    unused = sections.keys() - {"", *order}
    if unused:
        repairs.append(f"left out {counted(len(unused), 'part')} that the order does not name")
    for label in ("", *order):
        yield from unfold(sections[label])


@define
class _Sound:
    """A note, with any that are tied to it."""

    pitch: int
    start: Time
    end: Time


def _notes(timeline: Timeline, repairs: list[str]) -> list[Note]:
    """The top line, with its ties joined."""
    sounds: list[_Sound] = []
    held: dict[int, _Sound] = {}
    next_place = 0
    for now, measure in timeline:
        jumped = measure.place != next_place
        next_place = measure.place + 1
        for pitch, offset, length, tied, fresh in measure.notes:
            start = now + offset
            sound = held.pop(pitch, None)
            struck_anew = fresh and jumped and not offset
            if sound and sound.end == start and not struck_anew:
                sound.end += length
            else:
                sound = _Sound(pitch, start, start + length)
                sounds.append(sound)
            if tied:
                held[pitch] = sound

    notes = [Note(one.pitch, round(one.start), round(one.end) - round(one.start)) for one in sounds]
    line, reductions = top_line(note for note in notes if note.duration)
    if not line:
        raise UserError("It holds no notes.")
    repairs.extend(reductions)
    if any(sound.start % 1 or sound.end % 1 for sound in sounds):
        repairs.append(f"rounded some times to 1/{QUARTER} of a quarter note")
    return line


def _chords(timeline: Timeline) -> tuple[Chord, ...]:
    """Of two chords at one time, the first is kept."""
    names: dict[int, str] = {}
    for now, measure in timeline:
        for offset, name in measure.chords:
            names.setdefault(round(now + offset), name)
    return tuple(Chord(name, onset) for onset, name in sorted(names.items()))


def _main_tempo(timeline: Timeline, end: Time, repairs: list[str]) -> float | None:
    tempos = [(float(now), measure.tempo) for now, measure in timeline]
    if len({tempo for _, tempo in tempos if tempo}) > 1:
        repairs.append("kept only the main tempo")
    return prevailing(tempos, float(end))


def _signatures(timeline: Timeline) -> Iterator[Signature]:
    in_force = None
    for now, measure in timeline:
        for signature in measure.keys:
            if signature.key != in_force:
                yield signature._replace(onset=round(now) + signature.onset)
                in_force = signature.key


def _bars(timeline: Timeline) -> list[Bar]:
    """A melody that opens in free time has no bars."""
    if not timeline[0][1].meter:
        return []
    return [
        Bar(round(now), round(now + measure.length), measure.meter)
        for now, measure in timeline
        if measure.meter
    ]
