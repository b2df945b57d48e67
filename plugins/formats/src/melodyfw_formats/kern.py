"""Reads Humdrum's **kern, in which each column is a voice and time runs down the page."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import groupby

from attrs import define, evolve

from melodyfw import File, Key, Melody, Meter, UserError, at, excerpt, parse_tempo, pitch_class
from melodyfw_formats.notation.measures import Measure, Time, Written, ticks
from melodyfw_formats.notation.parts import Part, check_size, melody_of
from melodyfw_formats.notation.repeats import MOST_NOTES
from melodyfw_formats.options import ScoreOptions

_MOST_SPINES = 256


@define
class Voice:
    """A column. `part` is None where it holds something else, such as words."""

    part: Part | None
    now: Time = 0
    """Within the bar."""


def read(file: File, options: ScoreOptions) -> Iterator[Melody]:
    if "**kern" not in file.text:
        raise UserError("It has no **kern spine.")
    check_size(file.data)
    for number, lines in enumerate(_pieces(file.text), 1):
        score = Score()
        for place, line in _in_playing_order(lines) if options.repeats else lines:
            with at(f"Line {place}"):
                score.take(line)
        if score.parts:
            melody = melody_of(score.parts[::-1], options, score.title, score.tempo)
            yield evolve(melody, source=f"piece {number}")


Lines = list[tuple[int, str]]


def _pieces(text: str) -> list[Lines]:
    """A piece ends when all its spines do. Comments go with the next one, or else with the last."""
    pieces: list[Lines] = [[]]
    for place, line in enumerate(text.splitlines(), 1):
        if line := line.strip():
            pieces[-1].append((place, line))
            pieces += [[]] if set(line.split()) == {"*-"} else []
    if len(pieces) > 1 and not any(line.startswith("**") for _, line in pieces[-1]):
        pieces[-2].extend(pieces.pop())
    return pieces


def _in_playing_order(lines: Lines) -> Lines:
    """Follows an expansion list, such as *>[A,A1,A,A2], in place of the repeat signs."""
    order = next((line.split("\t")[0][3:-1] for _, line in lines if line.startswith("*>[")), "")
    sections: dict[str, Lines] = {"": []}
    section, closing = sections[""], Lines()
    for place, line in lines:
        if set(line.split()) == {"*-"} or closing:
            closing.append((place, line))
        elif label := re.match(r"\*>([^\[\t]+)(\t|$)", line):
            section = sections.setdefault(label[1], [(place, line)])
        elif not line.startswith("*>"):
            section.append((place, line.replace(":", "") if line.startswith("=") else line))
    names = ["", *order.split(",")]
    if not order or not {*names} <= sections.keys():
        return lines
    if sum(len(sections[name]) for name in names) > MOST_NOTES:
        raise UserError(
            f"With its repeats played out, it passes the limit of {MOST_NOTES:,} lines."
        )
    return [*(line for name in names for line in sections[name]), *closing]


class Score:
    def __init__(self) -> None:
        self.parts: list[Part] = []
        """From the lowest, as kern has them."""
        self.voices: list[Voice] = []
        self.signatures: dict[int, int] = {}
        self.coming: dict[int, Meter] = {}
        """For a part, a metre that was stated just before its bar line."""
        self.sections: dict[str, list[Measure]] = {}
        """The metre and key of each part, where a section first began."""
        self.title = ""
        self.tempo: float | None = None

    def take(self, line: str) -> None:
        if line.startswith("!"):
            if title := re.match(r"!!!OTL[^:]*:\s*(.*)", line):
                self.title = self.title or title[1]
            return
        if line.startswith("*>"):
            opened = [part.measures[-1] for part in self.parts]
            first = self.sections.setdefault(line.split()[0], [evolve(bar) for bar in opened])
            for part, bar, then in zip(self.parts, opened, first, strict=False):
                if not bar.length:
                    bar.meter, bar.key = then.meter or bar.meter, then.key or bar.key
                elif then.meter and then.meter != bar.meter:
                    self.coming[id(part)] = then.meter
            return
        tokens = re.split(r" *\t[\t ]*", line)
        if not self.voices and line.startswith("**"):
            self.voices = [Voice(None) for _ in tokens]
        if len(tokens) != len(self.voices) or len(tokens) > _MOST_SPINES:
            raise UserError(
                f"It has {len(tokens)} columns where {len(self.voices)} spines are open. Separate "
                f"them with tabs; the limit is {_MOST_SPINES}."
            )
        if line[0] == "*":
            self._interpret(tokens)
        elif line[0] == "=":
            self._bar_line(tokens)
        else:
            for voice, token in zip(self.voices, tokens, strict=True):
                if voice.part and token != ".":
                    _play(voice, voice.part, token)

    def _bar_line(self, tokens: list[str]) -> None:
        signs = {id(voice.part): token for voice, token in zip(self.voices, tokens, strict=True)}
        # If a voice has just filled the bar, what another holds beyond it belongs to the next.
        meters = ((one.part.measures[-1].meter, one.now) for one in self.voices if one.part)
        full = next((now for meter, now in meters if meter and now == meter.bar), 0)
        for part in self.parts:
            sign, last = signs.get(id(part), ""), part.measures[-1]
            last.length = min(last.length, full) if full else last.length
            if last.length:
                part.measures.append(Measure(self.coming.pop(id(part), last.meter), last.key))
            if re.search(r":[|!]", sign) and len(part.measures) > 1:
                part.measures[-2].times = 2
            part.measures[-1].opens |= bool(re.search(r"[|!]:", sign))
        for voice in self.voices:
            voice.now = max(voice.now - full, 0) if full else 0
            if voice.part:
                voice.part.measures[-1].length = max(voice.part.measures[-1].length, voice.now)

    def _interpret(self, tokens: list[str]) -> None:
        for voice, token in zip(self.voices, tokens, strict=True):
            if token == "**kern":
                first = self.parts[0].measures if self.parts else [Measure()]
                self.parts.append(part := Part(measures=[evolve(bar, notes=[]) for bar in first]))
                voice.part = part
            elif voice.part:
                with suppress(UserError):  # free time, and the like
                    self._state(voice.part, token)
        if len(swapped := [place for place, token in enumerate(tokens) if token == "*x"]) == 2:
            one, other = swapped
            self.voices[one], self.voices[other] = self.voices[other], self.voices[one]
        voices = []
        for token, run in groupby(zip(tokens, self.voices, strict=True), lambda pair: pair[0]):
            for _, voice in [*run][: {"*v": 1, "*-": 0}.get(token)]:
                more = {"*^": [evolve(voice)], "*+": [Voice(None, voice.now)]}
                voices += [voice, *more.get(token, [])]
        self.voices = voices

    def _state(self, part: Part, token: str) -> None:
        bar = part.measures[-1]
        if token.startswith("*MM"):
            self.tempo = self.tempo or parse_tempo(token[3:])
        elif token.startswith("*M"):
            if bar.meter and bar.length:
                self.coming[id(part)] = Meter.parse(token[2:])
            else:
                bar.meter = Meter.parse(token[2:])
        elif token.startswith('*I"') or (re.fullmatch(r"\*I[a-z]+", token) and not part.name):
            part.name = token[2:].lstrip('"')
        elif token.startswith("*k["):
            sharps = token.count("#") - token.count("-")
            change = sharps - self.signatures.get(id(part), sharps)
            self.signatures[id(part)] = sharps
            if not bar.key or part.trust_in_major is not None:
                bar.key = Key.from_signature(sharps)
            elif len(part.measures) > 1 and part.measures[-2].key is bar.key:  # not named anew
                bar.key = bar.key.transposed(7 * change)
        elif named := re.fullmatch(r"\*([A-Ga-g][#-]?):([a-z]{3})?", token):
            mode = named[2] or ("minor" if named[1][0].islower() else "major")
            bar.key = Key.parse(f"{named[1].capitalize().replace('-', 'b')} {mode}")
            part.trust_in_major = None


def _play(voice: Voice, part: Part, token: str) -> None:
    """The notes of a chord are apart by spaces. The first gives its length to any with none."""
    bar, first = part.measures[-1], None
    for text in token.split():
        pitch, length, tied = _event(text)
        if length is None and (length := first) is None:
            raise UserError(f"{excerpt(text)} has no duration.")
        first = length if first is None else first
        if not length:
            part.repairs.append("left out grace notes")
        elif pitch is not None:
            bar.notes.append(Written(pitch, voice.now, length, tied, not {"]", "_"} & {*text}))
    voice.now += first or 0
    bar.length = max(bar.length, voice.now)


@lru_cache(maxsize=4096)
def _event(text: str) -> tuple[int | None, Time | None, bool]:
    """The pitch (None for a rest), the length (0 for a grace note), and whether it is tied."""
    name, rhythm = re.search(r"([a-gA-G])\1*", text), re.search(r"(\d+)(?:%(\d+))?", text, re.ASCII)
    if (not name and "r" not in text) or len(text) > 60:
        raise UserError(f"{excerpt(text)} is neither a note nor a rest.")
    pitch, length = None, None
    if name and "r" not in text:
        octave = 4 + len(name[0]) if name[1].islower() else 5 - len(name[0])
        pitch = 12 * octave + pitch_class(name[1].upper()) + text.count("#") - text.count("-")
    if "q" in text.lower():
        length = ticks(0, 1)
    elif rhythm:  # a part of a whole note; but 0 is two of them, and 00 four
        wholes, parts = (
            (int(rhythm[2] or 1), int(rhythm[1])) if int(rhythm[1]) else (2 ** len(rhythm[1]), 1)
        )
        dots = text.count(".")
        length = ticks(4 * wholes * (2 ** (dots + 1) - 1), parts * 2**dots)
    return pitch, length, "[" in text or "_" in text
