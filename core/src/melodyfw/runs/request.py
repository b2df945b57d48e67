"""From an experiment's settings to the request that generators get."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from attrs import evolve

from melodyfw.errors import UserError, at
from melodyfw.files.sources import exists
from melodyfw.files.text import looks_like_notes, parse_notes
from melodyfw.music.bars import has_pickup
from melodyfw.music.batch import Melodies
from melodyfw.music.chords import Chord, Progression
from melodyfw.music.key import Key
from melodyfw.music.keyfinding import estimate_keys, key_of_chords
from melodyfw.music.melody import Melody
from melodyfw.music.numerals import is_numeral, mode_of_numerals
from melodyfw.music.progressions import parse_progression, split_bars
from melodyfw.music.time import QUARTER, Meter
from melodyfw.plugins.specs import ConstraintType, Decoder, Generator
from melodyfw.request import ChordTones, Constraint, Form, Pin, Request, Rewrite, events_of
from melodyfw.request.form import parse_form
from melodyfw.request.words import Frame, Reader, constraint_name, mode_of_scale, parse_constraints
from melodyfw.runs.criteria import named_criterion
from melodyfw.runs.selection import select_tunes, usual_style
from melodyfw.runs.setup import Setup

COUNT = 75
LENGTH = 16
BARS = 8
MOST_BARS = 10_000
MINOR_THIRD = 3
PICKUP_BAR = 0


def make_request(
    setup: Setup,
    corpus: Melodies,
    generators: Sequence[Generator],
    usual: tuple[Key, Meter] | None = None,
    pickup_bar: int = PICKUP_BAR,
) -> Request:
    """What is not asked for comes from the primer, then from `usual`, then from the corpus.

    `pickup_bar` is the number of the bar that holds a pickup. It is 1 in the runs of release 0.1.0.
    """
    asked = setup.experiment
    primer = _primer(setup)
    wanted_meter = _meter(setup, primer) or (usual[1] if usual else None)

    def usual_key() -> Key:
        return usual[0] if usual else usual_style(corpus, None, wanted_meter)[0]

    key = _key(setup, primer, usual_key)
    key, meter, tempo = usual_style(corpus, key or (usual and usual[0]), wanted_meter)
    chords = parse_progression(asked.chords, meter.bar, key) if asked.chords is not None else None
    opens_in_bar_0 = primer and _has_pickup(primer, meter) and pickup_bar == 0
    origin = meter.bar if opens_in_bar_0 else 0
    form = _form(setup, meter)
    length = asked.length
    bars = form.bars if form else asked.bars
    rewriting = "rewrite" in map(constraint_name, asked.constraint)
    if rewriting:
        bars, own_chords = _whole_melody(setup, primer, meter, origin)
        chords = chords or own_chords
    elif not length and not bars:
        length, bars = _usual_size(generators, chords, meter)
    given_tempo = asked.tempo or (primer and primer.tempo)
    request = Request(
        count=asked.count or COUNT,
        length=length,
        bars=bars,
        key=key,
        meter=meter,
        tempo=given_tempo or tempo,
        tempo_is_given=bool(given_tempo),
        origin=origin,
        chords=chords,
        criterion=partial(named_criterion, setup),
    )
    if primer:
        header = evolve(request.header, closing_rest=primer.closing_rest)
        request = evolve(request, primer=Melody.under(header, primer.notes))
        if not rewriting:
            _check_room(primer, request)

    constraints = list(_typed_constraints(setup, corpus, request))
    if chords:
        constraints.append(ChordTones(chords, meter, key, text="the chords"))
    if form:
        constraints.append(form)
    if not constraints:
        return request
    request = evolve(request, constraints=tuple(constraints), decoder=_decoder(setup))
    _check_pins(request)
    return request


def _has_pickup(primer: Melody, meter: Meter) -> bool:
    return has_pickup(evolve(primer, meter=meter))


def _form(setup: Setup, meter: Meter) -> Form | None:
    asked = setup.experiment
    if asked.form is None:
        return None
    if asked.length:
        raise UserError("A form is laid out in bars. Leave out --length.")
    if "rewrite" in map(constraint_name, asked.constraint):
        raise UserError("A melody that is rewritten keeps its own form. Leave out --form.")
    form = parse_form(asked.form, asked.bars, meter.bar)
    if form.bars > MOST_BARS:
        raise UserError(f"The form has {form.bars:,} bars, and the limit is {MOST_BARS:,}.")
    return form


def _usual_size(
    generators: Sequence[Generator], chords: Progression | None, meter: Meter
) -> tuple[int | None, int | None]:
    """A length in notes or in bars: eight, or as many more as finish a round of the chords."""
    if not chords and not any(spec.in_bars for spec in generators):
        return LENGTH, None
    cycle = chords.cycle // meter.bar if chords else 1
    return None, math.ceil(BARS / cycle) * cycle


def _typed_constraints(setup: Setup, corpus: Melodies, request: Request) -> tuple[Constraint, ...]:
    texts = setup.experiment.constraint
    if not texts:
        return ()
    pitches = select_tunes(corpus, request.key, request.meter)[0].pitches
    low, high = np.percentile(pitches, [10, 90]).tolist()
    frame = Frame(
        request.key, request.meter, request.bars, request.length, (low, high), bool(request.origin)
    )
    readers = {
        spec.name: Reader(partial(_read_with, spec), spec.example)
        for spec in setup.registry.all(ConstraintType)
    }
    return parse_constraints(texts, frame, readers)


def _read_with(spec: ConstraintType, value: str, frame: Frame) -> Constraint | None:
    constraint: Constraint | None = spec.load(spec.read)(value, frame)
    return constraint


def _decoder(setup: Setup) -> Callable[[Any, Request], Any] | None:
    """The installed decoder. Of several, it is the one that `--set` names, or else the default."""
    specs = setup.registry.all(Decoder)
    if not specs:
        return None
    spec = max(specs, key=lambda spec: (spec.name in setup.experiment.set, spec.default))
    return partial(_decode, spec, setup.options(spec))


def _decode(spec: Decoder, options: Any, model: Any, request: Request) -> Any:
    return spec.load(spec.prepare)(model, request, options)


def _check_pins(request: Request) -> None:
    """Constraints bind only new notes, so a pin on a given note must agree with it already."""
    given = request.given
    if not given.notes:
        return
    events, _ = events_of(Melodies.of(given), request.ticks or request.start, opening_rest=True)
    events = events._replace(last=np.False_).delayed(-request.origin)
    for pin in (one for one in request.constraints if isinstance(one, Pin)):
        if pin.onset is None and request.constraint(Rewrite):
            raise UserError("Rewriting changes the notes' numbers, so pin by bar and beat instead.")
        is_on_new_note = pin.onset is not None and any(
            start <= request.origin + pin.onset < (end or math.inf)
            for start, end in request.new_spans
        )
        if not is_on_new_note and not pin.allows(events).all():
            raise UserError(
                f"{pin.text} falls within the primer, which has something else there. Change the "
                "primer, or move the pin."
            )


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
    setup: Setup, melody: Melody | None, meter: Meter, origin: int
) -> tuple[int, Progression | None]:
    """The full bars and the chords of a melody that is to be rewritten."""
    if not melody or setup.experiment.length:
        raise UserError("To rewrite bars, give the whole melody as --primer, and no --length.")
    if melody.meter_changes:
        raise UserError("A melody that changes metre cannot be rewritten. Give one section of it.")
    own_bars = max(math.ceil((melody.end + melody.closing_rest - origin) / meter.bar), 1)
    bars = setup.experiment.bars or own_bars
    if bars < own_bars:
        raise UserError(f"The melody to rewrite has {own_bars} bars. Leave out --bars.")
    end = bars * meter.bar
    chords = [Chord(name, onset - origin) for name, onset in melody.chords if onset - origin < end]
    return bars, Progression(tuple(chords), end) if chords else None


def _check_room(primer: Melody, request: Request) -> None:
    if request.length:
        is_full = len(primer.notes) >= request.length
    else:
        is_full = request.start >= (request.ticks or 0)
    if is_full:
        bars = (primer.end - request.origin) / request.meter.bar
        raise UserError(
            f"The primer ({len(primer.notes)} notes, {bars:.3g} bars) fills the whole melody, "
            "since a length includes it. Ask for a greater --length or more --bars."
        )
