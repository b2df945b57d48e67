"""Has fitted models listen to melodies in any key and metre, or with none.

A model knows one tonic. A melody with a stated key is moved to it, and the probabilities are moved
back. A melody with none is heard in every key at once, as a Bayesian mixture: each key is weighted
by the probability that it gave to the earlier pitches. So no note is predicted from a later one.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from attrs import evolve

from melodyfw.errors import UserError, counted
from melodyfw.models import PITCHES
from melodyfw.models.listening import Expectation, entropy_of, expectation_of
from melodyfw.models.one_at_a_time import as_note_model
from melodyfw.music.batch import Melodies
from melodyfw.music.families import families
from melodyfw.music.key import Key
from melodyfw.music.melody import Header
from melodyfw.music.ragged import Array, Floats, Ints
from melodyfw.music.time import COMMON_TIME, Meter
from melodyfw.music.transposition import transpose
from melodyfw.plugins.protocols import LearnsAsItListens, Predicts
from melodyfw.runs.information import Information

_NOTES_AT_ONCE = 1 << 14  # roughly, counting a note once for each key that it is heard in
_MOST_NAMED = 10


class Listener(NamedTuple):
    """What a generator's `fit` gave, with the key and metre that it was fitted for."""

    fitted: object
    key: Key
    meter: Meter

    @property
    def learns(self) -> bool:
        """Whether it learns from the melodies of a batch as it hears them."""
        return isinstance(self.fitted, LearnsAsItListens) and self.fitted.learns_from_stimuli()

    def expect(self, melodies: Melodies, shifts: Ints) -> Expectation:
        """Hears each melody so many semitones higher, and answers at the melody's own pitch."""
        moved = transpose(melodies, shifts)
        if isinstance(self.fitted, Predicts):
            pitch, duration = self.fitted.predict(moved)
            heard = Expectation(pitch, duration, np.full(len(duration), np.nan))
        else:
            model = as_note_model(self.fitted, Header(key=self.key, meter=self.meter))
            assert model, "a generator that cannot predict was refused"
            heard = expectation_of(model, moved)
        # What is moved beyond one end of MIDI's range comes in at the other, so the sum stays 1.
        moved_back = np.empty_like(heard.pitch)
        by_note = np.repeat(shifts, melodies.lengths)
        for shift in np.unique(shifts):
            notes = by_note == shift
            moved_back[notes] = np.roll(heard.pitch[notes], -shift, axis=1)
        return heard._replace(pitch=moved_back)


class Heard(NamedTuple):
    """The results for some melodies of a batch."""

    rows: Ints
    bits: Floats
    """Shape (4, notes): the first four fields of `Information`."""
    distributions: Floats | None

    @classmethod
    def of(cls, rows: Ints, pitches: Ints, expected: Expectation, distributions: bool) -> "Heard":
        """From what was expected of these melodies' notes, which have these pitches."""
        bits = [
            -np.log2(expected.pitch[np.arange(len(pitches)), pitches]),
            -np.log2(expected.duration),
            entropy_of(expected.pitch),
            expected.duration_entropy,
        ]
        return cls(rows, np.stack(bits), expected.pitch if distributions else None)


def gathered(melodies: Melodies, parts: Sequence[Heard], learnt: Array) -> Information:
    """The results for a whole batch, from parts that hold each of its melodies once."""
    notes = melodies.by_melody(melodies.pitches)
    bits = np.empty((4, len(melodies.pitches)))
    distributions = None
    if parts[0].distributions is not None:
        distributions = np.empty((len(melodies.pitches), PITCHES))
    for part in parts:
        places = notes.index(part.rows).values
        bits[:, places] = part.bits
        if distributions is not None:
            distributions[places] = part.distributions
    pitch, duration, entropy, duration_entropy = bits
    return Information(pitch, duration, entropy, duration_entropy, melodies, learnt, distributions)


def shifts_to(tonic: int, melodies: Melodies) -> Ints:
    """For each melody, the semitones from its tonic to this one, from -6 to 5."""
    return melodies.each(lambda header: (tonic - (header.key or Key(0)).tonic + 6) % 12 - 6)


def listen_to_stimuli(
    stimuli: Melodies,
    listener_for: Callable[[str, Meter], Listener],
    corpus: Melodies,
    distributions: bool,
) -> Information:
    """Predicts every note. `listener_for` gives the model of `corpus` for a mode and a metre."""
    if not len(stimuli) or not stimuli.lengths.all():
        raise UserError("There are no stimuli, or one of them has no notes.")
    corpus_modes = set(corpus.each(lambda header: header.key and header.key.mode).tolist())
    likely_modes = [mode for mode in ("major", "minor") if mode in corpus_modes]
    likely_modes = likely_modes or sorted(corpus_modes)

    # Stimuli of several styles stay together, and in their order, if the same models hear them.
    groups: dict[object, tuple[list[Listener], bool, list[int]]] = {}
    for (mode, meter), styled in _by_style(stimuli).items():
        listeners = [listener_for(one, meter) for one in ([mode] if mode else likely_modes)]
        if listeners[0] is listeners[-1]:  # one model serves every mode
            listeners = listeners[:1]
        identity = (bool(mode), *map(id, listeners))
        groups.setdefault(identity, (listeners, bool(mode), []))[2].extend(styled.tolist())

    parts = []
    for listeners, has_key, members in groups.values():
        rows = np.sort(members)
        if has_key:
            expect = partial(_in_stated_key, listeners[0])
            keys = 1
        else:
            expect = partial(_in_every_key, listeners)
            keys = 12 * len(listeners)
        chunks = [rows] if listeners[0].learns else _in_chunks(rows, stimuli.lengths[rows] * keys)
        for some in chunks:
            melodies = stimuli[some]
            parts.append(Heard.of(some, melodies.pitches, expect(melodies), distributions))

    return gathered(stimuli, parts, has_relative(stimuli, corpus))


