"""Hypothesis strategies for music."""

from attrs import evolve
from hypothesis import strategies as st

from melodyfw import QUARTER, Chord, Key, Melody, Meter
from melodyfw.music.chords import QUALITIES
from melodyfw.music.melody import KeyChange, MeterChange
from melodyfw.music.modulation import with_key_changes
from melodyfw.music.qualities import DEGREES, quality_name

MODES = ["major", "minor", "dorian", "phrygian", "lydian", "mixolydian", "locrian"]
keys = st.builds(Key, st.integers(0, 11), st.sampled_from(MODES))
meters = st.sampled_from(["2/4", "3/4", "4/4", "6/8", "9/8", "2/2", "5/4", "7/8"]).map(Meter.parse)
durations = st.sampled_from([QUARTER * n // 24 for n in (3, 4, 6, 8, 12, 16, 18, 24, 36, 48, 120)])


@st.composite
def melodies(draw, min_notes=1, pitches=st.integers(36, 96), durations=durations):  # noqa: B008
    events = st.tuples(st.just(0) | st.just(0) | durations, pitches, durations)
    notes, now = [], 0
    for rest, pitch, duration in draw(st.lists(events, min_size=min_notes, max_size=24)):
        notes.append((pitch, now + rest, duration))
        now += rest + duration
    return Melody(notes, key=draw(keys), meter=draw(meters), tempo=draw(st.integers(30, 300)))


any_qualities = st.sets(st.sampled_from(list(DEGREES)), min_size=1, max_size=7).map(quality_name)
common_qualities = st.sampled_from(list(QUALITIES))
chord_names = st.builds(
    "{}{}{}".format,
    st.sampled_from(["C", "F#", "Bb", "E"]),
    common_qualities | any_qualities,
    st.sampled_from(["", "", "/G", "/Ab"]),
) | st.just("N.C.")


@st.composite
def lead_sheets(draw):
    """With a title, chords that may change during a note, and perhaps a second metre."""
    odd = st.sampled_from([QUARTER // 5, 2 * QUARTER // 7])
    melody = draw(melodies(durations=durations | durations | durations | odd))
    eighths = st.integers(0, (melody.end - 1) // (QUARTER // 2))
    chords = [
        Chord(draw(chord_names), n * QUARTER // 2)
        for n in sorted(draw(st.sets(eighths, max_size=5)))
    ]
    change = MeterChange(draw(meters), 2 * melody.meter.bar)
    changes = [change] * (change.onset < melody.end and change.meter != melody.meter)
    name = draw(st.sampled_from(["Air", "=1+1", "Bourrée <&> 100% \\o", 'a, "b"; #2', "茉莉花"]))
    return evolve(melody, name=name, chords=tuple(chords), meter_changes=tuple(changes))


@st.composite
def modulating(draw, melodies=melodies()):  # noqa: B008
    """With up to three changes of key, each on a sixteenth or where a note begins."""
    melody = draw(melodies)
    sixteenths = range(0, melody.end, QUARTER // 4)
    times = st.sampled_from([*sixteenths, *(note.onset for note in melody.notes)])
    onsets = sorted({0, *draw(st.lists(times, max_size=3))})
    return with_key_changes(melody, [KeyChange(draw(keys), onset) for onset in onsets])
