"""Each `melodyfw survey` command as one call. Keywords have the names of the flags."""

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, get_args

from attrs import asdict, field, fields, frozen

import melodyfw
from melodyfw import (
    Run,
    Section,
    UserError,
    counted,
    csv_text,
    open_run,
    option,
    replace_text,
    structure,
)
from melodyfw_survey import creation
from melodyfw_survey.results import analysis, wording
from melodyfw_survey.results.findings import Findings
from melodyfw_survey.results.importing import read_ratings
from melodyfw_survey.store import Responses, Store
from melodyfw_survey.survey import Survey, open_survey

Source = str | os.PathLike[str]


def create(run: Source | Run, **settings: Any) -> Survey:
    """Draws a sample from a finished run, records its sound, and writes the survey's folder."""
    asked = structure(creation.Settings, settings)
    return creation.create(run if isinstance(run, Run) else open_run(run), asked)


def serve(
    survey: Source | Survey,
    host: str = "127.0.0.1",
    port: int = 8000,
    tell: Callable[[str], object] = print,
) -> None:
    """Until it is interrupted. Port 0 takes any that is free."""
    from melodyfw_survey.site import server

    server.serve(open_survey(survey), host, port, tell)


@frozen(kw_only=True)
class _Analysing:
    ratings: tuple[str, ...] = ()
    with_served: bool = False
    finished_only: bool = False
    alpha: float = option(0.05, "The level of the tests.", 1e-9, 0.5)
    report: bool = True


@frozen
class Results:
    folder: Path
    listeners: int
    finished: int
    findings: Findings = field(repr=False)
    summary: Section = field(repr=False)
    report: Path | None

    def to_json(self) -> dict[str, Any]:
        tables = asdict(self.findings, recurse=False)
        about = {"listeners": self.listeners, "finished": self.finished}
        words = {"verdict": self.summary.verdict, "notes": self.summary.notes}
        return (
            about | words | {name: [row._asdict() for row in rows] for name, rows in tables.items()}
        )


def analyse(survey: Source | Survey, **settings: Any) -> Results:
    """Tests the stored answers, or those in `ratings`, and writes the survey's results folder."""
    asked, survey = structure(_Analysing, settings), open_survey(survey)
    folder = survey.folder / "results"
    responses, notes = _responses(survey, asked, folder)
    finished, listeners = sum(responses.finished.values()), len(responses.finished)
    used = [
        a for a in responses.answers if responses.finished[a.listener] or not asked.finished_only
    ]
    if not used:
        raise UserError(
            f"{survey.folder} has no answers{' from finished listeners' * asked.finished_only} "
            "yet. Serve it, or give a CSV file with --ratings."
        )
    rest = (
        " The others are left out."
        if asked.finished_only
        else " The others' answers count as far as they go."
    )
    notes.insert(
        0,
        f"{counted(listeners, 'listener')} took part, and {finished:,} finished."
        + rest * (finished < listeners),
    )
    found = analysis.analyse(survey, used, asked.alpha)
    report, run = None, survey.own_run()
    if run:
        name = os.path.relpath(survey.folder.resolve(), run.folder.resolve())
        run.add_section(name[-60:], wording.section(survey, found, asked.alpha, notes, whole=True))
    if run and asked.report and melodyfw.installed("html"):
        report = run.folder.resolve() / "report.html"
    elif asked.report:
        cause = (
            "that takes melodyfw-reports" if run else "the survey's run is no longer where it was"
        )
        notes = [*notes, f"There is no HTML report: {cause}."]
    summary = wording.section(survey, found, asked.alpha, notes, whole=False)
    results = Results(folder, listeners, finished, found, summary, report)
    _write(survey, responses, results)
    if run and report:
        melodyfw.report(run, "html")
    return results


def _responses(survey: Survey, asked: _Analysing, results: Path) -> tuple[Responses, list[str]]:
    served, paths = Store(survey).responses(), [Path(path).expanduser() for path in asked.ratings]
    for path in (path for path in paths if path.resolve().parent == results.resolve()):
        raise UserError(f"{path} is in the folder that this rewrites. Copy it elsewhere first.")
    if len({path.resolve() for path in paths}) < len(paths):
        raise UserError("One file is named twice, which would count its listeners twice.")
    responses = served if asked.with_served or not paths else Responses([], {})
    notes = read_ratings(survey, paths, responses)
    if served.answers and responses is not served:
        notes.append("The answers given to survey serve are left out; --with-served pools them.")
    return responses, notes


def _tidy(survey: Survey, responses: Responses) -> Iterable[Iterable[object]]:
    about = ("melody", "generator", "number", "other", "other_generator")
    yield ("listener", "finished", "page", "question", *about, "value", "chosen")
    sets = {item.name: item.set for item in survey.items}
    letters = {letter: label for label, letter in survey.groups.items()}
    chosen = {
        q.name: sets if q.kind == "pair" else letters for q in survey.questions.of("pair", "group")
    }
    for listener, page, question, melody, other, value in responses.answers:
        yield (
            *(listener, "yes" if responses.finished[listener] else "no", page, question),
            *(
                melody,
                sets.get(melody),
                melody and survey.by_name[melody].number,
                other,
                sets.get(other),
            ),
            *(value, chosen.get(question, {}).get(str(value))),
        )


def _write(survey: Survey, responses: Responses, results: Results) -> None:
    results.folder.mkdir(exist_ok=True)
    replace_text(results.folder / "answers.csv", "\ufeff" + csv_text(_tidy(survey, responses)))
    for kind in fields(Findings):
        path, rows = results.folder / f"{kind.name}.csv", getattr(results.findings, kind.name)
        replace_text(path, "\ufeff" + csv_text([get_args(kind.type)[0]._fields, *rows]))
    replace_text(results.folder / "results.json", json.dumps(results.to_json(), indent=1) + "\n")
