"""From an experiment's settings to the request that generators get."""

from attrs import evolve

from melodyfw.errors import UserError, at
from melodyfw.files.sources import exists
from melodyfw.files.text import looks_like_notes, parse_notes
from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.music.keyfinding import estimate_keys
from melodyfw.music.melody import Melody
from melodyfw.music.time import Meter
from melodyfw.plugins.protocols import Request
from melodyfw.plugins.specs import Generator
from melodyfw.runs.setup import Setup
from melodyfw.runs.training import usual_style

COUNT, LENGTH = 75, 16


def make_request(setup: Setup, corpus: Melodies, usual: tuple[Key, Meter] | None = None) -> Request:
    """What is not asked for comes from the primer, then from `usual`, then from the corpus."""
    asked, primer = setup.experiment, _primer(setup)
    key = Key.parse(asked.key) if asked.key is not None else None
    meter = Meter.parse(asked.meter) if asked.meter is not None else primer and primer.meter
    meter = meter or (usual and usual[1])
    if primer and not key:
        key = _primer_key(primer, usual[0] if usual else usual_style(corpus, None, meter)[0])
    key, meter, tempo = usual_style(corpus, key or (usual and usual[0]), meter)
    request = Request(
        count=asked.count or COUNT,
        length=None if asked.bars else asked.length or LENGTH,
        bars=asked.bars,
        key=key,
        meter=meter,
        tempo=asked.tempo or (primer and primer.tempo) or tempo,
    )
    if not primer:
        return request
    if (
        len(primer.notes) >= request.length
        if request.length
        else primer.end >= (request.ticks or 0)
    ):
        raise UserError(
            f"The primer ({len(primer.notes)} notes, {primer.end / meter.bar:.3g} bars) fills the "
            "whole melody, since a length includes it. Ask for a greater --length or more --bars."
        )
    return evolve(request, primer=Melody.under(request.header, primer.notes))


def _primer(setup: Setup) -> Melody | None:
    if (source := setup.experiment.primer) is None:
        return None
    with at("The primer"):
        if not exists(source) and looks_like_notes(source):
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


def check_supported(setup: Setup, spec: Generator, request: Request) -> None:
    for part in ("length", "bars", "primer"):
        if getattr(request, part) and part not in spec.supports:
            able = [other.name for other in setup.registry.all(Generator) if part in other.supports]
            raise UserError(f"{spec.name} cannot take --{part}. These can: {', '.join(able)}.")
