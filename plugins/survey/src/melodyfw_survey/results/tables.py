"""Findings as tables, for the terminal and the report."""

from collections.abc import Iterator
from itertools import groupby

from melodyfw.display import TextTable
from melodyfw_reports.rank_tests import p_text
from melodyfw_survey.questions import Question
from melodyfw_survey.results.findings import Comment, Contrast, Findings, Rating
from melodyfw_survey.results.names import melody_name
from melodyfw_survey.survey import Survey

_QUESTIONS_IN_A_TABLE = 4
_COMMENTS_IN_REPORT = 200
_COMMENTS_IN_TERMINAL = 10


def tables(survey: Survey, found: Findings, alpha: float, whole: bool) -> list[TextTable]:
    """The tables that have rows. The `whole` has every correlation, and more of the comments."""
    level = f"[{100 * (1 - alpha):g}%]"
    most_comments = _COMMENTS_IN_REPORT if whole else _COMMENTS_IN_TERMINAL
    candidates = [
        *_contrasts(found, level),
        _preferences(found),
        _worths(found, level),
        *_melodies(survey, found),
        _correlations(survey, found, whole),
        _agreement(found),
        TextTable(["question", "answer", "listeners"], found.counts, "Choices", words=2),
        *_comments(survey, found, most_comments),
    ]
    return [table for table in candidates if table.rows]


def _interval(value: float, low: float | None, high: float | None) -> str:
    if low is None:
        return f"{value:.2f}"
    return f"{value:.2f} [{low:.2f}, {high:.2f}]"


def _contrasts(found: Findings, level: str) -> Iterator[TextTable]:
    """A table for each two sets, whose rows all subtract the same way."""
    headings = ["question", "means", f"difference {level}", "gain", "n", "W", "Holm p", "by melody"]
    for (first, second), contrasts in groupby(sorted(found.contrasts, key=_sets), _sets):
        rows = [_contrast_row(row if row.first == first else _reversed(row)) for row in contrasts]
        yield TextTable(headings, rows, f"{first} against {second}: Wilcoxon on listeners' means")


def _sets(row: Contrast) -> list[str]:
    return sorted([row.first, row.second])


def _reversed(row: Contrast) -> Contrast:
    """The contrast from the other set's side. The gain stays that of the better set."""
    return row._replace(
        first=row.second,
        second=row.first,
        first_mean=row.second_mean,
        second_mean=row.first_mean,
        difference=row.second_mean - row.first_mean,
        low=None if row.high is None else 0 - row.high,  # -row.high could print as -0.00
        high=None if row.low is None else 0 - row.low,
    )


def _contrast_row(row: Contrast) -> tuple[object, ...]:
    return (
        row.question,
        f"{row.first_mean:.2f}, {row.second_mean:.2f}",
        _interval(row.difference, row.low, row.high),
        "-" if row.improvement is None else f"{row.improvement:.0f}%",
        row.listeners,
        f"{row.w:g}",
        p_text(row.p_holm),
        p_text(row.p_melodies_holm),
    )


def _preferences(found: Findings) -> TextTable:
    headings = ["question", "sets", "votes", "ties", "listeners", "p", "Holm p"]
    rows = [
        (
            row.question,
            f"{row.first} vs {row.second}",
            f"{row.first_votes}:{row.second_votes}",
            row.ties,
            f"{row.first_listeners}:{row.second_listeners}",
            p_text(row.p),
            p_text(row.p_holm),
        )
        for row in found.preferences
    ]
    return TextTable(headings, rows, "Preference: the exact binomial test on listeners", words=2)


def _worths(found: Findings, level: str) -> TextTable:
    rows = [
        (row.question, row.generator, _interval(row.worth, row.low, row.high))
        for row in found.worths
    ]
    return TextTable(["question", "set", f"worth {level}"], rows, "Bradley-Terry", words=2)


def _melodies(survey: Survey, found: Findings) -> Iterator[TextTable]:
    """Each melody's ratings, a few questions at a time so that a table fits the terminal."""
    all_questions = survey.questions.of("scale", "origin")
    rated = {(row.melody, row.question): row for row in found.ratings}
    for start in range(0, len(all_questions), _QUESTIONS_IN_A_TABLE):
        questions = all_questions[start : start + _QUESTIONS_IN_A_TABLE]
        rows = []
        for item in survey.items:
            ratings = [rated.get((item.name, question.name)) for question in questions]
            counts = [rating.n for rating in ratings if rating]
            if counts:
                cells = map(_rating_cell, ratings, questions)
                rows.append([f"{item.name} {melody_name(item)}", *cells, max(counts)])
        title = "Each melody"
        if any(question.kind == "scale" for question in questions):
            title += ": median [Q1, Q3]"
        yield TextTable(["melody", *(question.name for question in questions), "n"], rows, title)


def _rating_cell(rating: Rating | None, question: Question) -> str:
    if rating is None:
        return "-"
    if question.kind == "origin":
        return f"{rating.mean:.0%} human"
    return f"{rating.median:g} [{rating.q1:g}, {rating.q3:g}]"


def _correlations(survey: Survey, found: Findings, whole: bool) -> TextTable:
    headings = ["score", "question", "set", "n", "rho", "p", "Holm p"]
    rows = [
        (
            row.criterion,
            row.question,
            row.generator or "all",
            row.n,
            f"{row.rho:.3f}",
            p_text(row.p),
            p_text(row.p_holm),
        )
        for row in found.correlations
        if whole or row.generator or row.criterion in survey.totals
    ]
    return TextTable(headings, rows, "Scores against mean ratings: Spearman", words=3)


def _agreement(found: Findings) -> TextTable:
    rows = [(row.question, f"{row.alpha:.2f}") for row in found.agreement]
    title = "Agreement: Krippendorff (0 is chance, 1 is full)"
    return TextTable(["question", "alpha"], rows, title)


def _comments(survey: Survey, found: Findings, most: int) -> Iterator[TextTable]:
    """A table for each question. It has one column, since the report wraps only such a table."""
    for question in survey.questions.of("text"):
        comments = [row for row in found.comments if row.question == question.name]
        title = f"Answers to {question.name}"
        if len(comments) > most:
            title += f": the first {most} of {len(comments):,}"
        yield TextTable([question.text], [[_comment_cell(row)] for row in comments[:most]], title)


def _comment_cell(row: Comment) -> str:
    lines = [f"Listener {row.listener}: “{row.text}”"]
    if row.meant:
        lines.append(f"→ For this listener, {row.meant}")
    lines.append(f"→ Key: {row.heard}")
    return "\n".join(lines)
