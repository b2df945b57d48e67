from pathlib import Path

import music21
import pytest

import melodyfw
from melodyfw import UserError, format_notes


def abc(body, header="M:2/4\nL:1/4\nK:C", **options):
    Path("a.abc").write_text(f"X:1\nT:t\n{header}\n{body}\n")
    return melodyfw.read("a.abc", set={"abc": options})[0]


@pytest.mark.parametrize(
    ("body", "played"),
    [
        ("C2:|D2:|", "CCDD"),
        ("C2|:D2::E2:|F2", "CDDEEF"),
        ("C2||D2:|", "CDD"),
        ("|:C2||D2:|", "CDCD"),
        ("|::C2::|", "CCC"),
        ("|:C2|1D2:|2E2|F2:|", "CDCEFF"),
        ("|:C2|[1D2|E2:|\n[2F2|G2||A2|]", "CDECFGA"),
        ("|:C2|1,3D2:|2E2:|4F2|]", "CDCECDCF"),
        ("|:C2|1D2:|2E2|:F2|1G2:|2A2|]", "CDCEFGFA"),
        ("|:C2|D2", "CD"),
    ],
)
def test_repeats(body, played):
    assert "".join(melodyfw.pitch_name(pitch)[0] for pitch in abc(body).pitches) == played
    assert len(abc(body, repeats=False).notes) == sum(map(str.isalpha, body))


@pytest.mark.parametrize(
    ("body", "notes"),
    [
        ("^F2-|F2-|F F", "F#4:2~ | F#4:2~ | F#4:1 F4:1"),
        ('C-"G"C|D-E', "C4:1~ [G] C4:1 | D4:1 E4:1"),
        ("C2|-C2", "C4:2~ | C4:2"),
        ("[CE]-[CE]|[EG]2", "E4:2 | G4:2"),
        ("(3C{g}DE|(C>)D", "C4:2/3 D4:2/3 E4:2/3 | C4:1.5 D4:0.5"),
        ("(C)>{e}D|E-<E", "C4:1.5 D4:0.5 | E4:2"),
        ("C2|Z2|D2", "C4:2 | R:2 | R:2 | D4:2"),
        ("CD & GA|", "G4:1 A4:1"),
        ("G|:C2|D:|", "R:1 G4:1 | C4:2 | D4:1 | [2/4] C4:2 | D4:1"),
        ("|:G|C2|D:|", "R:1 G4:1 | C4:2 | D4:1 G4:1 | C4:2 | D4:1"),
        ("C2|\n\nA fine tune, from Ed.", "C4:2"),
        ("C2|]\nWords by Fred", "C4:2"),
        ("C2|\nH:made up\nw:a b\n\nD2|", "C4:2 | D4:2"),
        (
            "[K:F phr]G2|[K:C octave=-1]G2|G2",
            "[key: F phrygian] Gb4:2 | [key: C major] G3:2 | G3:2",
        ),
        ('"D/f+"C"Cd"D|"(A7)""Fa"E2', "[D/F#] C4:1 [Cdim] D4:1 | [A7] E4:2"),
    ],
)
def test_abc_as_it_is_written(body, notes):
    assert format_notes(abc(body)) == notes


def test_parts_in_both_dialects():
    for field in ("P:(AB)2.A", "Y:A BABA"):
        assert abc("P:A\nC|D|\nP:B\nE2|", f"L:1/4\n{field}\nK:C").pitches == [60, 62, 64] * 2 + [
            60,
            62,
        ]


def test_voices():
    header = 'L:1/4\nV:1 name="Alto"\nV:2 name="Soprano"\nK:C'
    body = "[V:1] [K:D] F|\n[V:2] f|\n[V:1] G|\n[V:2] g|"
    assert abc(body, header).pitches == [77, 79]
    assert abc(body, header, part="alto").pitches == [66, 67]
    with pytest.raises(UserError, match="It has: 1 1 Alto"):
        abc(body, header, part=3)


def test_one_bad_tune_costs_only_itself():
    Path("b.abc").write_text(
        "L:1/4\n\nX:1\nK:C\nC|\n\nX:2\nK:C\nC,,,,,,|\n\nX:3\nT:Caf\\'e\nQ:3/8=60\nK:C\nD|"
    )
    reading = melodyfw.inspect("b.abc")
    assert reading.skipped == (("b.abc, X:2", "Line 9: 'C,,,,,,' is outside MIDI's range."),)
    assert [(tune.name, tune.tempo, tune.end) for tune in reading.melodies][1] == (
        "Café",
        90,
        melodyfw.QUARTER,
    )