def has_relative(melodies: Melodies, others: Melodies) -> Array:
    """For each melody, whether one of the others is in its family of near-duplicates."""
    numbers = families(Melodies.join([melodies, others]))
    return np.isin(numbers[: len(melodies)], numbers[len(melodies) :])


def warn_of_learnt(label: str, result: Information) -> None:
    """Names any stimuli that the model with this label has already learnt."""
    stimuli = result.melodies
    rows = np.flatnonzero(result.learnt).tolist()
    if not rows:
        return
    lines = [
        f"{label} has already learnt {len(rows):,} of {counted(len(stimuli), 'melody')}, or "
        "near-duplicates of them, so these will surprise it less:"
    ]
    for row in rows[:_MOST_NAMED]:
        header = stimuli.headers[stimuli.header_index[row]]
        name = header.name or f"melody {row + 1}"
        lines.append(f"  {name} ({header.source})" if header.source else f"  {name}")
    if len(rows) > _MOST_NAMED:
        lines.append(f"  and {len(rows) - _MOST_NAMED:,} more; the column learnt marks them all.")
    logging.getLogger("melodyfw").warning("%s", "\n".join(lines))


def _by_style(stimuli: Melodies) -> dict[tuple[str | None, Meter], Ints]:
    """The rows of the melodies in each mode and metre. The mode is None if no key is stated."""
    groups: dict[tuple[str | None, Meter], list[int]] = {}
    for row, index in enumerate(stimuli.header_index.tolist()):
        header = stimuli.headers[index]
        mode = header.key.mode if header.key and not header.key_estimated else None
        groups.setdefault((mode, header.meter or COMMON_TIME), []).append(row)
    return {style: np.array(rows) for style, rows in groups.items()}


def _in_chunks(rows: Ints, sizes: Ints) -> Iterator[Ints]:
    chunks = np.cumsum(sizes) // _NOTES_AT_ONCE
    return (rows[chunks == chunk] for chunk in np.unique(chunks))


def _in_stated_key(listener: Listener, melodies: Melodies) -> Expectation:
    return listener.expect(melodies, shifts_to(listener.key.tonic, melodies))


def _in_every_key(listeners: Sequence[Listener], melodies: Melodies) -> Expectation:
    """The mixture over keys. Durations are predicted in the key that is likeliest so far."""
    count = len(melodies.pitches)
    by_listener = [_on_every_tonic(listener, melodies) for listener in listeners]
    pitch = np.concatenate([one.pitch for one in by_listener]).reshape(-1, count, PITCHES)
    duration = np.concatenate([one.duration for one in by_listener]).reshape(-1, count)
    entropy = np.concatenate([one.duration_entropy for one in by_listener]).reshape(-1, count)

    notes = np.arange(count)
    log_likelihoods = np.log(np.maximum(pitch[:, notes, melodies.pitches], np.finfo(float).tiny))
    so_far = np.zeros_like(log_likelihoods)  # shape (keys, notes), of the notes before each
    for first, stop in zip(melodies.offsets[:-1], melodies.offsets[1:], strict=True):
        so_far[:, first + 1 : stop] = np.cumsum(log_likelihoods[:, first : stop - 1], axis=1)
    weights = np.exp(so_far - so_far.max(axis=0))
    weights /= weights.sum(axis=0)
    likeliest = weights.argmax(axis=0)
    mixed = np.einsum("kn,knp->np", weights, pitch)
    return Expectation(mixed, duration[likeliest, notes], entropy[likeliest, notes])


def _on_every_tonic(listener: Listener, melodies: Melodies) -> Expectation:
    """For twelve copies of the batch, one after another."""

    def in_key(key: Key, header: Header) -> Header:
        return evolve(header, key=key, key_estimated=False, key_changes=())

    keys = [Key(tonic, listener.key.mode) for tonic in range(12)]
    copies = [melodies.with_headers(partial(in_key, key)) for key in keys]
    if not listener.learns:
        return _in_stated_key(listener, Melodies.join(copies))
    apart = [_in_stated_key(listener, copy) for copy in copies]  # or one copy would teach the next
    return Expectation(*map(np.concatenate, zip(*apart, strict=True)))
