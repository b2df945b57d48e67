"""What a listener can hear in a clip without judging its music: its length, edges and register."""

from collections.abc import Sequence
from typing import NamedTuple

from melodyfw import QUARTER, Key, Melody, Meter, Note
from melodyfw.music.time import COMMON_TIME


class Traits(NamedTuple):
    """Times are in quarter notes, and pitches are MIDI numbers."""

    length: float
    """From the start of the first note to the end of the last."""
    silence: float
    """The share of that time that is rests."""
    upbeat: bool
    opens_on_triad: bool
    ends_on_tonic: bool
    ends_on_strong_beat: bool
    last_length: float
    last_pitch: int
    register: float
    """The mean pitch."""
    lowest: int
    highest: int


def traits_of(notes: Sequence[Note], key: Key, meter: Meter) -> Traits:
    """The traits of one note or more, timed from a bar line."""
    pitches, _, durations = zip(*notes, strict=True)
    span = notes[-1].end - notes[0].onset
    third = (pitches[0] - key.tonic) % 12 in (3, 4) and pitches[0] % 12 in key.scale
    return Traits(
        length=span / QUARTER,
        silence=1 - sum(durations) / span,
        upbeat=notes[0].onset % meter.bar > 0,
        opens_on_triad=third or (pitches[0] - key.tonic) % 12 in (0, 7),
        ends_on_tonic=pitches[-1] % 12 == key.tonic,
        ends_on_strong_beat=notes[-1].onset % meter.strong == 0,
        last_length=durations[-1] / QUARTER,
        last_pitch=pitches[-1],
        register=sum(pitches) / len(pitches),
        lowest=min(pitches),
        highest=max(pitches),
    )


def melody_traits(melody: Melody) -> Traits:
    """The traits of a whole melody."""
    return traits_of(melody.notes, key_of(melody), meter_of(melody))


def key_of(melody: Melody) -> Key:
    """The main key, which is estimated when a melody is drawn if none is stated."""
    assert melody.key, "a drawn melody has a key"
    return melody.key


def meter_of(melody: Melody) -> Meter:
    """The opening metre, or 4/4 if none is stated."""
    return melody.meter or COMMON_TIME


def felt_meter(melody: Melody) -> tuple[int, bool]:
    """The bar's length and whether it is compound, since 4/4 and 2/2 sound the same."""
    meter = meter_of(melody)
    return meter.bar, meter.beat != 4 * QUARTER // meter.unit


def fingerprint(notes: Sequence[Note]) -> tuple[tuple[int, int], ...]:
    """Equal for two melodies with the same intervals and onsets, in whatever key."""
    first = notes[0]
    return tuple((note.pitch - first.pitch, note.onset - first.onset) for note in notes)
