"""Titles, lyrics, signatures, the pedal and doubtful repairs in MIDI files."""

import io
import random
from pathlib import Path

import mido
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st
from mido import Message, MetaMessage

import melodyfw
from melodyfw import QUARTER, Chord, Key, Melody, Meter, UserError
from melodyfw.files.midi import read as midi
from melodyfw.files.midi.names import name_evidence
from melodyfw.files.midi.read import MidiOptions
from melodyfw.files.midi.write import midi_bytes
from melodyfw.files.repairs import is_doubtful
from melodyfw.music.bars import bars_of
from melodyfw.music.melody import KeyChange, MeterChange
from melodyfw.plugins import File
from melodyfw.runs.sets import in_key
from tests.core.midi_files import midi_file
from tests.strategies import keys, melodies, meters

PITCHES = [67, 69, 71, 72, 74, 72, 71, 69, 67, 69, 71, 72, 74, 71, 69, 67]
TUNE = [(pitch, beat, 1) for beat, pitch in enumerate(PITCHES)]
CHORDS = [(pitch, beat, 2) for beat in range(0, 16, 2) for pitch in (43, 55, 59, 62)]
SUNG = [(pitch - 12, 2 * onset, 2) for pitch, onset, _ in TUNE]
DESCANT = [(pitch + 5, onset / 2, 0.5) for onset, pitch in enumerate(PITCHES * 4)]


def read(data, suffix=".mid"):
    [melody] = midi.read(File(data, suffix), MidiOptions())
    return melody


def doubts(melody):
    return [repair for repair in melody.repairs if is_doubtful(repair)]


def signature(time, text):
    beats, unit = map(int, text.split("/"))
    return time, MetaMessage("time_signature", numerator=beats, denominator=unit)


def bar_lines(melody):
    return [bar.start / QUARTER for bar in bars_of(melody, melody.end)]


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ("Choir", "Piano"),
        ("Singer", "Organ"),
        ("S.A.", "T.B."),
        ("Cantus", "Altus"),
        ("Soprano 1", "Alto voice"),
        ("Soprano", "Choir"),
        ("LeadVox_2", "Lead Guitar"),
        ("Mélodie", "Voix"),
        ("Piano", "Piano (left hand)"),
        ("Guitar", "Guitar accompaniment"),
        ("Bassoon", "Contrabass"),
        ("Harmonica", "Harmony"),
        ("Countertenor", "Countermelody"),
        ("Backstreet fiddle", "Backing vocals"),
        ("Voice", "Voice Oohs"),
    ],
)
def test_names_in_order_of_evidence(better, worse):
    assert name_evidence(better) > name_evidence(worse)


@pytest.mark.parametrize(
    "title", ["The Girl I Left Behind Me", "Get Back", "Fife and Drum", "The Lost Chord"]
)
def test_a_title_does_not_count_against_a_part(title):
    assert read(midi_file(TUNE, CHORDS, names=[title, ""])).pitches == PITCHES
    assert read(midi_file([], TUNE, CHORDS, names=[title, title, ""])).pitches == PITCHES


@pytest.mark.parametrize("title", ["Unchained Melody", "Lead, Kindly Light"])
def test_a_title_does_not_count_for_a_part(title):
    assert read(midi_file(CHORDS, TUNE, names=[title, ""])).pitches == PITCHES


def test_a_choir_beats_a_piano_but_not_a_bands_melody():
    assert read(midi_file(DESCANT, SUNG, names=["Piano", "Choir"])).pitches[0] == 55
    assert read(midi_file(CHORDS, TUNE, names=["Choir", "Flute"])).pitches == PITCHES


@pytest.mark.parametrize(
    ("kind", "header", "suffix", "first_pitch"),
    [
        ("lyrics", "", ".mid", 55),
        ("text", "@KMIDI KARAOKE FILE", ".mid", 55),
        ("text", "", ".kar", 55),
        ("text", "", ".mid", 72),  # mere comments
    ],
)
def test_lyrics_on_a_track_of_their_own_mark_the_sung_part(kind, header, suffix, first_pitch):
    words = [(max(onset - 0.05, 0), MetaMessage(kind, text="la ")) for _, onset, _ in SUNG]
    metas = [(0, MetaMessage("text", text=header)), *words]
    assert read(midi_file([], DESCANT, SUNG, CHORDS, metas=metas), suffix).pitches[0] == first_pitch


def test_lyrics_outweigh_the_name_of_a_bass_singer():
    words = [(onset, MetaMessage("lyrics", text="la")) for _, onset, _ in SUNG]
    assert read(midi_file(SUNG, DESCANT, metas=words, names=["Bass", "Flute"])).pitches[0] == 55


def test_of_voices_that_share_the_lyrics_the_top_one_is_the_melody():
    alto = [(pitch - 4, onset, length) for pitch, onset, length in TUNE]
    words = [(onset, MetaMessage("lyrics", text="la")) for _, onset, _ in TUNE]
    assert read(midi_file([], alto, TUNE, metas=words)).pitches == PITCHES


