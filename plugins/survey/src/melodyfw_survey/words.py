"""The pages' own words, which a questions file may replace, and the direction of its language."""

import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Literal

from melodyfw import UserError
from melodyfw.errors import unknown

Direction = Literal["ltr", "rtl"]

WORDS_FILE = files("melodyfw_survey") / "designs" / "words.toml"
ENGLISH: dict[str, str] = tomllib.loads(WORDS_FILE.read_text("utf-8"))["words"]

_PLACEHOLDER = re.compile(r"\{[^{}]*\}")
_LANGUAGE_TAG = re.compile(r"(?P<language>[a-z]{2,3})(-(?P<script>[a-z]{4}))?(-[a-z0-9]{1,8})*")
_RIGHT_TO_LEFT_LANGUAGES = {"ar", "ckb", "dv", "fa", "he", "ks", "ps", "sd", "ug", "ur", "yi"}
_RIGHT_TO_LEFT_SCRIPTS = {"adlm", "arab", "hebr", "nkoo", "rohg", "syrc", "thaa"}


def direction_of(language: str) -> Direction:
    """The direction in which a language, given as a BCP 47 tag, is usually written."""
    tag = _LANGUAGE_TAG.fullmatch(language.lower())
    if not tag:
        raise UserError(f'language must be a tag such as "de", "ar" or "pt-BR", not {language!r}.')
    if tag["script"]:
        return "rtl" if tag["script"] in _RIGHT_TO_LEFT_SCRIPTS else "ltr"
    return "rtl" if tag["language"] in _RIGHT_TO_LEFT_LANGUAGES else "ltr"


def check_words(words: Mapping[str, str]) -> None:
    """Refuses a [words] table that would leave a page with a blank or a stray placeholder."""
    for key, text in words.items():
        if key not in ENGLISH:
            raise unknown("entry of [words]:", key, ENGLISH)
        if not text.strip():
            raise UserError(f"words.{key} is empty. In English it is {ENGLISH[key]!r}.")
        needed = set(_PLACEHOLDER.findall(ENGLISH[key]))
        if set(_PLACEHOLDER.findall(text)) != needed:
            wanted = " and ".join(sorted(needed)) or "nothing"
            raise UserError(f"words.{key} must have {wanted} in braces, as in {ENGLISH[key]!r}.")
    letters = words.get("letters", "").split()
    if len(set(letters)) < len(letters) or any(letter[-1].isdigit() for letter in letters):
        raise UserError(
            "words.letters must all differ, and none may end in a digit, "
            "since a melody's number follows its group's letter."
        )
