"""One page's form. It speaks in numbers, so that no name of a melody or set reaches a browser."""

from collections.abc import Mapping
from typing import NamedTuple

from melodyfw_survey.plans import labels_of
from melodyfw_survey.questions import LONGEST_TEXT, NO_DIFFERENCE, ORIGINS, Question
from melodyfw_survey.store import Listener
from melodyfw_survey.survey import Survey


class Invalid(ValueError):
    """Says to the listener what is wrong with a submission."""


class Field(NamedTuple):
    key: str
    question: Question
    options: list[tuple[str, int | str]]
    """The words that a listener sees, each with the value that is stored."""


class Form:
    def __init__(self, survey: Survey, listener: Listener) -> None:
        self.survey, self.page = survey, listener.pages[listener.done]
        labels = labels_of(survey, listener.pages)
        self.letters = {meant: label for label, meant in labels.items() if label.isalpha()}
        self.fields = [
            Field(f"q{place}", question, self._options(question))
            for place, question in enumerate(survey.questions.on(self.page.kind), 1)
        ]
        titles = {meant: label for label, meant in labels.items() if not label.isalpha()}
        self.players = [
            (name, f"{words}{f' ({titles[name]})' if titles else ''}")
            for name, words in zip(self.page.melodies, self._ordinals(), strict=True)
        ]
        """Each melody that can be played, with its title."""
        if self.page.kind == "end":
            self.players = list(titles.items())
        self.group = (
            titles[self.page.melodies[0]][0] if titles and self.page.kind == "melody" else ""
        )
        self.seconds = sum(survey.by_name[name].seconds for name in self.page.melodies)

    def _ordinals(self) -> list[str]:
        return {"melody": ["the melody"], "pair": ["the first", "the second"]}.get(
            self.page.kind, []
        )

    def _options(self, question: Question) -> list[tuple[str, int | str]]:
        words, values = question.words, list[int | str](question.words)
        if question.kind == "scale":
            values = [*range(1, question.points + 1)]
        elif question.kind == "origin":
            values = [*ORIGINS]
        elif question.kind == "pair":
            values = [*self.page.melodies, NO_DIFFERENCE]
        elif question.kind == "group":
            words = (*(f"Group {letter}" for letter in self.letters.values()), *words)
            values = [*(self.survey.groups[label] for label in self.letters), NO_DIFFERENCE]
        return list(zip(words, values, strict=True))

    def values(self, sent: Mapping[str, str], whole: bool) -> dict[str, int | str]:
        """By question. A draft need not be `whole`."""
        if sent.keys() - {"page", "heard", *(field.key for field in self.fields)}:
            raise Invalid("That is not one of this page's questions.")
        values: dict[str, int | str] = {}
        for key, question, options in self.fields:
            text = sent.get(key, "").replace("\r\n", "\n").replace("\0", "").strip()
            numbered = {str(number): value for number, (_, value) in enumerate(options, 1)}
            if len(text) > LONGEST_TEXT:
                raise Invalid(f"Please keep to {LONGEST_TEXT:,} characters.")
            if options and text not in numbered and (text or whole):
                raise Invalid("Please choose one of the answers to each question.")
            if text:
                values[question.name] = numbered.get(text, text)
        return values
