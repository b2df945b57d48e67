"""The decoder: exact for a model with few states, and guided for any other."""

from contextlib import suppress
from functools import partial

import numpy as np
from attrs import evolve

from melodyfw import Melodies, Request, UserError
from melodyfw.models import AdjustedModel, AdjustedState, Drafts
from melodyfw.request import REST, Form
from melodyfw_constrained.decoding.chain import TooLarge
from melodyfw_constrained.decoding.conflicts import Conflict
from melodyfw_constrained.decoding.density import balanced, notes_a_tick
from melodyfw_constrained.decoding.exact import ExactSampler, SeldomMet, prepare_exact, solve
from melodyfw_constrained.decoding.guide import Guide
from melodyfw_constrained.decoding.guided import GuidedSampler
from melodyfw_constrained.decoding.lookahead import guide_states
from melodyfw_constrained.decoding.model_chain import ModelChain, decodable_durations
from melodyfw_constrained.decoding.planning import is_planned
from melodyfw_constrained.decoding.solution import Problem, Solution
from melodyfw_constrained.options import DecoderOptions

_EXACT_MEGABYTES = 64  # past this, exact decoding takes seconds, and the guided kind does not
_PILOT_MELODIES = 16
_ENOUGH_SUCCESSES = 4  # of the pilot's groups; with fewer, the particles are multiplied
_MORE_PARTICLES = (1, 4, 16)


def prepare(
    model: AdjustedModel, request: Request, options: DecoderOptions
) -> ExactSampler | GuidedSampler:
    """A sampler whose melodies meet the request. One that cannot be met is explained."""
    state = Drafts.empty(model, request, 1, np.random.default_rng(0)).state
    has_repeats = request.form and request.form.copies
    if options.exact and state.is_finite and not has_repeats:
        with suppress(TooLarge, SeldomMet):
            return _exact(model, state, request, options)
    try:
        return _guided(model, state, request, options)
    except TooLarge:
        raise UserError(
            f"This request needs more than {options.megabytes:,} MB. Ask for fewer bars, or raise "
            "decoder.megabytes."
        ) from None


def _exact(
    model: AdjustedModel, state: AdjustedState, request: Request, options: DecoderOptions
) -> ExactSampler:
    chain = ModelChain(state, has_rests=True)
    megabytes = min(options.megabytes, _EXACT_MEGABYTES)
    unsectioned = tuple(one for one in request.constraints if not isinstance(one, Form))
    request = evolve(request, constraints=unsectioned)
    target = notes_a_tick(model.tunes, request.meter.bar)
    sampler = prepare_exact(chain, request, megabytes, _density(options), target)
    if sampler:
        return sampler
    is_possible = partial(solve, chain, megabytes=megabytes)
    problem_of = partial(Problem.of, chain, megabytes=megabytes)
    explanation = Conflict(chain, request, is_possible, problem_of).explanation()
    guide = _guide(model, state, request)
    if Solution.of(_guide_problem(guide, options.megabytes, request)):
        explanation += " A lower order or a larger corpus would give the model more ways to go."
    raise UserError(explanation)


def _guided(
    model: AdjustedModel, state: AdjustedState, request: Request, options: DecoderOptions
) -> GuidedSampler:
    guide = _guide(model, state, request)
    problem_of = partial(_guide_problem, guide, options.megabytes)
    problem = problem_of(request)
    density = _density(options)
    solution = Solution.of(problem, density or 1)
    if not solution:
        conflict = Conflict(
            guide, request, lambda other: Solution.of(problem_of(other)), problem_of
        )
        raise UserError(conflict.explanation())
    first = GuidedSampler(model, guide, problem, solution, options.particles, density or 1)
    sampler, first_pilot = _with_enough_particles(first, request)
    if density:
        return sampler

    def at_density(factor: float) -> GuidedSampler:
        nonlocal sampler
        if factor != sampler.density:
            sampler = evolve(
                sampler, solution=Solution.of(problem, factor) or solution, density=factor
            )
        return sampler

    def pilot(factor: float) -> Melodies:
        if factor == 1:
            return first_pilot
        return at_density(factor).attempt(request, np.random.default_rng(0), _PILOT_MELODIES)

    return at_density(balanced(notes_a_tick(model.tunes, request.meter.bar), request, pilot))


def _with_enough_particles(
    sampler: GuidedSampler, request: Request
) -> tuple[GuidedSampler, Melodies]:
    """The sampler with as many particles as the request takes, and the melodies of its pilot."""
    rng = np.random.default_rng(0)  # so that the choice never varies
    for multiple in _MORE_PARTICLES:
        larger = (
            evolve(sampler, particles=multiple * sampler.particles) if multiple > 1 else sampler
        )
        particles = larger.written(request, rng, _PILOT_MELODIES)
        melodies = particles.pick(rng)
        if len(melodies) >= _ENOUGH_SUCCESSES:
            break
    if len(melodies):
        return larger, melodies
    end = particles.drafts.times.max()
    place = request.place_in_words(min(int(end), (request.ticks or end + 1) - 1))
    rules = ", ".join(constraint.text for constraint in request.constraints)
    raise UserError(
        f"None of {len(particles.drafts):,} attempts met {rules}: the furthest stopped at {place}. "
        "Relax the constraints, raise decoder.particles, or use a model with more ways to go."
    )


def _density(options: DecoderOptions) -> float | None:
    return None if options.density == "auto" else options.density


def _guide(model: AdjustedModel, state: AdjustedState, request: Request) -> Guide:
    durations = decodable_durations(state.durations)
    return Guide.of(model.tunes, state.pitches, durations, request.meter)


def _guide_problem(guide: Guide, megabytes: int, request: Request) -> Problem:
    """It has a state for every pitch that a particle may have written last."""
    pitches = np.union1d(guide.pitches, [REST, *request.given.pitches])
    planned = tuple(one for one in request.constraints if is_planned(one, request))
    seeds = guide_states(guide, pitches).ravel()
    return Problem.of(guide, evolve(request, constraints=planned), megabytes, seeds=seeds)
