"""From an experiment's settings to the request that generators get."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from attrs import evolve

from melodyfw.constraints.rules import ChordTones
from melodyfw.constraints.words import Frame, constraint_name, mode_of_scale, parse_constraints
from melodyfw.errors import UserError, at, listed
from melodyfw.files.sources import exists
from melodyfw.files.text import looks_like_notes, parse_notes
from melodyfw.music.batch import Melodies
from melodyfw.music.chords import Progression
from melodyfw.music.key import Key
from melodyfw.music.keyfinding import estimate_keys, key_of_chords
from melodyfw.music.melody import Melody
from melodyfw.music.numerals import is_numeral, mode_of_numerals
from melodyfw.music.progressions import parse_progression, split_bars
from melodyfw.music.time import QUARTER, Meter
from melodyfw.plugins.protocols import Request
from melodyfw.plugins.specs import Generator
from melodyfw.runs.scoring import named_criterion
from melodyfw.runs.setup import Setup
from melodyfw.runs.training import select_tunes, usual_style

COUNT = 75
LENGTH = 16
BARS = 8
MINOR_THIRD = 3


def make_request(
    setup: Setup,
    corpus: Melodies,
    generators: Sequence[Generator],
    usual: tuple[Key, Meter] | None = None,
) -> Request:
    """What is not asked for comes from the primer, then from `usual`, then from the corpus."""
    asked, primer = setup.experiment, _primer(setup)
    wanted_meter = _meter(setup, primer) or (usual[1] if usual else None)

    def usual_key() -> Key:
        return usual[0] if usual else usual_style(corpus, None, wanted_meter)[0]

    key = _key(setup, primer, usual_key)
    key, meter, tempo = usual_style(corpus, key or (usual and usual[0]), wanted_meter)
    chords = parse_progression(asked.chords, meter.bar, key) if asked.chords is not None else None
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


def _meter(setup: Setup, primer: Melody | None) -> Meter | None:
    if setup.experiment.meter is not None:
        return Meter.parse(setup.experiment.meter)
    return primer.meter if primer else None


def _key(setup: Setup, primer: Melody | None, usual_key: Callable[[], Key]) -> Key | None:
    """The key that is asked for, or that the chords, the primer or a named scale imply."""
    asked = setup.experiment
    key = Key.parse(asked.key) if asked.key is not None else None
    words = [word for bar in split_bars(asked.chords or "") for word in bar]
    in_numerals = any(map(is_numeral, words))
    in_letters = bool(asked.chords) and not in_numerals
    primer_states_key = primer and primer.key and not primer.key_estimated
    if asked.chords and in_letters and not key and not primer_states_key:
        key = key_of_chords(parse_progression(asked.chords, QUARTER).chords)
    if primer:
        return key or _primer_key(primer, usual_key())
    mode_is_given = len((asked.key or "").strip().rstrip("#b♯♭")) > 1
    if mode_is_given or in_letters:
        return key
    mode = mode_of_scale(asked.constraint)
    tonic_chord = mode_of_numerals(words)
    if not mode and not tonic_chord:
        return key
    key = key or usual_key()
    if tonic_chord and (not mode or _tonic_chord(mode) != tonic_chord):
        mode = key.mode if _tonic_chord(key.mode) == tonic_chord else tonic_chord
    assert mode
    return Key.parse(f"{key.tonic_name} {mode}") if in_numerals else Key(key.tonic, mode)


def _tonic_chord(mode: str) -> str:
    return "minor" if Key(0, mode).steps[2] == MINOR_THIRD else "major"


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
