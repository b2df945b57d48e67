"""Options of the formats, apart from their code so that listing them imports nothing heavy."""

from typing import Literal

from attrs import frozen

from melodyfw import option

LONGEST_WAV = 3600  # seconds


@frozen
class ScoreOptions:
    repeats: bool = option(True, "Play out repeats, endings, D.C., D.S. and the order of parts.")
    part: int | str | None = option(None, "The melody's part or voice: a name, or a number from 1.")
    keys: Literal["weighed", "written"] = option(
        "weighed", "Weigh a major key against the notes and chords, or take it as it is written."
    )


@frozen
class WavOptions:
    soundfont: str | None = option(None, "An .sf2 or .sf3 file, played by the fluidsynth program.")
