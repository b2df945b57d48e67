"""The signs that send a player to another place in a score, and the words for them."""

import re
from enum import Enum, auto
from functools import lru_cache


class Sign(Enum):
    """A mark of form other than a repeat sign or an ending."""

    DA_CAPO = auto()
    DAL_SEGNO = auto()
    AL_CODA = auto()
    """Goes with a jump, as in "D.S. al Coda"."""
    WITH_REPEATS = auto()
    """Goes with a jump, after which repeats are otherwise not taken."""
    SEGNO = auto()
    FINE = auto()
    TO_CODA = auto()
    CODA = auto()
    """The word or the symbol. Before the jump, it means "to coda"."""
    FERMATA = auto()
    """In older books, one at the end of a section stands for "Fine"."""
    TRIO = auto()
    """If no Fine is marked, a minuet or march ends just before its trio."""


JUMPS = (Sign.DA_CAPO, Sign.DAL_SEGNO)

# The symbols of Unicode, and of the SMuFL fonts that notation programs use.
_SYMBOLS = {0x1D10B: " segno ", 0xE047: " segno ", 0x1D10C: " coda ", 0xE048: " coda "}
_WHOLE_TEXTS = {
    Sign.SEGNO: r"segno|sign|s",
    Sign.FINE: r"fine|fin|end|ende",
    Sign.TO_CODA: r"(\w+ (time|x) )?(go )?(to|al|alla|da|à la) ?(the )?coda( coda)?",
    Sign.CODA: r"coda( coda)?",
    Sign.FERMATA: r"(inverted)?fermata|h",
    Sign.TRIO: r"trio",
}
_JUMP = re.compile(r"\b(?:(?P<capo>d ?c|da ?capo)|d ?s|dal ?segno)(?:\b|(?=al))(?P<goal> ?al)?")
# "Menuetto D.C." is a jump, and "Washington, D.C." is none.
_BEFORE_A_JUMP = re.compile(r"((m[ei]n\w*|scherzo|march\w*|allegr\w*|\w+ (time|x)|then|e|poi) )*")


@lru_cache(maxsize=1024)
def signs_in(text: str) -> tuple[Sign, ...]:
    """The signs that a text such as "D.S. al Coda" stands for. Most texts stand for none."""
    words = " ".join(re.findall(r"[^\W_]+", text[:200].translate(_SYMBOLS).casefold()))
    for sign, pattern in _WHOLE_TEXTS.items():
        if re.fullmatch(pattern, words):
            return (sign,)

    jump = _JUMP.search(words)
    if not jump:
        return ()
    if not (jump["goal"] or _BEFORE_A_JUMP.fullmatch(words[: jump.start()])):
        return ()
    from_the_start = jump["capo"] and not re.search(r"segno|\bs$", words)
    signs = [Sign.DA_CAPO if from_the_start else Sign.DAL_SEGNO]
    if "coda" in words:
        signs.append(Sign.AL_CODA)
    if re.search(r"\b(con|with) r[ei]p", words):
        signs.append(Sign.WITH_REPEATS)
    return tuple(signs)
