"""From an experiment's settings to the request that generators get."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np
from attrs import evolve

from melodyfw.constraints.rules import ChordTones
from melodyfw.constraints.words import Frame, constraint_name, mode_of_scale, parse_constraints
from melodyfw.errors import UserError, at, listed
from melodyfw.files.sources import exists
from melodyfw.files.text import looks_like_notes, parse_notes
from melodyfw.music.batch import Melodies
from melodyfw.music.chords import Progression, parse_progression
from melodyfw.music.key import Key
from melodyfw.music.keyfinding import estimate_keys, key_of_chords
from melodyfw.music.melody import Melody
from melodyfw.music.time import QUARTER, Meter
from melodyfw.plugins.protocols import Request
from melodyfw.plugins.specs import Generator
from melodyfw.runs.scoring import named_criterion
from melodyfw.runs.setup import Setup
from melodyfw.runs.training import select_tunes, usual_style

COUNT, LENGTH, BARS = 75, 16, 8


def make_request(
    setup: Setup,
    corpus: Melodies,
    generators: Sequence[Generator],
    usual: tuple[Key, Meter] | None = None,
) -> Request:
    """What is not asked for comes from the primer, then from `usual`, then from the corpus."""
    asked, primer = setup.experiment, _primer(setup)
    key = Key.parse(asked.key) if asked.key is not None else None
    meter = Meter.parse(asked.meter) if asked.meter is not None else primer and primer.meter
    meter = meter or (usual and usual[1])
    if asked.chords and not key and not (primer and primer.key and not primer.key_estimated):
        key = key_of_chords(parse_progression(asked.chords, QUARTER).chords)
    if primer and not key:
        key = _primer_key(primer, usual[0] if usual else usual_style(corpus, None, meter)[0])
    mode_is_open = not primer and len((asked.key or "").strip().rstrip("#b♯♭")) <= 1
    if (mode := mode_of_scale(asked.constraint)) and mode_is_open and not asked.chords:
        key = Key((key or (usual[0] if usual else usual_style(corpus, None, meter)[0])).tonic, mode)
    key, meter, tempo = usual_style(corpus, key or (usual and usual[0]), meter)
    chords = parse_progression(asked.chords, meter.bar) if asked.chords is not None else None
    rewriting = "rewrite" in map(constraint_name, asked.constraint)
    length, bars = asked.length, asked.bars
    if rewriting:
        bars, own_chords = _whole_melody(setup, primer, meter)
        chords = chords or own_chords
    elif not length and not bars:
        in_bars = any(spec.in_bars for spec in generators)
        # Eight bars, or as many more as it takes to finish a round of the chords.
        cycle = chords.cycle // meter.bar if chords else 1
        length, bars = (None, -(-BARS // cycle) * cycle) if in_bars else (LENGTH, None)
    request = Request(
        count=asked.count or COUNT,
        length=length,
        bars=bars,
        key=key,
        meter=meter,
        tempo=asked.tempo or (primer and primer.tempo) or tempo,
        tempo_is_given=bool(asked.tempo or (primer and primer.tempo)),
        chords=chords,
        criterion=partial(named_criterion, setup),
    )
    if asked.constraint or chords:
        low, high = np.percentile(select_tunes(corpus, key, meter)[0].pitches, [10, 90]).tolist()
        rules = parse_constraints(asked.constraint, Frame(key, meter, bars, length, (low, high)))
        harmony = [ChordTones(chords, meter, text="the chords")] if chords else []
        request = evolve(request, constraints=(*rules, *harmony))
    if primer:
        _check_room(primer, request, rewriting)
        request = evolve(
            request,
            primer=Melody.under(
                evolve(request.header, closing_rest=primer.closing_rest), primer.notes
            ),
        )
    return request


def _primer(setup: Setup) -> Melody | None:
    if (source := setup.experiment.primer) is None:
        return None
    with at("The primer"):
        if not exists(source) and (
            looks_like_notes(source) or re.match(r"(?i)\s*([A-G][#b]?\d(\s|$)|R:\d)", source)
        ):
            return parse_notes(source)
        melodies = setup.reading([source], filtered=False).required([source])
        if len(melodies) > 1:
            raise UserError(f"{source} holds {len(melodies)} melodies. Give a file with one.")
        return melodies[0]


def _primer_key(primer: Melody, usual: Key) -> Key:
    """A few notes say little about their key, so the corpus's stands if they fit it."""
    if primer.key and not primer.key_estimated:
        return primer.key
    if len(primer.notes) < 8 and all(pitch % 12 in usual.scale for pitch in primer.pitches):
        return usual
    return primer.key or estimate_keys(Melodies.of(primer))[0]


def _whole_melody(
    setup: Setup, melody: Melody | None, meter: Meter
) -> tuple[int, Progression | None]:
    """The bars and chords of a melody that is to be rewritten."""
    if not melody or setup.experiment.length:
        raise UserError("To rewrite bars, give the whole melody as --primer, and no --length.")
    if melody.meter_changes:
        raise UserError("A melody that changes metre cannot be rewritten. Give one section of it.")
    bars = -(-(melody.end + melody.closing_rest) // meter.bar)
    if (setup.experiment.bars or bars) < bars:
        raise UserError(f"The melody to rewrite has {bars} bars. Leave out --bars.")
    bars = setup.experiment.bars or bars
    chords = tuple(chord for chord in melody.chords if chord.onset < bars * meter.bar)
    return bars, Progression(chords, bars * meter.bar) if chords else None


def _check_room(primer: Melody, request: Request, rewriting: bool) -> None:
    full = (
        len(primer.notes) >= request.length
        if request.length
        else primer.end + primer.closing_rest >= (request.ticks or 0)
    )
    if full and not rewriting:
        raise UserError(
            f"The primer ({len(primer.notes)} notes, {primer.end / request.meter.bar:.3g} bars) "
            "fills the "
            "whole melody, since a length includes it. Ask for a greater --length or more --bars."
        )


def lacks(spec: Generator, request: Request) -> list[str]:
    """The parts of the request that it cannot take, in words."""
    parts = {
        part: f"--{part}"
        for part in ("length", "bars", "primer", "chords")
        if getattr(request, part)
    }
    for constraint in request.constraints:
        parts.setdefault(constraint.name, f"the constraint {constraint.name}")
    missing = [words for part, words in parts.items() if part not in spec.supports]
    return missing + [f"the metre {request.meter}"] * bool(
        spec.meters and not spec.meters(request.meter)
    )


def check_supported(setup: Setup, spec: Generator, request: Request) -> None:
    if missing := lacks(spec, request):
        able = [other.name for other in setup.registry.all(Generator) if not lacks(other, request)]
        others = f"These can: {', '.join(able)}." if able else "No installed generator can."
        raise UserError(f"{spec.name} cannot take {listed(missing, 'or')}. {others}")
