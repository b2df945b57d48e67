"""Keeps a running server up to date with its questions file."""

from collections.abc import Callable
from threading import Lock

from attrs import evolve

from melodyfw import UserError
from melodyfw_survey.store import Store
from melodyfw_survey.survey import Survey


class ServedSurvey:
    """A survey and its store, with the last version of the questions that could be accepted."""

    def __init__(self, survey: Survey, tell: Callable[[str], object]) -> None:
        self._survey = survey
        self._tell = tell
        self._lock = Lock()
        self._content = self._read()
        self._store = self._prepare()

    def store(self) -> Store:
        """The store, whose `survey` has the questions to serve. An edit is taken up first."""
        with self._lock:
            content = self._read()
            if content != self._content:
                self._content = content
                self._take_up_edit()
            return self._store

    def _read(self) -> bytes | None:
        try:
            return self._survey.questions_file.read_bytes()
        except OSError:
            return None  # reading the questions will name the cause

    def _take_up_edit(self) -> None:
        try:
            self._store = self._prepare()
        except UserError as error:
            self._tell(f"The edit is refused, and listeners still get the old questions. {error}")
        else:
            self._tell(f"Listeners now get the edited {self._survey.questions_file}.")

    def _prepare(self) -> Store:
        survey = evolve(self._survey)  # a copy reads its questions afresh
        store = Store(survey)
        for note in store.prepare():
            self._tell(note)
        english = survey.questions.left_in_english()
        if english:
            self._tell(f"These are still in English in questions.toml: {', '.join(english)}.")
        return store
