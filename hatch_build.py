"""Lets pip, which cannot read uv workspaces, install the members from a checkout."""

import tomllib
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LocalMembers(BuildHookInterface):
    """Points each pinned member at its folder. An sdist has no such folders and keeps the pins."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        if version == "editable" or not (root / "core").is_dir():
            return
        projects = [root / "core/pyproject.toml", *sorted(root.glob("plugins/*/pyproject.toml"))]
        self.metadata.core.dependencies[:] = [
            f"{tomllib.loads(path.read_text('utf-8'))['project']['name']} @ {path.parent.as_uri()}"
            for path in projects
        ]
