"""Hypothesis strategies for music."""

from hypothesis import strategies as st

from melodyfw import QUARTER, Key, Melody, Meter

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
