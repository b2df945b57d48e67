"""Terminal tables in one style. Users' text is shown as it is, never read as markup."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich import box
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text


class TextTable(NamedTuple):
    """For the terminal, a page or a paper. Its fields are the arguments of `table`."""

    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str
    words: int = 1


class Section(NamedTuple):
    """Findings that a plugin adds to a finished run, for reports to show."""

    title: str
    verdict: Sequence[str]
    tables: Sequence[TextTable] = ()
    notes: Sequence[str] = ()

    def __rich__(self) -> Group:
        tables = [part for one in self.tables for part in (table(*one), "")]
        return Group(
            *tables, *map(plain, self.notes), "", *(plain(line, "bold") for line in self.verdict)
        )


def plain(text: object, style: str = "") -> Text:
    """Control characters, which could drive the terminal, become question marks."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", str(text)), style)


def html_text(text: object) -> str:
    """Text for a notebook's output, in which it can start no markup."""
    from html import escape

    return escape(plain(text).plain)


def html_block(parts: Iterable[str]) -> str:
    """A notebook's output. Its classes keep MathJax from reading dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], title: str = "", words: int = 1
) -> Table:
    """The first `words` columns are text; the rest are numbers, set to the right."""
    columns = [
        Column(plain(heading), justify="left" if place < words else "right", overflow="fold")
        for place, heading in enumerate(headings)
    ]
    result = Table(
        *columns,
        title=plain(title, "bold") if title else None,
        title_justify="left",
        min_width=min(len(title), 80),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for row in rows:
        result.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return result


def facts(rows: Iterable[tuple[str, object]]) -> Table:
    """Names beside values."""
    result = Table.grid(Column(), Column(overflow="fold"), padding=(0, 2))
    for name, value in rows:
        result.add_row(plain(name, "bold"), plain(value))
    return result
