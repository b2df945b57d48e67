"""Opens a MusicXML file, within limits, and finds its parts and title."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from melodyfw import Melody, UserError
from melodyfw.errors import NotMusic
from melodyfw.plugins import File
from melodyfw_formats.musicxml.staves import PartReader
from melodyfw_formats.musicxml.write import SOFTWARE
from melodyfw_formats.notation.measures import MOST_BYTES, Score, check_size
from melodyfw_formats.notation.performance import melody_of
from melodyfw_formats.options import ScoreOptions

_CONTAINER = "META-INF/container.xml"


def read(file: File, options: ScoreOptions) -> Iterator[Melody]:
    """The melody of a plain or compressed score."""
    data = _unzipped(file.data) if zipfile.is_zipfile(io.BytesIO(file.data)) else file.data
    if file.suffix == ".xml" and b"score-" not in data[:4000].replace(b"\0", b""):
        raise NotMusic("It is XML, but not MusicXML.")
    root = _parsed(data)
    is_ours = root.findtext("identification/encoding/software") == SOFTWARE
    names = {part.get("id"): _part_name(part) for part in root.iter("score-part")}
    parts = []
    for identifier, measures in _measures_by_part(root):
        parts += PartReader(major_is_meant=is_ours).staves(measures, names.get(identifier, ""))
    title = root.findtext("work/work-title") or root.findtext("movement-title") or ""
    yield melody_of(Score(parts, title.strip()), options)


def _part_name(part: Element) -> str:
    name = part.findtext("part-name") or part.findtext("score-instrument/instrument-name") or ""
    return " ".join(name.split())


def _measures_by_part(root: Element) -> list[tuple[str | None, list[Element]]]:
    """A score holds bars within parts or, if it is timewise, parts within bars."""
    if root.tag == "score-partwise":
        return [(part.get("id"), part.findall("measure")) for part in root.iterfind("part")]
    if root.tag != "score-timewise":
        raise UserError(f"Its root is <{root.tag[:40]}>, and not that of a MusicXML score.")
    by_part = defaultdict(list)
    for measure in root.iterfind("measure"):
        for part in measure.iterfind("part"):
            by_part[part.get("id")].append(part)
            part.attrib = measure.attrib
    return list(by_part.items())


def _parsed(data: bytes) -> Element:
    check_size(data)
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise UserError("It defines XML entities, which MusicXML has no use for.")
    try:
        return ElementTree.fromstring(data.lstrip(b" \r\n\t"))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UserError(f"It is not well-formed XML: {error}.") from None


def _unzipped(data: bytes) -> bytes:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        return _member(archive, _score_name(archive))
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"The archive is damaged or holds no score ({error}).") from None


def _score_name(archive: zipfile.ZipFile) -> str:
    """The container names the score. If it is broken, an archive with one score is still clear."""
    names = archive.namelist()
    if _CONTAINER in names:
        with suppress(UserError):
            for entry in _parsed(_member(archive, _CONTAINER)).iterfind(".//{*}rootfile"):
                if entry.get("full-path") in names:
                    return entry.attrib["full-path"]
    scores = [
        name
        for name in names
        if name.lower().endswith((".xml", ".musicxml"))
        and not name.upper().startswith(("META-INF", "__MACOSX"))
    ]
    if len(scores) != 1:
        raise UserError(f"The archive holds {len(scores)} scores, and no container that names one.")
    return scores[0]


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UserError("It is not compressed with deflate, as MusicXML requires.")
    with archive.open(name) as stream:
        return stream.read(MOST_BYTES + 1)
