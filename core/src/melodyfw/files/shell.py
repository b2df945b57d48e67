"""Commands for the user to paste into a shell."""

import os
import re
import shlex
import sys
from collections.abc import Iterable

# Words that cmd.exe and PowerShell both pass on as they are.
_SAFE_ON_WINDOWS = re.compile(r"[\w.:/\\+-]+")
_BACKSLASHES_BEFORE_A_QUOTE = re.compile(r'(\\+)(?="|\Z)')


def command_line(words: Iterable[str | os.PathLike[str]]) -> str:
    """Joins words into a command, quoted for cmd.exe on Windows and for a POSIX shell elsewhere."""
    texts = [os.fspath(word) for word in words]
    if sys.platform == "win32":
        return " ".join(_quote_for_windows(text) for text in texts)
    return shlex.join(texts)


def _quote_for_windows(word: str) -> str:
    """Unlike `subprocess.list2cmdline`, this also protects the characters that cmd.exe acts on."""
    if _SAFE_ON_WINDOWS.fullmatch(word):
        return word
    if word.count("%") < 2:
        return _in_double_quotes(word)
    # cmd.exe expands %NAME% even inside quotes, and a caret escapes only outside them.
    pieces = [_in_double_quotes(piece) if piece else "" for piece in word.split("%")]
    return "^%".join(pieces)


def _in_double_quotes(text: str) -> str:
    """Follows the rules by which Microsoft's C runtime splits a command line."""
    text = _BACKSLASHES_BEFORE_A_QUOTE.sub(r"\1\1", text)
    text = text.replace('"', '""')
    return f'"{text}"'
