"""Mistakes that a user can mend, as opposed to faults in the program."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class UserError(ValueError):
    """Names the value, the cause and the remedy. The command line shows it with no traceback."""


class NotMusic(UserError):
    """A file holds something else. In a folder it is ignored; named by itself it is an error."""


def unknown(kind: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a misspelt name, with the nearest right one."""
    known = sorted(known)
    if nearest := get_close_matches(name.lower(), known, n=1):
        remedy = f"Did you mean {nearest[0]!r}?"
    else:
        remedy = f"Choose from: {', '.join(known)}." if known else "There is none to choose from."
    return UserError(f"Unknown {kind} {excerpt(name)}. {remedy}")


def excerpt(value: object) -> str:
    """A user's value, quoted and short enough for a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def counted(count: int, noun: str) -> str:
    """Such as "1 tune" or "1,200 melodies"."""
    plural = f"{noun[:-1]}ies" if noun.endswith("dy") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def listed(items: Iterable[str], word: str = "and") -> str:
    """Such as "a", "a and b" or "a, b and c"."""
    items = list(items)
    return f" {word} ".join([", ".join(items[:-1]), items[-1]] if len(items) > 2 else items)


@contextmanager
def at(place: object) -> Iterator[None]:
    """Puts a place, such as a file or a line, before the message of any `UserError` inside."""
    try:
        yield
    except UserError as error:
        raise type(error)(f"{place}: {error}") from None
