"""The rows of a window in musical words."""

from melodyfw_modal_tree.logic.formulas import Row

_INTERVALS = (
    "a semitone",
    "a tone",
    "a minor third",
    "a major third",
    "a fourth",
    "a tritone",
    "a fifth",
    "a minor sixth",
    "a major sixth",
    "a minor seventh",
    "a major seventh",
    "an octave",
)

RHYTHM_ROWS = [
    Row("sound", "a note sounded", "it was silent"),
    Row("onset", "a note began", "no note began"),
    *(
        Row(symbol, f"{what} was about to begin", f"no {what.partition(' ')[2]} was about to begin")
        for symbol, what in (
            ("bar", "a bar"),
            ("strong", "a strong beat"),
            ("beat", "a beat"),
            ("eighth", "an eighth"),
        )
    ),
]
TRAIT_ROWS = [
    Row("foreign", "this pitch is outside the scale", "this pitch is in the scale", timeless=True),
    Row(
        "triad",
        "this pitch is in the tonic triad",
        "this pitch is not in the tonic triad",
        timeless=True,
    ),
    Row(
        "extreme",
        "this pitch is outside the usual range",
        "this pitch is in the usual range",
        timeless=True,
    ),
]


def pitch_rows(reach: int) -> list[Row]:
    """From `reach` semitones below the pitch in question to as many above."""
    rows = []
    for semitones in range(-reach, reach + 1):
        size = (
            _INTERVALS[abs(semitones) - 1]
            if abs(semitones) <= 12
            else f"{abs(semitones)} semitones"
        )
        name = (
            f"the note {size} {'above' if semitones > 0 else 'below'}"
            if semitones
            else "this pitch"
        )
        rows.append(Row(f"{semitones:+}", f"{name} sounded", f"{name} was silent"))
    return rows
