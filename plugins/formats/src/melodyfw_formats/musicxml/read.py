"""Opens MusicXML and kern files, within limits, and has music21 parse them."""

import io
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from typing import Any
from xml.etree import ElementTree

from attrs import evolve

from melodyfw import File, Melody, NotMusic, UserError
from melodyfw_formats.musicxml.write import SOFTWARE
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
    yield from _melodies(parse, options, key_is_stated=ours)


def read_kern(file: File, options: ScoreOptions) -> Iterator[Melody]:
    if "**kern" not in file.text:
        raise UserError("It has no **kern spine.")
    _check_size(file.data)

    def parse() -> Any:
        from music21 import converter

        return converter.parseData("\n".join(file.text.splitlines()), format="humdrum")

    yield from _melodies(parse, options, key_is_stated=True)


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
