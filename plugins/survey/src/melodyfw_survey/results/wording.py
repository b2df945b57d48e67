"""Findings as tables and sentences, for the terminal and the report."""

from collections.abc import Iterator
from itertools import groupby

from melodyfw import Section, TextTable, counted, p_text
from melodyfw_survey.results.findings import Contrast, Findings
from melodyfw_survey.survey import Survey

_MOST_COMMENTS = 200


def section(
    survey: Survey, found: Findings, alpha: float, notes: list[str], whole: bool
) -> Section:
    """Only the `whole` has the correlations with every criterion."""
    tables = [*_comparisons(found, alpha), *_descriptions(survey, found, whole)]
    return Section(
        f"Listeners: {survey.folder.resolve().name}",
        list(_verdict(survey, found, alpha)),
        [table for table in tables if table.rows],
        notes,
    )


def _interval(value: float, low: float | None, high: float | None) -> str:
    return f"{value:.2f}" + (f" [{low:.2f}, {high:.2f}]" if low is not None else "")


def _p(p: float) -> str:
    return f"p {text}" if (text := p_text(p))[0] == "<" else f"p = {text}"


def _comparisons(found: Findings, alpha: float) -> Iterator[TextTable]:
    level = f"[{100 * (1 - alpha):g}%]"
    for (first, second), rows in groupby(sorted(found.contrasts, key=_sets), _sets):
        yield TextTable(
            ["question", "means", f"difference {level}", "gain", "n", "W", "Holm p", "by melody"],
            [_contrast(row, row.first == first) for row in rows],
            f"{first} against {second}: Wilcoxon on listeners' means",
        )
    yield TextTable(
        ["question", "sets", "votes", "ties", "listeners", "p", "Holm p"],
        [
            (
                *(row.question, f"{row.first} vs {row.second}"),
                *(f"{row.first_votes}:{row.second_votes}", row.ties),
                *(
                    f"{row.first_listeners}:{row.second_listeners}",
                    p_text(row.p),
                    p_text(row.p_holm),
                ),
            )
            for row in found.preferences
        ],
        "Preference: the exact binomial test on listeners",
        words=2,
    )
    worths = [(row.question, row.generator, _interval(*row[2:])) for row in found.worths]
    yield TextTable(["question", "set", f"worth {level}"], worths, "Bradley-Terry", words=2)


def _sets(row: Contrast) -> list[str]:
    return sorted([row.first, row.second])


def _contrast(row: Contrast, forwards: bool) -> tuple[object, ...]:
    """The rows of one table all subtract the same way. A gain is the better set's."""
    means, difference = (row.first_mean, row.second_mean), (row.difference, row.low, row.high)
    if not forwards:
        means = means[::-1]
        difference = 0 - row.difference, row.high and -row.high, row.low and -row.low
    return (
        *(row.question, "{:.2f}, {:.2f}".format(*means), _interval(*difference)),
        "-" if row.improvement is None else f"{row.improvement:.0f}%",
        *(row.listeners, f"{row.w:g}", p_text(row.p_holm), p_text(row.p_melodies_holm)),
    )


def _descriptions(survey: Survey, found: Findings, whole: bool) -> Iterator[TextTable]:
    questions = survey.questions.of("scale", "origin")
    rated = {(row.melody, row.question): row for row in found.ratings}
    for start in range(0, len(questions), 4):
        rows, some = [], questions[start : start + 4]
        for item in survey.items:
            cells = [rated.get((item.name, question.name)) for question in some]
            texts = [
                "-" if not row
                else f"{row.mean:.0%} human" if question.kind == "origin"
                else f"{row.median:g} [{row.q1:g}, {row.q3:g}]"
                for row, question in zip(cells, some, strict=True)
            ]  # fmt: skip
            if n := max(row.n if row else 0 for row in cells):
                rows.append([f"{item.name} {item.set}/{item.number}", *texts, n])
        title = "Each melody" + ": median [Q1, Q3]" * any(one.kind == "scale" for one in some)
        yield TextTable(["melody", *(question.name for question in some), "n"], rows, title)
    yield TextTable(
        ["score", "question", "set", "n", "rho", "p", "Holm p"],
        [
            (
                r.criterion,
                r.question,
                r.generator or "all",
                r.n,
                f"{r.rho:.3f}",
                p_text(r.p),
                p_text(r.p_holm),
            )
            for r in found.correlations
            if whole or r.generator or r.criterion in survey.totals
        ],
        "Scores against mean ratings: Spearman",
        words=3,
    )
    agreement = [(row.question, f"{row.alpha:.2f}") for row in found.agreement]
    yield TextTable(
        ["question", "alpha"], agreement, "Agreement: Krippendorff (0 is chance, 1 is full)"
    )
    yield TextTable(["question", "answer", "listeners"], found.counts, "Choices", words=2)
    title = "Comments" + f": the first {_MOST_COMMENTS}" * (len(found.comments) > _MOST_COMMENTS)
    comments = [[row.text] for row in found.comments[:_MOST_COMMENTS] if whole]
    yield TextTable(["comment"], comments, title)


