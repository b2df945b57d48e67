"""Names for where tunes came from, which say nothing of the user's own folders."""

import re

_OUTSIDE = re.compile(r"[/\\]|[A-Za-z]:[/\\]|(~[^/\\]*|\.\.)[/\\]")
"""The start of a path that does not lie below the current folder, on any system."""


def without_folders(text: str) -> str:
    """Cuts each absolute path in a list to its name: "/home/me/a.abc, X:3" gives "a.abc, X:3".

    A glob keeps the folder that it searches, as in "tunes/*.mid".
    """
    return ", ".join(_name(item) if _OUTSIDE.match(item) else item for item in text.split(", "))


def path_parts(path: str) -> list[str]:
    """The names in a path, whichever system it was written on."""
    return [part for part in re.split(r"[/\\]", path) if part]


def _name(path: str) -> str:
    parts = path_parts(path)
    first = len(parts) - 1
    while first > 0 and "*" in parts[first]:
        first -= 1
    return "/".join(parts[first:])
