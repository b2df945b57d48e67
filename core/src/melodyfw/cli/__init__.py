"""The command line: flags in, one API call, tables out."""

import errno
import gc
import logging
import os
import signal
import sys
from typing import NoReturn

from melodyfw.cli.commands import app
from melodyfw.cli.plugin_commands import add_plugin_commands
from melodyfw.display import plain
from melodyfw.errors import UserError


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(plain(record.getMessage()), file=sys.stderr)


def main() -> None:
    gc.freeze()  # what was imported stays, so the collector need not go over it again
    logging.getLogger("melodyfw").addHandler(_Warnings())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        words = _arguments()
        add_plugin_commands(app, words)
        # On Windows typer would expand every glob, even a quoted one, and so split a set.
        app(words, prog_name="melodyfw", windows_expand_args=False)
    except UserError as error:
        _fail(str(error))
    except OSError as error:
        _fail(_describe(error))
    except MemoryError:
        _fail("Out of memory. Ask for fewer or shorter melodies, or fewer --jobs.")
    except SystemExit as stop:
        if stop.code == 130:  # typer's answer to Ctrl-C
            print("Interrupted.", file=sys.stderr)
        raise


def _arguments() -> list[str]:
    """The shells of Windows leave it to each program to replace ~ by the home folder."""
    words = []
    for word in sys.argv[1:]:
        if os.name == "nt" and word.startswith(("~/", "~\\")):
            word = os.path.expanduser(word)  # noqa: PTH111 - Path would drop a final slash
        words.append(word)
    return words


def _describe(error: OSError) -> str:
    cause = error.strerror or str(error)
    if error.filename:
        cause = f"{cause}: {error.filename}"
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"{cause}. The disk is full: free some space. Earlier runs are untouched."
    return cause


def _fail(message: str) -> NoReturn:
    print(plain(f"Error: {message}"), file=sys.stderr)
    sys.exit(1)
