"""A planner that borrows the plan and the chords of a stretch of one training tune."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from attrs import field, frozen

from melodyfw import Chord, Key, Melodies, Request
from melodyfw.music.excerpts import first_downbeats
from melodyfw.music.pitch import pitch_name
from melodyfw.music.ragged import Array, Ints, Ragged
from melodyfw.request import Form
from melodyfw_markov.viewpoints.beginnings import chord_bits
from melodyfw_markov.viewpoints.fitting import fit_to_request, last_onset_of_breath
from melodyfw_markov.viewpoints.plan import CLOSE, Plan, read_bars

_PICKUP = -1
_EMPTY = -2
"""Two bar numbers that stand for no full bar of a tune."""
_PHRASE = 4  # bars
_SECTION = 16
_USUAL_BARS = 8  # a stretch is judged by so many, when the length is in notes
_ENOUGH_STRETCHES = 50
_MINOR_THIRD = 3


@frozen(eq=False)
class Template:
    """A training tune, timed from its first full bar. A pickup's onsets are negative."""

    pitches: Ints
    onsets: Ints
    chords: Sequence[Chord]
    bar: int

    @classmethod
    def all_of(cls, tunes: Melodies, bar: int) -> list[Self]:
        """Those that keep to one metre, if there are any."""
        is_steady = tunes.each(lambda header: not header.meter_changes)
        origins = first_downbeats(tunes).tolist()
        templates = []
        for row in np.flatnonzero(is_steady | ~is_steady.any()):
            notes = slice(*tunes.offsets[row : row + 2])
            onsets = tunes.onsets[notes]
            origin = min(origins[row], int(onsets[-1]) // bar * bar)
            header = tunes.headers[tunes.header_index[row]]
            chords = [Chord(name, onset - origin) for name, onset in header.chords]
            templates.append(cls(tunes.pitches[notes], onsets - origin, chords, bar))
        return templates

    @property
    def bars(self) -> int:
        """How many full bars it has."""
        return int(self.onsets[-1]) // self.bar + 1

    @cached_property
    def firsts(self) -> Ints:
        """The first note of each bar from `_EMPTY` on, and then the number of notes."""
        firsts = np.searchsorted(self.onsets, np.arange(_EMPTY, self.bars + 1) * self.bar)
        firsts[0] = firsts[1]
        return firsts

    @cached_property
    def is_new(self) -> Array:
        """For each full bar: whether it has notes, and differs from all those before it."""
        full = self.onsets >= 0
        bars = read_bars(self.pitches[full], self.onsets[full], self.bar, 0, self.bars)
        return np.asarray((bars["likeness"] < CLOSE) & (bars["notes"] > 0))

    def sizes(self, numbers: Ints) -> Ints:
        """How many notes begin in each of these bars."""
        return np.asarray(np.diff(self.firsts)[numbers - _EMPTY])

    def notes_of(self, numbers: Ints) -> tuple[Ints, Ints]:
        """The pitches and onsets of these bars, when they are played in a row from time zero."""
        notes = Ragged(self.onsets, self.firsts).index(numbers - _EMPTY)
        onsets = self.onsets[notes.values] % self.bar + notes.rows() * self.bar
        return self.pitches[notes.values], onsets

    def chords_of(self, numbers: Ints) -> list[Chord]:
        """The chords of these bars, in the same way. A pickup has none."""
        onsets = [chord.onset for chord in self.chords]
        chords: list[Chord] = []
        for place, number in enumerate(numbers.tolist()):
            if number < 0:
                continue
            start = number * self.bar
            first = max(bisect_right(onsets, start) - 1, 0)
            for name, onset in self.chords[first : bisect_right(onsets, start + self.bar - 1)]:
                if onset >= start or not chords or chords[-1].name != name:
                    chords.append(Chord(name, place * self.bar + max(onset - start, 0)))
        return chords


class Stretch(NamedTuple):
    """A tune from one of its bars on. After its last bar it begins again."""

    template: Template
    first: int


def good_stretches(
    templates: Sequence[Template], bars: int | None, key: Key, is_place: Array
) -> list[Stretch]:
    """Stretches that begin a section and can stand alone, as far as the corpus has enough such."""
    step = min(max((bars or 1) // _PHRASE * _PHRASE, _PHRASE), _SECTION)
    in_scale = np.isin(np.arange(12), key.scale)
    stretches = []
    merits = []
    for template in templates:
        is_in_key = in_scale[template.pitches % 12]
        is_usual = is_place[template.onsets % template.bar]
        for first in range(0, max(template.bars - (bars or 1), 0) + 1, step):
            edges = template.firsts[first - _EMPTY :][: (bars or _USUAL_BARS) + 1]
            sizes = np.diff(edges)
            if first and not sizes[0]:
                continue
            notes = slice(edges[0], edges[-1])
            stretches.append(Stretch(template, first))
            merits.append(
                [
                    template.bars >= (bars or 1),
                    8 * np.count_nonzero(sizes == 0) <= len(sizes),  # few bars are empty
                    is_usual[notes].all(),
                    np.count_nonzero(is_in_key[notes]) >= 0.95 * sizes.sum(),
                    template.pitches[-1] % 12 == key.tonic,
                ]
            )
    kept = np.ones(len(stretches), bool)
    for merit in np.array(merits).T:
        if np.count_nonzero(kept & merit) >= min(np.count_nonzero(kept) / 4, _ENOUGH_STRETCHES):
            kept &= merit
    return [stretches[place] for place in np.flatnonzero(kept)]


@frozen(eq=False)
class BorrowingPlanner:
    """A `Planner`. Of a tune's notes, it keeps only what a plan says of them."""

    stretches: Sequence[Stretch]
    request: Request
    shift: int
    """Semitones from the tunes' pitches to those of the request."""
    lends_chords: bool
    _plans: dict[int, Plan] = field(factory=dict, init=False)

    @property
    def opening_rests(self) -> Ints:
        """In ticks: the silences with which its plans may begin."""
        rests = set()
        for template, first in self.stretches if not self.request.primer else ():
            start = _PICKUP if self.request.origin and not first else first
            note = template.firsts[start - _EMPTY]
            rests.add(self.request.origin + int(template.onsets[note]) - first * template.bar)
        return np.array(sorted(rests - {0}), np.int64)

    def draw(self, count: int, rng: np.random.Generator) -> list[Plan]:
        """Each stretch is as likely as any other."""
        places = rng.integers(len(self.stretches), size=count).tolist()
        for place in set(places).difference(self._plans):
            self._plans[place] = self._plan(self.stretches[place])
        return [self._plans[place] for place in places]

    def _plan(self, stretch: Stretch) -> Plan:
        request = self.request
        template = stretch.template
        numbers = self._bar_numbers(stretch)
        pitches, onsets = template.notes_of(numbers)
        if request.form:
            ends = [request.origin + section.end for section in request.form.sections]
            is_in_last_bar = np.isin((onsets // template.bar + 1) * template.bar, ends)
            is_late = is_in_last_bar & (onsets % template.bar > last_onset_of_breath(request.meter))
            pitches = pitches[~is_late]
            onsets = onsets[~is_late]
        if not len(pitches):
            pitches = template.pitches[-1:]
            onsets = np.array([request.origin])
        bars = fit_to_request(pitches, onsets, len(numbers), request, self.shift)
        if request.chords:
            return Plan(bars, request.chords_until((2 * len(bars) + 1) * template.bar))
        if request.primer or not self.lends_chords:
            return Plan(bars, ())
        return Plan(bars, _resolved(template.chords_of(numbers), bars, request))

    def _bar_numbers(self, stretch: Stretch) -> Ints:
        """For each bar of the melody, the bar of the tune that it is modelled on."""
        request = self.request
        template, first = stretch
        pickup = []
        if request.origin:
            pickup = [_EMPTY if first else _PICKUP]
        if request.form:
            numbers = _in_sections(stretch, request.form)
        else:
            count = request.bars or self._bars_for_length(stretch)
            numbers = (first + np.arange(count)) % template.bars
            if len(numbers) > 1:
                numbers[-1] = template.bars - 1
        return np.array([*pickup, *numbers], np.int64)

    def _bars_for_length(self, stretch: Stretch) -> int:
        """How many full bars it takes to hold the notes that are asked for."""
        request = self.request
        template, first = stretch
        wanted = request.length or 1
        bars = 0
        if request.primer:
            wanted -= len(request.primer.notes)
            bars = max(-((request.origin - request.start) // template.bar), 0)
        elif request.origin and not first:
            wanted -= int(template.sizes(np.array(_PICKUP)))
        sizes = template.sizes(np.arange(template.bars)).tolist()
        wanted -= sizes[-1]  # the closing bar
        while wanted > 0:
            wanted -= sizes[(first + bars) % template.bars]
            bars += 1
        return bars + 1


def _in_sections(stretch: Stretch, form: Form) -> Ints:
    """Bar numbers for a form. Each new section takes the freshest part of the tune that is left."""
    template, first = stretch
    numbers = np.zeros(form.bars, np.int64)
    is_fresh = template.is_new.copy()
    starts: dict[str, int] = {}
    for section in form.sections:
        steps = np.arange((section.end - section.start) // form.bar)
        name = section.name.rstrip("'")
        if name not in starts:
            candidates = (first + np.arange(0, template.bars, _PHRASE)) % template.bars
            freshness = is_fresh[(candidates[:, None] + steps) % template.bars].sum(axis=1)
            starts[name] = int(candidates[freshness.argmax()]) if starts else first
        own = (starts[name] + steps) % template.bars
        numbers[section.start // form.bar + steps] = own
        is_fresh[own] = False

    # The melody's last bar is the tune's, and so is the bar that it repeats.
    origins = np.arange(form.bars)
    for start, end, delay in form.copies:
        origins[start // form.bar : end // form.bar] -= delay // form.bar
    numbers[origins[-1]] = template.bars - 1
    return np.asarray(numbers[origins])


def _resolved(chords: list[Chord], bars: Array, request: Request) -> list[Chord]:
    """The chords, with the tonic triad throughout each closing bar that would end without it."""
    key = request.key
    bar = request.meter.bar
    triad = pitch_name(60 + key.tonic, key.signature).rstrip("0123456789")
    if _MINOR_THIRD in key.steps:
        triad += "m"
    for start in (np.flatnonzero(bars["closes"]) * bar).tolist():
        begun = [chord for chord in chords if chord.onset < start + bar]
        if not begun or chord_bits(begun[-1].name, key.tonic) & 1:
            continue
        later = chords[len(begun) :]
        if start + bar < len(bars) * bar and not (later and later[0].onset == start + bar):
            later.insert(0, Chord(begun[-1].name, start + bar))
        chords = [*(chord for chord in begun if chord.onset < start), Chord(triad, start), *later]
    return chords
