"""`melodyfw survey`: flags in, one call of the API, tables out."""

import json
from typing import Annotated, Any

import rich
from attrs import fields_dict
from typer import Argument, Option, Typer

from melodyfw.display import facts, plain
from melodyfw.errors import counted
from melodyfw.files.shell import command_line
from melodyfw_survey import api
from melodyfw_survey.creation import Settings
from melodyfw_survey.plans import plan

app = Typer(help="Create, serve and analyse a listening test.", no_args_is_help=True)
Folder = Annotated[str, Argument(help="A survey's folder, or that of a run with one survey.")]
_NO_CUES = "None found in length, opening, ending, metre, key or register"


def _flag(name: str, metavar: str | None = None) -> Any:
    return Option(f"--{name}", metavar=metavar, help=fields_dict(Settings)[name].metadata["help"])


def _say(line: str) -> None:
    print(plain(line), flush=True)


@app.command()
def create(
    run: Annotated[str, Argument(help="A finished run's folder.")],
    design: Annotated[str | None, _flag("design", "NAME")] = None,
    questions: Annotated[str | None, _flag("questions", "FILE")] = None,
    generator: Annotated[list[str] | None, _flag("generator", "LABEL")] = None,
    count: Annotated[int | None, _flag("count", "N")] = None,
    melody: Annotated[list[str] | None, _flag("melody", "LABEL/N")] = None,
    each: Annotated[int | None, _flag("each", "N")] = None,
    real: Annotated[bool, _flag("real")] = False,
    human: Annotated[list[str] | None, _flag("human", "LABEL")] = None,
    tempo: Annotated[float | None, _flag("tempo", "BPM")] = None,
    soundfont: Annotated[str | None, _flag("soundfont", "FILE")] = None,
    seed: Annotated[int | None, _flag("seed", "N")] = None,
    out: Annotated[str | None, _flag("out", "DIR")] = None,
) -> None:
    """Draw a blind sample from a run, and record its sound."""
    survey = api.create(**{name: value for name, value in locals().items() if value is not None})
    sample = []
    for label in survey.groups:
        items = [item for item in survey.items if item.set == label]
        sample.append((label, ", ".join(f"{item.name} is {item.number}" for item in items)))
    changed = sum(bool(item.changes) for item in survey.items)
    if changed:
        how = "cut or transposed to make the sets alike; survey.json says how"
        sample.append(("Changed", f"{counted(changed, 'melody')}, {how}"))
    if survey.cues:
        sample.append(("Cues", f"{len(survey.cues)}, named above and kept in survey.json"))
    else:
        sample.append(("Cues", _NO_CUES))
    pages = plan(survey, 0)
    seconds = sum(survey.by_name[name].seconds for page in pages for name in page.melodies)
    work = (
        f"{counted(len(pages), 'page')}, {seconds / 60:.1f} minutes of sound at {survey.tempo:g} a "
        "minute"
    )
    rich.print(facts([*sample, ("Seed", survey.seed), ("A listener", work)]))
    folder = command_line([survey.folder])
    _say(f"\nTo change the questions, edit {survey.folder / 'questions.toml'}")
    _say(f"To open it to listeners: melodyfw survey serve {folder}")
    _say(f"Then: melodyfw survey analyse {folder}")


@app.command()
def serve(
    survey: Folder,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="0.0.0.0 opens it to your network.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 takes any that is free.")] = 8000,
) -> None:
    """Serve the survey to listeners, until Ctrl-C."""
    api.serve(survey, host, port, _say)


@app.command()
def analyse(
    survey: Folder,
    ratings: Annotated[
        list[str] | None, Option(metavar="FILE", help="A CSV file, in place of the served answers.")
    ] = None,
    with_served: Annotated[bool, Option("--with-served", help="Pool both.")] = False,
    keep_codes: Annotated[
        bool, Option("--keep-codes", help="Keep the ratings' participant codes in answers.csv.")
    ] = False,
    finished_only: Annotated[
        bool, Option("--finished-only", help="Leave out listeners who stopped early.")
    ] = False,
    alpha: Annotated[float, Option(metavar="LEVEL", help="The level of the tests.")] = 0.05,
    report: Annotated[bool, Option(help="Write the run's HTML report, with these results.")] = True,
    as_json: Annotated[bool, Option("--json", help="Print JSON and nothing else.")] = False,
) -> None:
    """Test the answers, and export them as tidy CSV."""
    results = api.analyse(
        survey,
        ratings=ratings or (),
        with_served=with_served,
        keep_codes=keep_codes,
        finished_only=finished_only,
        alpha=alpha,
        report=report,
    )
    if as_json:
        print(json.dumps(results.to_json(), indent=2))
        return
    rich.print(results.summary)
    _say(f"\nEvery answer, comment and table is in {results.folder}")
    if results.report:
        _say(f"They have joined the report, {results.report}")
