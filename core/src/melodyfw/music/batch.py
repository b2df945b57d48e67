"""Many melodies as columns, so that work on them needs no Python loop per note."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from attrs import evolve, field, frozen

from melodyfw.music.melody import Header, Melody
from melodyfw.music.ragged import Array, Ints, Ragged, offsets_of, ranks
from melodyfw.music.time import COMMON_TIME, QUARTER

if TYPE_CHECKING:
    from pandas import DataFrame


def _read_only(values: Any, dtype: type = np.int64) -> Ints:
    column: Ints = np.ascontiguousarray(values, dtype).reshape(-1).view()
    column.flags.writeable = False
    return column


def _pitch_column(values: Any) -> Ints:
    return _read_only(values, np.int16)  # signed, so that intervals do not wrap


_COLUMNS = ("pitches", "onsets", "durations")


@frozen(eq=False, repr=False)
class Melodies:
    """Melody `i` has the notes `offsets[i]:offsets[i + 1]` of each read-only column.

    Its key, metre and the rest are `headers[header_index[i]]`: generated melodies share one
    header. Indexing and iterating give `Melody` objects; a slice, a mask or an array of numbers
    gives a smaller batch.
    """

    pitches: Ints = field(converter=_pitch_column)
    onsets: Ints = field(converter=_read_only)
    durations: Ints = field(converter=_read_only)
    offsets: Ints = field(converter=_read_only)
    headers: tuple[Header, ...]
    header_index: Ints = field(converter=_read_only)

    @classmethod
    def of(cls, melodies: "Melodies | Melody | Iterable[Melody]") -> "Melodies":
        if isinstance(melodies, Melodies):
            return melodies
        tunes = [melodies] if isinstance(melodies, Melody) else list(melodies)
        numbers = chain.from_iterable(chain.from_iterable(tune.notes for tune in tunes))
        pitches, onsets, durations = np.fromiter(numbers, np.int64).reshape(-1, 3).T
        offsets = offsets_of([len(tune.notes) for tune in tunes])
        headers = tuple(tune.header for tune in tunes)
        return cls(pitches, onsets, durations, offsets, headers, np.arange(len(tunes)))

    @classmethod
    def from_grid(cls, pitches: Ints, onsets: Ints, durations: Ints, header: Header) -> "Melodies":
        """Melodies of one length, from matrices with a row for each."""
        count, length = pitches.shape
        offsets = np.arange(count + 1) * length
        return cls(pitches, onsets, durations, offsets, (header,), np.zeros(count, int))

    @classmethod
    def join(cls, batches: "Sequence[Melodies]") -> "Melodies":
        if len(batches) < 2:
            return batches[0] if batches else cls.of([])
        pitches, onsets, durations = (
            np.concatenate([getattr(batch, column) for batch in batches]) for column in _COLUMNS
        )
        offsets = offsets_of(np.concatenate([batch.lengths for batch in batches]))
        bases = offsets_of([len(batch.headers) for batch in batches])
        index = [batch.header_index + bases[number] for number, batch in enumerate(batches)]
        headers = tuple(header for batch in batches for header in batch.headers)
        return cls(pitches, onsets, durations, offsets, headers, np.concatenate(index))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @overload
    def __getitem__(self, which: int) -> Melody: ...
    @overload
    def __getitem__(self, which: slice | Array) -> "Melodies": ...
    def __getitem__(self, which: int | slice | Array) -> "Melody | Melodies":
        if isinstance(which, int | np.integer):
            row = range(len(self))[which]
            span = slice(self.offsets[row], self.offsets[row + 1])
            notes = zip(*(getattr(self, name)[span].tolist() for name in _COLUMNS), strict=True)
            return Melody.under(self.headers[self.header_index[row]], notes)
        rows = (
            np.arange(*which.indices(len(self)))
            if isinstance(which, slice)
            else np.arange(len(self))[which]
        )
        index = self.by_melody(self.pitches).index(rows)
        used, header_index = np.unique(self.header_index[rows], return_inverse=True)
        headers = tuple(self.headers[number] for number in used)
        pitches, onsets, durations = (getattr(self, name)[index.values] for name in _COLUMNS)
        return Melodies(pitches, onsets, durations, index.offsets, headers, header_index)

    def __iter__(self) -> Iterator[Melody]:
        return (self[row] for row in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Melodies)
            and self.digest() == other.digest()
            and np.array_equal(self.each(hash), other.each(hash))
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Goes through the constructor, so that a worker's copy is read-only too."""
        columns = (getattr(self, name) for name in (*_COLUMNS, "offsets"))
        return partial(Melodies, *columns), (self.headers, self.header_index)

    def __repr__(self) -> str:
        return f"<Melodies: {len(self):,} with {len(self.pitches):,} notes>"

    @cached_property
    def lengths(self) -> Ints:
        """Notes in each melody."""
        return _read_only(np.diff(self.offsets))

    def by_melody(self, per_note: Array) -> Ragged:
        return Ragged(per_note, self.offsets)

    def each(self, read: Callable[[Header], Any]) -> Array:
        """Something read from the header, for each melody."""
        return np.array([read(header) for header in self.headers])[self.header_index]

    def with_headers(self, change: Callable[[Header], Header]) -> "Melodies":
        return evolve(self, headers=tuple(map(change, self.headers)))

    def with_each(self, values: Ints, change: Callable[[Header, int], Header]) -> "Melodies":
        """Changes each melody's header by a number of its own. Equal results stay shared."""
        index, size = ranks(self.header_index, values)
        rows = np.empty(size, int)
        rows[index] = np.arange(len(self))
        headers = (change(self.headers[self.header_index[row]], int(values[row])) for row in rows)
        return evolve(self, headers=tuple(headers), header_index=index)

    def intervals(self) -> Ragged:
        """Signed semitones from each note to the next, across rests."""
        return self._intervals

    @cached_property
    def _intervals(self) -> Ragged:
        steps = self.by_melody(self.pitches).diff()
        return Ragged(_pitch_column(steps.values), steps.offsets)

    def rests(self) -> Ints:
        """Ticks of silence after each note; 0 after a melody's last."""
        rests = np.zeros(len(self.onsets), np.int64)
        rests[:-1] = np.diff(self.onsets) - self.durations[:-1]
        rests[self.offsets[1:][self.lengths > 0] - 1] = 0
        return rests

    def bar_lengths(self) -> Ints:
        """Ticks in a bar of each melody's opening metre, or of 4/4 if it has none."""
        return self.each(lambda header: (header.meter or COMMON_TIME).bar).astype(np.int64)

    def keep_notes(self, keep: Array) -> "Melodies":
        """The same melodies, with only the notes where `keep` is true."""
        columns = {name: getattr(self, name)[keep] for name in _COLUMNS}
        return evolve(self, offsets=offsets_of(keep)[self.offsets], **columns)

    def until(self, ticks: int) -> "Melodies":
        """Cut off at a time. A note that is sounding then is shortened."""
        kept = self.keep_notes(self.onsets < ticks)
        return evolve(kept, durations=np.minimum(kept.durations, ticks - kept.onsets))

    def merged(self, *others: "Melodies") -> "Melodies":
        """Each melody with the notes of its counterparts too, which must fall in its gaps."""
        parts = (self, *others)
        rows = np.concatenate([part.by_melody(part.onsets).rows() for part in parts])
        columns = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS
        }
        order = np.argsort(rows << 40 | columns["onsets"], kind="stable")
        offsets = offsets_of(sum(part.lengths for part in parts))
        pitches, onsets, durations = (column[order] for column in columns.values())
        return Melodies(pitches, onsets, durations, offsets, self.headers, self.header_index)

    def to_pandas(self) -> "DataFrame":
        """A row for each note. Melodies and notes count from 1, and times are in quarter notes."""
        from melodyfw.frames import data_frame

        rows = self.by_melody(self.pitches).rows()
        names = np.array([header.name for header in self.headers], dtype=object)
        columns = {
            "melody": rows + 1,
            "name": names[self.header_index[rows]],
            "note": np.arange(len(rows)) - self.offsets[rows] + 1,
            "pitch": self.pitches.astype(np.int64),
            "onset": self.onsets / QUARTER,
            "duration": self.durations / QUARTER,
        }
        return data_frame(columns)

    def digest(self) -> str:
        """SHA-256 of the notes."""
        digest = hashlib.sha256()
        for name in (*_COLUMNS, "offsets"):
            digest.update(getattr(self, name).astype("<i8"))
        return digest.hexdigest()
