"""Each `melodyfw survey` command as one call. Keywords have the names of the flags."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from attrs import asdict, field, frozen

import melodyfw
from melodyfw import Run, UserError, open_run, option
from melodyfw.display import Section
from melodyfw.plugins import structure
from melodyfw_survey import creation
from melodyfw_survey.cues import CUE_WARNING
from melodyfw_survey.results import analysis, exporting, wording
from melodyfw_survey.results.findings import Findings
from melodyfw_survey.results.importing import read_ratings
from melodyfw_survey.results.names import with_set_names
from melodyfw_survey.store import Responses, Store
from melodyfw_survey.survey import Survey, open_survey

Source = str | os.PathLike[str]

_LONGEST_SECTION_NAME = 60


def create(
    run: Source | Run,
    *,
    design: str = "paper",
    questions: Source | None = None,
    generator: str | Sequence[str] = (),
    count: int | None = None,
    melody: str | Sequence[str] = (),
    each: int | None = None,
    real: bool = False,
    human: str | Sequence[str] = (),
    tempo: float | None = None,
    soundfont: Source | None = None,
    seed: int | None = None,
    out: Source | None = None,
) -> Survey:
    """Draws a sample from a finished run, records its sound, and writes the survey's folder.

    Args:
        run: The run, or its folder.
        design: The ready-made questions: "paper", "rating", "pairwise", "human" or "expert".
        questions: A questions file to use in place of the design's.
        generator: The sets of the run to draw from. By default, all of them.
        count: How many melodies to draw from each set. The default depends on the design.
        melody: Melodies to take in place of a draw, such as "markov2/3".
        each: How many melodies of each set one listener hears. By default, all of them.
        real: Whether to add excerpts of real tunes from the run's corpus.
        human: The sets of the run that people wrote.
        tempo: Quarter notes a minute. By default, the run's tempo.
        soundfont: A SoundFont to play the melodies with, through fluidsynth.
        seed: Makes the sample repeatable. By default, a new seed is drawn.
        out: The survey's folder. By default, a new one inside the run's.
    """
    settings = {
        "design": design,
        "questions": questions,
        "generator": generator,
        "count": count,
        "melody": melody,
        "each": each,
        "real": real,
        "human": human,
        "tempo": tempo,
        "soundfont": soundfont,
        "seed": seed,
        "out": out,
    }
    checked = structure(creation.Settings, settings)
    if not isinstance(run, Run):
        run = open_run(run)
    return creation.create(run, checked)


def serve(
    survey: Source | Survey,
    host: str = "127.0.0.1",
    port: int = 8000,
    tell: Callable[[str], object] = print,
) -> None:
    """Serves the survey to listeners until it is interrupted.

    Args:
        survey: The survey, its folder, or the folder of a run that has one survey.
        host: The address to listen on. "0.0.0.0" opens the survey to the network.
        port: The port to listen on. 0 takes any that is free.
        tell: Receives each message for whoever runs the survey, such as its address.
    """
    from melodyfw_survey.site import server

    server.serve(open_survey(survey), host, port, tell)


@frozen(kw_only=True)
class _AnalysisSettings:
    """The types and limits that the arguments of `analyse` are checked against."""

    ratings: tuple[str, ...]
    with_served: bool
    keep_codes: bool
    finished_only: bool
    alpha: float = option(0.05, "The level of the tests.", 1e-9, 0.5)
    report: bool


@frozen
class Results:
    """What `analyse` found, and where it was written."""

    folder: Path
    listeners: int
    """People who answered at least one question."""
    finished: int
    findings: Findings = field(repr=False)
    summary: Section = field(repr=False)
    report: Path | None
    only_consented: int = 0
    """People who agreed to take part and answered nothing. They are not listeners."""
    cues: list[str] = field(factory=list)
    """The differences between the sets' clips that `create` named."""

    def to_json(self) -> dict[str, Any]:
        """The counts, the verdict and every table, as in results.json."""
        content: dict[str, Any] = {
            "listeners": self.listeners,
            "finished": self.finished,
            "only_consented": self.only_consented,
            "verdict": self.summary.verdict,
            "notes": self.summary.notes,
            "cues": self.cues,
        }
        for name, rows in asdict(self.findings, recurse=False).items():
            content[name] = [row._asdict() for row in rows]
        return content


