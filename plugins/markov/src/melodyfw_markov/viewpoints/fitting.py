"""Suits a plan to a request: to its primer, its form, its chords, its range and its length."""

import numpy as np

from melodyfw import Meter, Request
from melodyfw.music.ragged import Array, Ints
from melodyfw.request import Contour, Range, Rewrite
from melodyfw_markov.viewpoints.beginnings import chord_bits
from melodyfw_markov.viewpoints.plan import CLOSE, EXACT, link_bars, read_bars

_PITCH_FIELDS = ("level", "ceiling", "floor")


def last_onset_of_breath(meter: Meter) -> int:
    """The last note of a section begins by this beat, so it lasts half of the bar or more."""
    return meter.bar // meter.beat // 2 * meter.beat


def fit_to_request(pitches: Ints, onsets: Ints, count: int, request: Request, shift: int) -> Array:
    """A plan of `count` bars, read from some notes that stand in for the melody.

    Its pitches are the model's own, which lie `shift` semitones below those of the request.
    """
    bar = request.meter.bar
    bars = read_bars(pitches, onsets, bar, request.origin, count)
    if onsets[-1] // bar == count - 1:
        bars["latest"][-1] = onsets[-1] % bar  # the last note is as long as it was
    if count > 1 and bars["notes"][-2]:
        bars["level"][-1] = bars["level"][-2]
    if request.constraint(Rewrite):
        bars = _around_rewrite(bars, request, shift)
    elif request.primer:
        _after_primer(bars, onsets, request, shift)
    bars["breathes"][-1] = True
    if request.form:
        _follow_form(bars, request)
    if request.chords:
        _repeat_only_over_same_chords(bars, request)
    _fit_register(bars, request, shift)

    is_bound = bars["closes"] & (bars["likeness"] == EXACT) & ~bars["is_pasted"]
    bars["likeness"][is_bound] = CLOSE  # its last note must be free to be the tonic
    silent_endings = bars["breathes"] & (bars["notes"] == 0)
    bars["notes"][silent_endings] = 1
    if request.length:
        _fit_length(bars, request)
    link_bars(bars, bar)
    return bars


