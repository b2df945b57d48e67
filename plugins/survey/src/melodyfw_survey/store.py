"""Answers in SQLite. Nothing is acknowledged until it is on disk."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from enum import Enum, auto
from threading import Lock
from typing import NamedTuple

from attrs import field, frozen

from melodyfw import UserError
from melodyfw.errors import at
from melodyfw_survey.plans import Page, plan
from melodyfw_survey.questions import Question
from melodyfw_survey.rewording import check_order, reworded_choices
from melodyfw_survey.survey import FORMAT_VERSION, Survey

_TABLES = (
    "questions (name TEXT PRIMARY KEY, meaning TEXT NOT NULL)",
    # The words of each question's answers as they were last served. Format 1 lacks this table.
    "offered (question TEXT PRIMARY KEY, words TEXT NOT NULL)",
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
    """All that listeners have given."""

    answers: list[Answer]
    finished: dict[int, bool]
    """For everyone who agreed to take part."""
    pages: dict[int, list[Page]] = field(factory=dict)
    """The plan of each listener who was served, from which `labels_of` gives their labels."""
    codes: dict[int, str] = field(factory=dict)
    """What a sheet of ratings calls each listener, if the user asked to keep that."""


class Listener(NamedTuple):
    """Someone who agreed to take part, and how far they have come."""

    number: int
    pages: list[Page]
    done: int
    """How many pages they have sent, and so the index of the open one."""
    since: float | None
    """When the open page began. It is forgotten at the end."""
    draft: dict[str, str]
    """What has been ticked on the open page, by `field_key`."""
    tag: str
    """Marks their pages, so that a stale tab cannot answer for someone else."""


class Outcome(Enum):
    """What became of a page's answers."""

    SAVED = auto()
    ANSWERED_DIFFERENTLY = auto()
    QUESTIONS_CHANGED = auto()


def field_key(question: Question) -> str:
    """A question's key in a form or a draft: a digest of its name and of the answers offered.

    So a tick stays with its question when questions are moved, and cannot land on another choice
    when choices are. The name itself is hidden, since it may say what the study is after.
    """
    digest = hashlib.sha256(json.dumps([question.name, question.words]).encode()).digest()
    return f"q{int.from_bytes(digest[:6])}"


def tag_of(token: str) -> str:
    """The tag of the listener whose cookie holds this token."""
    return _key(token)[:8]


