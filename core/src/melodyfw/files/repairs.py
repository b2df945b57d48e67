"""Repairs that could change a result, as opposed to harmless ones."""

import re
from collections import Counter

import numpy as np

from melodyfw.errors import counted
from melodyfw.music.batch import Melodies

_MARK = " (could change a result)"
_KINDS_SHOWN = 3


def doubtful(text: str) -> str:
    """Words a repair as one that could change a result, so that commands tell the user of it.

    The mark is part of the text, so it survives wherever a melody is stored.
    """
    return text if is_doubtful(text) else text + _MARK


def is_doubtful(repair: str) -> bool:
    """Whether a reader has marked this repair with `doubtful`."""
    return repair.endswith(_MARK)


def notice_of(melodies: Melodies) -> str:
    """A few lines on the melodies' doubtful repairs, with examples of the commonest kinds.

    It is empty if there are none.
    """
    uses = np.bincount(melodies.header_index, minlength=len(melodies.headers)).tolist()
    affected = 0
    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for header, count in zip(melodies.headers, uses, strict=True):
        doubts = [repair.removesuffix(_MARK) for repair in header.repairs if is_doubtful(repair)]
        if not doubts or not count:
            continue
        affected += count
        for kind, doubt in {_kind(doubt): doubt for doubt in doubts}.items():
            counts[kind] += count
            examples.setdefault(kind, f"{header.source or header.name}: {doubt}")
    if not affected:
        return ""
    lines = [
        f"Repairs to {affected:,} of {counted(len(melodies), 'melody')} could change a result; "
        "melodyfw inspect lists them all."
    ]
    for kind, count in counts.most_common(_KINDS_SHOWN):
        others = f" (and {count - 1:,} more like it)" if count > 1 else ""
        lines.append(f"  {examples[kind]}{others}")
    return "\n".join(lines)


def _kind(repair: str) -> str:
    """A repair's opening words, which leave out its numbers and names."""
    opening = re.split(r"[,:(]", repair)[0]
    return " ".join(re.findall(r"\b[a-z]+\b", opening)[:4])
