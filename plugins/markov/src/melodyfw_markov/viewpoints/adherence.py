"""How a melody keeps to its plan: each way in which an event leaves it makes that event unlikely.

No event is ruled out, so the decoder can always meet a constraint that the plan did not foresee.
"""

from typing import NamedTuple, Self

import numpy as np

from melodyfw import Melodies, Request
from melodyfw.models import NOTE, PITCHES, SILENCE
from melodyfw.music.ragged import Array, Floats, Ints, ranks
from melodyfw.request import End, EndLength, Pin, Range, events_of
from melodyfw_markov.viewpoints.beginnings import chord_bits
from melodyfw_markov.viewpoints.plan import EXACT, NONE
from melodyfw_markov.viewpoints.views import SOURCE

DEPARTURE = 1e-5
"""The factor on an event's probability for each departure from the plan."""
_USUAL_SHARE = 0.001  # of the events; what is rarer is a slip or an ornament
_USUAL_PLACE = 0.02  # of the notes that have equally many left in their bars
_USUAL_INTERVAL = 3  # cases in the corpus
_LONGEST_ECHO = 2  # notes in a row that a bar may share with a source that it is to differ from
_MOST_NOTES_LEFT = 32
_LONGEST_TAIL = 0.02  # of the likeliest pitch's probability
_TAIL_NOTES = 10
_TAIL_FACTOR = 0.05
_PITCH_MARGIN = 2  # semitones beyond the corpus's range
_TONIC_BIT = 1


class Habits(NamedTuple):
    """What is usual in the training tunes, when they are barred in some metre."""

    durations: Ints
    rests: Ints
    """The durations of rests."""
    is_place: Array
    """For each tick of a bar: whether events begin there."""
    can_finish: Array
    """Shape (notes, ticks): whether notes begin there with so many left in the bar."""
    is_interval: Array
    """For each number of semitones: whether the tunes move by so many."""
    tail: float
    """Pitches with less than this share of the likeliest's probability are too rare to judge."""

    @classmethod
    def of(cls, tunes: Melodies, bar: int) -> Self:
        """A rare duration counts as usual too if it is a multiple of the commonest."""
        events, _ = events_of(tunes)
        seen, counts = np.unique(events.duration, return_counts=True)
        is_plain = (seen % seen[counts.argmax()] == 0) & (seen <= 2 * bar)
        durations = seen[is_plain | _is_usual(counts)]
        is_place = _is_usual(np.bincount(events.onset % bar, minlength=bar))
        is_place[0] = True
        rests = np.intersect1d(events.duration[events.rests], durations)
        sizes = np.bincount(abs(tunes.intervals().values), minlength=PITCHES)
        is_interval = sizes >= _USUAL_INTERVAL
        tail = min(_TAIL_NOTES / len(tunes.pitches), _LONGEST_TAIL)
        return cls(durations, rests, is_place, _places_by_notes_left(tunes, bar), is_interval, tail)


