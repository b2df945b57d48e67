"""Between MIDI's time signatures and a melody's bars."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from melodyfw.music.bars import Bar, with_bars
from melodyfw.music.melody import Header, Melody, MeterChange
from melodyfw.music.time import COMMON_TIME, QUARTER, Meter

_UNITS = (1, 2, 4, 8, 16, 32, 64, 128)
_MOST_BEATS = 255
_FINEST = QUARTER // 32  # a 128th note, the finest unit of a time signature
_SET_UP = QUARTER // 8  # sequencers spread a file's opening events over its first few ticks


def short_bars(header: Header) -> Iterator[MeterChange]:
    """A time signature for each bar that a change of metre cuts short.

    A bar that is no whole number of 128th notes, as after one note of a triplet, can have none.
    """
    opening = MeterChange(header.meter or COMMON_TIME, 0)
    for (meter, start), (_, stop) in pairwise([opening, *header.meter_changes]):
        length = (stop - start) % meter.bar
        for unit in _UNITS[_UNITS.index(meter.unit) :]:
            beats, left_over = divmod(length, 4 * QUARTER // unit)
            if not left_over and 1 <= beats <= _MOST_BEATS:
                yield MeterChange(Meter(beats, unit), stop - length)
                break


def with_time_signatures(melody: Melody, signatures: Sequence[tuple[float, Meter]]) -> Melody:
    """Gives a melody the bars of another program's file. Times are in quarter notes."""
    meters: dict[int, Meter] = {}
    for time, meter in signatures:
        onset = round(time * QUARTER / _FINEST) * _FINEST
        if onset < melody.end:
            meters[0 if onset < _SET_UP else onset] = meter
    if not meters:
        return melody
    first = min(meters)
    opens_in_silence = 0 < first <= melody.notes[0].onset
    # MIDI is in 4/4 until it says otherwise, but mere silence has no metre of its own.
    meters = {0: meters[first] if opens_in_silence else COMMON_TIME} | meters
    stops = [*list(meters)[1:], melody.end + _MOST_BEATS * 4 * QUARTER]
    spans = _without_split_bars(list(map(Bar, meters, stops, meters.values())))
    opening = spans[0]
    if len(spans) == 1:
        return with_bars(melody, spans)
    if opening.end <= opening.meter.bar and opening.end < spans[1].meter.bar:
        spans[0] = opening._replace(meter=spans[1].meter)  # a pickup
    elif opening.end > opening.meter.bar and not opens_in_silence:
        # The first bar is full, so the notes must not move to complete it.
        line = opening.meter.bar
        spans[:1] = [opening._replace(end=line), opening._replace(start=line)]
    return with_bars(melody, spans)


def _without_split_bars(spans: list[Bar]) -> list[Bar]:
    """Notation programs give a signature to each half of a bar that a repeat sign divides."""
    for place in range(1, len(spans) - 2):
        before, first, second, after = spans[place - 1 : place + 3]
        single = all(span.end - span.start == span.meter.bar for span in (first, second))
        if single and before.meter == after.meter and second.end - first.start == after.meter.bar:
            spans[place] = first._replace(meter=after.meter)
            spans[place + 1] = second._replace(meter=after.meter)
    return spans