def _verdict(survey: Survey, found: Findings, alpha: float) -> Iterator[str]:
    alone = all(row.listeners == 1 for row in found.contrasts)  # as an expert is
    tested = [(row, row.p_melodies_holm if alone else row.p_holm) for row in found.contrasts]
    clear = [(row, p) for row, p in tested if p < alpha]
    yield from (_difference(survey, row, p, alone) for row, p in clear)
    if len(clear) < len(tested):
        most = max(row.listeners for row in found.contrasts)
        hopeless = not alone and 2 * len(tested) >= alpha * 2 ** min(most, 99)
        why = f", and with {counted(most, 'listener')} none could be" * hopeless
        yield f"No {'other ' * bool(clear)}difference in ratings is shown{why}."
    chosen = [row for row in found.preferences if row.p_holm < alpha]
    for one in chosen:
        yield (
            f"On {one.question}, listeners chose {one.first} over {one.second}, "
            f"{one.first_listeners} to {one.second_listeners} (Holm {_p(one.p_holm)})."
        )
    if len(chosen) < len(found.preferences):
        yield f"No {'other ' * bool(chosen)}preference is shown."
    if chosen or (clear and not (alone and survey.drawn)):
        yield _reach(survey, [row for row, _ in clear if row.p_melodies_holm < alpha])
    for guess in found.guesses:
        yield (
            f"Human melodies were recognised {guess.human_right:,} times in {guess.human_heard:,}, "
            f"and a computer's {guess.computer_right:,} in {guess.computer_heard:,}. "
            f"{counted(guess.above_chance, 'listener')} did better than chance, and "
            f"{guess.below_chance:,} worse ({_p(guess.p)})."
        )
    yield from _criteria(survey, found, alpha)
    if not (found.contrasts or found.preferences):
        yield "No sets are compared: that takes a listener who has rated two."


def _difference(survey: Survey, row: Contrast, p: float, alone: bool) -> str:
    question = next(one for one in survey.questions.question if one.name == row.question)
    if question.kind == "origin":
        said = f"took {row.first} for human more often than {row.second}"
        said += f": {row.first_mean:.0%} against {row.second_mean:.0%}"
    else:
        above = "above" if question.better == "neither" else "better than"
        said = f"rated {row.first} {above} {row.second} on {row.question}"
        said += f": {row.first_mean:.2f} against {row.second_mean:.2f}"
    return (
        f"{'One listener' if alone else 'Listeners'} {said} ({'by melody, ' * alone}Holm {_p(p)})."
    )


def _reach(survey: Survey, by_melody: list[Contrast]) -> str:
    """How far beyond the sample the differences go."""
    said = f"That is about these melodies, {len(survey.items) // len(survey.groups)} of each set."
    if not survey.drawn:
        return f"{said} They were picked, so it says nothing of the others."
    if not by_melody:
        return f"{said} It is not shown for the sets' other melodies."
    which = "; ".join(f"{row.first} against {row.second} on {row.question}" for row in by_melody)
    return f"{said} It holds from melody to melody too, and so for the whole set, for {which}."


def _criteria(survey: Survey, found: Findings, alpha: float) -> Iterator[str]:
    """Of the questions that have a criterion of their own."""
    tested = [row for row in found.correlations if row.generator]
    for label in survey.groups:
        if clear := [
            f"{row.criterion} (rho {row.rho:.2f}, Holm {_p(row.p_holm)})"
            for row in tested
            if row.generator == label and row.p_holm < alpha
        ]:
            yield f"Within {label}, ratings correlate with the scores for {', '.join(clear)}."
    if tested and all(row.p_holm >= alpha for row in tested):
        yield "No rating is shown to correlate with its criterion."
