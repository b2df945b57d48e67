"""The commands. Each hands its flags, by name, to the API function of the same name."""

import json
from typing import Annotated

import typer
from rich.console import Console

from melodyfw import __version__, api, scaffold
from melodyfw.cli import flags
from melodyfw.cli.explaining import show_explanation
from melodyfw.cli.inspection import reading_json, show_reading
from melodyfw.cli.listing import describe_plugin, list_plugins, plugins_json
from melodyfw.display import plain, table
from melodyfw.errors import counted
from melodyfw.files.shell import command_line
from melodyfw.plugins.registry import Registry
from melodyfw.plugins.specs import Report
from melodyfw.runs.prediction import USUAL_FOLDS
from melodyfw.runs.stored import Run
from melodyfw.runs.sweep import Sweep

app = typer.Typer(
    help="Generate melodies, and judge them honestly.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"melodyfw {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Holds the flags that belong to no command."""


@app.command()
def run(
    experiment: Annotated[
        str | None, typer.Argument(help="A TOML file; flags override it.")
    ] = None,
    generator: flags.Generators = None,
    model: flags.Models = None,
    score: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Melodies to score instead of generating."),
    ] = None,
    corpus: flags.Corpora = None,
    held_out: flags.HeldOut = None,
    tokeniser: flags.Tokeniser = None,
    count: flags.Count = None,
    length: flags.Length = None,
    bars: flags.Bars = None,
    key: flags.Key = None,
    meter: flags.Meter = None,
    tempo: flags.Tempo = None,
    primer: flags.Primer = None,
    chords: flags.Chords = None,
    form: flags.Form = None,
    constraint: flags.Constraints = None,
    seed: flags.Seed = None,
    fit_seed: flags.FitSeed = None,
    evaluator: flags.Evaluators = None,
    enable: flags.Enable = None,
    disable: flags.Disable = None,
    report: flags.Reports = None,
    format: flags.Formats = None,
    save: flags.Save = None,
    out: flags.Out = None,
    only: flags.Only = None,
    sweep: flags.Sweeps = None,
    jobs: flags.Jobs = None,
    scheduler: flags.Scheduler = None,
    set: flags.Set = None,
) -> None:
    """Train, generate, score and compare. Flags that take a name or path can be repeated."""
    _show(api.run(experiment, **flags.settings(locals(), "experiment")))


@app.command()
def resume(
    folder: Annotated[str, typer.Argument(help="A run or sweep that was stopped.")],
    jobs: flags.Jobs = None,
    scheduler: flags.Scheduler = None,
) -> None:
    """Go on with a run or sweep, redoing nothing that was finished."""
    _show(api.resume(folder, jobs=jobs, scheduler=scheduler))


@app.command()
def score(
    paths: Annotated[list[str], typer.Argument(help="Each a set: a file, folder, glob or run.")],
    corpus: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="The tunes that they were learnt from.")
    ] = None,
    key: Annotated[str | None, typer.Option(help="Take every melody to be in this key.")] = None,
    held_out: flags.HeldOut = None,
    seed: flags.Seed = None,
    evaluator: flags.Evaluators = None,
    enable: flags.Enable = None,
    disable: flags.Disable = None,
    report: flags.Reports = None,
    format: flags.Formats = None,
    save: flags.Save = None,
    out: flags.Out = None,
    only: flags.Only = None,
    jobs: flags.Jobs = None,
    scheduler: flags.Scheduler = None,
    set: flags.Set = None,
) -> None:
    """Score and compare any melodies."""
    _show(api.score(*paths, **flags.settings(locals(), "paths")))


@app.command()
def report(
    run: Annotated[str, typer.Argument(help="A finished run's folder.")],
    report: flags.Reports = None,
    set: flags.Set = None,
) -> None:
    """Write reports on a stored run, generating nothing."""
    _show(api.report(run, **flags.settings(locals(), "run")))


@app.command()
def train(
    out: Annotated[str, typer.Option(metavar="FILE", help="Where to save the model.")],
    generator: Annotated[str | None, typer.Option(metavar="NAME", help="What to train.")] = None,
    corpus: flags.Corpora = None,
    held_out: flags.HeldOut = None,
    tokeniser: flags.Tokeniser = None,
    key: flags.Key = None,
    meter: flags.Meter = None,
    only: flags.Only = None,
    jobs: flags.Jobs = None,
    fit_seed: flags.FitSeed = None,
    set: flags.Set = None,
) -> None:
    """Train a model and save it, for run --model."""
    model = api.train(**flags.settings(locals()))
    tunes = f"{model.trained_on:,} of {counted(len(model.corpus), 'tune')} ({model.selection})"
    _say(f"Trained {model.recipe.label} on {tunes}.")
    _say(f"To use it: melodyfw run --model {command_line([out])}")


@app.command()
def predict(
    generator: flags.Generators = None,
    corpus: flags.Corpora = None,
    on: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Stimuli to predict, in place of a cross-validation."),
    ] = None,
    model: flags.Models = None,
    pretrain: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="More tunes for every fold to learn from."),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(metavar="N", help="Parts to split the tunes into (10).")
    ] = None,
    plain_folds: Annotated[
        bool,
        typer.Option(
            "--plain-folds", help="Let near-duplicates fall in different folds, as in most papers."
        ),
    ] = False,
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help="A CSV of every note's bits.")
    ] = None,
    distributions: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A CSV of every pitch's probability at every note."),
    ] = None,
    as_json: flags.Json = False,
    tokeniser: flags.Tokeniser = None,
    only: flags.Only = None,
    jobs: flags.Jobs = None,
    set: flags.Set = None,
) -> None:
    """Measure the surprise of each note in bits: of your stimuli, or by cross-validation."""
    results = api.predict(**flags.settings(locals(), "as_json"))
    means = {label: bits.summary() for label, bits in results.items()}
    if as_json:
        print(json.dumps(means, indent=2))
        return
    rows = [
        [label, f"{m['pitch_bits']:.3f}", f"{m['duration_bits']:.3f}", f"{m['notes']:,}"]
        for label, m in means.items()
    ]
    Console().print(table(["bits a note", "pitch", "duration", "notes"], rows))
    if not on:
        _say(f"{folds or USUAL_FOLDS} folds by tune; lower is better.")
    _say(f"Every note is in {out}" if out else "--out FILE writes every note.")
    if distributions:
        _say(f"The distributions are in {distributions}")


@app.command()
def explain(
    run: Annotated[str, typer.Argument(help="A finished run's folder.")],
    melody: Annotated[str, typer.Argument(help="Such as 3, or markov2/3.")],
) -> None:
    """Show why each note of a melody was written, and which notes cost points."""
    Console().print(show_explanation(api.explain(run, melody)))


@app.command()
def inspect(
    paths: Annotated[list[str], typer.Argument(help="Files, folders, globs or built-in names.")],
    as_json: flags.Json = False,
    only: flags.Only = None,
    jobs: flags.Jobs = None,
    set: flags.Set = None,
) -> None:
    """Show what is read from files, and what is repaired or skipped."""
    reading = api.inspect(*paths, **flags.settings(locals(), "paths", "as_json"))
    if as_json:
        print(json.dumps(reading_json(reading)))
    elif len(reading.melodies):
        Console().print(show_reading(reading))
    if not len(reading.melodies):
        reading.required(paths)


@app.command()
def convert(
    source: Annotated[str, typer.Argument(help="A file, folder, glob or built-in name.")],
    target: Annotated[str, typer.Argument(help="A file such as tunes.abc, or a folder.")],
    format: Annotated[str | None, typer.Option(metavar="NAME", help="Needed for a folder.")] = None,
    only: flags.Only = None,
    jobs: flags.Jobs = None,
    set: flags.Set = None,
) -> None:
    """Write melodies in another format."""
    first, *others = api.convert(**flags.settings(locals()))
    _say(f"Wrote {first}" + (f" and {len(others):,} more" if others else ""))


@app.command()
def plugins(
    name: Annotated[str | None, typer.Argument(help="Show this one, with its options.")] = None,
    as_json: flags.Json = False,
) -> None:
    """List what is installed."""
    registry = Registry()
    if as_json:
        print(json.dumps(plugins_json(registry, name), indent=2))
    else:
        Console().print(describe_plugin(registry, name) if name else list_plugins(registry))


@app.command()
def new_plugin(
    name: Annotated[str, typer.Argument(help="What users will call it, such as slow-waltz.")],
    kind: Annotated[scaffold.Kind, typer.Option(help="What it is.")] = "generator",
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="A new folder (melodyfw-NAME).")
    ] = None,
) -> None:
    """Write a package to start a plugin from, with its entry point and tests."""
    folder = scaffold.new_plugin(name, kind, out)
    _say(f"Wrote {folder}. Its README says how to use it. To install and test it:")
    # A line each, since Windows PowerShell has no &&.
    _say(command_line(["cd", folder]))
    _say('pip install -e ".[test]"')
    _say("pytest")


def _say(line: str) -> None:
    """Unwrapped, so that a path or a command can be copied."""
    print(plain(line))


def _show(run: Run | Sweep) -> None:
    console = Console()
    console.print(run)
    for shown in run.reports.values():
        if shown is not None:
            console.print()
            console.print(plain(shown) if isinstance(shown, str) else shown)
    _say("")
    if isinstance(run, Sweep):
        locations = run.locations()
        can_compare = len(run.conditions) > 1
    else:
        locations = _locations(run)
        can_compare = len(run.own_labels) > 1
    for line in locations:
        _say(line)
    if can_compare and run.measures and not run.reports:
        for name in Registry().defaults(Report):
            command = command_line(["melodyfw", "report", run.folder, "--report", name])
            _say(f"To see whether the differences are real: {command}")


def _locations(run: Run) -> list[str]:
    lines = [f"The run is in {run.folder}"]
    saved = run.manifest.saved
    if not saved.count:
        return lines
    if any(run.manifest.sets[label].count > saved.count for label in run.own_labels):
        which = f"The first {saved.count:,} melodies of each set"
    else:
        which = "Its melodies"
    return lines + [f"{which} are in {run.folder / name}" for name in saved.formats]
