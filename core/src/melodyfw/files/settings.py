"""TOML files that users type."""

import tomllib
from pathlib import Path
from typing import Any

from melodyfw.errors import UserError


def read_toml(path: Path) -> dict[str, Any]:
    """The content of a TOML file, which is UTF-8 with or without a byte order mark."""
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"Line {line} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UserError(f"{error.strerror}.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(
            f"It is not valid TOML: {error}. Put text in straight quotes, "
            "and write paths with / or in 'single quotes'."
        ) from None