def _places_by_notes_left(tunes: Melodies, bar: int) -> Array:
    """The last row is for any larger number of notes, and allows every place."""
    bars, _ = ranks(tunes.by_melody(tunes.onsets).rows(), tunes.onsets // bar)
    left = np.searchsorted(bars, bars, "right") - np.arange(len(bars))
    left = np.minimum(left, _MOST_NOTES_LEFT)
    counts = np.zeros((left.max() + 2, bar), np.int32)
    np.add.at(counts, (left, tunes.onsets % bar), 1)
    return np.asarray(counts >= _USUAL_PLACE * counts.sum(axis=1, keepdims=True))


def _is_usual(counts: Ints) -> Array:
    return np.asarray(counts >= min(_USUAL_SHARE * counts.sum(), counts.max()))


class Adherence(NamedTuple):
    """What a composer may write for one request, and how far each event is from its plan."""

    habits: Habits
    durations: Ints
    pitches: Ints
    is_foreign: Array
    """For each pitch: whether neither the key, the tunes nor the request has its pitch class."""
    shift: int
    """Semitones from the model's own pitches to those of the request."""
    ends_on_tonic: bool

    @classmethod
    def of(
        cls, tunes: Melodies, habits: Habits, request: Request, opening_rests: Ints, shift: int
    ) -> Self:
        """The usual durations and pitches, and any others that the request names."""
        durations = {request.meter.bar, *habits.durations.tolist(), *opening_rests.tolist()}
        reach = [int(tunes.pitches.min()) + shift, int(tunes.pitches.max()) + shift]
        reach += request.primer.pitches if request.primer else []
        for constraint in request.constraints:
            if isinstance(constraint, EndLength):
                durations.add(constraint.ticks)
            if isinstance(constraint, Pin) and constraint.duration:
                durations.add(constraint.duration)
            if isinstance(constraint, Pin | End) and len(constraint.pitches) == 1:
                reach += constraint.pitches
            if isinstance(constraint, Range):
                reach.append(min(max(reach[0], constraint.low), constraint.high))
        low = max(min(reach) - shift - _PITCH_MARGIN, 0)
        high = min(max(reach) - shift + _PITCH_MARGIN, 127)
        pitches = np.arange(low, high + 1)
        known = np.concatenate([request.key.scale, np.unique(tunes.pitches), reach])
        is_foreign = ~np.isin(pitches % 12, known % 12)
        ends_on_tonic = _ends_on_tonic(request)
        return cls(habits, np.array(sorted(durations)), pitches, is_foreign, shift, ends_on_tonic)

    def of_durations(self, progress: Array, views: Array, symbols: Ints) -> Floats:
        """Factors of shape (melodies, note or rest, durations). `symbols` are those of notes."""
        ends = progress["time"][:, None] + self.durations
        left = views["notes_left"][:, None]
        short = progress["target"][:, None] - ends
        misses = (short != 0) + 1 * (short < 0)  # to run over the next note is the worse fault

        # A bar's last note lasts until the next, or leaves room for a rest. At the end of a section
        # it is held, and one that is too long will be cut.
        of_last_note = np.where(np.isin(short, self.habits.rests), 0, misses)
        of_held_note = (short != 0) + 1 * (short > 0)
        of_last_note = np.where(progress["breathes"][:, None], of_held_note, of_last_note)
        of_last_note += left == 0
        of_inner_note = self._crowding(progress, ends, left - 1)
        delays_entry = views["notes_in_bar"][:, None] == 0
        of_inner_rest = self._crowding(progress, ends, left) + 2 * delays_entry
        of_inner_rest += ~np.isin(self.durations, self.habits.rests)
        departures = np.empty((len(progress), 2, len(self.durations)), np.int64)
        departures[:, NOTE] = np.where(left > 1, of_inner_note, of_last_note)
        departures[:, SILENCE] = np.where(left > 0, of_inner_rest, misses)

        is_usual = self.habits.is_place[ends % len(self.habits.is_place)]
        is_usual &= np.isin(self.durations, self.habits.durations)
        departures += (~is_usual & (short != 0))[:, None]

        source = views["echo_symbol"][:, SOURCE]
        repeats = (views["same_rhythm"] == EXACT) & (source != NONE) & (views["notes_left"] > 1)
        is_other = np.stack([symbols, symbols + 1]) != source[:, None, None]
        departures += 2 * (is_other & repeats[:, None, None])
        return np.asarray(DEPARTURE**departures)

    def _crowding(self, progress: Array, ends: Ints, left: Ints) -> Ints:
        """Departures of events that end at these times, with so many notes still due in the bar."""
        can_finish = self.habits.can_finish
        is_usual = can_finish[np.clip(left, 0, len(can_finish) - 1), ends % can_finish.shape[1]]
        latest = progress["latest"][:, None]
        has_room = ends + (left - 1) * self.habits.durations[0] <= latest
        overruns = ends > progress["target"][:, None]
        return np.asarray(1 * ~is_usual + ~has_room + (ends > latest) + overruns)

    def of_pitches(self, views: Array) -> Floats:
        """Factors of shape (melodies, pitches), once the durations are set."""
        is_close = (views["notes_before_end"] == 0) & self.ends_on_tonic
        repeats = (views["likeness"] == EXACT) & ~is_close
        must_differ = (views["likeness"] == 0) & ~is_close
        must_differ &= views["pitches_echoed"][:, SOURCE] >= _LONGEST_ECHO
        is_source = self.pitches == views["echo_pitch"][:, SOURCE, None]
        is_tonic = self.pitches % 12 == views["tonic"][:, None]
        departs = repeats[:, None] & ~is_source
        departs |= must_differ[:, None] & is_source
        departs |= is_close[:, None] & ~is_tonic
        departs |= self.is_foreign & ~repeats[:, None]
        last = views["pitches"][:, :1]
        is_odd_leap = ~self.habits.is_interval[abs(self.pitches - last.clip(0))] & (last != NONE)
        return np.where(departs, DEPARTURE, 1.0) * np.where(is_odd_leap, _TAIL_FACTOR, 1.0)


def without_tail(weights: Floats, tail: float) -> Floats:
    """Makes the far tail of each row less likely still. A small corpus leaves much weight there."""
    is_tail = weights < tail * weights.max(axis=1, keepdims=True)
    return np.where(is_tail, _TAIL_FACTOR * weights, weights)


def _ends_on_tonic(request: Request) -> bool:
    """It does unless another ending is asked for, or the last chord lacks the tonic."""
    if request.constraint(End):
        return False
    chords = request.chords_until(request.ticks) if request.ticks else ()
    tones = chord_bits(chords[-1].name, request.key.tonic) if chords else 0
    return not tones or bool(tones & _TONIC_BIT)