KERN = "!!!OTL: Air\n**kern\t**kern\n*k[f#]\t*k[f#]\n*e:\t*e:\n*M3/4\t*M3/4\n4r\t4B\n=1\t=1\n2.E\t2e\n.\t[4f#\n=2\t=2\n2E\t2f#]\n=:|!\t=:|!\n*-\t*-\n"


def test_kern():
    Path("a.krn").write_text(KERN)
    [tune] = melodyfw.read("a.krn")
    assert (tune.name, str(tune.key)) == ("Air", "E minor")
    assert format_notes(tune) == "R:2 B3:1 | E4:2 F#4:1~ | F#4:2 B3:1 | E4:2 F#4:1~ | F#4:2"
    Path("b.krn").write_text(KERN.replace("2e", "2?"))
    assert melodyfw.inspect("b.krn").skipped


def test_music21s_collections(caplog):
    [chorale] = melodyfw.read("music21:bach/bwv66.6")
    assert (chorale.pitches[:4], str(chorale.key)) == ([73, 71, 69, 71], "F# minor")
    assert "licences" in caplog.text
    with pytest.raises(UserError, match="Did you mean 'essenFolksong'"):
        melodyfw.read("music21:essenfolksongs")


def test_kerns_modes_and_expansion_lists():
    Path("a.krn").write_text(
        "**kern\n*>[A,A1,A,A2]\n*M2/4\n*d:dor\n*>A\n=1\n4d\n4e\n*>A1\n=2\n2a\n=3:|!\n*>A2\n2dd\n==\n*-\n"
    )
    [tune] = melodyfw.read("a.krn")
    assert (format_notes(tune), str(tune.key)) == (
        "D4:1 E4:1 | A4:2 | D4:1 E4:1 | D5:2",
        "D dorian",
    )


def test_cue_notes_are_silent():
    [path] = melodyfw.convert(melodyfw.parse_notes("G5:1 C4:1"), "a.musicxml")
    path.write_text(path.read_text().replace("<note>", "<note><cue/>", 1))
    [tune] = melodyfw.read(path)
    assert (format_notes(tune), tune.repairs) == ("R:1 C4:1", ("left out cue notes",))


@pytest.mark.parametrize(
    "piece",
    [
        "bach/bwv277.krn",
        "palestrina/Agnus_01.krn",
        "bach/bwv66.6.mxl",
        "leadSheet/fosterBrownHair.mxl",
        "mozart/k80/movement1.mxl",
    ],
)
def test_scores_read_as_music21_reads_them(piece):
    [tune] = melodyfw.read(
        f"music21:{piece}",
        set={name: {"repeats": False, "part": 1} for name in ("kern", "musicxml")},
    )
    part = music21.corpus.parse(piece, forceSource=True).parts[0].stripTies().flatten()
    theirs = [
        (
            max(pitch.midi for pitch in note.pitches),
            round(note.offset * melodyfw.QUARTER),
            round(note.quarterLength * melodyfw.QUARTER),
        )
        for note in part.notes
        if note.quarterLength
    ]
    shift = tune.notes[0].onset - theirs[0][1]  # a pickup
    assert [(pitch, onset - shift, held) for pitch, onset, held in tune.notes] == theirs


def test_kerns_voices_part_and_join():
    Path("a.krn").write_text(
        "**kern\t**text\n*M2/4\t*\n=1\t=1\n*^\t*\n4.cc\t4e 4g\tla\n.\t4f\t.\n8qee\t.\t.\n8dd-\t.\t.\n"
        "*v\t*v\t*\n=2\t=2\n3%2BB#\tlo\n*-\t*-\n"
    )
    [tune] = melodyfw.read("a.krn")
    assert [(pitch, 3 * held / melodyfw.QUARTER) for pitch, _, held in tune.notes][::2] == [
        (72, 3),
        (73, 1.5),
    ]
    assert tune.notes[-1] == (48, 2 * melodyfw.QUARTER, 8 * melodyfw.QUARTER // 3)
    assert "left out grace notes" in tune.repairs
