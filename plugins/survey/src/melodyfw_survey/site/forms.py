"""One page's form. It speaks in numbers, so that no name of a melody or set reaches a browser."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from melodyfw_survey.plans import labels_of
from melodyfw_survey.questions import LONGEST_TEXT, NO_DIFFERENCE, ORIGINS, Question
from melodyfw_survey.store import Listener, field_key
from melodyfw_survey.survey import Survey

_HEADINGS = {
    "listener": "about_you",
    "melody": "listen",
    "pair": "listen_to_pair",
    "end": "to_finish",
}
_TITLES = {"melody": ["the_melody"], "pair": ["the_first", "the_second"]}
_CONTROL_FIELDS = {"page", "heard", "replace"}
_MOST_POINTS_IN_A_ROW = 11  # each is then 24 px wide or more on a screen of 320 px
_MOST_LETTERS_IN_A_ROW = 60  # of the small type in a scale, on a wide screen


class Refusal(Exception):
    """A request that cannot be met. `key` names the words that tell the listener why."""

    def __init__(self, status: int, key: str, **values: object) -> None:
        super().__init__(key)
        self.status = status
        self.key = key
        self.values = values


class Field(NamedTuple):
    """A question on a page."""

    key: str
    question: Question
    options: list[tuple[str, int | str]]
    """The words that a listener sees, each with the value that is stored."""

    @property
    def layout(self) -> Literal["row", "row-if-wide", "column"]:
        """A scale is one row or one column, since a scale that wraps can bias the ratings."""
        question = self.question
        if question.kind != "scale" or question.points > _MOST_POINTS_IN_A_ROW:
            return "column"
        if len(question.choices) < question.points:
            return "row"
        longest_word = max(map(len, " ".join(question.choices).split()), default=0)
        if longest_word * question.points <= _MOST_LETTERS_IN_A_ROW:
            return "row-if-wide"
        return "column"


class Player(NamedTuple):
    """A melody that can be played on a page."""

    melody: str
    title: str


class Form:
    """One of a listener's pages, counted from 1."""

    def __init__(self, survey: Survey, listener: Listener, number: int) -> None:
        self.survey = survey
        self.number = number
        self.page = listener.pages[number - 1]
        self.place = f"{number}-{listener.tag}"
        self.seconds = sum(survey.by_name[name].seconds for name in self.page.melodies)
        self._letters: dict[str, str] = {}  # by set
        self._labels: dict[str, str] = {}  # by melody
        for label, meaning in labels_of(survey, listener.pages).items():
            if label in survey.questions.letters:
                self._letters[meaning] = label
            else:
                self._labels[meaning] = label
        self.fields = [
            Field(field_key(question), question, self._options(question))
            for question in survey.questions.on(self.page.kind)
        ]

    @property
    def heading(self) -> str:
        """The words at the top of the page."""
        say = self.survey.questions.say
        if self._letters and self.page.kind == "melody":
            item = self.survey.by_name[self.page.melodies[0]]
            return say("listen_to_group", letter=self._letters[item.set])
        return say(_HEADINGS[self.page.kind])

    @property
    def players(self) -> list[Player]:
        """The page's melodies. The last page has all that have labels."""
        if self.page.kind == "end":
            return [Player(melody, label) for melody, label in self._labels.items()]
        players = []
        for melody, key in zip(self.page.melodies, _TITLES.get(self.page.kind, []), strict=True):
            title = self.survey.questions.say(key)
            if self._labels:
                title += f" ({self._labels[melody]})"
            players.append(Player(melody, title))
        return players

    def _options(self, question: Question) -> list[tuple[str, int | str]]:
        words = list(question.words)
        values: list[int | str] = list(question.words)
        if question.kind == "scale":
            values = [*range(1, question.points + 1)]
        elif question.kind == "origin":
            values = [*ORIGINS]
        elif question.kind == "pair":
            values = [*self.page.melodies, NO_DIFFERENCE]
        elif question.kind == "group":
            say = self.survey.questions.say
            words = [say("group", letter=letter) for letter in self._letters.values()] + words
            values = [*(self.survey.groups[label] for label in self._letters), NO_DIFFERENCE]
        return list(zip(words, values, strict=True))

    def draft(self, sent: Mapping[str, str]) -> dict[str, str]:
        """What is worth keeping of a form that may be half filled in."""
        keys = ["heard", *(field.key for field in self.fields)]
        return {key: _tidy(sent[key])[:LONGEST_TEXT] for key in keys if key in sent}

    def values(self, sent: Mapping[str, str]) -> dict[str, int | str]:
        """The answers in a whole form, by the names of their questions."""
        if sent.keys() - _CONTROL_FIELDS - {field.key for field in self.fields}:
            raise Refusal(409, "questions_changed")
        values: dict[str, int | str] = {}
        for key, question, options in self.fields:
            text = _tidy(sent.get(key, ""))
            if options:
                numbered = {str(number): value for number, (_, value) in enumerate(options, 1)}
                if text not in numbered:
                    raise Refusal(400, "unanswered")
                values[question.name] = numbered[text]
            elif len(text) > LONGEST_TEXT:
                raise Refusal(400, "too_long", number=LONGEST_TEXT)
            elif text:
                values[question.name] = text
        return values


def _tidy(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\0", "").strip()
