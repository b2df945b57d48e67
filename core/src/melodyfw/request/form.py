"""A form, such as AABA: sections, of which one that returns is repeated."""

import re
from functools import cached_property
from typing import NamedTuple

from attrs import frozen

from melodyfw.errors import UserError, excerpt
from melodyfw.request.constraints import LocalConstraint

USUAL_SECTION = 4
"""Bars in a section whose length nothing gives."""
_MOST_SECTIONS = 256
_SHARE_OF_NEW_ENDING = 4  # the last quarter of a section such as A'
_PRIMES = str.maketrans({"’": "'", "\N{PRIME}": "'", "\N{DOUBLE PRIME}": "''"})
_SECTION = re.compile(r"([^\W\d_][\w-]*)('*)(?::([1-9]\d{0,3}))?")


class Section(NamedTuple):
    """Its times are ticks from the first full bar."""

    name: str
    """Such as "A", "A'" or "verse"."""
    start: int
    end: int


class Copy(NamedTuple):
    """From `start` to `end`, the melody repeats the notes that begin `delay` ticks earlier.

    A note that would sound past `end` is cut there. What is repeated is never itself a copy.
    """

    start: int
    end: int
    delay: int


@frozen
class Form(LocalConstraint):
    """A section that returns is repeated. With a prime, as in A', it has a new ending."""

    name = "form"
    sections: tuple[Section, ...]
    bar: int

    @property
    def bars(self) -> int:
        """In the whole melody, without any pickup."""
        return self.sections[-1].end // self.bar

    @cached_property
    def copies(self) -> tuple[Copy, ...]:
        """The stretches that repeat earlier ones, in order of time."""
        first: dict[str, Section] = {}
        copies = []
        for section in self.sections:
            plain_name = section.name.rstrip("'")
            original = first.setdefault(plain_name, section)
            namesake = first.setdefault(section.name, section)
            if original is section:
                continue
            if namesake is original:
                copies.append(Copy(section.start, section.end, section.start - original.start))
                continue
            ending = self._new_ending(section)
            copies.append(Copy(section.start, ending, section.start - original.start))
            if namesake is not section:
                copies.append(Copy(ending, section.end, section.start - namesake.start))
        return tuple(copies)

    @cached_property
    def new_endings(self) -> tuple[Copy, ...]:
        """The stretches that must not repeat what stood at their place in the original."""
        first: dict[str, Section] = {}
        endings = []
        for section in self.sections:
            original = first.setdefault(section.name.rstrip("'"), section)
            if first.setdefault(section.name, section) is section and original is not section:
                delay = section.start - original.start
                endings.append(Copy(self._new_ending(section), section.end, delay))
        return tuple(endings)

    def _new_ending(self, section: Section) -> int:
        """When it begins: at a bar line, or halfway through a section of one bar."""
        bars = (section.end - section.start) // self.bar
        if bars == 1:
            return section.end - self.bar // 2
        return section.end - max(bars // _SHARE_OF_NEW_ENDING, 1) * self.bar


def parse_form(text: str, bars: int | None, bar: int) -> Form:
    """Reads "AABA", "A A' B A" or "verse:8 chorus:8 verse chorus".

    Sections with no length of their own share what is left of `bars` equally.
    """
    names = []
    lengths: dict[str, int] = {}
    for word in _words(text):
        found = _SECTION.fullmatch(word)
        if not found:
            raise UserError(
                f"{excerpt(word)} in the form is not a section. Write the form like AABA or "
                '"verse:8 chorus:8 verse chorus".'
            )
        name, primes, length = found.groups()
        name = name.casefold() if len(name) > 1 else name
        if length and lengths.setdefault(name, int(length)) != int(length):
            raise UserError(
                f"The form gives {name} two lengths. Name a longer section differently."
            )
        names.append(name + primes)
    if not 0 < len(names) <= _MOST_SECTIONS:
        raise UserError(f"A form has 1 to {_MOST_SECTIONS} sections, as in AABA.")

    given = [lengths.get(name.rstrip("'")) for name in names]
    share = _share_of_bars(given, bars, text)
    sections = []
    start = 0
    for name, length in zip(names, given, strict=True):
        sections.append(Section(name, start, start + (length or share) * bar))
        start = sections[-1].end
    return Form(tuple(sections), bar, text=f"the form {text.strip()}")


def _words(text: str) -> list[str]:
    """Capitals that are run together, as in AA'BA, are a section each."""
    text = re.sub(r"\s*:\s*", ":", text.translate(_PRIMES).strip())
    if re.fullmatch(r"(?:[A-Z]'*[-–\s,]*)+", text):
        return re.findall(r"[A-Z]'*", text)
    if re.fullmatch(r"(?:[a-h]'*){2,}", text):
        return re.findall(r"[A-Z]'*", text.upper())
    return [word for word in re.split(r"[\s,|]+", text) if word not in ("", "-", "–")]


def _share_of_bars(lengths: list[int | None], bars: int | None, text: str) -> int:
    if bars is None:
        return USUAL_SECTION
    left = bars - sum(length or 0 for length in lengths)
    open_sections = lengths.count(None)
    if not open_sections:
        if left:
            raise UserError(f"The form has {bars - left} bars, not {bars}. Leave out --bars.")
        return 0
    if left < open_sections or left % open_sections:
        raise UserError(
            f"{bars} bars cannot be shared equally among the sections of {excerpt(text)}. Change "
            '--bars, or give each section its length, as in "A:4 A B:2 A".'
        )
    return left // open_sections
