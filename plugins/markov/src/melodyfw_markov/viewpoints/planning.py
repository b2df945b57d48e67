"""Borrows the form and chords of a stretch of a real tune. Of its notes, only the last degree."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from melodyfw import Chord, Ints, Melodies, Melody, Request, call_compiled, first_downbeats
from melodyfw_markov.viewpoints import form as plan

_SECTION = 16


class Template(NamedTuple):
    """A tune from its first downbeat, which is time 0. A pickup's onsets are below that."""

    pitches: Ints
    onsets: Ints
    chords: Sequence[Chord]
    bars: int

    @classmethod
    def of(cls, tune: Melody, bar: int) -> "Template":
        (pitches, onsets, _), origin = (
            np.array(tune.notes).T,
            int(first_downbeats(Melodies.of(tune))[0]),
        )
        origin = min(origin, onsets[-1] // bar * bar)
        chords = [Chord(name, onset - origin) for name, onset in tune.chords]
        return cls(pitches, onsets - origin, chords, int(onsets[-1] - origin) // bar + 1)

    def bars_for(self, first: int, notes: int, bar: int) -> int:
        """How many it takes, from the bar `first`, to hold so many notes."""
        start, here = np.searchsorted(self.onsets, [0, first * bar])
        turns, note = divmod(here - start + notes, len(self.onsets) - start)
        return int(turns * self.bars + self.onsets[start + note] // bar + 1 - first)

    def stretch(self, first: int, bars: int, bar: int) -> tuple[Ints, Ints, list[Chord]]:
        """From the bar `first`, going round again as often as it takes."""
        pitches, onsets, chords = [], [], list[Chord]()
        for shift in range(-first, bars, self.bars):
            begin = 0 if shift == -first else shift * bar
            low, high = np.searchsorted(self.onsets, [begin - shift * bar, (bars - shift) * bar])
            pitches.append(self.pitches[low:high])
            onsets.append(self.onsets[low:high] + shift * bar)
            moved = [(name, at + shift * bar) for name, at in self.chords if at < self.bars * bar]
            chords += [Chord(name, begin) for name, at in moved if at <= begin][-1:]
            chords += [Chord(name, at) for name, at in moved if begin < at < bars * bar]
        return np.concatenate(pitches), np.concatenate(onsets), chords


class Plan(NamedTuple):
    form: Ints
    origin: int
    chords: Sequence[Chord]
    home: int


def openings(
    templates: Sequence[Template], request: Request, places: Ints
) -> list[tuple[Template, int]]:
    """Stretches that begin a section and can stand alone, as far as the corpus has enough such."""
    bar, bars, key = request.meter.bar, request.bars or 1, request.key
    step, found, merits = min(max(bars // 4 * 4, 4), _SECTION), [], []
    for one in templates:
        in_key, usual = np.isin(one.pitches % 12, key.scale), np.isin(one.onsets % bar, places)
        for first in range(0, max(one.bars - bars, 0) + 1, step):
            edges = np.searchsorted(
                one.onsets, (first + np.arange(min(request.bars or 8, one.bars - first) + 1)) * bar
            )
            if (sizes := np.diff(edges))[0] or not first:
                notes, at_home = slice(edges[0], edges[-1]), (one.pitches[-1] - key.tonic) % 12 == 0
                found.append((one, first))
                merits.append(
                    [
                        one.bars >= bars,
                        (sizes == 0).mean() <= 1 / 8,
                        usual[notes].all(),
                        in_key[notes].sum() >= 0.95 * sizes.sum(),
                        at_home,
                    ]
                )
    kept = np.ones(len(found), bool)
    for merit in np.array(merits).T:
        if (kept & merit).sum() >= min(kept.sum() / 4, 50):
            kept &= merit
    return [found[n] for n in np.flatnonzero(kept)]


def draw_plan(template: Template, first: int, request: Request, pickup: bool) -> Plan:
    bar, primer = request.meter.bar, request.primer
    heard = np.array([note.onset for note in primer.notes] if primer else [], int)
    origin = (
        int(first_downbeats(Melodies.of(primer))[0]) // bar
        if primer
        else int(pickup and not first and template.onsets[0] < 0)
    )
    bars = request.bars or request.start // bar + 2 + template.bars_for(
        first, request.length or 0, bar
    )
    pitches, onsets, chords = template.stretch(first - origin, bars, bar)
    form = call_compiled(plan.form_of, pitches, onsets, bar, bars, origin)
    if request.bars and request.bars > 1:  # the tune's own close
        _, close, cadence = template.stretch(template.bars - 1, 1, bar)
        _refill(form, bars - 1, len(close), close[0])
        form[-1, plan.LEVEL], last = form[max(bars - 2, 0), plan.LEVEL], (bars - 1) * bar
        chords = [one for one in chords if one.onset < last] + [
            Chord(name, last + at) for name, at in cadence
        ]
    if primer:
        _after_primer(form, heard, onsets, request.start, bar)
    if request.length:
        last = int(np.searchsorted(np.cumsum(form[:, plan.NOTES]), request.length))
        form = form[: last + 1]
        _refill(form, -1, request.length - form[:-1, plan.NOTES].sum(), form[-1, plan.ENTRY])
    form[-1, plan.LIKENESS] = min(form[-1, plan.LIKENESS], plan.EXACT - 1)
    for this in np.flatnonzero(
        form[:, plan.CEILING] * form[:, plan.LEVEL] == 0
    ):  # a bar that the tune left empty
        form[this, plan.CEILING : plan.LATER] = np.quantile(template.pitches, [1, 0, 0.5])
    call_compiled(plan.count_down, form)
    return Plan(
        form,
        origin,
        [chord for chord in chords if chord.onset < len(form) * bar],
        int(template.pitches[-1] % 12),
    )


def _refill(form: Ints, this: int, notes: int, entry: int) -> None:
    if (notes, entry) != (form[this, plan.NOTES], form[this, plan.ENTRY]):
        form[this, [plan.NOTES, plan.ENTRY, plan.SAME_RHYTHM]] = notes, entry, 0


def _after_primer(form: Ints, heard: Ints, onsets: Ints, start: int, bar: int) -> None:
    """The primer takes the place of the first bars, and of later ones that recall them."""
    free = start // bar + 1
    more = max(int(((onsets >= start) & (onsets < free * bar)).sum()), 1)
    opening = np.append(heard, [start] * more)
    for this, row in enumerate(form):
        if this < free:
            inside = opening[opening // bar == this]
            _refill(form, this, len(inside), inside[0] % bar if len(inside) else 0)
        elif (
            row[plan.SAME_RHYTHM] == plan.EXACT
            and (source := form[this - row[plan.LAG]])[plan.NOTES]
        ):
            row[[plan.NOTES, plan.ENTRY]] = source[[plan.NOTES, plan.ENTRY]]