@pytest.mark.parametrize(
    ("signatures", "meter", "lines"),
    [
        ([(8, "3/4")], "4/4", [0, 4, 8, 11, 14]),
        ([(0.01, "3/4")], "3/4", [0, 3, 6, 9, 12, 15]),
        ([(0, "4/4"), (0, "3/4")], "3/4", [0, 3, 6, 9, 12, 15]),
        ([(0, "4/4"), (6, "3/4")], "4/4", [0, 4, 6, 9, 12, 15]),
        ([(0, "4/4"), (4, "2/4"), (6, "4/4")], "4/4", [0, 4, 6, 10, 14]),
        ([(0, "4/4"), (4, "3/4"), (7, "1/4"), (8, "4/4")], "4/4", [0, 4, 8, 12]),
    ],
)
def test_bar_lines_follow_the_time_signatures(signatures, meter, lines):
    found = read(midi_file(TUNE, metas=[signature(*one) for one in signatures]))
    assert (str(found.meter), bar_lines(found), found.notes[0].onset) == (meter, lines, 0)


def test_a_silent_opening_bar_gives_neither_metre_nor_tempo():
    metas = [signature(4, "3/4"), (4, MetaMessage("set_tempo", tempo=750_000))]
    found = read(midi_file([(60, 4, 1), (62, 5, 2)], metas=metas))
    assert (str(found.meter), found.tempo) == ("3/4", 80)
    assert found.notes[0].onset % found.meter.bar == 0


def test_the_default_tempo_holds_until_a_closing_ritardando():
    assert read(midi_file(TUNE, metas=[(14, MetaMessage("set_tempo", tempo=10**6))])).tempo == 120


@pytest.mark.parametrize(
    ("pedal", "lengths"),
    [
        ([], [0.5, 0.5, 1]),
        ([(0, 127)], [4, 4, 1]),
        ([(0.25, 127), (2, 0)], [2, 0.5, 1]),
        ([(1, 127), (6, 0)], [0.5, 2, 1]),  # too late for the first note
        ([(0, 40)], [0.5, 0.5, 1]),
        ([(0, 77), (3, 78), (40, 63)], [0.5, 0.5, 1]),  # a controller left on
    ],
)
def test_the_sustain_pedal_fills_gaps(pedal, lengths):
    moves = [(time, Message("control_change", control=64, value=value)) for time, value in pedal]
    found = read(midi_file([(60, 0, 0.5), (62, 4, 0.5), (64, 8, 1)], metas=moves))
    assert [note.duration / QUARTER for note in found.notes] == lengths


def test_a_pedal_that_is_never_lifted_leaves_a_songs_rests():
    moves = [(0, Message("control_change", control=64, value=80))]
    found = read(midi_file([(60, 4 * bar, 1) for bar in range(16)], metas=moves))
    assert {note.duration for note in found.notes} == {QUARTER}


def test_another_channels_pedal_holds_nothing():
    moves = [(0, Message("control_change", channel=3, control=64, value=127))]
    assert read(midi_file([(60, 0, 1), (62, 4, 1)], metas=moves)).notes[0].duration == QUARTER


def test_a_change_of_key_is_kept_and_moves_with_a_pickup():
    higher = [(pitch + 2, onset + 17, length) for pitch, onset, length in TUNE[8:]]
    notes = [(62, 0, 1), *((pitch, onset + 1, length) for pitch, onset, length in TUNE), *higher]
    metas = [signature(0, "1/4"), signature(1, "4/4")]
    metas += [(time, MetaMessage("key_signature", key=key)) for time, key in ((0, "G"), (25, "A"))]
    found = read(midi_file(notes, metas=metas))
    assert (found.key, found.key_changes) == (Key(7), ((Key(9), 28 * QUARTER),))


def written_signatures(melody, kind):
    now = 0
    for message in mido.MidiFile(file=io.BytesIO(midi_bytes(melody))).tracks[0]:
        now += message.time
        if message.type == kind:
            yield now / QUARTER, message


@pytest.mark.parametrize(
    ("restart", "expected"),
    [
        (6, [(0, "4/4"), (4, "2/4"), (6, "4/4")]),
        (4.75, [(0, "4/4"), (4, "3/16"), (4.75, "4/4")]),
        (3, [(0, "3/4"), (3, "4/4")]),
    ],
)
def test_a_short_bar_gets_its_own_time_signature(restart, expected):
    change = MeterChange(Meter(4, 4), int(restart * QUARTER))
    melody = Melody([(60, 0, 12 * QUARTER)], meter="4/4", meter_changes=(change,))
    written = written_signatures(melody, "time_signature")
    assert [(time, f"{one.numerator}/{one.denominator}") for time, one in written] == expected


def test_other_programs_see_our_changes_of_key():
    changes = (KeyChange(Key.parse("A dorian"), 0), KeyChange(Key.parse("B minor"), QUARTER))
    melody = Melody([(69, 0, QUARTER), (71, QUARTER, QUARTER)], key="Bm", key_changes=changes)
    written = written_signatures(melody, "key_signature")
    assert [(time, one.key) for time, one in written] == [(0, "G"), (1, "Bm")]


