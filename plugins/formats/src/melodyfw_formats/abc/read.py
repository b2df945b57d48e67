"""Tune books: their tunes, voices and order of parts. abcnotes turns the music into tokens."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import abcnotes
from attrs import evolve

from melodyfw import File, Melody, Skipped, UserError, counted, excerpt, parse_tempo
from melodyfw_formats.abc.voice import Voice
from melodyfw_formats.notation.measures import Measure, choose_part, perform
from melodyfw_formats.notation.repeats import MOST_BARS, bounded, unfold
from melodyfw_formats.options import ScoreOptions

MOST_CHARACTERS = 100_000
_FIELD = re.compile(r"[A-Za-z+]:(?![|:])")
_PLAIN_GRACES = re.compile(r'("[^"\n]*")|\{[^{}^_="\n]*\}')
_ACCENTS = dict(zip("`'^~\"c", "\u0300\u0301\u0302\u0303\u0308\u0327", strict=True))

Lines = list[tuple[int, str]]


def read(file: File, options: ScoreOptions) -> Iterator[Melody | Skipped]:
    tunes = list(_tunes(file.text))
    if not tunes:
        raise UserError("It holds no ABC tune: one needs a K: line, in UTF-8 text.")
    for place, lines in tunes:
        try:
            yield evolve(_tune(lines, options), source=place)
        except UserError as error:
            yield Skipped(place, str(error))


def _tunes(text: str) -> Iterator[tuple[str, Lines]]:
    """Each tune's numbered lines, after the fields that the book gives for all of them."""
    lines = list(enumerate((line.strip() for line in text.splitlines()), 1))
    starts = [place for place, (_, line) in enumerate(lines) if re.match(r"X ?:", line)]
    preface = lines[: starts[0]] if starts else lines
    if any(line.startswith("K:") for _, line in preface):  # a tune typed without its X: line
        yield "line 1", preface
        preface = []
    shared = [(n, line) for n, line in preface if re.match(r"[LMQ]:|(%%|I:)propagate", line)]
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=False):
        yield "".join(lines[start][1].split())[:20], shared[-8:] + lines[start + 1 : stop]


def _prepared(lines: Lines) -> tuple[Lines, list[str]]:
    """Keeps from abcnotes what it would misread. Also says what was left out."""
    kept, repairs = list[tuple[int, str]](), []
    in_body = after_gap = in_text = False
    for number, line in lines:
        in_text = line.startswith("%%begin") or (in_text and not line.startswith("%%end"))
        after_gap = after_gap or (in_body and not line)
        line = line.replace("%%propagate", "I:propagate")
        line = abcnotes.strip_comment(line).rstrip()
        if in_text or not line:
            continue
        if _FIELD.match(line):
            in_body = in_body or line[0] == "K"
            if line[0] in "TIKLMPQV" or (line[0] == "Y" and not in_body):
                kept.append((number, line.replace("Y:", "P:", 1) if line[0] == "Y" else line))
        elif "|" in line and not in_body:
            raise UserError(f"Line {number} has music before any K: line. Put the key above it.")
        elif in_body and ("|" in line or not (after_gap or _is_prose(line))):
            if any(
                int(n[:3]) > 32
                for e in re.findall(r"[|\[:]([\d,-]+)", line)
                for n in re.findall(r"\d+", e)
            ):
                raise UserError(f"Line {number} has an ending numbered past 32.")
            # abcnotes counts grace notes into tuplets and broken rhythms.
            music = _PLAIN_GRACES.sub(
                r"\1", line.replace("“", '"').replace("”", '"').replace("’", "'")
            )
            music, unclosed = re.subn(r"(\[[\^_=A-Ga-g][\w^=,'/-]*)(\(\d)", r"\1]\2", music)
            kept.append((number, re.sub(r"(?<![).-])([).-]+)([<>]+)", r"\2\1", music)))
            repairs += ["closed a chord whose ] was missing"] * unclosed
            repairs += ["left out grace notes"] * ("{" in line)
        elif in_body:
            repairs.append("ignored text after the tune")
    if not in_body:
        raise UserError("It has no K: line, which must give the key and end the header.")
    return kept, repairs


def _is_prose(line: str) -> bool:
    """ABC leaves the letters h to t and w free, and music hardly ever uses them."""
    return bool(re.search(r"[h-tw]", re.sub(r'"[^"]*"|![^!]*!|\+[^+]*\+|\[\w:[^\]]*\]', "", line)))


