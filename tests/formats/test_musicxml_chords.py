"""MusicXML's chord symbols, as we read them and as others read ours."""

import re
from xml.etree.ElementTree import fromstring

import pytest
import verovio
from hypothesis import given, settings
from music21.musicxml.xmlToM21 import MeasureParser

import melodyfw
from melodyfw import Key, parse_chord
from melodyfw.music.chords import QUALITIES
from melodyfw_formats.musicxml.chords import chord_of
from melodyfw_formats.musicxml.write import write
from melodyfw_formats.musicxml.write_chords import harmony
from tests.conftest import ROOT
from tests.strategies import chord_names

C = "<root><root-step>C</root-step></root>"


def kind(name, *degrees):
    changes = [
        f"<degree><degree-value>{value}</degree-value><degree-alter>{alter}</degree-alter>"
        f"<degree-type>{how}</degree-type></degree>"
        for how, value, alter in degrees
    ]
    return f"<kind>{name}</kind>{''.join(changes)}"


def numeral(root, more=""):
    return f"<numeral><numeral-root>{root}</numeral-root>{more}</numeral>"


def read(content, key=None, shift=0):
    repairs = []
    return chord_of(fromstring(f"<harmony>{content}</harmony>"), shift, repairs, key=key), repairs


HARMONIC_A = (
    "<numeral-key><numeral-fifths>0</numeral-fifths>"
    "<numeral-mode>harmonic minor</numeral-mode></numeral-key>"
)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (C + kind("dominant", ("alter", 11, 1)), "C7#11"),
        (C + kind("dominant", ("alter", 13, -1)), "C7b13"),
        (C + kind("dominant", ("alter", 5, 1)), "C7#5"),
        (C + kind("dominant", ("alter", 9, -1)), "C7b9"),
        (C + kind("dominant-13th", ("alter", 9, -1), ("alter", 11, 1)), "C13b9#11"),
        (C + kind("major-sixth", ("add", 9, 0)), "C6/9"),
        (C + kind("minor", ("add", 7, 1)), "Cmmaj7"),
        (C + kind("half-diminished", ("alter", 5, -1)), "Cm7b5"),
        (C + kind("suspended-fourth", ("add", 7, 0), ("add", 9, 0)), "C9sus4"),
        (C + kind("augmented-ninth"), "C9#5"),
        (C + kind("minor-major-ninth"), "Cmmaj9"),
        (C + kind("other", ("add", 3, -1), ("add", 5, 0)), "Cm"),
        (C + '<kind text="7(♯9)">other</kind>', "C7#9"),
        (C + '<kind text="7alt">dominant</kind>', "C7alt"),
        (C + kind("minor-seventh") + "<inversion>3</inversion>", "Cm7/Bb"),
        (C + kind("suspended-fourth") + "<inversion>1</inversion>", "Csus4/F"),
        (numeral(5) + kind("dominant") + "<inversion>1</inversion>", "A7/C#"),
        (numeral(7, "<numeral-alter>-1</numeral-alter>") + kind("major"), "C"),
        (numeral(7, HARMONIC_A) + kind("diminished"), "G#dim"),
        (numeral(5) + kind("major") + numeral(5) + kind("major"), "E"),
        ("<function>ii</function>" + kind("minor-seventh"), "Em7"),
        ("<function>ii6</function>" + kind("none"), "Em/G"),
        ("<function>4</function>" + kind("major"), "G"),
    ],
)
def test_reading_in_d_major(content, name):
    assert read(content, Key.parse("D")) == (name, [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (numeral(5) + kind("major"), "no key"),
        (C + '<kind text="lydian">other</kind>', "lydian"),
        (C + kind("major") + "<inversion>5</inversion>", "no inversion 5"),
        (C + kind("major", ("add", "x", 0)), "cannot be read"),
    ],
)
def test_a_chord_that_is_left_out_is_reported(content, cause):
    name, [repair] = read(content)
    assert name is None
    assert cause in repair


def test_an_inversion_in_a_file():
    [tune] = melodyfw.read(ROOT / "tests/more-cases/inversion.musicxml")
    assert tune.chords == (("C/E", 0),)


@settings(max_examples=500)
@given(chord_names)
def test_we_read_back_any_chord(name):
    assert chord_of(fromstring(harmony(name)), 0, []) == name


def test_music21_reads_our_chords():
    more = "6/9 m6/9 madd9 9sus4 13sus4 7sus2 7#11 7alt 13b9 mmaj9 dim9 (b5) 7no3 7#9b13 m9b5"
    for quality in [*QUALITIES, *more.split()]:
        theirs = MeasureParser().xmlToChordSymbol(fromstring(harmony(f"E{quality}")))
        assert set(theirs.pitchClasses) == parse_chord(f"E{quality}").tones, quality


def test_verovio_prints_each_extension_once():
    melody = melodyfw.parse_notes("[E7b9] E4:1 [Cadd9] E4:1 [D9sus4] E4:1 [Bm7b5] F4:1")
    toolkit = verovio.toolkit()
    toolkit.loadData(write(melody).decode())
    printed = re.findall(r"<harm [^>]*>(.*?)</harm>", toolkit.getMEI())
    assert printed == ["E7(♭9)", "C(add9)", "D9(sus4, no3)", "Bm7b5"]
