"""Splits a tune book into tunes, and sorts each tune's lines into fields, music and prose.

The format is defined by the ABC standard 2.1. People's files stray from it in common ways, which
are named where they are met.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from melodyfw import UserError
from melodyfw.files.repairs import doubtful

MOST_CHARACTERS = 100_000
MUSIC = ""

_NEW_TUNE = re.compile(r"X ?:")
_FIELD = re.compile(r"[A-Za-z+]:(?![|:])")
_COMMENT = re.compile(r"(?<!\\)%.*")
_BOOK_FIELD = re.compile(r"[LMQU]:|(%%|I:)propagate")
_MOST_BOOK_FIELDS = 16
_QUOTED = re.compile(r'"[^"]*"|![^!|]*!|\+[^+|]*\+|\[\w:[^\]]*\]')
# ABC leaves the letters h to w free, and music hardly uses any but k, u and v.
_PROSE_LETTER = re.compile(r"[h-jl-tw]")
_MOST_PROSE_IN_MUSIC = 0.2  # as a share of a line's letters; English has about half
_MOST_WORDS_AMONG_BARS = 3
_CAPTION = re.compile(r"[^|]*[h-jl-tw][a-z]*:\s")  # as in "Last time: |GABc|"
_CUT_TOKEN = re.compile(r"[/,'\d]")
_MAIL_ESCAPE = re.compile(r"(?<==)3D|=20$")  # in tunes that came by e-mail, =3Dc is =c
_TYPOGRAPHY = str.maketrans({"“": '"', "”": '"', "’": "'", "‘": "'"})


class Line(NamedTuple):
    """A field such as K with its value, or a line of `MUSIC`. Directives count as I fields."""

    number: int
    field: str
    text: str


class Tune(NamedTuple):
    """The header ends with the first K field."""

    header: list[Line]
    body: list[Line]
    repairs: list[str]


RawLines = list[tuple[int, str]]


def split_book(text: str) -> Iterator[tuple[str, RawLines]]:
    """Each tune's place and numbered lines, after the fields that the book gives for them all."""
    lines = list(enumerate((line.strip() for line in text.splitlines()), 1))
    starts = _tune_starts(lines)
    preface = lines[: starts[0]] if starts else lines
    if any(line.startswith("K:") for _, line in preface):  # a tune typed without its X: line
        yield "line 1", preface
        preface = []
    shared = [(number, line) for number, line in preface if _BOOK_FIELD.match(line)]
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=False):
        number, first = lines[start]
        place = "".join(first.split())[:20] if _NEW_TUNE.match(first) else f"line {number}"
        yield place, shared[-_MOST_BOOK_FIELDS:] + lines[start:stop]


def _tune_starts(lines: RawLines) -> list[int]:
    """A tune begins at X:. Without one, it begins at a whole header that follows an empty line."""
    starts = []
    has_key = False
    paragraph: int | None = None
    fields: set[str] = set()
    for place, (_, line) in enumerate(lines):
        if not line:
            paragraph = place + 1 if has_key else None
            fields = set()
        elif _NEW_TUNE.match(line):
            starts.append(place)
            has_key = False
            paragraph = None
        elif line.startswith("K:"):
            if paragraph is not None and {"T:", "M:"} <= fields:
                starts.append(paragraph)
            has_key = True
            paragraph = None
        elif _FIELD.match(line):
            fields.add(line[:2])
        elif line[0] != "%":
            paragraph = None
    return starts


def sort_lines(raw_lines: RawLines) -> Tune:
    """The header and body of one tune, without comments and prose."""
    tune = Tune([], [], [])
    lines = _without_comments(raw_lines)
    double_spaced = _read_header(lines, tune)
    _read_body(lines, tune, double_spaced)
    if sum(len(line.text) for line in tune.body if line.field != "w") > MOST_CHARACTERS:
        raise UserError(f"It is longer than the limit for a tune, {MOST_CHARACTERS:,} characters.")
    return tune


def _without_comments(raw_lines: RawLines) -> Iterator[Line]:
    """An empty line is kept, as music with no text."""
    in_text_block = False
    for number, line in raw_lines:
        if line.startswith(("%%begin", "%%end")):
            in_text_block = line.startswith("%%begin")
        elif in_text_block:
            continue
        elif line.startswith("%%"):
            yield Line(number, "I", _COMMENT.sub("", line[2:]).strip())
        elif _FIELD.match(line):
            yield Line(number, line[0], _COMMENT.sub("", line[2:]).strip())
        elif not line.startswith("%"):
            music = _COMMENT.sub("", line).rstrip().translate(_TYPOGRAPHY)
            yield Line(number, MUSIC, _MAIL_ESCAPE.sub("", music))


def _read_header(lines: Iterator[Line], tune: Tune) -> bool:
    """Reads up to the K field, and says whether empty lines came between the fields."""
    double_spaced = False
    for line in lines:
        if line.field != MUSIC:
            tune.header.append(line)
        elif not line.text:
            double_spaced = True
        elif "|" in line.text and re.search("[A-Ga-g]", line.text) and not _is_prose(line.text):
            raise UserError(
                f"Line {line.number} has music before any K: line. Put the key above it."
            )
        if line.field == "K":
            return double_spaced
    raise UserError("It has no K: line, which must give the key and end the header.")


def _read_body(lines: Iterator[Line], tune: Tune, double_spaced: bool) -> None:
    """By the standard, an empty line ends a tune. But people also leave one between its parts.

    So bars after an empty line go on with the tune, unless prose or a final bar line came first.
    """
    after_gap = False
    finished = False
    last_music = ""
    for line in lines:
        if line.field != MUSIC:
            if after_gap and line.field in "PV":
                finished = False
            if not finished:
                tune.body.append(line)
        elif not line.text:
            after_gap = bool(last_music)
            finished = finished or (last_music.endswith("|]") and not double_spaced)
        elif (
            finished or _is_prose(line.text) or (after_gap and not _may_go_on(line, double_spaced))
        ):
            finished = finished or after_gap
            tune.repairs.append(_ignored(line.text))
        else:
            double_spaced = double_spaced or after_gap
            after_gap = False
            _add_music(line, tune.body)
            last_music = line.text


def _may_go_on(line: Line, double_spaced: bool) -> bool:
    return "|" in line.text or (double_spaced and not _PROSE_LETTER.search(line.text))


def _ignored(text: str) -> str:
    if "|" in text and not _is_prose(text):
        return doubtful("ignored bars that an empty line parts from the end of the tune")
    return "ignored text after the tune"


def _add_music(line: Line, body: list[Line]) -> None:
    """Joins a line to the last if it was wrapped in the middle of a note, as mail programs do."""
    if _CUT_TOKEN.match(line.text):
        before = body[-1].text.rstrip("\\") if body and body[-1].field == MUSIC else ""
        if re.search(r"[A-Ga-gz/,'|]$", before):
            body[-1] = body[-1]._replace(text=before + line.text)
            return
    body.append(line)


def _is_prose(text: str) -> bool:
    if not _PROSE_LETTER.search(text):
        return False
    unquoted = _QUOTED.sub("", text)
    if _CAPTION.match(unquoted):
        return True
    words = [word for word in unquoted.split() if _PROSE_LETTER.search(word)]
    if "|" in unquoted and len(words) <= _MOST_WORDS_AMONG_BARS:
        return False
    letters = sum(map(str.isalpha, unquoted))
    return len(_PROSE_LETTER.findall(unquoted)) > _MOST_PROSE_IN_MUSIC * letters
