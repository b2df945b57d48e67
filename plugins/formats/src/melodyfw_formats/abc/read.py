"""Reads a tune book: hands each line of a tune to the voice that it belongs to."""

import re
from collections.abc import Iterator
from itertools import groupby

from attrs import evolve

from melodyfw import Melody, UserError
from melodyfw.errors import at
from melodyfw.plugins import File, Skipped
from melodyfw_formats.abc import fields
from melodyfw_formats.abc.book import MUSIC, Line, Tune, sort_lines, split_book
from melodyfw_formats.abc.tokens import Kind, tokens_of
from melodyfw_formats.abc.voice import Voice
from melodyfw_formats.notation.measures import Part, Score
from melodyfw_formats.notation.parts import is_syllable
from melodyfw_formats.notation.performance import melody_of
from melodyfw_formats.options import ScoreOptions

_MOST_VOICES = 64
_FIRST_VOICE = "1"

# How far to believe, in nats, that a bare K:G means major. Some books, such as hymnals, give only
# signatures. A book that marks other tunes as minor or modal mostly means what it says.
_TRUST_IN_MAJOR = 1.0
_TRUST_IN_MAJOR_BESIDE_MODES = 3.0
_STATED_MODE = re.compile(r"(?im)^K: *[A-G][#b]? *(?:m\b|min|mix|dor|aeo|phr|lyd)")


def read(file: File, options: ScoreOptions) -> Iterator[Melody | Skipped]:
    """Each tune's melody. A tune that cannot be read costs only itself."""
    tunes = list(split_book(file.text))
    if not tunes:
        raise UserError("It holds no ABC tune: one needs a K: line, in UTF-8 text.")
    trust = _TRUST_IN_MAJOR_BESIDE_MODES if _STATED_MODE.search(file.text) else _TRUST_IN_MAJOR
    for place, lines in tunes:
        try:
            melody = melody_of(_score(sort_lines(lines), trust), options)
            yield evolve(melody, source=place)
        except UserError as error:
            yield Skipped(place, str(error))


def _score(tune: Tune, trust_in_major: float) -> Score:
    voices = Voices(tune.header, trust_in_major)
    for line in tune.body:
        try:
            voices.take(line)
        except UserError as error:
            raise UserError(f"Line {line.number}: {error}") from None
    titles = [line.text for line in tune.header if line.field == "T"]
    orders = [line.text for line in tune.header if line.field in "PY"]  # Nottingham writes Y:
    return Score(
        voices.parts(),
        title=fields.parse_text(titles[0]) if titles else "",
        order=fields.parse_order(orders[-1]) if orders else [],
        repairs=tune.repairs,
    )


class Voices:
    """The voices of one tune by their ids, in the order in which they are first named."""

    def __init__(self, header: list[Line], trust_in_major: float) -> None:
        self._trust_in_major = trust_in_major
        self._header = header
        self._voices: dict[str, Voice] = {}
        self._current: Voice | None = None
        self._opening_fields: list[Line] = []
        """Those between the header and the first voice or music. They speak to every voice."""
        self._staves = ""
        for line in header:
            if line.field == "V":
                self._declare(line.text)
            self._note_staves(line)

    def take(self, line: Line) -> None:
        """Takes the next line of the body."""
        if line.field != MUSIC:
            self._field(line)
            return
        for is_field, tokens in groupby(tokens_of(line.text), lambda one: one.kind is Kind.FIELD):
            if is_field:
                for token in tokens:
                    self._field(Line(line.number, token.text[1], token.text[3:-1].strip()))
            else:
                self._voice().take_tokens(tokens)
        if self._current:
            self._current.end_line()

    def parts(self) -> list[Part]:
        """The finished voices. Those that share a staff share its lyrics."""
        for staff in re.findall(r"\(([^()]*)\)", self._staves):
            sharing = [self._voices[name].part for name in staff.split() if name in self._voices]
            for part in sharing:
                part.syllables = max(other.syllables for other in sharing)
        return [voice.finish() for voice in self._voices.values()]

    def _field(self, line: Line) -> None:
        self._note_staves(line)
        if line.field == "V":
            self._current = self._declare(line.text)
        elif line.field == "w":
            self._voice().part.syllables += sum(map(is_syllable, re.split(r"[\s-]+", line.text)))
        elif self._current and line.field != "P":
            self._current.take_field(line.field, line.text)
        else:
            if not self._current:
                self._opening_fields.append(line)
            for voice in self._voices.values():
                voice.take_field(line.field, line.text)

    def _note_staves(self, line: Line) -> None:
        if line.field == "I" and line.text.startswith(("score", "staves")):
            self._staves = line.text

    def _voice(self) -> Voice:
        """Music that comes before any V field belongs to the first voice."""
        if not self._current:
            self._current = next(iter(self._voices.values()), None) or self._declare(_FIRST_VOICE)
        return self._current

    def _declare(self, text: str) -> Voice:
        """Takes a V field, such as `T1 name="Tenor" clef=treble-8`."""
        identifier, _, properties = " ".join(text.split()).partition(" ")
        if identifier not in self._voices:
            if len(self._voices) == _MOST_VOICES:
                raise UserError(f"It has more than {_MOST_VOICES} voices.")
            self._voices[identifier] = self._new_voice(identifier)
        voice = self._voices[identifier]
        name = re.search(r'\b(?:name|nm)=(?:"([^"]*)"|(\S+))', properties)
        if name:
            voice.part.name = f"{identifier} {name[1] or name[2] or ''}".strip()
        if properties:
            voice.take_field("V", properties)
        return voice

    def _new_voice(self, identifier: str) -> Voice:
        """The header's fields hold in any order, though a tempo may count the note length."""
        voice = Voice(self._trust_in_major)
        voice.part.name = identifier
        for wanted in ("M", "L", "QUIK"):
            for line in self._header:
                if line.field in wanted:
                    with at(f"Line {line.number}"):
                        voice.take_field(line.field, line.text)
            if wanted == "M":
                voice.rhythm.unit = fields.default_unit(voice.meter)
        for line in self._opening_fields:
            voice.take_field(line.field, line.text)
        return voice
