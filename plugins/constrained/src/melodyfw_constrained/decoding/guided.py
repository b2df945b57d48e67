"""Guided decoding, for any note model: sequential Monte Carlo with a lookahead.

Each particle draws its next event x in proportion to p(x | past) h(past + x), where p is the model
and h the guide's lookahead. Its weight is multiplied by the sum of those products, over h(past).
The lookaheads cancel along the melody, so with more particles the result tends to the model's
exact conditional (Lew and colleagues, 2023; Zhao and colleagues, 2024).

Particles hold different numbers of notes, so they are resampled at bar lines. A repeated or given
stretch is not weighed, but for the step into it: weighing it again would favour dull sections.
"""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
from attrs import frozen

from melodyfw import Melodies, Request
from melodyfw.models import NOTE, SILENCE, AdjustedModel, Drafts, given_events
from melodyfw.music.ragged import Array, Ints
from melodyfw.request import REST
from melodyfw_constrained.decoding.clock import Moment
from melodyfw_constrained.decoding.guide import Guide
from melodyfw_constrained.decoding.layout import Fixed, Gap
from melodyfw_constrained.decoding.lookahead import Lookahead, Table
from melodyfw_constrained.decoding.particles import Particles
from melodyfw_constrained.decoding.rejection import gather
from melodyfw_constrained.decoding.solution import Problem, Solution

_PARTICLES_AT_ONCE = 1500  # a model's state for one may take some hundred kilobytes
_LEAST_JOIN = 1e-6  # a fixed note that the model would never write is unlikely, but not impossible


