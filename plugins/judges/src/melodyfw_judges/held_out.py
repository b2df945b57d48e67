"""Real excerpts that are like a run's melodies, cut from the tunes that no model saw."""

from collections import Counter
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from melodyfw import Criterion, Key, Melodies, Melody, Meter
from melodyfw.music.time import COMMON_TIME
from melodyfw.plugins import MOST_JUDGED, Excerpts, SetComparison
from melodyfw.runs import Plan, chosen_tunes, select_tunes
from melodyfw_judges.excerpts import excerpts_of

# With fewer real excerpts than these, or fewer families, no set is compared with them.
_FEWEST_EXCERPTS = 20
_FEWEST_FAMILIES = 5
_SMALLEST_REAL_SET = 200
_MOST_FROM_A_TUNE = 50
_SHORT_QUANTILE = 0.1
"""Melodies of many lengths are cut to this quantile of them, so that most are long enough."""
_SHARE_OF_A_TUNE = 0.9
"""No excerpt is longer than this share of the corpus's median tune, or few tunes would give one."""


class Likeness(NamedTuple):
    """What real excerpts must share with a set: key, metre, and a length in notes or in bars."""

    key: Key
    meter: Meter
    length: int | None
    bars: int | None


class HeldOutTunes:
    """The `melodyfw.runs.RealTunes` of one run."""

    def __init__(self, plan: Plan) -> None:
        assert plan.corpus and plan.unseen
        self._plan = plan
        self._corpus = plan.corpus
        self._split = plan.unseen
        self._cut = cache(self._cut_excerpts)
        request = plan.request
        if request:
            self._likeness = Likeness(request.key, request.meter, request.length, request.bars)
        else:
            first_chunks = [one.chunks[0].make().melodies for one in plan.outside_sets]
            self._likeness = _likeness_of(Melodies.join(first_chunks), self._corpus)
        self._real = self._cut(self._likeness, held_out=True)

    def shortage(self) -> str:
        """Why they cannot serve the criteria that need them. Empty if they can."""
        if _is_enough(self._real):
            return ""
        return "too few held-out tunes are of this length, mode and metre"

    def excerpts(self, largest_set: int) -> Excerpts | None:
        """As many as the largest set has, and a few hundred at least, if there are so many."""
        if not self._real:
            return None
        size = max(largest_set, _SMALLEST_REAL_SET)
        return Excerpts(self._real.melodies[:size], self._real.families[:size])

    def comparison(self, melodies: Melodies, criterion: Criterion, is_real: bool) -> SetComparison:
        """A set beside real excerpts of the same length, mode and metre."""
        needs_real = criterion.needs == "held-out"
        ours = _each_its_own_family(melodies)
        real = self._real
        if is_real:
            assert real
            ours = Excerpts(melodies, real.families[: len(melodies)])
            if needs_real:
                # Training tunes against held-out ones show the best that any set could do.
                ours = self._cut(self._likeness, held_out=False) or ours
        elif not self._plan.request:
            # Sets from outside differ in length, so each gets excerpts of its own.
            likeness = _likeness_of(melodies, self._corpus)
            real = self._cut(likeness, held_out=True)
            if likeness.length and needs_real:
                ours = _each_its_own_family(_openings(melodies, likeness.length))
        primer_notes = 0 if is_real else self._plan.primer_notes
        return SetComparison(
            ours, real if _is_enough(real) else None, self._plan.seed, primer_notes
        )

    def _cut_excerpts(self, likeness: Likeness, held_out: bool) -> Excerpts | None:
        """From the tunes on one side of the split, chosen as a model's are, in a seeded order."""
        side = np.flatnonzero(self._split.held == held_out)
        if not len(side):
            return None
        chosen, _, meter = chosen_tunes(self._corpus[side], likeness.key, likeness.meter)
        if meter != likeness.meter:
            return None
        rows = side[chosen]
        tunes, _ = select_tunes(self._corpus[rows], likeness.key, likeness.meter)
        rng = np.random.default_rng(self._plan.seed)
        excerpts: list[Melody] = []
        families = []
        for place in rng.permutation(len(tunes)).tolist():
            if len(excerpts) >= 2 * MOST_JUDGED:
                break
            of_tune = excerpts_of(tunes[place], likeness.length, likeness.bars)
            for excerpt in islice(of_tune, _MOST_FROM_A_TUNE):
                excerpts.append(excerpt)
                families.append(self._split.families[rows[place]])
        if not excerpts:
            return None
        order = rng.permutation(len(excerpts))[:MOST_JUDGED]
        return Excerpts(Melodies.of([excerpts[row] for row in order]), np.array(families)[order])


def _likeness_of(melodies: Melodies, corpus: Melodies) -> Likeness:
    """Melodies from outside go by their usual length, or by the most that real tunes allow."""
    is_fragment = 2 * melodies.lengths < np.median(melodies.lengths)
    melodies = melodies[~is_fragment]
    modes = melodies.each(lambda header: (header.key or Key(0)).mode)
    meters = melodies.each(lambda header: header.meter or COMMON_TIME)
    key = Key(0, Counter(modes.tolist()).most_common(1)[0][0])
    meter = Counter(meters.tolist()).most_common(1)[0][0]

    ends = melodies.by_melody(melodies.onsets + melodies.durations).last(0)
    bars = np.ceil(ends / meter.bar).astype(int)
    longest = int(np.median(corpus.lengths) * _SHARE_OF_A_TUNE)
    is_measured_in_bars = np.ptp(bars) == 0 and np.ptp(melodies.lengths) > 0
    if is_measured_in_bars and np.median(melodies.lengths) <= longest:
        return Likeness(key, meter, length=None, bars=int(bars[0]))
    length = min(int(np.quantile(melodies.lengths, _SHORT_QUANTILE)), longest)
    return Likeness(key, meter, length=max(length, 1), bars=None)


def _openings(melodies: Melodies, length: int) -> Melodies:
    """The first so many notes of each melody that has them."""
    melodies = melodies[melodies.lengths >= length]
    return melodies.keep_notes(melodies.by_melody(melodies.pitches).places() < length)


def _each_its_own_family(melodies: Melodies) -> Excerpts:
    return Excerpts(melodies, np.arange(len(melodies)))


def _is_enough(real: Excerpts | None) -> bool:
    if not real or len(real.families) < _FEWEST_EXCERPTS:
        return False
    return len(np.unique(real.families)) >= _FEWEST_FAMILIES
