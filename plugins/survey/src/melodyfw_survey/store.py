"""Answers in SQLite. Nothing is acknowledged until it is on disk."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from threading import Lock
from typing import NamedTuple

from attrs import field, frozen

from melodyfw import UserError
from melodyfw_survey.plans import Page, plan
from melodyfw_survey.survey import FORMAT_VERSION, Survey

_TABLES = (
    "questions (name TEXT PRIMARY KEY, meaning TEXT NOT NULL)",
    """listeners (
        number INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL, pages TEXT NOT NULL,
        done INTEGER NOT NULL DEFAULT 0, since REAL, draft TEXT NOT NULL DEFAULT '{}')""",
    """answers (
        listener INTEGER NOT NULL REFERENCES listeners, page INTEGER NOT NULL,
        question TEXT NOT NULL, melody TEXT NOT NULL, other TEXT NOT NULL, value NOT NULL,
        PRIMARY KEY (listener, page, question))""",
)


class Answer(NamedTuple):
    """`value` is a point of a scale, a choice, the winning melody, a group's letter, or text."""

    listener: int
    page: int | None
    question: str
    melody: str
    other: str
    """The second melody of a pair."""
    value: int | str


@frozen
class Responses:
    answers: list[Answer]
    finished: dict[int, bool]
    """For everyone who agreed to take part."""
    pages: dict[int, list[Page]] = field(factory=dict)
    """The plan of each listener who was served, from which `labels_of` gives their labels."""


class Listener(NamedTuple):
    number: int
    pages: list[Page]
    done: int
    since: float | None
    """When the open page began. It is forgotten at the end."""
    draft: dict[str, str]
    """What has been ticked on the open page."""
    place: str
    """Names the open page, and no other listener's: a stale tab cannot answer for someone else."""


class Store:
    def __init__(self, survey: Survey) -> None:
        self.survey, self.path, self._turn = survey, survey.folder / "answers.sqlite", Lock()

    @contextmanager
    def _transaction(self, writing: bool = True) -> Iterator[sqlite3.Connection]:
        """Threads queue on a lock, since SQLite's own waiting polls. The journal is the plain one,
        so that the one file is the whole database."""
        try:
            with (
                self._turn,
                closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as base,
            ):
                base.execute("PRAGMA synchronous = EXTRA")
                base.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                if (version := base.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
                    raise UserError(f"{self.path} is in format {version}. Upgrade melodyfw-survey.")
                yield base
                base.commit()
        except sqlite3.DatabaseError as error:
            raise UserError(f"{self.path}: {error}.") from None

    def prepare(self) -> None:
        with self._transaction() as base:
            for table in _TABLES:
                base.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            base.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            if not base.execute("SELECT 1 FROM answers").fetchone() and self._changed(base):
                base.execute("DELETE FROM listeners")
                base.execute("DELETE FROM questions")
                base.executemany("INSERT INTO questions VALUES (?, ?)", self._meanings().items())
            self._check_questions(base)

    def _meanings(self) -> dict[str, str]:
        return {question.name: question.meaning for question in self.survey.questions.question}

    def _changed(self, base: sqlite3.Connection) -> list[str]:
        stored = set(base.execute("SELECT name, meaning FROM questions"))
        return sorted({name for name, _ in stored ^ self._meanings().items()})

    def _check_questions(self, base: sqlite3.Connection) -> None:
        if changed := self._changed(base):
            stored = base.execute("SELECT name || ' (' || meaning || ')' FROM questions")
            raise UserError(
                f"The question {changed[0]} has changed since listeners answered. They were asked "
                f"{', '.join(text for (text,) in stored)}. Put that back, or to start again, "
                f"stop any server and move {self.path} away."
            )

    def enrol(self, token: str) -> None:
        """Twice with one token is once."""
        with self._transaction() as base:
            (count,) = base.execute("SELECT coalesce(max(number), 0) FROM listeners").fetchone()
            base.execute(
                "INSERT OR IGNORE INTO listeners (key, pages, since) VALUES (?, ?, ?)",
                (_key(token), json.dumps(plan(self.survey, count)), time.time()),
            )

    def listener(self, token: str) -> Listener | None:
        with self._transaction(writing=False) as base:
            query = "SELECT number, pages, done, since, draft FROM listeners WHERE key = ?"
            if not (row := base.execute(query, (_key(token),)).fetchone()):
                return None
        number, pages, done, since, draft = row
        pages = _pages(pages)
        return Listener(
            number, pages, done, since, json.loads(draft), f"{done + 1}-{_key(token)[:8]}"
        )

    def keep_draft(self, listener: Listener, draft: Mapping[str, str]) -> None:
        with self._transaction() as base:
            base.execute(
                "UPDATE listeners SET draft = ? WHERE number = ? AND done = ?",
                (json.dumps(draft), listener.number, listener.done),
            )

    def submit(self, listener: Listener, values: Mapping[str, int | str]) -> bool:
        """Stores the open page's answers and turns it. False if that has happened already."""
        melody, other, *_ = (*listener.pages[listener.done].melodies, "", "")
        since = time.time() if listener.done + 1 < len(listener.pages) else None
        with self._transaction() as base:
            turned = base.execute(
                "UPDATE listeners SET done = done + 1, since = ?, draft = '{}' "
                "WHERE number = ? AND done = ?",
                (since, listener.number, listener.done),
            ).rowcount
            for name, value in values.items() if turned else ():
                answer = Answer(listener.number, listener.done + 1, name, melody, other, value)
                base.execute("INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?)", answer)
        return bool(turned)

    def responses(self) -> Responses:
        if not (self.path.exists() and self.path.stat().st_size):
            return Responses([], {})
        with self._transaction(writing=False) as base:
            rows = base.execute("SELECT * FROM answers ORDER BY listener, page, rowid")
            if answers := list(map(Answer._make, rows)):
                self._check_questions(base)
            ends = base.execute("SELECT number, done = json_array_length(pages) FROM listeners")
            finished = {number: bool(done) for number, done in ends}
            plans = base.execute("SELECT number, pages FROM listeners")
            return Responses(answers, finished, {number: _pages(text) for number, text in plans})


def _pages(text: str) -> list[Page]:
    return [Page(kind, tuple(melodies)) for kind, melodies in json.loads(text)]


def _key(token: str) -> str:
    """Whoever is given the database cannot answer as its listeners."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
