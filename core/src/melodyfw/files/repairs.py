"""Repairs that could change a result, as opposed to harmless ones."""

_MARK = " (could change a result)"


def doubtful(text: str) -> str:
    """Words a repair as one that could change a result, so that commands tell the user of it.

    The mark is part of the text, so it survives wherever a melody is stored.
    """
    return text if is_doubtful(text) else text + _MARK


def is_doubtful(repair: str) -> bool:
    """Whether a reader has marked this repair with `doubtful`."""
    return repair.endswith(_MARK)
