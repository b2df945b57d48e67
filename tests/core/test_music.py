import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from melodyfw import QUARTER, Key, Melodies, Melody, UserError
from melodyfw.files import archive
from melodyfw.music.pitch import parse_pitch, pitch_name
from melodyfw.music.ragged import Ragged, offsets_of, ranks
from melodyfw.music.transposition import change_mode, transpose
from melodyfw.music.trie import Trie
from tests.strategies import melodies

batches = st.lists(melodies(min_notes=0), max_size=6)


@pytest.mark.parametrize(
    ("name", "number"),
    [("C4", 60), ("F#5", 78), ("Bb3", 58), ("Cb4", 59), ("B#3", 60), ("bb4", 70)],
)
def test_pitch_names(name, number):
    assert parse_pitch(name) == number


@given(st.integers(12, 115), st.integers(-7, 7))
def test_every_spelling_reads_back(pitch, signature):
    assert parse_pitch(pitch_name(pitch, signature)) == pitch


@pytest.mark.parametrize(
    ("text", "name", "sharps", "scale"),
    [
        ("G", "G major", 1, (7, 9, 11, 0, 2, 4, 6)),
        ("Bbm", "Bb minor", -5, (10, 0, 1, 3, 5, 6, 8)),
        ("e Dorian", "E dorian", 2, (4, 6, 7, 9, 11, 1, 2)),
        ("E flat major", "Eb major", -3, (3, 5, 7, 8, 10, 0, 2)),
        ("G# major", "Ab major", -4, (8, 10, 0, 1, 3, 5, 7)),
    ],
)
def test_keys(text, name, sharps, scale):
    key = Key.parse(text)
    assert (str(key), key.signature, key.scale) == (name, sharps, scale)


@pytest.mark.parametrize(
    "notes", [[(128, 0, 1)], [(60, 0, 0)], [(60, -1, 1)], [(60, 0, 2), (62, 1, 1)], [(60, 0, 0.5)]]
)
def test_a_melody_is_one_line_of_real_notes(notes):
    with pytest.raises(UserError, match="Note"):
        Melody(notes)


@given(batches)
def test_a_batch_agrees_with_its_melodies(tunes):
    batch = Melodies.of(tunes)
    assert list(batch) == tunes
    assert list(batch[::-2]) == tunes[::-2]
    assert list(Melodies.join([batch[:2], batch[2:]])) == tunes
    intervals = batch.intervals()
    steps = [[b - a for a, b in pairwise(tune.pitches)] for tune in tunes]
    assert intervals.values.tolist() == [step for row in steps for step in row]
    means = [np.mean(row) if row else np.nan for row in steps]
    np.testing.assert_allclose(intervals.mean_of(intervals.values), means)
    for cut, tune in zip(batch.until(3 * QUARTER), tunes, strict=True):
        early = [note for note in tune.notes if note.onset < 3 * QUARTER]
        assert [note.end for note in cut.notes] == [min(note.end, 3 * QUARTER) for note in early]


@given(batches, st.sampled_from([1, 200]))
def test_storing_keeps_everything(tunes, copies):
    batch = Melodies.of(tunes * copies)
    assert archive.unpack("melodies", archive.pack("melodies", batch)) == batch


def test_columns_are_read_only_even_in_a_worker():
    batch = pickle.loads(pickle.dumps(Melodies.of(Melody([(60, 0, 1)]))))
    with pytest.raises(ValueError, match="read-only"):
        batch.pitches[0] = 1


@given(st.lists(st.tuples(st.integers(-(2**40), 2**40), st.integers(0, 3)), min_size=1))
def test_ranks_number_tuples_in_order(pairs):
    codes, size = ranks(*np.array(pairs).T)
    distinct = sorted(set(pairs))
    assert (codes.tolist(), size) == ([distinct.index(pair) for pair in pairs], len(distinct))


@given(st.lists(st.lists(st.integers(0, 2), max_size=8), min_size=1), st.integers(1, 4))
def test_ngrams_stay_inside_rows(rows, n):
    flat = np.array([value for row in rows for value in row], int)
    _, codes, _ = Ragged(flat, offsets_of(list(map(len, rows)))).ngrams(n)
    grams = [tuple(row[i : i + n]) for row in rows for i in range(len(row) - n + 1)]
    assert codes.tolist() == [sorted(set(grams)).index(gram) for gram in grams]


def test_moving_to_another_tonic_and_mode():
    scale = [67, 69, 71, 72, 73, 74, 76, 78]
    tune = Melodies.of(Melody([(pitch, i, 1) for i, pitch in enumerate(scale)], key=Key(7)))
    [moved] = change_mode(transpose(tune, -3), Key(4), "dorian")
    assert (moved.pitches, str(moved.key)) == ([64, 66, 67, 69, 69, 71, 73, 74], "E dorian")


@given(
    *[st.lists(st.lists(st.integers(0, 2), max_size=12), min_size=1, max_size=3)] * 2,
    st.integers(1, 5),
)
def test_a_trie_finds_the_longest_known_ending(known, asked, depth):
    def ragged(rows):
        return Ragged(
            np.array([v for row in rows for v in row], int), offsets_of(list(map(len, rows)))
        )

    runs = {
        tuple(row[i:j])
        for row in known
        for j in range(len(row) + 1)
        for i in range(max(j - depth, 0), j)
    }
    longest = [
        max(j - i for i in range(j + 1) if i == j or tuple(row[i:j]) in runs)
        for row in asked
        for j in range(1, len(row) + 1)
    ]
    trie = Trie.of(ragged(known), depth)
    assert trie.depths[trie.walk(ragged(asked))].tolist() == longest
