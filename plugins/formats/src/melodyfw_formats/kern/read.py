"""Reads a kern file line by line, and follows its spines as they split, join and end."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from attrs import define, evolve

from melodyfw import Melody, UserError
from melodyfw.plugins import File
from melodyfw_formats.kern.staff import Staff
from melodyfw_formats.notation.measures import Measure, Score, Time, check_size
from melodyfw_formats.notation.parts import is_syllable
from melodyfw_formats.notation.performance import melody_of
from melodyfw_formats.notation.signs import signs_in
from melodyfw_formats.options import ScoreOptions

_MOST_SPINES = 256
_LYRICS = ("**text", "**silbe")

Lines = list[tuple[int, str]]


def read(file: File, options: ScoreOptions) -> Iterator[Melody]:
    """The melody of each piece in the file."""
    if "**kern" not in file.text:
        raise UserError("It has no **kern spine.")
    check_size(file.data)
    for number, lines in enumerate(_pieces(file.text), 1):
        piece = Piece()
        for place, line in lines:
            try:
                piece.take(line)
            except UserError as error:
                raise UserError(f"Line {place}: {error}") from None
        if piece.staves:
            yield evolve(melody_of(piece.score(), options), source=f"piece {number}")


def _pieces(text: str) -> list[Lines]:
    """A piece ends when all its spines do. Comments go with the next one, or else with the last."""
    pieces: list[Lines] = [[]]
    for place, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line:
            pieces[-1].append((place, line))
        if line.startswith("*-") and set(line.split()) == {"*-"}:
            pieces.append([])
    if len(pieces) > 1 and not any(line.startswith("**") for _, line in pieces[-1]):
        pieces[-2].extend(pieces.pop())
    return pieces


@define
class Spine:
    """A column: a voice of a staff, the words to one, or something else."""

    staff: Staff | None = None
    sung_to: Staff | None = None
    now: Time = 0
    """Within the bar."""


class Piece:
    """The state of a piece, as far as it has been read."""

    def __init__(self) -> None:
        self.staves: list[Staff] = []
        """From the lowest, as kern has them."""
        self.spines: list[Spine] = []
        self.title = ""
        self.order: list[str] = []

    def take(self, line: str) -> None:
        """Takes the next line that is not empty."""
        if line.startswith("!"):
            self._comment(line)
            return
        if line.startswith("*>"):
            self._section(line.split("\t")[0][2:])
            return
        tokens = re.split(r" *\t[\t ]*", line)
        if not self.spines and line.startswith("**"):
            self.spines = [Spine() for _ in tokens]
        if len(tokens) != len(self.spines) or len(tokens) > _MOST_SPINES:
            raise UserError(
                f"It has {len(tokens)} columns where {len(self.spines)} spines are open. Separate "
                f"them with tabs; the limit is {_MOST_SPINES}."
            )
        if line[0] == "*":
            self._interpret(tokens)
            self._rearrange(tokens)
        elif line[0] == "=":
            self._bar_line(tokens)
        else:
            self._data(tokens)

    def score(self) -> Score:
        """An expansion list, such as *>[A,A1,A,A2], takes the place of the repeat signs."""
        parts = [staff.part for staff in reversed(self.staves)]
        measures = [measure for part in parts for measure in part.measures]
        if self.order and set(self.order) <= {measure.label for measure in measures}:
            for measure in measures:
                measure.times = 0
        return Score(parts, self.title, self.order)

    def _comment(self, line: str) -> None:
        title = re.match(r"!!!OTL[^:]*:\s*(.*)", line)
        if title and not self.title:
            self.title = title[1]
        for text in re.findall(r"!LO:TX\S*?:t=([^:\t]*)", line):  # words printed in the score
            for staff in self.staves if len(text) > 1 else ():
                staff.bar.signs += [(staff.bar.length, sign) for sign in signs_in(text)]

    def _section(self, text: str) -> None:
        if text.startswith("["):
            self.order = self.order or [label.strip() for label in text.strip("[]").split(",")]
        elif "[" not in text:  # that would be another list, such as norep[A,A2]
            self._bar_line(["="] * len(self.spines))
            for staff in self.staves:
                staff.bar.label = text

    def _data(self, tokens: list[str]) -> None:
        for spine, token in zip(self.spines, tokens, strict=True):
            if token == ".":
                continue
            if spine.staff:
                spine.now += spine.staff.play(token, spine.now)
            elif spine.sung_to and is_syllable(token):
                spine.sung_to.part.syllables += 1

    def _bar_line(self, tokens: list[str]) -> None:
        """If one voice has just filled the bar, what another holds beyond it is in the next."""
        voices = [(spine, spine.staff) for spine in self.spines if spine.staff]
        full: Time = 0
        for spine, staff in voices:
            if staff.bar.meter and spine.now == staff.bar.meter.bar:
                full = spine.now
                break
        longest = max((staff.bar.length for staff in self.staves), default=0)
        signs = {spine.staff: token for spine, token in zip(self.spines, tokens, strict=True)}
        for staff in self.staves:
            if staff not in signs:  # its spine has ended, or joined another
                staff.bar.length = longest
            if full:
                staff.bar.length = min(staff.bar.length, full)
            staff.bar_line(signs.get(staff, tokens[0] if tokens else "="))
        for spine, staff in voices:
            spine.now = max(spine.now - full, 0) if full else 0
            staff.bar.length = max(staff.bar.length, spine.now)

    def _interpret(self, tokens: list[str]) -> None:
        staff_on_the_left = None
        for spine, token in zip(self.spines, tokens, strict=True):
            if token == "**kern":
                spine.staff = self._new_staff()
            elif token in _LYRICS:
                spine.sung_to = staff_on_the_left
            elif spine.staff:
                with suppress(UserError):  # free time, and the like
                    spine.staff.interpret(token, spine.now)
            staff_on_the_left = spine.staff or staff_on_the_left

    def _new_staff(self) -> Staff:
        """One that enters late has rested until now."""
        staff = Staff()
        if self.staves:
            staff.part.measures = [_silent(bar) for bar in self.staves[0].part.measures]
        self.staves.append(staff)
        return staff

    def _rearrange(self, tokens: list[str]) -> None:
        """Exchanges (*x), splits (*^), adds (*+), joins (*v) and ends (*-) spines."""
        exchanged = [place for place, token in enumerate(tokens) if token == "*x"]
        if len(exchanged) == 2:
            left, right = exchanged
            self.spines.insert(left, self.spines.pop(right))
            self.spines.insert(right, self.spines.pop(left + 1))
        spines = []
        for token, pairs in groupby(zip(tokens, self.spines, strict=True), lambda pair: pair[0]):
            run = [spine for _, spine in pairs]
            if token == "*v":  # where two staves join, the higher one carries on
                spines.append(next(spine for spine in run if spine.staff is run[-1].staff))
                continue
            for spine in run if token != "*-" else ():
                spines.append(spine)
                if token == "*^":
                    spines.append(evolve(spine))
                elif token == "*+":
                    spines.append(Spine(now=spine.now))
        self.spines = spines


def _silent(bar: Measure) -> Measure:
    return evolve(bar, notes=[], chords=[], keys=list(bar.keys), signs=list(bar.signs))
