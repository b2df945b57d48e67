import io
import random
from pathlib import Path

import mido
import pytest
import symusic
from mido import MetaMessage

import melodyfw
from melodyfw import QUARTER, UserError, format_notes, parse_notes
from melodyfw.files.midi.performance import performances
from melodyfw.files.midi.write import midi_bytes
from melodyfw.music.keyfinding import estimate_keys
from melodyfw.music.voicing import voiced_chords
from tests.core.midi_files import midi_file

FOLK = {tune.name: tune for tune in melodyfw.read("folk")}


def read(data, **options):
    Path("a.mid").write_bytes(data)
    return melodyfw.read("a.mid", set={"midi": options})[0]


def quarters(notes):
    return [(pitch, onset / QUARTER, duration / QUARTER) for pitch, onset, duration in notes]


@pytest.mark.parametrize("tune", FOLK.values(), ids=FOLK)
def test_the_melody_is_found_among_chords_bass_and_drums(tune):
    voiced = quarters(voiced_chords(tune))
    drums = [(81, beat / 2, 0.1) for beat in range(99)]
    parts = (
        [n for n in voiced if n[0] >= 48],
        drums,
        quarters(tune.notes),
        [n for n in voiced if n[0] < 48],
    )
    found = read(midi_file(*parts, channels=[4, 9, 2, 0]))
    assert found.notes == tune.notes
    tones = [[(melodyfw.parse_chord(n).tones, at) for n, at in one.chords] for one in (found, tune)]
    assert tones[0] == tones[1]


def test_the_user_or_a_name_picks_the_part():
    high, low = [(72 + n, n, 1) for n in range(8)], [(40 + n, n, 1) for n in range(8)]
    data = midi_file(low, high, names=["Cello", "Flute"])
    assert read(data).pitches[0] == 72
    assert {
        read(data, **how).pitches[0] for how in ({"track": 1}, {"track": "cello"}, {"channel": 1})
    } == {40}
    assert read(midi_file(low, high, names=["Melody", "Flute"])).pitches[0] == 40
    with pytest.raises(UserError, match=r"no notes on track 5.*track 2, channel 2 \(Flute\)"):
        read(data, track=5)


def test_chords_are_estimated_from_broken_ones():
    figures = [48, 55, 52, 55] * 2 + [45, 52, 48, 52] * 2 + [43, 50, 47, 50] * 2
    tune = [(pitch, 2 * n, 2) for n, pitch in enumerate([72, 76, 72, 69, 71, 74])]
    found = read(midi_file([(p, n / 2, 0.5) for n, p in enumerate(figures)], tune))
    assert found.chords == (("C", 0), ("Am", 4 * QUARTER), ("G", 8 * QUARTER))


RHYTHM = "C5:1 D5:1/3 E5:1/3 F5:1/3 G5:0.75 A5:0.25 G5:0.125 F5:0.125 E5:0.125 D5:0.125 C5:0.5 D5:2 R:1 E5:0.5 D5:0.5 "


@pytest.mark.parametrize(
    ("jitter", "held"), [(0, 1), (0, 0.8), (0, 0.9), (0, 0.948), (0.02, 0.85), (0.02, 1.03)]
)
def test_played_timing_gives_the_written_rhythm(jitter, held):
    written, rng = parse_notes("R:1 " + RHYTHM * 4), random.Random(1)
    played = [
        (p, at + rng.uniform(-jitter, jitter), d * held) for p, at, d in quarters(written.notes)
    ]
    assert read(midi_file(played)).notes == written.notes


def test_exact_files_keep_fine_tuplets_and_short_rests():
    written = parse_notes(
        "C5:0.2 " * 5 + "D5:1/7 " * 7 + "E5:0.0625 " * 4 + "R:0.25 F5:0.25 R:0.25 G5:1"
    )
    assert read(midi_file(quarters(written.notes))).notes == written.notes


def test_a_held_note_hides_the_accompaniment_below_it():
    found = read(midi_file([(72, 0, 2), (60, 0, 1), (64, 1, 1), (74, 2, 1)]))
    assert found.pitches == [72, 74] and "2 lower notes" in found.repairs[0]


def test_a_pickup_with_its_own_time_signature():
    metas = [(at, MetaMessage("time_signature", numerator=n)) for at, n in ((0, 1), (1, 3), (7, 2))]
    metas.append((0, MetaMessage("set_tempo", tempo=750_000)))
    found = read(midi_file([(67, 0, 1), (72, 1, 3), (76, 4, 3), (72, 7, 2)], metas=metas))
    assert (format_notes(found), found.tempo) == ("R:2 G4:1 | C5:3 | E5:3 | [2/4] C5:2", 80)


@pytest.mark.parametrize(
    ("name", "signature", "key"),
    [
        ("God Rest Ye Merry, Gentlemen", "G", "E minor"),
        ("Auld Lang Syne", "C", "F major"),
        ("Ode to Joy", "Eb", "D major"),
    ],
)
def test_a_key_signature_is_only_evidence(name, signature, key):
    metas = [(0, MetaMessage("key_signature", key=signature))]
    assert str(read(midi_file(quarters(FOLK[name].notes), metas=metas)).key) == key


def test_a_signature_decides_when_the_notes_cannot():
    notes = [(69, 0, 1), (71, 1, 1), (69, 2, 1)]
    for signature in ("D", "Em", "F#m"):
        found = read(midi_file(notes, metas=[(0, MetaMessage("key_signature", key=signature))]))
        assert found.key == melodyfw.Key.parse(signature)


def test_keys_of_the_folk_tunes_from_their_notes():
    tunes = melodyfw.read("folk", only=["major", "minor"])
    assert estimate_keys(tunes) == [tune.key for tune in tunes]


def test_an_unknown_meta_event_keeps_its_time():
    metas = [(1, mido.UnknownMetaMessage(8, data=b"x"))]
    assert read(midi_file([(60, 2, 1)], metas=metas)).notes == ((60, 2 * QUARTER, QUARTER),)


def test_our_own_file_loses_its_stated_key_once_it_is_edited():
    file = mido.MidiFile(file=io.BytesIO(midi_bytes(FOLK["Ode to Joy"])))
    for message in (message for track in file.tracks for message in track if not message.is_meta):
        message.note += 3
    file.save(file=(buffer := io.BytesIO()))
    found = read(buffer.getvalue())
    assert (str(found.key), found.chords[0].name) == ("F major", "F")


def test_our_parser_agrees_with_symusic(data):
    for path in sorted(data.glob("nottingham/midi/*.mid"))[::20] + sorted(
        data.glob("pop909/00*/*.mid")
    ):
        score = symusic.Score(path)
        theirs = sorted(
            (n.time, n.pitch) for track in score.tracks for n in track.notes if n.duration
        )
        ours = [
            (round(onset * score.ticks_per_quarter), pitch)
            for part in performances(path.read_bytes())[0].parts
            for onset, pitch in zip(part.onsets.tolist(), part.pitches.tolist(), strict=True)
        ]
        assert sorted(ours) == theirs
