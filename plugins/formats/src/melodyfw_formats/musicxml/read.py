"""Opens MusicXML and kern files, within limits, and has music21 parse them."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from typing import Any
from xml.etree import ElementTree

from attrs import evolve

from melodyfw import File, Key, Melody, NotMusic, UserError
from melodyfw_formats.musicxml.write import SOFTWARE
from melodyfw_formats.notation.repeats import MOST_NOTES
from melodyfw_formats.options import ScoreOptions

MOST_BYTES = 20_000_000


def read(file: File, options: ScoreOptions) -> Iterator[Melody]:
    data = _unzipped(file.data) if zipfile.is_zipfile(io.BytesIO(file.data)) else file.data
    if file.suffix == ".xml" and b"score-" not in data[:4000].replace(b"\0", b""):
        raise NotMusic("It is XML, but not MusicXML.")
    root = _parsed(data)
    if root.tag != "score-partwise":
        raise UserError(f"Its root is <{root.tag[:40]}>. Export it as partwise MusicXML.")

    def parse() -> Any:
        from music21.musicxml.xmlToM21 import MusicXMLImporter

        importer = MusicXMLImporter()
        importer.xmlRootToScore(root, importer.stream)  # parts with two staves go only there
        return importer.stream

    ours = root.findtext("identification/encoding/software") == SOFTWARE
    cues = root.findall("part/measure/note[cue]/pitch")
    for pitch in cues:  # a cue shows another player's notes, and is silent
        pitch.clear()
        pitch.tag = "rest"
    for melody in _melodies(parse, options, key_is_stated=ours):
        yield evolve(melody, repairs=melody.repairs + ("left out cue notes",) * bool(cues))


def read_kern(file: File, options: ScoreOptions) -> Iterator[Melody]:
    if "**kern" not in file.text:
        raise UserError("It has no **kern spine.")
    _check_size(file.data)
    lines = _in_playing_order(file.text.splitlines()) if options.repeats else file.text.splitlines()

    def parse() -> Any:
        from music21 import converter

        return converter.parseData("\n".join(lines), format="humdrum")

    modal = re.search(r"(?m)(?:^|\t)\*([A-Ga-g][#-]?):([a-z]{3})", file.text)  # unknown to music21
    for melody in _melodies(parse, options, key_is_stated=True):
        key = Key.parse(f"{modal[1].replace('-', 'b')} {modal[2]}") if modal else melody.key
        yield evolve(melody, key=key, key_estimated=melody.key_estimated and not modal)


def _in_playing_order(lines: list[str]) -> list[str]:
    """Follows kern's expansion list, such as *>[A,A1,A,A2], in place of its repeat signs."""
    order = next((line.split("\t")[0][3:-1] for line in lines if line.startswith("*>[")), "")
    sections: dict[str, list[str]] = {"": []}
    section, closing = sections[""], list[str]()
    for line in lines:
        if line.startswith("*-") or closing:
            closing.append(line)
        elif label := re.match(r"\*>([^\[\t]+)(\t|$)", line):
            section = sections.setdefault(label[1], [])
        elif not line.startswith("*>"):
            section.append(line.replace(":", "") if line.startswith("=") else line)
    names = ["", *order.split(",")]
    if not order or not {*names} <= sections.keys():
        return lines
    if sum(len(sections[name]) for name in names) > MOST_NOTES:
        raise UserError(
            f"With its repeats played out, it passes the limit of {MOST_NOTES:,} lines."
        )
    return [*(line for name in names for line in sections[name]), *closing]


def _melodies(
    parse: Callable[[], Any], options: ScoreOptions, key_is_stated: bool
) -> Iterator[Melody]:
    from melodyfw_formats.musicxml.score import melody_of

    with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()) as complaints:
        try:
            parsed = parse()
        except Exception as error:
            raise UserError(f"It breaks its format's rules: {str(error)[:200]}") from None
    if "Error in parsing event" in complaints.getvalue():  # music21 would just drop the note
        raise UserError(" ".join(complaints.getvalue().split("WARNING:")[1].split())[:200])
    for number, score in enumerate(getattr(parsed, "scores", [parsed]), 1):
        yield evolve(melody_of(score, options, key_is_stated), source=f"piece {number}")


def _check_size(data: bytes) -> None:
    if len(data) > MOST_BYTES:
        raise UserError(f"It unpacks to more than the limit for a score, {MOST_BYTES:,} bytes.")


def _parsed(data: bytes) -> ElementTree.Element:
    _check_size(data)
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise UserError("It defines XML entities, which MusicXML has no use for.")
    try:
        return ElementTree.fromstring(data.lstrip(b" \r\n\t"))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UserError(f"It is not well-formed XML: {error}.") from None


def _unzipped(data: bytes) -> bytes:
    def member(name: str) -> bytes:
        if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UserError("It is not compressed with deflate, as MusicXML requires.")
        with archive.open(name) as stream:
            return stream.read(MOST_BYTES + 1)

    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        names = [name for name in archive.namelist() if name.endswith((".xml", ".musicxml"))]
        if "META-INF/container.xml" in names:
            listed = _parsed(member("META-INF/container.xml")).findall(".//{*}rootfile")
            names = [entry.get("full-path", "") for entry in listed]
        return member(names[0])
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"The archive is damaged or holds no score ({error}).") from None
