"""Names the differences between sets that could give a clip's source away.

A few clips give a significance test little power, so effect sizes decide. A trait is a cue when
the sets' means differ audibly, and either the ranks show that this is no accident, or the gap is
twice the audible one and the sets hardly overlap. Matching leaves little to chance, so between a
matched set and its targets a smaller effect is enough.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from melodyfw import Melody, pitch_name
from melodyfw.errors import listed
from melodyfw_survey.traits import felt_meter, key_of, melody_traits, meter_of

Sets = Mapping[str, Sequence[Melody]]

CUE_WARNING = "Listeners could tell the sets apart by this alone."

_ALPHA = 0.01
_CLEAR_AUC = 0.65
_MATCHED_AUC = 0.7
_NEARLY_APART_AUC = 0.9
_AUDIBLE_SHARE = 0.4
"""The difference between two sets in the share of their clips that have some property."""


class _Trait(NamedTuple):
    field: str
    heading: str
    audible: float
    """The least difference between two means that counts."""
    words: Callable[[float], str]
    as_ratio: bool = False
    """Means are geometric, and `audible` is in doublings."""

    def measure(self, melody: Melody) -> float:
        value = getattr(melody_traits(melody), self.field)
        return math.log2(value) if self.as_ratio else float(value)


def _quarters(value: float) -> str:
    return f"{value:.1f} quarter notes"


def _pitch(value: float) -> str:
    return pitch_name(round(value))


def _share(value: float) -> str:
    return f"{value:.0%}"


_TRAITS = (
    _Trait("length", "Length: the average clip lasts", math.log2(1.1), _quarters, as_ratio=True),
    _Trait("silence", "Rests: the share of silence is", 0.05, _share),
    _Trait("upbeat", "Opening: the share that begin off the downbeat is", _AUDIBLE_SHARE, _share),
    _Trait(
        "opens_on_triad",
        "Opening: the share that begin on a note of the tonic chord is",
        _AUDIBLE_SHARE,
        _share,
    ),
    _Trait("ends_on_tonic", "Ending: the share that end on the tonic is", _AUDIBLE_SHARE, _share),
    _Trait(
        "ends_on_strong_beat",
        "Ending: the share whose last note falls on a strong beat is",
        _AUDIBLE_SHARE,
        _share,
    ),
    _Trait("last_length", "Ending: the average last note lasts", 0.5, _quarters, as_ratio=True),
    _Trait("last_pitch", "Ending: the average last note is near", 4, _pitch),
    _Trait("register", "Register: the average pitch is near", 2, _pitch),
)


class _Category(NamedTuple):
    heading: str
    heard: Callable[[Melody], Hashable]
    name: Callable[[Melody], str]

    def is_kind(self, kind: Hashable, melody: Melody) -> float:
        return float(self.heard(melody) == kind)


_CATEGORIES = (
    _Category("Metre", felt_meter, lambda melody: str(meter_of(melody))),
    _Category("Mode", lambda melody: key_of(melody).mode, lambda melody: key_of(melody).mode),
    _Category("Key", lambda melody: key_of(melody).tonic, lambda melody: str(key_of(melody))),
)


class _Comparison(NamedTuple):
    one: Sequence[Melody]
    other: Sequence[Melody]
    matched: bool

    def differs(self, measure: Callable[[Melody], float], audible: float) -> bool:
        one = [measure(melody) for melody in self.one]
        other = [measure(melody) for melody in self.other]
        gap = round(abs(fmean(one) - fmean(other)), 9)
        if gap < audible:
            return False
        from scipy.stats import mannwhitneyu  # It is slow to import, and often not needed.

        test = mannwhitneyu(one, other)
        auc = float(test.statistic) / (len(one) * len(other))
        auc = round(max(auc, 1 - auc), 9)
        if self.matched and auc >= _MATCHED_AUC:
            return True
        if auc >= _NEARLY_APART_AUC and gap >= 2 * audible:
            return True
        return auc >= _CLEAR_AUC and bool(test.pvalue < _ALPHA)


def find_cues(sets: Sets, matched_to: Sets) -> list[str]:
    """A sentence for each trait in which two sets differ, or a set and what it was matched to."""
    comparisons = [_Comparison(one, other, False) for one, other in combinations(sets.values(), 2)]
    for label, targets in matched_to.items():
        comparisons.append(_Comparison(sets[label], targets, True))
    return [*_trait_cues(sets, comparisons), *_category_cues(sets, comparisons)]


def _trait_cues(sets: Sets, comparisons: Sequence[_Comparison]) -> Iterator[str]:
    for trait in _TRAITS:
        if not any(pair.differs(trait.measure, trait.audible) for pair in comparisons):
            continue
        parts = []
        for label, melodies in sets.items():
            mean = fmean(trait.measure(melody) for melody in melodies)
            parts.append(f"{trait.words(2**mean if trait.as_ratio else mean)} in {label}")
        yield f"{trait.heading} {listed(parts)}."


def _category_cues(sets: Sets, comparisons: Sequence[_Comparison]) -> Iterator[str]:
    """Each metre, mode or tonic is tested as a property that a clip has or lacks."""
    for category in _CATEGORIES:
        kinds = {category.heard(melody) for melodies in sets.values() for melody in melodies}
        measures = [partial(category.is_kind, kind) for kind in kinds]
        if not any(pair.differs(one, _AUDIBLE_SHARE) for pair in comparisons for one in measures):
            continue
        parts = []
        for label, melodies in sets.items():
            counts = Counter(category.name(melody) for melody in melodies)
            held = listed(f"{count} in {name}" for name, count in counts.most_common())
            parts.append(f"{label} has {held}")
        yield f"{category.heading}: {'; '.join(parts)}."
