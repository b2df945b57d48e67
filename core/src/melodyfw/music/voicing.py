"""Chord symbols as notes to play under a melody."""

from melodyfw.music.bars import bars_of
from melodyfw.music.chords import NO_CHORD, parse_chord
from melodyfw.music.melody import Melody, Note
from melodyfw.music.pitch import pitch_class


def voiced_chords(melody: Melody) -> list[Note]:
    """A bass below C3 and the chord just above it, struck anew in each bar."""
    if not melody.chords:
        return []
    end = max(melody.end, melody.chords[-1].onset + 1)
    names = {onset: name for name, onset in melody.chords}
    bars = list(bars_of(melody, end))
    times = sorted({*names, *(bar.start for bar in bars)})
    notes, name = [], NO_CHORD
    for start, stop in zip(times, [*times[1:], bars[-1].end], strict=True):
        if (name := names.get(start, name)) != NO_CHORD:
            chord = parse_chord(name)
            pitches = [
                36 + pitch_class(chord.bass or chord.root),
                *(48 + t for t in sorted(chord.tones)),
            ]
            notes += [Note(pitch, start, stop - start) for pitch in pitches]
    return notes
