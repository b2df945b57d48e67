"""What `melodyfw inspect` shows."""

import re
from collections import Counter
from typing import Any

from rich.console import Group, RenderableType

from melodyfw.display import facts, plain, table
from melodyfw.errors import counted
from melodyfw.files.corpus import Reading
from melodyfw.files.plain_data import plain_data
from melodyfw.files.text import format_notes
from melodyfw.music.melody import Melody

_IN_FULL, _LISTED = 5, 30


def reading_json(reading: Reading) -> dict[str, Any]:
    melodies = [
        {**plain_data(melody), "source": melody.source, "repairs": melody.repairs}
        for melody in reading.melodies
    ]
    skipped, ignored = (
        [item._asdict() for item in items] for items in (reading.skipped, reading.ignored)
    )
    return {"melodies": melodies, "skipped": skipped, "ignored": ignored}


def show_reading(reading: Reading) -> RenderableType:
    melodies, parts = reading.melodies, list[RenderableType]()
    if len(melodies) <= _IN_FULL:
        parts += [part for melody in melodies for part in (_in_full(melody), "")]
    else:
        rows = [
            (tune.name, _key(tune), tune.meter or "-", len(tune.notes), len(tune.chords))
            for tune in melodies[:_LISTED]
        ]
        parts.append(table(["name", "key", "metre", "notes", "chords"], rows, words=3))
        if len(melodies) > _LISTED:
            parts.append(f"and {len(melodies) - _LISTED:,} more; --json gives every one in full.")
        kinds = Counter(
            _kind(repair)
            for index in melodies.header_index
            for repair in melodies.headers[index].repairs
        )
        repairs = [(kind, f"{count:,}") for kind, count in kinds.most_common(12)]
        parts += ["", table(["repair", "tunes"], repairs), ""] if repairs else [""]
    parts += [plain(f"Skipped {source}: {reason}") for source, reason in reading.skipped]
    total = f"Read {counted(len(melodies), 'melody')} with {counted(len(melodies.pitches), 'note')}"
    total += f"; skipped {len(reading.skipped):,}"
    if reading.ignored:
        total += f"; ignored {counted(len(reading.ignored), 'file')} with no music"
    return Group(*parts, plain(f"{total}.", "bold"))


def _kind(repair: str) -> str:
    """A repair without its particulars."""
    general = re.sub(
        r"(?<=[a-z]), (?!channel).*| \(.*?\)", "", re.sub(r"\d(?:[\d,.]*\d)?", "N", repair)
    )
    return re.sub(r"\b(note|onset|part)\b(?! N)", r"\1s", general)


def _key(melody: Melody) -> str:
    return f"{melody.key}{' (estimated)' if melody.key_estimated else ''}"


def _in_full(melody: Melody) -> RenderableType:
    notes = format_notes(melody)
    opening = notes if len(notes) < 220 else f"{notes[:220].rpartition(' ')[0]} ..."
    sizes = f"{counted(len(melody.notes), 'note')}, {counted(len(melody.chords), 'chord')}"
    tempo = f", {melody.tempo:g} quarter notes a minute" if melody.tempo else ""
    rows = [("Name", melody.name), ("Source", melody.source), ("Key", _key(melody))]
    rows += [
        ("Metre", f"{melody.meter or 'not stated'}{tempo}"),
        ("Holds", sizes),
        ("Notes", opening),
    ]
    return facts([*rows, *(("Repair", repair) for repair in melody.repairs)])
