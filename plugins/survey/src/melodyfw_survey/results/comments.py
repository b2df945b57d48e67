"""Comments, each with the key to the labels that its writer saw.

Every served listener has labels of their own: their group A is the set that they heard first. So
"I liked B2 best" can be read only beside that listener's pages.
"""

import re
import unicodedata
from collections.abc import Mapping

from melodyfw_survey.plans import Page, labels_of
from melodyfw_survey.results.findings import Comment
from melodyfw_survey.results.names import melody_name, set_name
from melodyfw_survey.store import Answer
from melodyfw_survey.survey import Survey

# A label may touch the letters of a script that has no spaces, so only Latin ones end the match.
_LABEL = re.compile(r"(?<![A-Za-z0-9À-ɏ])[A-Za-z][0-9]*(?![A-Za-z0-9À-ɏ])")
_ARTICLE = re.compile(r"A +(?!(is|was|has|had|and|or)\b)[a-z]")
_UNKNOWN = "Imported, so the labels and the order that this listener had are not known."


def comment(survey: Survey, answer: Answer, pages: Mapping[int, list[Page]]) -> Comment:
    """A text answer with its key. `pages` has the plan of each listener who was served."""
    text = str(answer.value)
    if answer.listener in pages:
        plan = pages[answer.listener]
        labels = labels_of(survey, plan)
        heard = _whole_key(survey, plan, labels)
    elif answer.page is None:
        labels = _labels_of_audio(survey)
        heard = "Imported, so labels are read as the names of the audio files."
    else:  # an export of served answers, whose labels were not those of the audio files
        labels = {}
        heard = _UNKNOWN
    meant = [_meaning(survey, label, labels) for label in _mentioned(text) if label in labels]
    return Comment(answer.listener, answer.question, text, "; ".join(meant), heard)


def _labels_of_audio(survey: Survey) -> dict[str, str]:
    labels = {name: name for name in survey.by_name}
    if survey.questions.of("group"):
        labels |= {letter: label for label, letter in survey.groups.items()}
    return labels


def _mentioned(text: str) -> list[str]:
    """The words of a comment that look like labels, in capitals."""
    text = unicodedata.normalize("NFKC", text)
    labels = [match[0].upper() for match in _LABEL.finditer(text) if _is_label(match)]
    return list(dict.fromkeys(labels))


def _is_label(match: re.Match[str]) -> bool:
    """A letter alone may be an ordinary word, as in "A fine tune" or "I like a waltz"."""
    word = match[0]
    before = match.string[: match.start()].rstrip()
    if len(word) > 1 or before.lower().endswith("group"):
        return True
    if word.islower() or word == "I":
        return False
    opens_sentence = not before or before.endswith((".", "!", "?"))
    return not (opens_sentence and _ARTICLE.match(match.string, match.start()))


def _meaning(survey: Survey, label: str, labels: dict[str, str]) -> str:
    if label.isalpha():
        return f"group {label} = {set_name(labels[label])}"
    return f"{label} = {melody_name(survey.by_name[labels[label]])}"


def _whole_key(survey: Survey, plan: list[Page], labels: dict[str, str]) -> str:
    """The groups, then what each page played, under the number that the page showed."""
    parts = [_meaning(survey, label, labels) for label in labels if label.isalpha()]
    label_of_melody = {name: label for label, name in labels.items() if not label.isalpha()}

    def described(name: str) -> str:
        if name in label_of_melody:
            return _meaning(survey, label_of_melody[name], labels)
        return melody_name(survey.by_name[name])

    melodies_heard = 0
    pairs_heard = 0
    for number, page in enumerate(plan, 1):
        if page.kind == "melody":
            melodies_heard += 1
            parts.append(f"melody {melodies_heard} (page {number}): {described(page.melodies[0])}")
        elif page.kind == "pair":
            pairs_heard += 1
            first, second = map(described, page.melodies)
            parts.append(f"pair {pairs_heard} (page {number}): first {first}, second {second}")
    return "; ".join(parts)
