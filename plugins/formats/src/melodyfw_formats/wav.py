"""Audio: a built-in tone like a soft electric piano, or a sound font through fluidsynth."""

import io
import shutil
import subprocess
import wave
from functools import lru_cache
from pathlib import Path

import numpy as np

from melodyfw import QUARTER, Floats, Melody, UserError
from melodyfw.files.midi.write import midi_bytes
from melodyfw.music.voicing import voiced_chords
from melodyfw.scratch import scratch_folder
from melodyfw_formats.options import LONGEST_WAV, WavOptions

RATE = 22_050
_RELEASE = 0.12
_HARMONICS = (1, 0.42, 0.2, 0.1, 0.04, 0.02)


def write(melody: Melody, options: WavOptions) -> bytes:
    chords, tick = voiced_chords(melody), 60 / (melody.tempo or 120) / QUARTER
    seconds = max([melody.end, *(note.end for note in chords)]) * tick
    if seconds > LONGEST_WAV:
        raise UserError(f"It would last {seconds / 60:,.0f} minutes; the limit for WAV is 60.")
    if options.soundfont:
        return _fluidsynth(melody, Path(options.soundfont).expanduser().absolute())
    mix = np.zeros(round((seconds + 0.5) * RATE), np.float32)
    for notes, loudness in ((melody.notes, 0.55), (chords, 0.1)):
        for pitch, onset, duration in notes:
            start, sound = round(onset * tick * RATE), _tone(pitch, min(duration * tick, 8))
            mix[start : start + len(sound)] += loudness * sound
    mix /= max(float(abs(mix).max()) / 0.95, 1)
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((mix * 32767).astype(np.int16).tobytes())
    return buffer.getvalue()


@lru_cache(maxsize=256)
def _tone(pitch: int, seconds: float) -> Floats:
    """Higher harmonics die sooner, as on a struck string. Both ends fade, so nothing clicks."""
    time = np.arange(round((seconds + _RELEASE) * RATE)) / RATE
    frequency = 440 * 2 ** ((pitch - 69) / 12)
    sound = np.zeros(len(time))
    for number, strength in enumerate(_HARMONICS, 1):
        if number * frequency < RATE / 2:
            decay = np.exp(-time * (0.5 + 0.7 * number))
            sound += strength * decay * np.sin(2 * np.pi * number * frequency * time)
    attack, release = time / 0.006, (seconds + _RELEASE - time) / _RELEASE
    return np.asarray(sound * np.minimum(attack, 1) * np.minimum(release, 1) ** 3 / 1.4, np.float32)


def _fluidsynth(melody: Melody, font: Path) -> bytes:
    if not (program := shutil.which("fluidsynth")):
        raise UserError("A sound font needs the fluidsynth program. Install it, or name no font.")
    with font.open("rb") as file:
        if file.read(12)[8:] != b"sfbk":
            raise UserError(f"{font} is not a sound font.")
    with scratch_folder() as folder:
        midi, audio = Path(folder, "in.mid"), Path(folder, "out.wav")
        midi.write_bytes(midi_bytes(melody))
        command = [program, "-n", "-i", "-q", "-g", "0.8", "-F", str(audio), str(font), str(midi)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        # It exits with 0 after falling back on another font, so its complaints count too.
        if done.returncode or "Failed to load" in done.stderr or not audio.exists():
            raise UserError(f"fluidsynth could not play {font}: {done.stderr.strip()[-200:]}")
        return audio.read_bytes()
