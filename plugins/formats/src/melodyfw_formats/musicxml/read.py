"""Opens a MusicXML file, within limits, and finds its parts, title and tempo."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from xml.etree import ElementTree

from melodyfw import File, Melody, NotMusic, UserError, parse_tempo
from melodyfw_formats.musicxml.staves import TYPES, Walk, number
from melodyfw_formats.musicxml.write import SOFTWARE
from melodyfw_formats.notation.parts import MOST_BYTES, check_size, melody_of
from melodyfw_formats.options import ScoreOptions


def read(file: File, options: ScoreOptions) -> Iterator[Melody]:
    data = _unzipped(file.data) if zipfile.is_zipfile(io.BytesIO(file.data)) else file.data
    if file.suffix == ".xml" and b"score-" not in data[:4000].replace(b"\0", b""):
        raise NotMusic("It is XML, but not MusicXML.")
    root = _parsed(data)
    if root.tag != "score-partwise":
        raise UserError(f"Its root is <{root.tag[:40]}>. Export it as partwise MusicXML.")

    ours = root.findtext("identification/encoding/software") == SOFTWARE
    names = {
        one.get("id"): " ".join(one.findtext("part-name", "").split())
        for one in root.iter("score-part")
    }
    parts = [
        one
        for part in root.iterfind("part")
        for one in Walk(ours).parts(part, names.get(part.get("id"), ""))
    ]
    title = root.findtext("work/work-title") or root.findtext("movement-title") or ""
    yield melody_of(parts, options, title.strip(), _tempo(root))


def _tempo(root: ElementTree.Element) -> float | None:
    """The first that is printed or played."""
    for mark in (mark for mark in root.iter() if mark.tag in ("metronome", "sound")):
        with suppress(UserError, KeyError):
            if mark.tag == "sound":
                return parse_tempo(f"{float(number(mark.get('tempo'), 'sound')):.2f}")
            beat = TYPES[mark.findtext("beat-unit", "")] * (
                2 - 0.5 ** len(mark.findall("beat-unit-dot"))
            )
            return parse_tempo(
                f"{float(beat * number(mark.findtext('per-minute'), 'per-minute')):.2f}"
            )
    return None


def _parsed(data: bytes) -> ElementTree.Element:
    check_size(data)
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
