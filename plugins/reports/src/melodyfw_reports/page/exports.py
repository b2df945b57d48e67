"""Tables for a paper."""

import re
from collections.abc import Sequence

from tabulate import tabulate

from melodyfw.display import TextTable


def _laid_out(table: TextTable, style: str, special: str) -> str:
    headings, *rows = (
        [re.sub(special, r"\\\g<0>", " ".join(str(cell).split())) for cell in row]
        for row in (table.headings, *table.rows)
    )
    sides = ["left" if place < table.words else "right" for place in range(len(headings))]
    return tabulate(rows, headings, style, disable_numparse=True, colalign=sides if rows else None)


def markdown(tables: Sequence[TextTable]) -> str:
    special = r"[\\`*_<>|&]|\](?=\()"
    return "\n".join(f"## {one.title}\n\n{_laid_out(one, 'pipe', special)}\n" for one in tables)


def latex(tables: Sequence[TextTable]) -> str:
    """It takes the package booktabs."""
    return "\n".join(
        f"% {one.title}\n{_laid_out(one, 'latex_booktabs', '(?!)')}\n" for one in tables
    )
