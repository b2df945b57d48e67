"""TOML files that users type."""

import tomllib
from pathlib import Path
from typing import Any

from melodyfw.errors import UserError


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig", errors="replace"))
    except OSError as error:
        raise UserError(f"{error.strerror}.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(
            f"It is not valid TOML: {error}. Save it as UTF-8, put text in straight quotes, "
            "and write paths with / or in 'single quotes'."
        ) from None