def analyse(
    survey: Source | Survey,
    *,
    ratings: Source | Sequence[Source] = (),
    with_served: bool = False,
    keep_codes: bool = False,
    finished_only: bool = False,
    alpha: float = 0.05,
    report: bool = True,
) -> Results:
    """Tests the answers, and writes the survey's results folder.

    Earlier results whose served answers have been discarded are removed first, even if there is
    nothing to put in their place.

    Args:
        survey: The survey, its folder, or the folder of a run that has one survey.
        ratings: CSV files of answers, to be used in place of the served answers.
        with_served: Whether to pool the served answers with those in `ratings`.
        keep_codes: Whether answers.csv keeps what `ratings` call each listener, in a column `code`.
        finished_only: Whether to leave out listeners who stopped early.
        alpha: The level of the tests, up to 0.5.
        report: Whether to write the run's HTML report, with these results in it.
    """
    arguments = {
        "ratings": ratings,
        "with_served": with_served,
        "keep_codes": keep_codes,
        "finished_only": finished_only,
        "alpha": alpha,
        "report": report,
    }
    settings = structure(_AnalysisSettings, arguments)
    survey = with_set_names(open_survey(survey))
    run = survey.own_run()
    files = _rating_files(survey, settings)
    mark = Store(survey).mark()
    if exporting.are_discarded(survey, mark):
        _remove_results(survey, run)

    responses = Store(survey).responses()
    notes = []
    if files and not with_served:
        if responses.answers:
            notes.append(
                "The answers given to survey serve are left out; --with-served pools them."
            )
        responses = Responses([], {}, {})
        mark = None
    notes = read_ratings(survey, files, responses, keep_codes) + notes

    listeners = len({answer.listener for answer in responses.answers})
    finished = sum(responses.finished.values())
    only_consented = len(responses.finished) - listeners
    answers = responses.answers
    if finished_only:
        answers = [answer for answer in answers if responses.finished[answer.listener]]
    if not answers:
        raise _no_answers(survey, finished_only, only_consented)
    notes.insert(0, wording.attendance(listeners, finished, only_consented, finished_only))
    notes.extend(f"{CUE_WARNING} {cue}" for cue in survey.cues)

    found = analysis.analyse(survey, answers, settings.alpha, responses.pages)
    whole = wording.section(survey, found, settings.alpha, notes, whole=True)
    page = None
    if report and not run:
        notes = [*notes, "There is no HTML report: the survey's run is no longer where it was."]
    elif report and not melodyfw.installed("html"):
        notes = [*notes, "There is no HTML report: that takes melodyfw-reports."]
    elif report and run:
        page = _report_page(run)
    summary = wording.section(survey, found, settings.alpha, notes, whole=False)
    folder = exporting.folder_of(survey)
    results = Results(
        folder, listeners, finished, found, summary, page, only_consented, survey.cues
    )

    exporting.write(survey, responses, found, results.to_json(), mark)
    if run:
        _add_section(survey, run, whole, mark)
    if run and page:
        melodyfw.report(run, "html")
    return results


def _rating_files(survey: Survey, settings: _AnalysisSettings) -> list[Path]:
    paths = [Path(path).expanduser() for path in settings.ratings]
    if settings.keep_codes and not paths:
        raise UserError("Served listeners have no codes. --keep-codes is for --ratings.")
    for path in paths:
        if path.resolve().parent == exporting.folder_of(survey).resolve():
            raise UserError(f"{path} is in the folder that this rewrites. Copy it elsewhere first.")
    if len({path.resolve() for path in paths}) < len(paths):
        raise UserError("One file is named twice, which would count its listeners twice.")
    return paths


def _no_answers(survey: Survey, finished_only: bool, only_consented: int) -> UserError:
    whose = " from finished listeners" if finished_only else ""
    consented = f" ({only_consented:,} only consented)" if only_consented else ""
    return UserError(
        f"{survey.folder} has no answers{whose} yet{consented}. "
        "Serve it, or give a CSV file with --ratings."
    )


def _report_page(run: Run) -> Path:
    return run.folder.resolve() / "report.html"


def _section_name(survey: Survey, run: Run) -> str:
    path = os.path.relpath(survey.folder.resolve(), run.folder.resolve())
    return path[-_LONGEST_SECTION_NAME:]


def _add_section(survey: Survey, run: Run, section: Section, mark: str | None) -> None:
    """Results of served answers stand only as long as the database that holds those answers."""
    name = _section_name(survey, run)
    if mark:
        run.add_section(name, section, Store(survey).path, mark, exporting.paths(survey))
    else:
        run.add_section(name, section)


def _remove_results(survey: Survey, run: Run | None) -> None:
    """Removes the survey's results from its folder, and from any report that shows them."""
    if run:
        run.remove_section(_section_name(survey, run))
        if _report_page(run).exists() and melodyfw.installed("html"):
            melodyfw.report(run, "html")
    for path in exporting.paths(survey):
        path.unlink(missing_ok=True)
