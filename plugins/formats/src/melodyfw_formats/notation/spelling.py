"""The names under which a melody's notes are printed. Names are places on the line of fifths."""

from bisect import bisect_right
from itertools import groupby

from melodyfw import Key, Melody, parse_chord
from melodyfw.music.chords import NO_CHORD
from melodyfw.music.pitch import fifths_of, spelling_of
from melodyfw.music.qualities import DEGREES

_ENHARMONIC = 12  # fifths between two names of one pitch
_FLATTEST = fifths_of("Fb")
_SHARPEST = fifths_of("B#")


def spell_notes(melody: Melody) -> list[tuple[str, int, int]]:
    """The letter, sharps (negative for flats) and octave of each note.

    The key decides first, then the chord, and then where the note leads.
    """
    chord_onsets = [chord.onset for chord in melody.chords]
    chord_names = [NO_CHORD, *(chord.name for chord in melody.chords)]
    runs = [list(run) for _, run in groupby(melody.notes, lambda note: note.pitch)]
    spellings = []
    for place, run in enumerate(runs):
        before = runs[max(place - 1, 0)][0].pitch
        after = runs[min(place + 1, len(runs) - 1)][0].pitch
        for pitch, onset, _ in run:
            key = melody.key_at(onset) or Key(0)
            chord = chord_names[bisect_right(chord_onsets, onset)]
            expected = [*_names_in_key(key), *_names_in_chord(chord)]
            known = [name for name in expected if (name * 7 - pitch) % 12 == 0]
            name = known[0] if known else _chromatic_name(pitch, before, after, key)
            sharps = (name + 1) // 7
            spellings.append((spelling_of(name)[0], sharps, (pitch - sharps) // 12 - 1))
    return spellings


def _names_in_key(key: Key) -> list[int]:
    """The scale, with the raised sixth and the leading note where the mode is a minor one."""
    names = list(range(key.signature - 1, key.signature + 6))
    if key.mode in ("minor", "dorian"):
        tonic = fifths_of(key.tonic_name)
        names += [tonic + DEGREES["13"], tonic + DEGREES["7"]]
    return names


def _names_in_chord(name: str) -> list[int]:
    """Its notes and bass, without those that would need a double sharp or flat."""
    if name == NO_CHORD:
        return []
    symbol = parse_chord(name)
    degrees = symbol.degrees
    names = [fifths_of(symbol.root) + DEGREES[degree] for degree in DEGREES if degree in degrees]
    names.append(fifths_of(symbol.bass or symbol.root))
    return [name for name in names if _FLATTEST <= name <= _SHARPEST]


def _nearest_name(pitch: int, key: Key) -> int:
    flattest = key.signature - 3
    return flattest + (pitch * 7 - flattest) % _ENHARMONIC


def _chromatic_name(pitch: int, before: int, after: int, key: Key) -> int:
    """Sharp if it rises by a semitone, and flat if it falls by one.

    Any other note takes the name nearer to its key and its neighbours, so that C Bb C has no A#.
    """
    above_scale = key.signature + 6
    sharp = above_scale + (pitch * 7 - above_scale) % _ENHARMONIC
    flat = sharp - _ENHARMONIC
    if sharp > _SHARPEST:
        return flat
    if flat < _FLATTEST or after == pitch + 1:
        return sharp
    if after == pitch - 1:
        return flat
    middle_of_scale = key.signature + 2
    neighbours = [_nearest_name(other, key) for other in (before, after) if other != pitch]

    def distance(name: int) -> int:
        return 2 * abs(name - middle_of_scale) + sum(abs(name - other) for other in neighbours)

    return min(sharp, flat, key=distance)
