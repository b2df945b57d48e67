"""The fitted model. It composes and listens with the same tables."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from attrs import evolve, frozen

from melodyfw import Header, Melodies, Melody, Request, Training
from melodyfw.models import PITCHES, Context, octaves_to_register
from melodyfw.music.families import families
from melodyfw.music.ragged import Floats, Ints
from melodyfw.request import events_of
from melodyfw_markov.viewpoints.adherence import Adherence, Habits
from melodyfw_markov.viewpoints.beginnings import begin, observe_tunes
from melodyfw_markov.viewpoints.borrowing import BorrowingPlanner, Template, good_stretches
from melodyfw_markov.viewpoints.counts import VALUES, Counts
from melodyfw_markov.viewpoints.mixture import Mixture, count_tunes, fitted_weights
from melodyfw_markov.viewpoints.options import ViewpointOptions
from melodyfw_markov.viewpoints.plan import BAR, Plan, Planner, read_bars
from melodyfw_markov.viewpoints.state import Records, ViewpointState
from melodyfw_markov.viewpoints.tables import Table, layout_of, pitch_tables, symbol_tables

_MOST_DURATIONS = VALUES // 2 - 1  # each has two symbols, and so have all the others together
_PITCH_MARGIN = 5  # semitones beyond the corpus's range that are candidates in fitting


class _Prepared(NamedTuple):
    request: Request
    planner: Planner
    adherence: Adherence


@frozen(eq=False)
class Weights:
    """Those of the two mixtures. Counts are quick to make again, so only weights are stored."""

    symbols: Floats
    pitches: Floats


@frozen(eq=False)
class Viewpoints:
    """A `NoteModel`. One mixture chooses a note or a rest with its duration, and one the pitch.

    A composer knows the plan, and a listener does not. They share the tables and the counts, and
    each has weights of its own: a pull of one set towards the other made it predict worse.
    """

    options: ViewpointOptions
    tunes: Melodies
    durations: Ints
    """Sorted: the commonest, which have symbols of their own."""
    seed: int
    weights: Weights | None
    """The composer's. Fitting is most of the training, so the listener's wait until it predicts."""

    @classmethod
    def fit(cls, training: Training, options: ViewpointOptions) -> Self:
        """Counts every tune, and fits the weights on a seeded sample of their events."""
        durations = _commonest(events_of(training.tunes, opening_rest=True)[0].duration)
        model = cls(options, training.tunes, durations, training.seed, None)
        if not training.only_predicts:
            # A copy with the weights would have to count the tunes again.
            object.__setattr__(model, "weights", model._fit_weights(*model._tables(has_plan=True)))
        return model

    def wants_pickup(self) -> bool:
        """Whether a melody opens with a pickup where its plan has one."""
        return self.options.pickup

    def start(self, context: Context) -> ViewpointState:
        """Empty melodies. With a request, each has a plan."""
        request = context.request
        headers = context.headers
        adherence = None
        if request is None:
            plans = [Plan(np.zeros(0, BAR), header.chords) for header in headers]
        else:
            _, planner, adherence = self._prepare(request)
            if context.finished:
                plans = [_plan_of(context.finished, request)] * len(headers)
            else:
                plans = planner.draw(len(headers), context.rng or np.random.default_rng(0))
        return self._state(headers, plans, request, adherence)

    def _state(
        self,
        headers: Sequence[Header],
        plans: Sequence[Plan],
        request: Request | None,
        adherence: Adherence | None,
    ) -> ViewpointState:
        by_symbol, by_pitch = self.composer if request else self.listener
        progress, views, setting = begin(headers, plans, self.durations)
        if request and request.length:
            progress["length"] = request.length
        records = Records.empty(progress, views, len(by_symbol.layout), len(by_pitch.layout))
        tables = pitch_tables(self.options.views).all
        return ViewpointState(
            by_symbol, by_pitch, tables, setting, request, adherence, plans, records
        )

    def _prepare(self, request: Request) -> _Prepared:
        """The decoder starts many times for one request, so the work for the latest is kept."""
        request = evolve(request, count=0)
        for prepared in self._latest:
            if prepared.request.constraints is request.constraints and prepared.request == request:
                return prepared
        bar = request.meter.bar
        if bar not in self._barred:
            self._barred[bar] = (Habits.of(self.tunes, bar), Template.all_of(self.tunes, bar))
        habits, templates = self._barred[bar]
        stretches = good_stretches(templates, request.bars, request.key, habits.is_place)
        shift = 12 * octaves_to_register(self.tunes.pitches, request)
        planner = BorrowingPlanner(stretches, request, shift, "chord" in self.options.views)
        adherence = Adherence.of(self.tunes, habits, request, planner.opening_rests, shift)
        prepared = _Prepared(request, planner, adherence)
        self._latest[:] = [prepared]
        return prepared

    @cached_property
    def _latest(self) -> list[_Prepared]:
        return []

    @cached_property
    def _barred(self) -> dict[int, tuple[Habits, list[Template]]]:
        """By the length of a bar."""
        return {}

    @cached_property
    def composer(self) -> tuple[Mixture, Mixture]:
        """The mixtures for symbols and for pitches, when the plan is known."""
        return self._mixtures(*self._tables(has_plan=True), self.weights)

    @cached_property
    def listener(self) -> tuple[Mixture, Mixture]:
        """The same, of the tables that need only the melody so far."""
        return self._mixtures(*self._tables(has_plan=False), None)

    def _tables(self, has_plan: bool) -> tuple[list[Table], list[Table]]:
        symbols = symbol_tables(self.options.views)
        pitches = pitch_tables(self.options.views)
        return (symbols.all, pitches.all) if has_plan else (symbols.heard, pitches.heard)

    def _mixtures(
        self, for_symbols: list[Table], for_pitches: list[Table], weights: Weights | None
    ) -> tuple[Mixture, Mixture]:
        weights = weights or self._fit_weights(for_symbols, for_pitches)
        symbol_counts, pitch_counts = self._counts
        return (
            Mixture(layout_of(for_symbols), symbol_counts, np.array(weights.symbols)),
            Mixture(layout_of(for_pitches), pitch_counts, np.array(weights.pitches)),
        )

    def _fit_weights(self, for_symbols: list[Table], for_pitches: list[Table]) -> Weights:
        symbol_counts, pitch_counts = self._counts
        by_symbol, by_pitch = observe_tunes(self.tunes, self.durations)
        family = families(self.tunes)
        symbols = range(2 * len(self.durations) + 2)
        low = max(int(self.tunes.pitches.min()) - _PITCH_MARGIN, 0)
        pitches = range(low, min(int(self.tunes.pitches.max()) + _PITCH_MARGIN + 1, PITCHES))
        return Weights(
            fitted_weights(for_symbols, symbol_counts, by_symbol, family, symbols, self.seed),
            fitted_weights(for_pitches, pitch_counts, by_pitch, family, pitches, self.seed),
        )

    @cached_property
    def _counts(self) -> tuple[Counts, Counts]:
        by_symbol, by_pitch = observe_tunes(self.tunes, self.durations)
        return (
            count_tunes(symbol_tables(self.options.views), by_symbol),
            count_tunes(pitch_tables(self.options.views), by_pitch),
        )


def _commonest(durations: Ints) -> Ints:
    values, counts = np.unique(durations, return_counts=True)
    return np.sort(values[np.argsort(-counts, kind="stable")[:_MOST_DURATIONS]])


def _plan_of(melody: Melody, request: Request) -> Plan:
    """The plan that a finished melody shows."""
    pitches, onsets, _ = np.array(melody.notes).T
    bar = request.meter.bar
    return Plan(
        read_bars(pitches, onsets, bar, request.origin, onsets[-1] // bar + 1), melody.chords
    )
