"""Follows the answers to a question through an edit of its choices."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches

from melodyfw import UserError
from melodyfw_survey.questions import Question

_LOOKS_ALIKE = 0.75  # at the usual 0.6, "Beginner" looks like the German "Keine"


def reworded_choices(
    question: Question, before: Sequence[str], chosen: Collection[str]
) -> dict[str, str]:
    """The present words for each choice that was `chosen` and has been reworded since.

    `before` is what was last offered. A choice that keeps its words is the same choice wherever it
    stands, and so is one that keeps its place in a list in which nothing has moved. A choice that
    was only removed keeps its answers under its old words. Any other edit is refused, unless the
    question's `former` explains it.
    """
    now = question.choices
    reworded = {old: new for old, new in question.former.items() if new and old in chosen}
    gone = [old for old in before if old not in now and old not in question.former]
    known = {*before, *chosen, *question.former.values()}
    added = [new for new in now if new not in known]
    if not added:
        return reworded
    in_place = len(before) == len(now) and not _moved(before, now)
    for old in gone:
        if old not in chosen:
            continue
        successor = now[before.index(old)] if in_place else None
        lookalikes = get_close_matches(old, added, n=1, cutoff=_LOOKS_ALIKE)
        if successor not in added or lookalikes not in ([], [successor]):
            raise UserError(
                f"Listeners chose {old!r} in the question {question.name}, and it is not clear "
                f"which choice that is now. Under the question, write former = "
                f'{{ "{old}" = "its new words" }}, or give "" if it is no longer offered.'
            )
        reworded[old] = successor
    return reworded


def check_order(question: Question, before: Sequence[str]) -> None:
    """Refuses to move the words of a question whose answers are stored by their place."""
    moved = _moved(before, question.words)
    if moved:
        raise UserError(
            f"{moved[0]!r} has moved since listeners answered the question {question.name}, "
            "which would change what their answers mean. Put it back in its place."
        )


def _moved(before: Sequence[str], now: Sequence[str]) -> list[str]:
    """The words that are in both lists, at different places."""
    kept = [words for words in before if words and words in now]
    return [words for words in kept if before.index(words) != now.index(words)]
