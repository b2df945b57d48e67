"""Chord symbols, Roman numerals and progressions."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from music21 import harmony, roman

import melodyfw
from melodyfw import Key, Melodies, UserError, chord_name, format_notes, parse_chord, parse_notes
from melodyfw.music.chords import NO_CHORD, QUALITIES
from melodyfw.music.numerals import chord_in_key
from melodyfw.music.pitch import pitch_class
from melodyfw.music.progressions import parse_progression
from melodyfw.music.qualities import DEGREES, degree_semitones, quality_name
from melodyfw.music.transposition import change_mode, transpose
from melodyfw.music.voicing import voiced_chords
from melodyfw_hmm_gp.harmony import TYPES, number_of
from tests.strategies import MODES, chord_names, keys


@pytest.mark.parametrize(
    ("spellings", "name", "notes"),
    [
        ("CM Cmaj Cma Cmajor (C) C/C", "C", "C E G"),
        ("C- Cmi CMI Cmin Cminor", "Cm", "C Eb G"),
        ("Cma7 CMA7 CM7 CΔ C△7 C^7 C7M Cj7 C(maj7)", "Cmaj7", "C E G B"),
        ("Cº7 C°7 Co7 C˚⁷", "Cdim7", "C Eb Gb A"),
        ("Cø CØ7 C-7b5 Cm7-5 Cmi7(♭5) Chdim7 Cm7/b5", "Cm7b5", "C Eb Gb Bb"),
        ("C2 Cadd2 C(add9) C(9)", "Cadd9", "C E G D"),
        ("Cm(add9) Cmadd9 Cm2 C-add2", "Cmadd9", "C Eb G D"),
        ("C69 C6add9 C6(9) Cmaj6/9", "C6/9", "C E G A D"),
        ("Cm69/Eb", "Cm6/9/Eb", "C Eb G A D"),
        ("C9sus Csus9 C11no3 C7sus4(9)", "C9sus4", "C F G Bb D"),
        ("C7sus Csus7 Csus4(b7) C7(sus4)", "C7sus4", "C F G Bb"),
        ("Csus C4", "Csus4", "C F G"),
        ("C13sus", "C13sus4", "C F G Bb D A"),
        ("C7(♯11) C7+11", "C7#11", "C E G Bb F#"),
        ("Calt C7(alt) C7alt. C7#9b9#5b5", "C7alt", "C E Gb G# Bb Db D#"),
        ("C+ C+5 C(#5) C5+", "Caug", "C E G#"),
        ("C-5 C(-5)", "C(b5)", "C E Gb"),
        ("C+7 C7+ C7+5 Caug7 C7aug", "C7#5", "C E G# Bb"),
        ("C7(b13,#9) C7+9-13", "C7#9b13", "C E G Bb D# Ab"),
        ("C13(♭9)", "C13b9", "C E G Bb Db F A"),
        ("C7(13) C7/6", "C7add13", "C E G Bb A"),
        ("C7(9) C7/9 Cdom9", "C9", "C E G Bb D"),
        ("Cm(maj7) CmM7 C-Δ7 Cminmaj7 Cm#7 CmiMA7", "Cmmaj7", "C Eb G B"),
        ("Cm9(maj7) CmM9", "Cmmaj9", "C Eb G B D"),
        ("C7omit3 C7(no3)", "C7no3", "C G Bb"),
        ("C(no3)", "C5", "C G"),
        ("C♭5", "Cb5", "Cb Gb"),
    ],
)
def test_known_chords(spellings, name, notes):
    assert {chord_name(text) for text in [name, *spellings.split()]} == {name}
    assert parse_chord(name).tones == set(map(pitch_class, notes.split()))


@pytest.mark.parametrize("text", ["n.c.", "N.C.", "NC", "N.C", "N", "N/C", "(N.C.)", "no chord"])
def test_no_chord(text):
    assert chord_name(text) == NO_CHORD


def test_words_are_not_chords():
    words = "Fine,Coda,Bass,Dal,Chorus,Air,End,Do,Go,Ad lib,D.C.,Dim,Add,Ago,Gino,Dom,Emma,A tempo"
    for word in [*words.split(","), "Amen", "A1", "B 3/4", "C(", "Cm5", "C77", "am", "Cadd", ""]:
        with pytest.raises(UserError, match="not a known chord"):
            chord_name(word)


@pytest.mark.parametrize(("quality", "steps"), QUALITIES.items())
def test_the_common_qualities_keep_their_names_and_notes(quality, steps):
    assert parse_chord(f"Bb{quality}/F") == ("Bb", quality, "F")
    assert parse_chord(f"C{quality}").tones == {step % 12 for step in steps}


def test_notes_agree_with_music21():
    unshared = {"dom7dim5", "N6", "It+6", "It", "Fr+6", "Fr", "Gr+6", "Ger", "pedal", "power"}
    unshared |= {"tristan", "ob9", "dimb9"}
    qualities = [name for _, names in harmony.CHORD_TYPES.values() for name in names]
    qualities += ["7#11", "7b13", "9#11", "madd9", "add2", "m7add11", "7omit3", "7b9#5"]
    for quality in set(qualities) - unshared:
        theirs = {pitch.pitchClass for pitch in harmony.ChordSymbol(f"E{quality}").pitches}
        assert parse_chord(f"E{quality}").tones == theirs, quality


@settings(max_examples=500)
@given(st.sets(st.sampled_from(list(DEGREES)), min_size=1))
def test_any_degrees_have_one_name_that_gives_them_back(degrees):
    name = f"C{quality_name(degrees)}"
    assert chord_name(name) == name
    assert parse_chord(name).tones == set(map(degree_semitones, degrees))


PIECES = "C B b # m maj M dim o ø + - / ( ) , sus add no alt 1 2 3 4 5 6 7 9 11 13 V ii | %"


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*PIECES.split(), " "]), max_size=7).map("".join))
def test_any_text_gives_standard_names_or_a_message(text):
    for start in ("C", "V", ""):
        try:
            chords = parse_progression(start + text, 4, Key.parse("G# minor")).chords
        except UserError:
            continue
        assert all(chord_name(name) == name for name, _ in chords)


@pytest.mark.parametrize(
    ("text", "chords"),
    [
        ("C-G-Am-F", "C:0 G:4 Am:8 F:12"),
        ("C – G — Am-F", "C:0 G:4 Am:8 F:12"),
        ("C- F-7 G7-9", "Cm:0 Fm7:4 G7b9:8"),
        ("D-7-G7-CΔ", "Dm7:0 G7:4 Cmaj7:8"),
        ("C-G | Am - - n.c.", "C:0 G:2 Am:4 N.C.:7"),
        ("C7(b9, #11), C6/9 % F", "C7b9#11:0 C6/9:4 F:12"),
        ("I-V-vi-IV", "G:0 D:4 Em:8 C:12"),
        ("ii-7 V7/V ♭VII Am", "Am7:0 A7:4 F:8 Am:12"),
    ],
)
def test_progressions(text, chords):
    found = parse_progression(text, 4, Key.parse("G")).chords
    assert " ".join(f"{name}:{onset}" for name, onset in found) == chords


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A-D-E-", "make one minor"),
        ("A--D", "make one minor"),
        ("C-G Am-F", "part chords or hold one"),
        ("C - G -", "part chords or hold one"),
        ("I6", "Write I63 or Iadd6"),
        ("IV/V", "with letters"),
        ("VIII", "Write numerals like"),
    ],
)
def test_an_ambiguous_progression_gets_a_message(text, message):
    with pytest.raises(UserError, match=message):
        parse_progression(text, 4, Key.parse("G"))


@pytest.mark.parametrize("key", ["C", "Eb", "F#", "a", "c#", "f"])
def test_numerals_agree_with_music21(key):
    ours = Key.parse(f"{key} {'minor' if key.islower() else 'major'}")
    numerals = "I i ii iio III iii IV iv V v V7 VI vi viio viio7 viiø7 bII V/V V7/ii viio7/V"
    for numeral in [*numerals.split(), "I6", "I64", "V65", "V43", "V42", "V65/V", "V/V/V"]:
        theirs = roman.RomanNumeral(numeral, key.replace("Eb", "E-"))
        symbol = parse_chord(chord_in_key(numeral, ours, figured=True))
        assert symbol.tones == set(theirs.pitchClasses), numeral
        assert pitch_class(symbol.bass or symbol.root) == theirs.bass().pitchClass, numeral


def test_flat_numerals_are_the_same_in_major_and_minor():
    for key in ("A major", "A minor"):
        names = [chord_in_key(text, Key.parse(key)) for text in ("bIII", "bVI", "bVII", "#iv°")]
        assert names == ["C", "F", "G", "D#dim"]


@pytest.mark.parametrize(
    ("asked", "key", "chords"),
    [
        ({"chords": "I vi IV V7", "key": "Eb"}, "Eb major", "Eb Cm Ab Bb7"),
        ({"chords": "i VI III V", "key": "A"}, "A minor", "Am F C E"),
        ({"chords": "i IV i VII", "key": "D dorian"}, "D dorian", "Dm G Dm C"),
        ({"chords": "I-V-vi-IV"}, "G major", "G D Em C"),
        ({"chords": "i iv V i"}, "G minor", "Gm Cm D Gm"),
        ({"chords": "I IV V I", "primer": "[key: D] D4:1"}, "D major", "D G A D"),
        ({"chords": "C6/9 Am(add9) F2 G7alt"}, "C major", "C6/9 Amadd9 Fadd9 G7alt"),
    ],
)
def test_a_run_reads_numerals_in_its_key(asked, key, chords):
    model = melodyfw.train("constrained", "folk")
    [melody] = melodyfw.generate(model, bars=4, count=1, **asked)
    assert str(melody.key) == key
    assert [name for name, _ in melody.chords] == chords.split()


@settings(max_examples=300)
@given(chord_names.filter(lambda name: name != NO_CHORD), keys, st.sampled_from(MODES))
def test_a_chord_moves_with_its_notes_to_another_mode(name, key, mode):
    chord = parse_notes(f"[{name}] C4:1")
    played = [(note.pitch, time, 1) for time, note in enumerate(voiced_chords(chord))]
    arpeggio = melodyfw.Melody(played, key=key, chords=chord.chords)
    [moved] = change_mode(Melodies.of(arpeggio), key, mode)
    symbol = parse_chord(moved.chords[0].name)
    assert pitch_class(symbol.bass or symbol.root) == moved.pitches[0] % 12
    assert symbol.tones == {pitch % 12 for pitch in moved.pitches[1:]}


def test_changes_of_key_are_transposed_and_recast():
    tune = parse_notes("[key: C] E4:8 [key: G] [G] B4:1 [key: Am] [Am] E4:1 [key: Cm] Eb4:1")
    tunes = Melodies.of(tune)
    assert format_notes(transpose(tunes, 2)[0]) == (
        "[key: D major] F#4:8 [key: A major] [A] C#5:1 [key: B minor] [Bm] F#4:1 [key: D minor] F4:1"
    )
    assert format_notes(change_mode(tunes, Key(0), "minor")[0]) == (
        "[key: C minor] Eb4:8 [key: G minor] [Gm] Bb4:1 [key: A minor] [Am] E4:1 [key: C minor] Eb4:1"
    )


@pytest.mark.parametrize(
    ("name", "nearest"),
    [("C7alt", "7#5"), ("Cmadd9", "m"), ("C6/9", "6"), ("C9sus4", "7sus4"), ("Cm6/9", "m6")],
)
def test_the_hmm_takes_the_nearest_of_its_chords(name, nearest):
    assert TYPES[number_of(name, Key(0)) // 12] == nearest


@pytest.mark.parametrize("generator", ["constrained", "phrased", "viewpoints", "hmm-gp"])
def test_generators_take_any_chord(generator):
    chords = ["Cadd9no3no5", "A7alt", "Dm6/9/F", "G13sus4b9"]
    chords = list(map(chord_name, chords))
    [melody] = melodyfw.generate(
        melodyfw.train(generator, "folk"), bars=4, count=1, key="C", chords=" ".join(chords)
    )
    assert [name for name, _ in melody.chords] == chords