times = st.integers(1, 400).map(lambda count: count * QUARTER // 24)


@given(melodies(), st.dictionaries(times, meters, max_size=4), st.dictionaries(times, keys))
def test_any_changes_of_metre_and_key_are_read_back(melody, meter_at, key_at):
    melody = evolve(
        melody,
        meter_changes=tuple(MeterChange(meter_at[time], time) for time in sorted(meter_at)),
        key_changes=tuple(KeyChange(key_at[time], time) for time in sorted(key_at)),
    )
    assert evolve(read(midi_bytes(melody)), source="") == melody


@pytest.mark.parametrize("ticks", [127, 128, 2**14 - 1, 2**14, 2**21, 2**28 - 1])
def test_mido_reads_our_waits(ticks):
    data = midi_bytes(Melody([(60, 0, ticks)]))
    assert sum(message.time for message in mido.MidiFile(file=io.BytesIO(data)).tracks[0]) == ticks


@pytest.mark.parametrize("tempo", [4, 2000])
def test_the_extremes_of_tempo_are_read_back(tempo):
    assert read(midi_bytes(Melody([(60, 0, QUARTER)], tempo=tempo))).tempo == tempo


def test_what_could_not_be_read_back_is_not_written():
    note = Melody([(60, 0, QUARTER)])
    with pytest.raises(UserError, match="not a tempo"):
        midi_bytes(evolve(note, tempo=3000))
    with pytest.raises(UserError, match="longer than the limit"):
        midi_bytes(Melody([(60, n * 10**8, 10**8) for n in range(11)]))
    with pytest.raises(UserError, match="the limit is 5,000,000"):
        midi_bytes(evolve(note, name="a" * 5_000_000, chords=(Chord("C", 0),)))


def played(delay=0.0, stretch=1.0):
    rng = random.Random(1)
    onsets = [beat + half for beat in range(1, 33) for half in (0, 0.5)[: 1 + beat % 2]]
    return [
        (PITCHES[number % 16], onset * stretch + delay + rng.gauss(0, 0.025), 0.4)
        for number, onset in enumerate(onsets)
    ]


@pytest.mark.parametrize("how", [{"delay": 0.25}, {"delay": 0.6}, {"stretch": 1.137}])
def test_a_recording_off_its_beat_is_doubtful(how):
    [doubt] = doubts(read(midi_file(played(**how))))
    assert "off its own beat" in doubt


def test_loose_playing_fast_notes_and_a_short_pickup_are_on_the_beat():
    assert not doubts(read(midi_file(played())))
    for division in (3, 4, 5, 6, 7, 8, 12, 16):
        run = [(60 + n % 12, n / division, 1 / division) for n in range(64)]
        assert not doubts(read(midi_file(run))), division
    jig = [(60, 0, 1.5), *((62, 3 * bar + 1.5, 1.5) for bar in range(16))]
    assert not doubts(read(midi_file(jig, metas=[signature(0, "6/8")])))
    late = [(62, 0, 0.5), *((pitch, onset + 0.5, 1) for pitch, onset, _ in TUNE)]
    assert not doubts(read(midi_file(late, metas=[signature(0, "1/8"), signature(0.5, "4/4")])))


def test_only_a_close_guess_at_the_part_is_doubtful():
    answer = [(pitch, onset + 0.5, 1) for pitch, onset, _ in [*TUNE[1:], (71, 16, 1)]]
    [doubt] = doubts(read(midi_file(TUNE, answer)))
    assert "guessed the melody's part" in doubt
    assert not doubts(read(midi_file(TUNE, answer, names=["Melody", ""])))
    assert not doubts(read(midi_file(TUNE, TUNE, CHORDS)))


def test_commands_tell_of_doubtful_repairs_once(cli):
    Path("takes").mkdir()
    for number in range(3):
        Path(f"takes/{number}.mid").write_bytes(midi_file(played(delay=0.3 + number / 100)))
    Path("takes/good.mid").write_bytes(midi_file(played()))
    for words in (["run", "--count", 2], ["score", "takes"]):
        told = " ".join(cli(*words, "--corpus", "takes").stderr.split())
        assert told.count("Repairs to 3 of 4 melodies could change a result") == 1
        assert "off its own beat" in told and "2 more like it" in told


def test_harmless_repairs_and_built_in_corpora_are_quiet(caplog):
    Path("a.mid").write_bytes(midi_file(played(), CHORDS))
    assert melodyfw.read("a.mid")[0].repairs
    melodyfw.read("folk", "minuet", "minuet-study")
    assert not caplog.records


def test_a_given_key_replaces_changes_of_key():
    melody = Melody([(60, 0, 1), (62, 1, 1)], key="C", key_changes=(KeyChange(Key(2), 1),))
    [found] = in_key(melodyfw.Melodies.of(melody), Key(7)).melodies
    assert found.key_at(1) == Key(7)