def _fit_length(bars: Array, request: Request) -> None:
    """The bar before the close gives up the notes that are too many, as far as it can."""
    excess = int(bars["notes"].sum()) - (request.length or 0)
    first_free = -(-max(request.start, request.origin) // request.meter.bar)
    if excess > 0 and len(bars) - 2 >= first_free and bars["notes"][-2]:
        removed = min(excess, bars["notes"][-2] - 1)
        bars["notes"][-2] -= removed
        excess -= removed
    bars["notes"][-1] = max(bars["notes"][-1] - excess, 1)
    bars["same_rhythm"][-2:] = np.minimum(bars["same_rhythm"][-2:], CLOSE)


def _primer_notes(request: Request, shift: int) -> tuple[Ints, Ints]:
    assert request.primer
    pitches, onsets, _ = np.array(request.primer.notes).T
    return np.clip(pitches - shift, 0, 127), onsets


def _after_primer(bars: Array, onsets: Ints, request: Request, shift: int) -> None:
    """The primer takes the place of the first bars, and later ones recall it as they did those."""
    bar = request.meter.bar
    pitches, given = _primer_notes(request, shift)
    begun = min(-(-request.start // bar), len(bars))
    own = read_bars(pitches, given, bar, request.origin, begun)
    for name in ("notes", "entry"):
        bars[name][:begun] = own[name]
    if request.start % bar:
        last = bars[begun - 1]
        if not last["notes"]:
            last["entry"] = request.start % bar
        last["notes"] += max(
            np.count_nonzero((request.start <= onsets) & (onsets < begun * bar)), 1
        )
        last["likeness"] = 0
        last["same_rhythm"] = 0
    elif begun < len(bars):
        bars["entry"][begun] = 0  # it goes straight on
        bars["notes"][begun] = max(bars["notes"][begun], 1)

    for number in range(begun, len(bars)):
        this = bars[number]
        source = bars[number - this["lag"]]
        if this["same_rhythm"] == EXACT and source["notes"]:
            this["notes"] = source["notes"]
            this["entry"] = source["entry"]
    bars["ceiling"] = np.maximum(bars["ceiling"], own["ceiling"][-1])
    bars["floor"] = np.minimum(bars["floor"], own["floor"][-1])


def _around_rewrite(borrowed: Array, request: Request, shift: int) -> Array:
    """The given melody's own plan. A bar to rewrite that has no notes takes the borrowed rhythm."""
    bar = request.meter.bar
    pitches, onsets = _primer_notes(request, shift)
    bars = read_bars(pitches, onsets, bar, request.origin, len(borrowed))
    numbers = np.arange(len(bars))
    is_new = request.in_new_span((numbers + 1) * bar - 1)
    is_blank = is_new & (bars["notes"] == 0)
    for name in ("notes", "entry"):
        bars[name][is_blank] = borrowed[name][is_blank]
    if is_new[-1] and not is_blank[-1]:
        bars["latest"][-1] = onsets[-1] % bar

    # A bar that repeated one which is kept would only come out as it was.
    _loosen(bars, is_new & ~is_new[numbers - bars["lag"]], likeness=1)
    is_kept = ~is_new & (bars["notes"] > 0)
    bars["opening"][is_kept] = pitches[np.searchsorted(onsets, numbers[is_kept] * bar)]
    return bars


def _follow_form(bars: Array, request: Request) -> None:
    """Sections end with a breath, and only those that the form repeats recall another."""
    form = request.form
    assert form
    bar = form.bar
    first_full = request.origin // bar
    numbers = np.arange(len(bars))
    sources = numbers - bars["lag"]
    for section in form.sections:
        start = first_full + section.start // bar
        stop = first_full + section.end // bar
        looks_outside = (start <= numbers) & (numbers < stop) & (sources < start)
        _loosen(bars, looks_outside, likeness=0)
        bars["lag"][looks_outside] = start - first_full  # it differs from the opening section
        bars["breathes"][stop - 1] = True
        bars["latest"][stop - 1] = last_onset_of_breath(request.meter)
    for start, end, delay in form.copies:
        copied = bars[first_full + start // bar : first_full + end // bar]
        copied["lag"] = delay // bar
        copied["likeness"] = EXACT
        copied["is_pasted"] = True
    if bars["is_pasted"][-1]:
        bars["closes"][-1 - bars["lag"][-1]] = True


def _repeat_only_over_same_chords(bars: Array, request: Request) -> None:
    bar = request.meter.bar
    chords = request.chords_until(len(bars) * bar)
    onsets = np.array([chord.onset for chord in chords], np.int64)
    tones = np.array([0, *(chord_bits(chord.name, 0) for chord in chords)])
    times = np.arange(len(bars))[:, None] * bar + np.union1d(0, onsets % bar)
    harmony = tones[np.searchsorted(onsets, times, "right")]
    differs = (harmony != harmony[np.arange(len(bars)) - bars["lag"]]).any(axis=1)
    bars["likeness"][differs & ~bars["is_pasted"]] = 0


def _loosen(bars: Array, chosen: Array, likeness: int) -> None:
    """The chosen bars follow their sources no more closely than this."""
    bars["likeness"][chosen] = np.minimum(bars["likeness"][chosen], likeness)
    bars["same_rhythm"][chosen] = np.minimum(bars["same_rhythm"][chosen], CLOSE)


def _fit_register(bars: Array, request: Request, shift: int) -> None:
    contour = request.constraint(Contour)
    if contour:
        middles = (np.arange(len(bars)) + 0.5) / len(bars)
        line = np.interp(middles, np.linspace(0, 1, len(contour.points)), contour.points) - shift
        bars["level"] = np.rint(line)
        bars["ceiling"] = bars["level"] + contour.band
        bars["floor"] = bars["level"] - contour.band
    bounds = request.constraint(Range)
    if bounds:
        low = bounds.low - shift
        high = bounds.high - shift
        # The plan moves as a whole towards the range, and what still lies outside is cut off.
        move = (max(low - bars["floor"].min(), 0) - max(bars["ceiling"].max() - high, 0)) // 2
        for name in _PITCH_FIELDS:
            bars[name] = np.clip(bars[name] + (0 if request.primer else move), low, high)
