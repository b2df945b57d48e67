"""Findings as sentences, and the section that holds them with their tables."""

import math
from collections.abc import Iterator

from melodyfw.display import Section
from melodyfw.errors import counted
from melodyfw_reports.rank_tests import p_text
from melodyfw_survey.results.findings import Contrast, Findings, Guesses
from melodyfw_survey.results.tables import tables
from melodyfw_survey.survey import Survey


def section(
    survey: Survey, found: Findings, alpha: float, notes: list[str], whole: bool
) -> Section:
    """The verdict and the tables: the `whole` for the report, or a summary for the terminal."""
    return Section(
        title=f"Listeners: {survey.folder.resolve().name}",
        verdict=list(_verdict(survey, found, alpha)),
        tables=tables(survey, found, alpha, whole),
        notes=notes,
    )


def attendance(listeners: int, finished: int, only_consented: int, finished_only: bool) -> str:
    """Says who took part, and whose answers count."""
    sentences = [f"{counted(listeners, 'listener')} took part, and {finished:,} finished."]
    if finished < listeners and finished_only:
        sentences.append("The others are left out.")
    elif finished < listeners:
        sentences.append("The others' answers count as far as they go.")
    if only_consented:
        sentences.append(f"{only_consented:,} more only consented, and answered nothing.")
    return " ".join(sentences)


def _p(p: float) -> str:
    text = p_text(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def _verdict(survey: Survey, found: Findings, alpha: float) -> Iterator[str]:
    # A single listener, such as an expert, can be tested only with the melody as the unit.
    alone = all(row.listeners == 1 for row in found.contrasts)
    differences = [row for row in found.contrasts if _deciding_p(row, alone) < alpha]
    for row in differences:
        yield _difference(survey, row, alone)
    if len(differences) < len(found.contrasts):
        yield _no_difference(found.contrasts, bool(differences), alone, alpha)

    preferences = [row for row in found.preferences if row.p_holm < alpha]
    for preference in preferences:
        yield (
            f"On {preference.question}, listeners chose {preference.first} over "
            f"{preference.second}, {preference.first_listeners} to {preference.second_listeners} "
            f"(Holm {_p(preference.p_holm)})."
        )
    if len(preferences) < len(found.preferences):
        yield "No other preference is shown." if preferences else "No preference is shown."

    speaks_for_the_sets = alone and survey.drawn
    if preferences or (differences and not speaks_for_the_sets):
        yield _reach(survey, [row for row in differences if row.p_melodies_holm < alpha])
    yield from map(_guesses, found.guesses)
    yield from _criteria(survey, found, alpha)
    if not (found.contrasts or found.preferences):
        yield "No sets are compared: that takes a listener who has rated two."


def _deciding_p(row: Contrast, alone: bool) -> float:
    return row.p_melodies_holm if alone else row.p_holm


def _difference(survey: Survey, row: Contrast, alone: bool) -> str:
    question = next(one for one in survey.questions.question if one.name == row.question)
    if question.kind == "origin":
        claim = f"took {row.first} for human more often than {row.second}"
        means = f"{row.first_mean:.0%} against {row.second_mean:.0%}"
    else:
        above = "above" if question.better == "neither" else "better than"
        claim = f"rated {row.first} {above} {row.second} on {row.question}"
        means = f"{row.first_mean:.2f} against {row.second_mean:.2f}"
    p = _p(_deciding_p(row, alone))
    if alone:
        return f"One listener {claim}: {means} (by melody, Holm {p})."
    return f"Listeners {claim}: {means} (Holm {p})."


def _no_difference(contrasts: list[Contrast], some_shown: bool, alone: bool, alpha: float) -> str:
    other = "other " if some_shown else ""
    sentence = f"No {other}difference in ratings is shown"
    listeners = max(row.listeners for row in contrasts)
    # If all n listeners agree, Wilcoxon's p is 2 / 2**n. Holm multiplies it by the number of tests.
    smallest_p = len(contrasts) * math.ldexp(2, -listeners)
    if smallest_p >= alpha and not alone:
        return f"{sentence}, and with {counted(listeners, 'listener')} none could be."
    return f"{sentence}."


def _reach(survey: Survey, by_melody: list[Contrast]) -> str:
    """How far beyond the sample the differences go."""
    said = f"That is about these melodies, {len(survey.items) // len(survey.groups)} of each set."
    if not survey.drawn:
        return f"{said} They were picked, so it says nothing of the others."
    if not by_melody:
        return f"{said} It is not shown for the sets' other melodies."
    which = "; ".join(f"{row.first} against {row.second} on {row.question}" for row in by_melody)
    return f"{said} It holds from melody to melody too, and so for the whole set, for {which}."


def _guesses(row: Guesses) -> str:
    return (
        f"Human melodies were recognised {row.human_right:,} times in {row.human_heard:,}, "
        f"and a computer's {row.computer_right:,} in {row.computer_heard:,}. "
        f"{counted(row.above_chance, 'listener')} did better than chance, and "
        f"{row.below_chance:,} worse ({_p(row.p)})."
    )


def _criteria(survey: Survey, found: Findings, alpha: float) -> Iterator[str]:
    """Sentences about the questions that have a criterion of their own."""
    tested = [row for row in found.correlations if row.generator]
    for label in survey.groups:
        shown = [
            f"{row.criterion} (rho {row.rho:.2f}, Holm {_p(row.p_holm)})"
            for row in tested
            if row.generator == label and row.p_holm < alpha
        ]
        if shown:
            yield f"Within {label}, ratings correlate with the scores for {', '.join(shown)}."
    if tested and all(row.p_holm >= alpha for row in tested):
        yield "No rating is shown to correlate with its criterion."
