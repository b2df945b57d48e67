"""The ways to take an excerpt from a tune: as whole phrases, or cut off at a given time.

Files do not mark phrases, so we count them in fours from the first full bar. A phrase begins with
the same upbeat as its tune.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from attrs import frozen

from melodyfw import Melody, Note
from melodyfw.music.bars import bars_of
from melodyfw_survey.traits import Traits, key_of, meter_of, traits_of

PHRASE_BARS = 4
STRAIN_BARS = 8


@frozen(slots=False, eq=False)
class Section:
    """A part of a tune that is in one key and one metre."""

    melody: Melody
    """Timed from the line of its first bar."""
    first_bar: int
    """That bar's number in the tune, where a pickup is bar 0."""

    @cached_property
    def onsets(self) -> list[int]:
        return [note.onset for note in self.melody.notes]

    @cached_property
    def bar(self) -> int:
        """Ticks in a bar."""
        return meter_of(self.melody).bar

    @cached_property
    def upbeat(self) -> int:
        """Ticks before the first downbeat. A short opening rest makes no upbeat."""
        if self.onsets[0] < self.bar / 2:
            return 0
        return self.bar - self.onsets[0]

    def excerpt(self, start: int, end: int, on_phrase: bool, whole: bool) -> "Excerpt | None":
        """The notes that begin between two times, if there are any. The last stops at `end`."""
        first = bisect_left(self.onsets, start)
        stop = bisect_left(self.onsets, end)
        if first >= stop:
            return None
        *notes, last = self.melody.notes[first:stop]
        notes.append(Note(last.pitch, last.onset, min(last.duration, end - last.onset)))
        traits = traits_of(notes, key_of(self.melody), meter_of(self.melody))
        return Excerpt(self, notes, traits, on_phrase, whole)


class Excerpt(NamedTuple):
    section: Section
    notes: list[Note]
    """At their times in the section."""
    traits: Traits
    on_phrase: bool
    """It starts where a phrase does."""
    whole: bool
    """It also ends where a phrase does."""

    @property
    def ends_strain(self) -> bool:
        """Whether it stops in the tune's last bar or an eighth one, where full closes fall."""
        section = self.section
        end = self.notes[-1].end
        bars = math.ceil(end / section.bar) - (1 if section.upbeat else 0)
        return end == section.melody.end or bars % STRAIN_BARS == 0

    def overlaps(self, other: "Excerpt") -> bool:
        """Whether the two share a note of one tune."""
        return (
            self.section is other.section
            and self.notes[0].onset < other.notes[-1].end
            and other.notes[0].onset < self.notes[-1].end
        )

    def bars(self) -> tuple[int, int]:
        """The numbers of its first and last bars in the tune."""
        first = self.notes[0].onset // self.section.bar
        last = (self.notes[-1].end - 1) // self.section.bar
        return self.section.first_bar + first, self.section.first_bar + last


def sections_of(tune: Melody) -> list[Section]:
    """The tune, divided wherever its key or metre changes."""
    bars = list(bars_of(tune, tune.end))
    starts = [bar.start for bar in bars]
    has_pickup = tune.notes[0].onset >= bars[0].end / 2
    changes = {onset for _, onset in (*tune.key_changes, *tune.meter_changes) if onset < tune.end}
    sections = []
    for start, end in pairwise(sorted({0, *changes, tune.end})):
        notes = [note for note in tune.notes if start <= note.onset < end]
        if not notes:
            continue
        place = bisect_right(starts, notes[0].onset) - 1
        melody = Melody(
            [(pitch, onset - starts[place], duration) for pitch, onset, duration in notes],
            key=tune.key_at(start),
            meter=bars[place].meter,
            tempo=tune.tempo,
            name=tune.name,
        )
        sections.append(Section(melody, place if has_pickup else place + 1))
    return sections


def whole_excerpts(section: Section, ticks: int) -> Iterator[Excerpt]:
    """From each phrase's start to the phrase ends nearest to `ticks` later.

    Each comes with and without its upbeat, and never has the upbeat of the phrase after it.
    """
    phrase = _phrase(section, ticks)
    starts = _phrase_starts(section, phrase)
    ends = [start - section.upbeat for start in starts[1:]] + [section.melody.end]
    for place, start in enumerate(starts):
        later = ends[place:]
        nearest = bisect_left(later, start + ticks)
        for end in later[max(nearest - 1, 0) : nearest + 1]:
            for opening in sorted({start - section.upbeat, start}):
                excerpt = section.excerpt(opening, end, on_phrase=True, whole=True)
                if excerpt:
                    yield excerpt


def cut_excerpts(section: Section, offset: int, ticks: int) -> Iterator[Excerpt]:
    """Those that begin `offset` after any bar line, and are cut off `ticks` later."""
    phrase_starts = _phrase_starts(section, _phrase(section, ticks))
    for start in range(offset % section.bar, section.melody.end - ticks + 1, section.bar):
        nearest_line = (start + section.bar // 2) // section.bar * section.bar
        on_phrase = nearest_line in phrase_starts
        excerpt = section.excerpt(start, start + ticks, on_phrase, whole=False)
        if excerpt:
            yield excerpt


def _phrase(section: Section, ticks: int) -> int:
    """Ticks in a phrase. An excerpt that is shorter than four bars takes half phrases."""
    if ticks <= (PHRASE_BARS - 1) * section.bar:
        return PHRASE_BARS // 2 * section.bar
    return PHRASE_BARS * section.bar


def _phrase_starts(section: Section, phrase: int) -> range:
    first_downbeat = section.bar if section.upbeat else 0
    return range(first_downbeat, section.melody.end, phrase)
