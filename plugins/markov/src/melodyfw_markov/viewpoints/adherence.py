"""How a melody keeps to its plan: each way in which an event leaves it makes that event unlikely.

No event is ruled out, so the decoder can always meet a constraint that the plan did not foresee.
"""

from typing import NamedTuple, Self

import numpy as np

from melodyfw import Melodies, Request
from melodyfw.models import NOTE, SILENCE
from melodyfw.music.ragged import Array, Floats, Ints
from melodyfw.request import End, EndLength, Pin, Range, events_of
from melodyfw_markov.viewpoints.beginnings import chord_bits
from melodyfw_markov.viewpoints.plan import EXACT, NONE
from melodyfw_markov.viewpoints.views import SOURCE

DEPARTURE = 1e-3
"""The factor on an event's probability for each departure from the plan."""
_USUAL_SHARE = 0.001  # of the events; what is rarer is a slip or an ornament
_PITCH_MARGIN = 2  # semitones beyond the corpus's range
_TONIC_BIT = 1


class Habits(NamedTuple):
    """What is usual in the training tunes, when they are barred in some metre."""

    durations: Ints
    rests: Ints
    """The durations of rests."""
    is_place: Array
    """For each tick of a bar: whether events begin there."""

    @classmethod
    def of(cls, tunes: Melodies, bar: int) -> Self:
        """A rare duration counts as usual too if it is a multiple of the commonest."""
        events, _ = events_of(tunes)
        seen, counts = np.unique(events.duration, return_counts=True)
        is_plain = (seen % seen[counts.argmax()] == 0) & (seen <= 2 * bar)
        durations = seen[is_plain | _is_usual(counts)]
        is_place = _is_usual(np.bincount(events.onset % bar, minlength=bar))
        is_place[0] = True
        return cls(durations, np.intersect1d(events.duration[events.rests], durations), is_place)


def _is_usual(counts: Ints) -> Array:
    return np.asarray(counts >= min(_USUAL_SHARE * counts.sum(), counts.max()))


class Adherence(NamedTuple):
    """What a composer may write for one request, and how far each event is from its plan."""

    habits: Habits
    durations: Ints
    pitches: Ints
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
        return cls(habits, np.array(sorted(durations)), pitches, shift, _ends_on_tonic(request))

    def of_durations(self, progress: Array, views: Array, symbols: Ints) -> Floats:
        """Factors of shape (melodies, note or rest, durations). `symbols` are those of notes."""
        ends = progress["time"][:, None] + self.durations
        short = progress["target"][:, None] - ends
        left = views["notes_left"][:, None]
        too_late = 1 * (ends > progress["latest"][:, None])
        misses = (short != 0) + 1 * (short < 0)  # to run over the next note is the worse fault

        # A bar's last note lasts until the next, or leaves room for a rest. At the end of a section
        # it is held, and one that is too long will be cut.
        of_last_note = np.where(np.isin(short, self.habits.rests), 0, misses)
        of_held_note = (short != 0) + 1 * (short > 0)
        of_last_note = np.where(progress["breathes"][:, None], of_held_note, of_last_note)
        departures = np.empty((len(progress), 2, len(self.durations)), np.int64)
        departures[:, NOTE] = np.where(left > 1, too_late, of_last_note + (left == 0))
        delays_entry = views["notes_in_bar"][:, None] == 0
        departures[:, SILENCE] = np.where(left > 0, too_late + delays_entry, misses)

        is_odd = ~self.habits.is_place[ends % len(self.habits.is_place)]
        departures += ((is_odd | ~np.isin(self.durations, self.habits.durations)) & (short != 0))[
            :, None
        ]
        source = views["echo_symbol"][:, SOURCE]
        repeats = (views["same_rhythm"] == EXACT) & (source != NONE) & (views["notes_left"] > 1)
        is_other = np.stack([symbols, symbols + 1]) != source[:, None, None]
        departures += is_other & repeats[:, None, None]
        return np.asarray(DEPARTURE**departures)

    def of_pitches(self, views: Array) -> Floats:
        """Factors of shape (melodies, pitches), once the durations are set."""
        is_close = (views["notes_before_end"] == 0) & self.ends_on_tonic
        repeats = (views["likeness"] == EXACT) & ~is_close
        leaves_source = self.pitches != views["echo_pitch"][:, SOURCE, None]
        leaves_tonic = self.pitches % 12 != views["tonic"][:, None]
        departs = (repeats[:, None] & leaves_source) | (is_close[:, None] & leaves_tonic)
        return np.where(departs, DEPARTURE, 1.0)


def _ends_on_tonic(request: Request) -> bool:
    """It does unless another ending is asked for, or the last chord lacks the tonic."""
    if request.constraint(End):
        return False
    chords = request.chords_until(request.ticks) if request.ticks else ()
    tones = chord_bits(chords[-1].name, request.key.tonic) if chords else 0
    return not tones or bool(tones & _TONIC_BIT)
