import pytest

import melodyfw
from melodyfw import QUARTER, UserError

PHRASE = 8 * QUARTER
WHITE = [pitch for pitch in range(128) if pitch % 12 in (0, 2, 4, 5, 7, 9, 11)]


def phrases(bars=8, **options):
    """Of each melody: each phrase's (scale step, onset, duration)."""
    model = melodyfw.train("phrased", key="C", set={"phrased": options})
    for tune in melodyfw.generate(model, bars=bars, constraint="scale=diatonic", count=40, seed=0):
        notes = [
            (WHITE.index(pitch), *divmod(onset, PHRASE), length)
            for pitch, onset, length in tune.notes
        ]
        yield [
            [(step, at, d) for step, number, at, d in notes if number == n]
            for n in range(bars // 2)
        ]


def test_the_papers_form():
    shifts = set()
    for opening, echo, turn, close, *again in phrases(bars=16):
        shifts.add(shift := echo[0][0] - opening[0][0])
        assert echo == [(step + shift, at, d) for step, at, d in opening]
        assert max(turn)[0] > max(opening + echo)[0]
        assert close[-1][0] % 7 == 0
        assert all(phrase[-1][2] >= 2 * QUARTER for phrase in (opening, turn, close))
        assert again == [opening, echo, turn, close]
    assert shifts == {-2, -1, 0, 1, 2}


def test_aaba():
    for a, second, b, last in phrases(form="AABA"):
        assert a == second == last != b and a[-1][0] % 7 == 0


DEVELOPED = {
    "inversion": lambda a: [(2 * a[0][0] - step, at, d) for step, at, d in a],
    "retrograde": lambda a: [(step, PHRASE - at - d, d) for step, at, d in a[::-1]],
    "augmentation": lambda a: [
        (s, 2 * at, min(2 * d, PHRASE - 2 * at)) for s, at, d in a if 2 * at < PHRASE
    ],
    "diminution": lambda a: [(s, (at + n * PHRASE) // 2, d // 2) for n in (0, 1) for s, at, d in a],
}


@pytest.mark.parametrize("technique", DEVELOPED)
def test_techniques_that_draw_no_notes(technique):
    for a, developed, *_ in phrases(form=f"A A({technique}) B C"):
        assert developed == DEVELOPED[technique](a)
        assert all(at % (QUARTER // 4) == 0 for _, at, _ in developed)


def test_techniques_that_draw_new_notes():
    melodies = list(phrases(form="A A(same-rhythm) A(varied-ending) C"))
    for a, rhythm, varied, _ in melodies:
        assert [note[1:] for note in rhythm] == [note[1:] for note in a]
        assert [note[:2] for note in varied if note[1] < PHRASE // 2] == [
            n[:2] for n in a if n[1] < PHRASE // 2
        ]
    assert sum(a != rhythm and a != varied for a, rhythm, varied, _ in melodies) > 30


def test_a_style_sets_the_tempo_unless_the_user_does():
    model = melodyfw.train("phrased", set={"phrased": {"style": "lyrical"}})
    assert [melodyfw.generate(model, count=1, tempo=tempo)[0].tempo for tempo in (None, 99)] == [
        80,
        99,
    ]


@pytest.mark.parametrize(
    ("form", "constraint", "message"),
    [
        ("aaba", [], "not a form"),
        ("A A(inverson)", [], "Did you mean 'inversion'"),
        ("A(sequence) B", [], "needs an earlier A"),
        ("AABA", ["pin=bar 1: G4", "pin=bar 3: B4"], 'hardly ever in the form "AABA"'),
        ("AABA", ["end=tonic", "range=A4..D5"], "Widen the range"),
    ],
)
def test_refusals(form, constraint, message):
    with pytest.raises(UserError, match=message):
        melodyfw.run(generator="phrased", constraint=constraint, set={"phrased": {"form": form}})


def test_over_other_chords_the_sequence_follows_their_roots():
    model = melodyfw.train("phrased", key="C")
    following = 0
    for tune in melodyfw.generate(model, chords="C Am F G7", constraint="scale=diatonic", seed=0):
        bars = [
            [WHITE.index(n.pitch) for n in tune.notes if n.onset // (4 * QUARTER) == bar]
            for bar in range(4)
        ]
        following += bars[2:] == [[step + 3 for step in bars[0]], [step - 1 for step in bars[1]]]
    assert following >= 68
