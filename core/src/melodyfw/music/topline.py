"""Reduces notes that sound together to one line."""

from collections.abc import Iterable

from melodyfw.errors import counted
from melodyfw.music.melody import Note


def top_line(notes: Iterable[Note]) -> tuple[list[Note], tuple[str, ...]]:
    """The highest voice, and what was changed to get it.

    Of notes that begin together the highest stays. A note is left out if a higher one sounds
    through most of it; otherwise it cuts the earlier note short, as in legato playing.
    """
    line: list[Note] = []
    dropped = shortened = 0
    for note in sorted(notes, key=lambda note: (note.onset, -note.pitch, -note.duration)):
        if line and (held := line[-1]).onset + held.duration > note.onset:
            covered = held.pitch > note.pitch and held.end - note.onset > 0.75 * note.duration
            if covered or held.onset == note.onset:
                dropped += 1
                continue
            line[-1] = held._replace(duration=note.onset - held.onset)
            shortened += 1
        line.append(note)
    repairs = {
        f"kept the top line, leaving out {counted(dropped, 'lower note')}": dropped,
        f"shortened {counted(shortened, 'note')} that overlapped the next": shortened,
    }
    return line, tuple(text for text, count in repairs.items() if count)
