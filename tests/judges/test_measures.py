from difflib import SequenceMatcher

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import melodyfw
from melodyfw import QUARTER, Melodies, Melody, parse_notes
from melodyfw.music.families import families
from melodyfw.plugins import Excerpts, SetComparison
from melodyfw_judges.copies import CopyIndex
from melodyfw_judges.distances import kl, overlap
from tests.judges.conftest import made_up


def muspy_metrics(muspy, music, key, bar):
    return {
        "pitch-range": muspy.pitch_range(music),
        "pitches-used": muspy.n_pitches_used(music),
        "pitch-classes-used": muspy.n_pitch_classes_used(music),
        "pitch-entropy": muspy.pitch_entropy(music),
        "pitch-class-entropy": muspy.pitch_class_entropy(music),
        "in-scale": muspy.pitch_in_scale_rate(music, key.signature * 7 % 12, "major"),
        "scale-consistency": muspy.scale_consistency(music),
        "empty-beats": muspy.empty_beat_rate(music),
        "groove-consistency": muspy.groove_consistency(music, bar),
    }


def for_muspy(muspy, tune):
    step = QUARTER // 24
    notes = [muspy.Note(n.onset // step, n.pitch, n.duration // step) for n in tune.notes]
    return (
        muspy.Music(resolution=24, tracks=[muspy.Track(notes=notes)]),
        tune.key,
        tune.meter.bar // step,
    )


@pytest.mark.filterwarnings("ignore")
def test_equal_to_muspy(data):
    muspy = pytest.importorskip("muspy")
    tunes = melodyfw.read(data / "nottingham/abc")[::10]
    # muspy takes one key for a whole tune.
    tunes = tunes.with_headers(lambda header: evolve(header, key_changes=()))
    ours = melodyfw.measure(tunes, evaluator="muspy")
    theirs = [muspy_metrics(muspy, *for_muspy(muspy, tune)) for tune in tunes]
    for name, column in ours.items():
        assert column == pytest.approx([row[name] for row in theirs]), name


def test_muspy_metrics_by_hand():
    scores = melodyfw.measure([parse_notes("C4:2 E4:1 C5:0.5 r:2.5 C#4:1")], evaluator="muspy")
    expected = {"pitch-range": 12, "pitches-used": 4, "pitch-classes-used": 3, "pitch-entropy": 2}
    expected |= {"pitch-class-entropy": 1.5, "scale-consistency": 0.75, "empty-beats": 2 / 8}
    expected["groove-consistency"] = 1 - 2 / 96
    assert {name: scores[name][0] for name in expected} == pytest.approx(expected)


def test_kl_grows_and_overlap_shrinks_as_a_set_is_shifted():
    real, ours = Excerpts(made_up(80, 0), np.arange(80)), made_up(80, 1)
    shifted = [evolve(ours, onsets=ours.onsets * n, pitches=ours.pitches + n - 1) for n in (1, 2)]
    same, moved = (SetComparison(Excerpts(one, np.arange(80)), real, 0) for one in shifted)
    assert kl(same, None).value < 0.1 < 1 < kl(moved, None).value
    assert overlap(same, None).value > 0.85 > overlap(moved, None).value


LINES = st.lists(st.lists(st.integers(60, 61), min_size=1, max_size=40), min_size=1, max_size=4)


@given(LINES, LINES)
def test_longest_copy_against_difflib(corpus, lines):
    def batch(rows):
        return Melodies.of(Melody(notes=[(p, n, 1) for n, p in enumerate(row)]) for row in rows)

    def shared(one, other):
        steps = (np.diff(row).tolist() for row in (one, other))
        return SequenceMatcher(None, *steps).find_longest_match().size + 1

    found, flat = CopyIndex.of(batch(corpus)).longest(batch(lines)), np.concatenate(corpus)
    for line, notes, start, source in zip(lines, *found, strict=True):
        assert notes == max(shared(line, tune) for tune in corpus)
        assert len({*(line[start : start + notes] - flat[source : source + notes])}) == 1


def test_near_duplicates_share_a_family():
    tunes = made_up(30, 0)
    variant = evolve(tunes[:1], pitches=tunes[:1].pitches + 5 + (np.arange(64) == 50))
    numbers = families(Melodies.join([tunes, variant]))
    assert numbers[0] == numbers[-1]
    assert len({*numbers}) == 30
