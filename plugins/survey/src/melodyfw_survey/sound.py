"""Audio in which melodies differ in their notes alone."""

import io
import wave
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from melodyfw import QUARTER, Melody, UserError, encode, installed
from melodyfw.music.ragged import Array
from melodyfw.workers import Progress

LONGEST = 300  # seconds
_LEVEL, _PEAK, _TAIL = 0.12, 0.95, 0.4


class Recording(NamedTuple):
    samples: Array
    """One channel, at a root mean square of 1 while notes sound."""
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def wav(self, level: float) -> bytes:
        buffer = io.BytesIO()
        with wave.open(buffer, "wb") as file:
            file.setparams((1, 2, self.rate, 0, "NONE", ""))
            file.writeframes((self.samples * np.float32(level * 32767)).astype(np.int16).tobytes())
        return buffer.getvalue()


def recordings(
    melodies: Sequence[Melody], tempo: float, soundfont: str | None
) -> list[tuple[bytes, float]]:
    """A WAV file of each, with its seconds. All are as loud as one another, and none clips."""
    if not installed("wav"):
        raise UserError("A survey needs the wav format for its sound. Install melodyfw-formats.")
    clips, progress = [], Progress("Recording", len(melodies))
    for melody in melodies:
        clips.append(_clip(melody, tempo, soundfont))
        progress.advance()
    progress.close()
    level = min(_LEVEL, *(_PEAK / float(abs(clip.samples).max()) for clip in clips))
    return [(clip.wav(level), round(clip.seconds, 3)) for clip in clips]


def _clip(melody: Melody, tempo: float, soundfont: str | None) -> Recording:
    """Chords, a title or the silence before a pickup would give a set away, so they go."""
    start, tick = melody.notes[0].onset, 60 / tempo / QUARTER
    bare = Melody([(pitch, at - start, held) for pitch, at, held in melody.notes], tempo=tempo)
    if (seconds := bare.end * tick) > LONGEST:
        raise UserError(
            f"A melody would last {seconds:,.0f} seconds, and a survey's limit is {LONGEST}. "
            "Use shorter melodies, or a faster --tempo."
        )
    options = {"soundfont": soundfont} if soundfont else {}
    with wave.open(io.BytesIO(encode(bare, "wav", **options))) as file:
        rate, frames = (
            file.getframerate(),
            file.readframes(round((seconds + _TAIL) * file.getframerate())),
        )
        samples = np.frombuffer(frames, np.int16).reshape(-1, file.getnchannels())
    mono = samples.mean(axis=1, dtype=np.float32)
    mono[-(rate // 20) :] *= np.linspace(1, 0, rate // 20)
    sounding = sum(note.duration for note in bare.notes) * tick * rate
    if not (power := float(np.square(mono).sum(dtype=float)) / sounding):
        raise UserError("A melody is silent in this sound. Choose another --soundfont or --seed.")
    return Recording(mono / np.float32(power**0.5), rate)