def _tune(lines: Lines, options: ScoreOptions) -> Melody:
    lines, repairs = _prepared(lines)
    if sum(len(line) for _, line in lines) > MOST_CHARACTERS:
        raise UserError(f"It is longer than the limit for a tune, {MOST_CHARACTERS:,} characters.")
    try:
        tune = abcnotes.Tune(abc="\n".join(line for _, line in lines), strict=False)
    except (ValueError, LookupError, ArithmeticError) as error:
        raise UserError(f"A K:, M: or L: field cannot be read ({str(error)[:80]}).") from None
    numbers = [lines[place][0] for place in tune.body_lines]
    voices = _voices(tune)
    chosen, choice = choose_part(list(voices), options.part)
    name, tokens = list(voices.items())[chosen]
    voice = Voice(tune.header, [value for field, value in tune.fields if field == "voice"], name)
    for token in tokens:
        try:
            voice.take(token)
        except UserError as error:
            raise UserError(f"Line {numbers[token._line]}: {error}") from None
    parts = voice.finish()
    repairs += choice + voice.repairs
    if options.repeats:
        order, told = _order(tune.header.get("parts", ""), parts)
        played = bounded(measure for part in order for measure in unfold(part))
        repairs += told
    else:
        played = bounded(measure for _, part in parts for measure in part)
    return perform(played, repairs, _text(tune.title or ""), _tempo(voice.tempo, float(voice.unit)))


def _voices(tune: Any) -> dict[str, list[Any]]:
    """The tokens of each voice that has notes, by its id and name. Parts belong to all voices."""
    names: dict[str, str] = {}

    def declare(text: str) -> str:
        voice = (text.split() or [""])[0]
        given = re.search(r'\b(?:name|nm)=(?:"([^"]*)"|(\S+))', text)
        names[voice] = f"{voice} {given[1] or given[2]}" if given else names.get(voice, voice)
        return voice

    declared = [declare(value) for field, value in tune.fields if field == "voice"]
    current = declared[0] if declared else ""
    owners = []
    for token in tune.tokens:
        if isinstance(token, abcnotes.BodyField | abcnotes.InlineField):
            field, _, value = token._text.strip("[]").partition(":")
            current = declare(value) if field == "V" else current
            owners.append(None if field == "P" or (not current and field in "KLMQ") else current)
        else:
            owners.append(current)
    pairs = list(zip(owners, tune.tokens, strict=True))
    sung = dict.fromkeys(owner for owner, token in pairs if isinstance(token, abcnotes.Note))
    if len(sung) > 64:
        raise UserError("It has more than 64 voices.")
    ordered = [voice for voice in dict.fromkeys(["", *names]) if voice in sung] or [""]
    return {
        names.get(v, v): [token for owner, token in pairs if owner in (v, None)] for v in ordered
    }


def _order(
    text: str, parts: list[tuple[str, list[Measure]]]
) -> tuple[list[list[Measure]], list[str]]:
    """Follows an order such as A(BC)2. What comes before the first part is played once."""
    written = [measures for _, measures in parts]
    order = re.sub(r"[\s.]", "", text)
    for _ in range(100):
        match = re.search(r"\(([A-Z]*)\)(\d{0,9})(?!\d)|([A-Z])(\d{1,9})(?!\d)", order)
        if not match:
            break
        unit, times = match[1] or match[3] or "", int(match[2] or match[4] or 1)
        if len(order) + len(unit) * times > MOST_BARS:
            raise UserError(
                f"The order of parts {excerpt(text)} passes the limit of {MOST_BARS:,}."
            )
        order = order[: match.start()] + unit * times + order[match.end() :]
    by_name: dict[str, list[Measure]] = {}
    for name, measures in parts:
        by_name.setdefault(name, []).extend(measures)
    if order and "" in by_name and order[0] not in by_name:  # the first part went unlabelled
        by_name[order[0]] = by_name.pop("")
    if not order or not {*order} <= by_name.keys():
        return written, [f"played the parts as written, not as {excerpt(text)}"] * bool(order)
    unused = by_name.keys() - {*order, ""}
    told = [f"left out {counted(len(unused), 'part')} that the order does not name"] * bool(unused)
    return [by_name.get("", []), *(by_name[name] for name in order)], told


def _text(escaped: str) -> str:
    """Undoes ABC's backslashes, as in \\'e and \\%."""
    pattern = r"""\\([%&\\])|\\([`'^~"c])([A-Za-z])"""
    text = re.sub(pattern, lambda match: match[1] or match[3] + _ACCENTS[match[2]], escaped)
    return unicodedata.normalize("NFC", text)


def _tempo(text: str, unit: float) -> float | None:
    """An old-style Q:120 counts the default note length."""
    with suppress(ValueError, ZeroDivisionError):
        beat, count, _ = abcnotes.parse_tempo(text)
        if count:
            return parse_tempo(f"{count * 4 * (beat[0] / beat[1] if beat else unit):.2f}")
    return None