class Store:
    """A survey's answers.sqlite."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.path = survey.folder / "answers.sqlite"
        self._lock = Lock()

    @contextmanager
    def _transaction(self, writing: bool = True) -> Iterator[sqlite3.Connection]:
        """Threads queue on a lock, since SQLite's own waiting polls. The journal is the plain one,
        so that the one file is the whole database."""
        try:
            with (
                self._lock,
                closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as base,
            ):
                base.execute("PRAGMA synchronous = EXTRA")
                base.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                version = _version(base)
                if version > FORMAT_VERSION:
                    raise UserError(f"{self.path} is in format {version}. Upgrade melodyfw-survey.")
                yield base
                base.commit()
        except sqlite3.DatabaseError as error:
            raise UserError(f"{self.path}: {error}.") from None

    def prepare(self) -> list[str]:
        """Makes the database ready to serve the present questions, or refuses them.

        It returns a note on each choice that has answers and is no longer offered in those words.
        """
        with self._transaction() as base:
            for table in _TABLES:
                base.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            has_answers = base.execute("SELECT 1 FROM answers").fetchone()
            if not has_answers and self._changed_questions(base):
                base.execute("DELETE FROM listeners")  # their plans may not suit the new questions
                base.execute("DELETE FROM questions")
                meanings = self.survey.questions.meanings()
                base.executemany("INSERT INTO questions VALUES (?, ?)", meanings.items())
            self._check_questions(base)
            notes = self._follow_choices(base)
            if _version(base) == 1:
                self._upgrade_drafts(base)
            base.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        return notes

    def _changed_questions(self, base: sqlite3.Connection) -> list[str]:
        stored = set(base.execute("SELECT name, meaning FROM questions"))
        return sorted({name for name, _ in stored ^ self.survey.questions.meanings().items()})

    def _check_questions(self, base: sqlite3.Connection) -> None:
        changed = self._changed_questions(base)
        if changed:
            stored = base.execute("SELECT name, meaning FROM questions")
            asked = ", ".join(f"{name} ({meaning})" for name, meaning in stored)
            raise UserError(
                f"The question {changed[0]} has changed since listeners answered. They were asked "
                f"{asked}. Put that back, or to start again, stop any server and move {self.path} "
                "away."
            )

    def _rewordings(self, base: sqlite3.Connection) -> dict[tuple[str, int | str], str]:
        """A choice's present words, by its question's name and the words that are stored."""
        offered = _offered(base)
        rewordings: dict[tuple[str, int | str], str] = {}
        for question in self.survey.questions.question:
            before = offered.get(question.name, ())
            chosen = _chosen(base, question)
            with at(self.survey.questions_file):
                if question.kind == "choice":
                    for old, new in reworded_choices(question, before, chosen).items():
                        rewordings[question.name, old] = new
                elif chosen:
                    check_order(question, before)
        return rewordings

    def _follow_choices(self, base: sqlite3.Connection) -> list[str]:
        """Brings stored choices up to their present words, and records what is now offered."""
        notes = []
        for (name, old), new in self._rewordings(base).items():
            base.execute(
                "UPDATE answers SET value = ? WHERE question = ? AND value = ?", (new, name, old)
            )
            notes.append(f"In {name}, the answers {old!r} now count as {new!r}.")
        for question in self.survey.questions.of("choice"):
            for old in _chosen(base, question):
                if old not in question.choices and old not in question.former:
                    notes.append(
                        f"In {question.name}, {old!r} is no longer offered, and its answers count "
                        f'apart. To merge them, write former = {{ "{old}" = "its new words" }}.'
                    )
        base.execute("DELETE FROM offered")
        for name, words in self._words().items():
            base.execute("INSERT INTO offered VALUES (?, ?)", (name, json.dumps(words)))
        return notes

    def _words(self) -> dict[str, tuple[str, ...]]:
        return {question.name: question.words for question in self.survey.questions.question}

    def _upgrade_drafts(self, base: sqlite3.Connection) -> None:
        """Format 1 keys a draft by the places of the questions on their page: q1, q2 and so on."""
        rows = base.execute("SELECT number, pages, done, draft FROM listeners WHERE draft != '{}'")
        for number, pages, done, text in rows.fetchall():
            draft = json.loads(text)
            questions = self.survey.questions.on(_pages(pages)[done].kind)
            for place, question in enumerate(questions, 1):
                draft[field_key(question)] = draft.pop(f"q{place}", "")
            base.execute(
                "UPDATE listeners SET draft = ? WHERE number = ?", (json.dumps(draft), number)
            )

    def enrol(self, token: str) -> None:
        """Adds a listener, unless this token has one already."""
        with self._transaction() as base:
            (count,) = base.execute("SELECT coalesce(max(number), 0) FROM listeners").fetchone()
            base.execute(
                "INSERT OR IGNORE INTO listeners (key, pages, since) VALUES (?, ?, ?)",
                (_key(token), json.dumps(plan(self.survey, count)), time.time()),
            )

    def listener(self, token: str) -> Listener | None:
        """The listener who was enrolled with this token."""
        with self._transaction(writing=False) as base:
            query = "SELECT number, pages, done, since, draft FROM listeners WHERE key = ?"
            row = base.execute(query, (_key(token),)).fetchone()
        if not row:
            return None
        number, pages, done, since, draft = row
        return Listener(number, _pages(pages), done, since, json.loads(draft), tag_of(token))

    def keep_draft(self, listener: Listener, draft: Mapping[str, str]) -> None:
        """Keeps what is ticked on the open page, unless that page has been sent meanwhile."""
        with self._transaction() as base:
            base.execute(
                "UPDATE listeners SET draft = ? WHERE number = ? AND done = ?",
                (json.dumps(draft), listener.number, listener.done),
            )

    def submit(
        self, listener: Listener, page: int, values: Mapping[str, int | str], replace: bool = False
    ) -> Outcome:
        """Stores the answers to a page, counted from 1. If it is the open page, the next opens.

        Other answers to a page that has been sent already are stored only with `replace`.
        """
        melodies = listener.pages[page - 1].melodies
        melody = melodies[0] if melodies else ""
        other = melodies[1] if len(melodies) > 1 else ""
        since = time.time() if page < len(listener.pages) else None
        with self._transaction() as base:
            if _offered(base) != self._words():
                return Outcome.QUESTIONS_CHANGED
            was_open = base.execute(
                "UPDATE listeners SET done = ?, since = ?, draft = '{}' "
                "WHERE number = ? AND done = ?",
                (page, since, listener.number, page - 1),
            ).rowcount
            where = (listener.number, page)
            if not was_open and not replace:
                query = "SELECT question, value FROM answers WHERE listener = ? AND page = ?"
                earlier = dict(base.execute(query, where))
                return Outcome.SAVED if earlier == values else Outcome.ANSWERED_DIFFERENTLY
            base.execute("DELETE FROM answers WHERE listener = ? AND page = ?", where)
            for name, value in values.items():
                answer = Answer(listener.number, page, name, melody, other, value)
                base.execute("INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?)", answer)
        return Outcome.SAVED

    def mark(self) -> str | None:
        """A text that the file holds for as long as it is the same database. None without answers.

        It is the random key of the first listener. A database that starts afresh has other keys.
        """
        if self._is_blank():
            return None
        with self._transaction(writing=False) as base:
            if not base.execute("SELECT 1 FROM answers").fetchone():
                return None
            [key] = base.execute("SELECT key FROM listeners ORDER BY number").fetchone()
        return str(key)

    def _is_blank(self) -> bool:
        return not self.path.exists() or not self.path.stat().st_size

    def responses(self) -> Responses:
        """All that is stored, with each choice in its present words. It changes nothing."""
        responses = Responses([], {})
        if self._is_blank():
            return responses
        with self._transaction(writing=False) as base:
            rows = base.execute("SELECT * FROM answers ORDER BY listener, page, rowid").fetchall()
            if rows:
                self._check_questions(base)
            rewordings = self._rewordings(base)
            listeners = base.execute("SELECT number, pages, done FROM listeners").fetchall()
        for answer in map(Answer._make, rows):
            value = rewordings.get((answer.question, answer.value), answer.value)
            responses.answers.append(answer._replace(value=value))
        for number, pages, done in listeners:
            responses.pages[number] = _pages(pages)
            responses.finished[number] = done == len(responses.pages[number])
        return responses


def _version(base: sqlite3.Connection) -> int:
    return int(base.execute("PRAGMA user_version").fetchone()[0])


def _offered(base: sqlite3.Connection) -> dict[str, tuple[str, ...]]:
    if _version(base) == 1:
        return {}
    rows = base.execute("SELECT question, words FROM offered")
    return {name: tuple(json.loads(words)) for name, words in rows}


def _chosen(base: sqlite3.Connection, question: Question) -> list[str]:
    rows = base.execute("SELECT DISTINCT value FROM answers WHERE question = ?", (question.name,))
    return [str(value) for (value,) in rows]


def _pages(text: str) -> list[Page]:
    return [Page(kind, tuple(melodies)) for kind, melodies in json.loads(text)]


def _key(token: str) -> str:
    """Whoever is given the database cannot answer as its listeners."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
