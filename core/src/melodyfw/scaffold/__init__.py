"""`melodyfw new-plugin`: a package to start from."""

import os
import re
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Literal

from melodyfw.errors import UserError, excerpt
from melodyfw.files.output import check_new, write_file
from melodyfw.plugins.options import checked
from melodyfw.plugins.registry import CORE, Registry
from melodyfw.plugins.specs import RESERVED

Kind = Literal["generator", "criterion", "tokeniser", "report"]


def new_plugin(
    name: str, kind: Kind = "generator", out: str | os.PathLike[str] | None = None
) -> Path:
    """Writes the package `melodyfw-NAME`, with its entry point and tests, and gives its folder."""
    checked("kind", kind, Kind)
    name = re.sub(r"[\s_]+", "-", name.strip().lower()).removeprefix("melodyfw-")
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name) or len(name) > 40:
        raise UserError(
            f"{excerpt(name)} cannot name a package. Use up to 40 letters, digits and hyphens, as "
            "in slow-waltz."
        )
    registry, distribution = Registry(), f"melodyfw-{name}"
    if (
        name in RESERVED
        or distribution in registry.versions()
        or any(e.spec.name == name for e in registry.installed())
    ):
        raise UserError(f"The name {name} is taken. Choose another.")
    check_new(folder := Path(out or distribution).expanduser())
    major, minor, *_ = map(int, re.findall(r"\d+", registry.versions()[CORE]))
    module = distribution.replace("-", "_")
    words = {
        "name": name,
        "kind": kind,
        "distribution": distribution,
        "module": module,
        "use": f"--{'enable' if kind == 'criterion' else kind} {name}",
        "core": f"{CORE}>={major}.{minor},<{major}.{minor + 1}",
    }
    for template, path in {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{kind}.py": f"src/{module}/__init__.py",
        f"test_{kind}.py": f"tests/test_{name.replace('-', '_')}.py",
    }.items():
        text = (files(__package__) / "templates" / f"{template}.txt").read_text("utf-8")
        if template.startswith("test_"):
            text = (files(__package__) / "templates" / "contract.py.txt").read_text("utf-8") + text
        write_file(folder / path, Template(text).substitute(words).encode())
    return folder