@frozen(eq=False)
class GuidedSampler:
    """A request whose guide has been solved."""

    model: AdjustedModel
    guide: Guide
    problem: Problem
    solution: Solution
    particles: int
    """For each melody."""
    density: float
    """A factor for each event."""

    def sample(self, request: Request, rng: np.random.Generator) -> Melodies:
        """`request.count` melodies. A group whose particles all fail is begun again."""
        return gather(partial(self.attempt, request, rng), request.count)

    def attempt(self, request: Request, rng: np.random.Generator, count: int) -> Melodies:
        """Up to `count` melodies, each from a group of particles of its own."""
        batch = max(_PARTICLES_AT_ONCE // self.particles, 1)
        sizes = [min(batch, count - start) for start in range(0, count, batch)]
        return Melodies.join([self.written(request, rng, size).pick(rng) for size in sizes])

    def written(self, request: Request, rng: np.random.Generator, groups: int) -> Particles:
        """So many groups of particles, each taken to the end or to where it failed."""
        layout = self.problem.layout
        particles = Particles.empty(self.model, request, groups, self.particles, rng)
        for stretch in layout.fixed[0]:
            _follow(particles, stretch, weigh_join=False)
        for gap, lookahead, after in zip(
            layout.gaps, self._lookaheads, layout.fixed[1:], strict=True
        ):
            repeat = after[0] if after and after[0].delay else None
            _fill(particles, gap, lookahead, repeat, rng)
            for stretch in after:
                _follow(particles, stretch, weigh_join=stretch is after[0])
        return particles

    @cached_property
    def _lookaheads(self) -> list[Lookahead]:
        return [
            Lookahead(self.guide, self.problem, stage, solved, self.density)
            for stage, solved in zip(self.problem.stages, self.solution.gaps, strict=True)
        ]


def _fill(
    particles: Particles,
    gap: Gap,
    lookahead: Lookahead,
    repeat: Fixed | None,
    rng: np.random.Generator,
) -> None:
    """Writes a gap bar by bar. `repeat` is what follows it, if that is a copy."""
    bar = particles.drafts.request.meter.bar
    bar_line = (gap.start // bar + 1) * bar
    while True:
        drafts = particles.drafts
        is_open = particles.alive & (drafts.times < gap.end if gap.end else ~drafts.is_finished())
        if not is_open.any():
            break
        rows = np.flatnonzero(is_open & (drafts.times < bar_line))
        if len(rows):
            coming = np.full(len(rows), REST)
            if repeat and bar_line >= repeat.start:
                coming = _first_pitches(drafts, rows, repeat)
            _add_event(particles, rows, lookahead, coming, rng)
        else:
            particles.resample(rng)
            bar_line += bar
    particles.forget_lookahead()


def _add_event(
    particles: Particles, rows: Ints, lookahead: Lookahead, coming: Ints, rng: np.random.Generator
) -> None:
    """Draws the kind and duration of each row's next event, and then a note's pitch."""
    drafts = particles.drafts
    guide = lookahead.guide
    clock = lookahead.stage.clock
    resting = drafts.resting[rows] & (drafts.lengths[rows] > 0)
    moments = clock.numbers(Moment(drafts.times[rows], drafts.lengths[rows], resting))
    previous = drafts.last_notes(rows)["pitch"]
    states = lookahead.state_of[previous, drafts.resting[rows] * 1]
    lengths = clock.candidates.duration[moments, 0]  # cut short where the gap or section ends

    probabilities = drafts.state.duration_probabilities(rows)
    columns = np.searchsorted(drafts.state.durations, guide.durations)
    probabilities = probabilities[:, :, columns] * lookahead.density
    probabilities[:, SILENCE] *= particles.allows(rows, np.array([[REST]]), lengths)
    future = np.empty(probabilities.shape)
    for table, some in _by_table(lookahead, coming):
        future[some] = lookahead.of_durations(table, moments[some], states[some], previous[some])
    choices = particles.choose(
        rows, probabilities.reshape(len(rows), -1), future.reshape(len(rows), -1), rng
    )
    kinds, steps = np.divmod(choices, len(guide.durations))
    durations = lengths[np.arange(len(rows)), steps]

    pitches = np.full(len(rows), REST)
    notes = np.flatnonzero((kinds == NOTE) & particles.alive[rows])
    if len(notes):
        candidates = guide.pitches[:-1]
        by_pitch = drafts.state.pitch_probabilities(rows[notes], guide.durations[steps[notes]])
        allowed = particles.allows(rows[notes], candidates[None], durations[notes, None])
        future = np.empty(allowed.shape)
        for table, some in _by_table(lookahead, coming[notes]):
            future[some] = lookahead.of_pitches(table, moments[notes[some]], steps[notes[some]])
        choices = particles.choose(rows[notes], by_pitch[:, candidates] * allowed, future, rng)
        pitches[notes] = candidates[choices]
    alive = particles.alive[rows]
    particles.extend(rows[alive], pitches[alive], durations[alive])


def _by_table(lookahead: Lookahead, coming: Ints) -> Iterator[tuple[Table, Ints]]:
    for pitch in np.unique(coming).tolist():
        yield lookahead.table(pitch), np.flatnonzero(coming == pitch)


def _follow(particles: Particles, stretch: Fixed, weigh_join: bool) -> None:
    """Adds a given or a repeated stretch to every particle."""
    request = particles.drafts.request
    given = iter(() if stretch.delay else given_events(request, stretch.start, stretch.end))
    while True:
        drafts = particles.drafts
        rows = np.flatnonzero(particles.alive & (drafts.times < stretch.end))
        if not len(rows):
            return
        if stretch.delay:
            pitches, durations = _repeated_events(drafts, rows, stretch)
            allowed = particles.allows(rows, pitches[:, None], durations[:, None])[:, 0]
            particles.log_weights[rows[~allowed & request.is_new(drafts.times[rows])]] = -np.inf
        else:
            pitches, durations = (np.full(len(rows), value) for value in next(given))
        notes = pitches != REST
        if weigh_join and notes.any():
            probabilities = drafts.state.pitch_probabilities(rows[notes], durations[notes])
            own = probabilities[np.arange(len(probabilities)), pitches[notes]]
            particles.log_weights[rows[notes]] += np.log(np.maximum(own, _LEAST_JOIN))
        weigh_join = False
        particles.extend(rows, pitches, durations)


def _notes_from(drafts: Drafts, rows: Ints, times: Ints | int) -> tuple[Array, Array]:
    """Each row's first note at or after a time, and whether it has one."""
    onsets = drafts.notes["onset"][rows]
    is_written = np.arange(onsets.shape[1]) < drafts.lengths[rows, None]
    is_later = is_written & (onsets >= np.reshape(times, (-1, 1)))
    return drafts.notes[rows, is_later.argmax(axis=1)], np.asarray(is_later.any(axis=1))


def _first_pitches(drafts: Drafts, rows: Ints, repeat: Fixed) -> Ints:
    """The pitch with which each row's repeat will begin, or `REST` if that is not yet written."""
    notes, exists = _notes_from(drafts, rows, repeat.start - repeat.delay)
    return np.where(exists, notes["pitch"], REST)


def _repeated_events(drafts: Drafts, rows: Ints, repeat: Fixed) -> tuple[Ints, Ints]:
    """The pitch and duration of each row's next event in a repeat."""
    now = drafts.times[rows]
    notes, exists = _notes_from(drafts, rows, now - repeat.delay)
    onsets = np.where(exists, notes["onset"] + repeat.delay, repeat.end)
    sounds = onsets == now
    ends = np.minimum(np.where(sounds, now + notes["duration"], onsets), repeat.end)
    return np.where(sounds, notes["pitch"], REST), ends - now
