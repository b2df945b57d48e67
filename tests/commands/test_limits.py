"""Whatever is written can be read, and what cannot be written is refused before the work."""

from pathlib import Path

import numpy as np
import pytest

import melodyfw
from melodyfw import QUARTER, Melody, UserError
from melodyfw.files import archive, corpus
from melodyfw.runs import conversion
from melodyfw.runs.recipe import Recipe


def scale(count, ticks=QUARTER, **header):
    return Melody([(60 + n % 12, n * ticks, ticks) for n in range(count)], **header)


def written():
    return [path.name for path in Path().iterdir() if path.name != ".cache"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"bars": 901, "meter": "4/4", "tempo": 60, "format": "wav"}, "61 minutes.* WAV is 60"),
        ({"bars": 901, "format": "wav", "sweep": {"tempo": [400, 20]}}, "WAV is 60"),
        ({"bars": 10_000, "meter": "12/4"}, "100,000 quarter notes"),
    ],
)
def test_a_request_that_shows_it_is_refused_before_training(monkeypatch, settings, cause):
    monkeypatch.delattr(Recipe, "sampler_class")
    with pytest.raises(UserError, match=cause):
        melodyfw.run(**settings)
    assert written() == []


def test_a_length_in_notes_is_refused_before_the_run_has_a_folder():
    with pytest.raises(UserError, match="WAV is 60"):
        melodyfw.run(length=2000, tempo=4, count=2, format="wav")
    with pytest.raises(UserError, match="As abc it could not be read again"):
        melodyfw.run(length=60_000, count=1, format="abc", evaluator=[])
    assert written() == []
    kept = melodyfw.run(length=2000, tempo=4, count=2, format="wav", save=0)
    assert len(melodyfw.read(kept.folder)) == 2


def test_a_long_run_that_fits_gives_the_melodies_of_its_seed():
    run = melodyfw.run(length=10_000, count=2, seed=1, evaluator=[])
    expected = melodyfw.generate(melodyfw.train(), length=10_000, count=2, seed=1)
    assert melodyfw.read(run.folder / "midi").digest() == expected.digest()


@pytest.mark.parametrize(
    ("target", "melody"),
    [
        ("a.wav", scale(300, tempo=4)),
        ("a.csv", scale(3, 30 * QUARTER)),
        ("a.json", scale(3, tempo=3000)),
        ("a.txt", scale(3, tempo=2)),
        ("a.csv", scale(100_001, QUARTER // 4)),
        ("a.mid", scale(3, 40_000 * QUARTER)),
    ],
)
def test_convert_writes_nothing_if_one_melody_could_not_be_read(target, melody):
    with pytest.raises(UserError, match=r"could not be read again|limit for WAV"):
        melodyfw.convert([scale(4), melody], target)
    assert written() == []


@pytest.mark.parametrize("suffix", ["csv", "json", "abc", "txt"])
def test_a_file_too_large_to_read_is_split(monkeypatch, suffix):
    for module in (corpus, conversion):
        monkeypatch.setattr(module, "MAX_BYTES", 5000)
    melodies = [scale(4 + number, meter="4/4") for number in range(70)]
    paths = melodyfw.convert(melodies, f"out/all.{suffix}")
    assert len(paths) > 1
    assert [one.notes for one in melodyfw.read("out")] == [one.notes for one in melodies]


def test_a_very_large_chunk_is_compressed(monkeypatch):
    melodies = melodyfw.Melodies.of(scale(50_000))
    plain = archive.pack("melodies", melodies)
    monkeypatch.setattr(archive, "_LARGE", 100_000)
    compressed = archive.pack("melodies", melodies)
    assert len(compressed) < 100_000 < len(plain)
    assert np.array_equal(archive.unpack("melodies", compressed).onsets, melodies.onsets)
