"""Chord symbols and the notes that they stand for."""

import re
from functools import lru_cache
from typing import NamedTuple

from melodyfw.errors import UserError, excerpt
from melodyfw.music.pitch import fifths_of, pitch_class, pitch_name, spelling_of

NO_CHORD = "N.C."

# Semitones above the root. Where notes fit two qualities, the earlier one names them.
QUALITIES = {
    "": (0, 4, 7),
    "m": (0, 3, 7),
    "7": (0, 4, 7, 10),
    "m7": (0, 3, 7, 10),
    "maj7": (0, 4, 7, 11),
    "dim": (0, 3, 6),
    "aug": (0, 4, 8),
    "sus4": (0, 5, 7),
    "sus2": (0, 2, 7),
    "6": (0, 4, 7, 9),
    "m6": (0, 3, 7, 9),
    "dim7": (0, 3, 6, 9),
    "m7b5": (0, 3, 6, 10),
    "mmaj7": (0, 3, 7, 11),
    "7sus4": (0, 5, 7, 10),
    "7#5": (0, 4, 8, 10),
    "7b5": (0, 4, 6, 10),
    "maj7#5": (0, 4, 8, 11),
    "add9": (0, 4, 7, 14),
    "9": (0, 4, 7, 10, 14),
    "m9": (0, 3, 7, 10, 14),
    "maj9": (0, 4, 7, 11, 14),
    "7b9": (0, 4, 7, 10, 13),
    "7#9": (0, 4, 7, 10, 15),
    "11": (0, 4, 7, 10, 14, 17),
    "m11": (0, 3, 7, 10, 14, 17),
    "maj11": (0, 4, 7, 11, 14, 17),
    "13": (0, 4, 7, 10, 14, 17, 21),
    "m13": (0, 3, 7, 10, 14, 17, 21),
    "maj13": (0, 4, 7, 11, 14, 17, 21),
    "5": (0, 7),
}
_SYNONYMS = (
    (r"[()\s]", ""),
    (r"^(?:minor|min|mi|-)", "m"),
    (r"(?:Maj|MAJ|major|M|Δ|∆)(?=\d)", "maj"),
    (r"^(?:major|[Mm]aj|M)$", ""),
    (r"^[Δ∆]$", "maj7"),
    (r"^(?:ø7?|hdim7?)$", "m7b5"),
    (r"^[o°]", "dim"),
    (r"^(?:aug7|\+7|7\+5?|7aug)$", "7#5"),
    (r"^\+$", "aug"),
    (r"(?<=7)-(?=[59])", "b"),
    (r"sus$", "sus4"),
    (r"^maj6$", "6"),
)


class Chord(NamedTuple):
    """A symbol such as "Am7" or "D/F#", which holds from `onset` until the next chord."""

    name: str
    onset: int


class Symbol(NamedTuple):
    """A chord's name taken apart. `bass` is empty unless it is a slash chord."""

    root: str
    quality: str
    bass: str = ""

    def __str__(self) -> str:
        return self.root + self.quality + (self.bass and f"/{self.bass}")

    @property
    def tones(self) -> frozenset[int]:
        """Pitch classes, without the bass of a slash chord."""
        return frozenset((pitch_class(self.root) + step) % 12 for step in QUALITIES[self.quality])


@lru_cache(maxsize=4096)
def parse_chord(text: str) -> Symbol:
    """Reads the usual spellings, so that Cmin7, C-7 and Cm7 are one chord."""
    plain = text.strip().replace("♯", "#").replace("♭", "b")
    if match := re.fullmatch(
        r"([A-G](?:##|bb|[#b])?)([^/]*)(?:/([A-Ga-g](?:##|bb|[#b])?))?", plain
    ):
        root, quality, bass = match.groups("")
        for pattern, replacement in _SYNONYMS:
            quality = re.sub(pattern, replacement, quality)
        if quality in QUALITIES:
            bass = bass.capitalize()
            return Symbol(root, quality, "" if bass == root else bass)
    raise UserError(f"{excerpt(text)} is not a known chord. Write it like C, F#m, G7 or D/F#.")


def chord_name(text: str) -> str:
    """The standard spelling of a chord, or of "no chord"."""
    return NO_CHORD if text.strip() in (NO_CHORD, "NC", "N.C", "N") else str(parse_chord(text))


@lru_cache(maxsize=4096)
def name_chord(tones: frozenset[int], bass: int, signature: int = 0) -> str | None:
    """The chord whose pitch classes are exactly `tones`; its root is the bass if it can be."""
    for roots in ([bass], sorted(tones)):
        for quality in QUALITIES:
            for root in roots:
                symbol = Symbol(_class_name(root, signature), quality)
                if symbol.tones == tones:
                    slash = "" if root == bass else _class_name(bass, signature)
                    return str(symbol._replace(bass=slash))
    return None


@lru_cache(maxsize=4096)
def transpose_chord(name: str, semitones: int) -> str:
    if name == NO_CHORD or semitones % 12 == 0:
        return name
    root, quality, bass = parse_chord(name)
    moved = _class_name(pitch_class(root) + semitones, -1)
    bass = bass and spelling_of(fifths_of(bass) + fifths_of(moved) - fifths_of(root))
    return str(Symbol(moved, quality, _class_name(pitch_class(bass), 0) if bass[2:] else bass))


def _class_name(tone: int, signature: int) -> str:
    return pitch_name(60 + tone % 12, max(-3, min(3, signature)))[:-1]


class Progression(NamedTuple):
    """Chords that come round again every `cycle` ticks."""

    chords: tuple[Chord, ...]
    cycle: int

    def until(self, end: int) -> tuple[Chord, ...]:
        return tuple(
            Chord(name, start + onset)
            for start in range(0, end, self.cycle)
            for name, onset in self.chords
            if start + onset < end
        )


def parse_progression(text: str, bar: int) -> Progression:
    """A chord a bar, as in "C Am F G7". With bar lines, as in "C | F G7", they share a bar."""
    words = text.replace(",", " ").replace("–", "-").split()
    if "|" in text:
        bars = [
            part.split() or ["%"]
            for part in " ".join(words).replace("||", "|").strip("| ").split("|")
        ]
    elif "-" in words and {*words[1::2]} != {"-"}:
        raise UserError(f"In {excerpt(text)}, a dash may part chords or hold one. Hold with %.")
    else:
        bars = [[word] for word in words if word != "-"]
    chords = [
        Chord(chord_name(word), number * bar + place * bar // len(words))
        for number, words in enumerate(bars)
        for place, word in enumerate(words)
        if word not in ("%", "-", "/")  # these hold the last chord
    ]
    if not chords or chords[0].onset:
        raise UserError('The chords must begin with one. Write them like "C Am F G7".')
    return Progression(tuple(chords), len(bars) * bar)
