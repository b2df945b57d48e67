import io
import shutil
import wave
from pathlib import Path

import numpy as np
import pytest

import melodyfw
from melodyfw import UserError, format_notes, parse_notes
from tests.core.midi_files import midi_file


def test_beats_come_from_the_annotations():
    Path("007").mkdir()
    beats = 0.13 + 0.7 * np.arange(12)  # seconds; the file's own quarter lasts 0.5
    notes = [(60 + n, beats[n] * 2, 1.3) for n in range(1, 9)]
    Path("007/007.mid").write_bytes(midi_file(notes))
    flags = [int(n in (2, 5, 8, 11)) for n in range(12)]
    Path("007/beat_midi.txt").write_text(
        "".join(f"{t} 0.0 {f}.0\n" for t, f in zip(beats, flags, strict=True))
    )
    Path("007/chord_midi.txt").write_text(f"0\t1\tN\n{beats[2]}\t9\tA:min7/b3\n")
    Path("007/key_audio.txt").write_text("0\t9\tA:min\n")
    [song] = melodyfw.read(".")
    assert (str(song.key), str(song.meter), song.tempo) == ("A minor", "3/4", 85.71)
    assert format_notes(song).startswith("R:2 C#4:1 | [Am7/C] D4:1 Eb4:1 E4:1 | F4:1")


def annotated_song(folder, keys="0 9 C:maj"):
    """Sixteen notes, one on each beat of half a second, and another version of them."""
    data = midi_file([(60 + beat % 5, beat, 1) for beat in range(16)])
    Path(folder, "versions").mkdir(parents=True)
    Path(folder, f"{Path(folder).name}.mid").write_bytes(data)
    Path(folder, "versions/v1.mid").write_bytes(data)
    beats = [f"{beat / 2} 0 {int(beat % 4 == 0)}" for beat in range(17)]
    Path(folder, "beat_midi.txt").write_text("\n".join(beats))
    Path(folder, "key_audio.txt").write_text(keys)


def test_changes_of_key_come_from_the_annotations():
    annotated_song("001", keys="0.1 2.04 A:min\n2.04 8 D:maj")
    [song] = melodyfw.read("001")
    changes = [(str(key), onset / melodyfw.QUARTER) for key, onset in song.key_changes]
    assert (str(song.key), changes) == ("D major", [("A minor", 0), ("D major", 4)])


@pytest.mark.parametrize(
    ("sources", "names"),
    [
        (["pop"], ["001", "002"]),
        (["pop/**/*.mid"], ["001", "002"]),
        (["pop/001/versions/v1.mid"], ["v1"]),
        (["pop/001", "pop/001/versions"], ["001", "v1"]),
        (["pop/*/versions/*.mid"], ["v1", "v1"]),
    ],
)
def test_other_versions_are_read_only_when_asked_for(sources, names):
    annotated_song("pop/001")
    annotated_song("pop/002")
    assert [song.name for song in melodyfw.read(*sources)] == names


def test_a_folder_called_versions_is_read_where_there_are_no_annotations():
    annotated_song("001")
    Path("001/beat_midi.txt").unlink()
    Path("001/key_audio.txt").unlink()
    assert len(melodyfw.read("001")) == 2


def samples(data):
    with wave.open(io.BytesIO(data)) as file:
        frames = np.frombuffer(file.readframes(file.getnframes()), "<i2")
        return frames[:: file.getnchannels()] / 32768, file.getframerate()


def assert_plays_a_then_e(path):
    sound, rate = samples(path.read_bytes())
    for second, frequency in ((0, 440), (2, 659)):
        spectrum = abs(np.fft.rfft(sound[second * rate :][:rate]))
        lowest_partial = np.argmax(spectrum > spectrum.max() / 3)
        assert lowest_partial == pytest.approx(frequency, abs=5)
    assert 0.02 < abs(sound).max() < 1
    assert abs(sound[int(1.8 * rate) : int(1.95 * rate)]).max() < 0.01


def test_the_built_in_tone():
    [path] = melodyfw.convert(parse_notes("A4:1 R:1 E5:1", tempo=60), "a.wav")
    assert_plays_a_then_e(path)


@pytest.mark.skipif(not shutil.which("fluidsynth"), reason="needs the fluidsynth program")
def test_a_sound_font():
    melody = parse_notes("A4:1 R:1 E5:1", tempo=60)
    Path("-bad.sf2").write_bytes(b"RIFF\0\0\0\0sfbk")
    with pytest.raises(UserError, match="could not play"):
        melodyfw.convert(melody, "a.wav", set={"wav": {"soundfont": "-bad.sf2"}})
    if not (fonts := sorted(Path("/usr/share/sounds").glob("sf[23]/*.sf[23]"))):
        pytest.skip("no sound font is installed")
    assert_plays_a_then_e(*melodyfw.convert(melody, "a.wav", set={"wav": {"soundfont": fonts[0]}}))
