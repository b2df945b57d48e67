"""What a part's name says about whether it has the melody."""

import re
from functools import lru_cache

MELODY = 4
TOP_VOICE = 3
VOICE = 2
PERHAPS = 1
AGAINST = -1

# Each pattern matches whole words of a name. The first that is found decides.
_GRADES = (
    (
        AGAINST,
        r"chords?|gchord|accomp\w*|acc|begleit\w*|continuo|backing|backup|background|bgv"
        r"|back (vocals?|vox|voices?)|harmony|harmonies?|counter|counter(melod\w+|point|line)"
        r"|pads?|left hand|l ?h|^(piano |organ )?left$|drums?|drum(set|kit)|perc|percussion"
        r"|\w*bass(es|e|o|i|us|line)?|t b",
    ),
    (MELODY, r"\w*m[eé]lod(y|ies?|[ií]a)|melo|tune|cantus firmus|\w*(旋律|メロディ)\w*"),
    # The sounds of General MIDI, and instruments that are named after a voice.
    (0, r"choir (aahs|organ)|voice oohs|synth (voice|vox)"),
    (PERHAPS, r"lead (guitar|gtr|synth)|synth lead|soprano (sax\w*|recorder|cornet)"),
    (TOP_VOICE, r"sopran(os?|i|e)?|sop|s a( t b)?|satb|ssa|^sa?$|cantus|canto|superius"),
    (
        VOICE,
        r"(lead)?(vocals?|vox)|vocalist|voices?|voc|singers?|lead|voix|voce|voz|chant"
        r"|gesang|singstimme|congregation|cantor",
    ),
    (PERHAPS, r"choirs?|chorus|chor|coro|choeur|chœur|unison|women|treble"),
)
_PATTERNS = [(grade, re.compile(rf"\b(?:{words})\b")) for grade, words in _GRADES]
_CHORDAL = re.compile(r"\b(?:piano\w*|pno|klavier|organ|orgel|keyboard|keys|guitar|harp\w*)\b")
_QUALIFIERS = re.compile(
    r"\b(?:main|solo|part|track|line|staff|right|hand|and|acoustic|electric|grand|double|synth"
    r"|alto|tenor|flute|violin|strings|i+)\b"
)


@lru_cache(maxsize=1024)
def name_evidence(name: str) -> int:
    """How strongly a part's name says melody: from 1 for "Choir" to 4 for "Melody".

    It is negative for a name such as "Bass" or "Piano accompaniment", and 0 if it does not say.
    A bare "Piano" does not say: in music for piano alone it names the staff with the melody.
    """
    words = _words(name)
    for grade, pattern in _PATTERNS:
        if pattern.search(words):
            return grade
    return 0


def names_chordal_instrument(name: str) -> bool:
    """Whether it names an instrument that would accompany a voice, such as a piano or a guitar."""
    return bool(_CHORDAL.search(_words(name)))


@lru_cache(maxsize=1024)
def other_words(name: str) -> int:
    """How many of its words are not those of parts' names: 0 in "Left hand", 3 in "Let It Be"."""
    words = _words(name)
    for pattern in (*(pattern for _, pattern in _PATTERNS), _CHORDAL, _QUALIFIERS):
        words = pattern.sub(" ", words)
    return len(words.split())


def _words(name: str) -> str:
    """Such as "lead vox" from "LeadVox_2"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200])
    return " ".join(re.findall(r"[^\W\d_]+", spaced.casefold()))
