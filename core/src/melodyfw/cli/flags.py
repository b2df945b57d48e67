"""Flags, each declared once. Their help is that of the experiment's settings."""

import tomllib
from typing import Annotated, Any

import typer
from attrs import fields_dict

from melodyfw.errors import UserError
from melodyfw.runs.experiment import Experiment


def _flag(name: str, metavar: str, panel: str) -> Any:
    help = fields_dict(Experiment)[name].metadata["help"]
    return typer.Option(
        f"--{name.replace('_', '-')}", metavar=metavar, help=help, rich_help_panel=panel
    )


Generators = Annotated[list[str] | None, _flag("generator", "NAME", "Models")]
Models = Annotated[list[str] | None, _flag("model", "FILE", "Models")]
Corpora = Annotated[list[str] | None, _flag("corpus", "PATH", "Models")]
Only = Annotated[list[str] | None, _flag("only", "METER|MODE", "Options")]
HeldOut = Annotated[float | None, _flag("held_out", "SHARE", "Models")]
Tokeniser = Annotated[str | None, _flag("tokeniser", "NAME", "Models")]
Count = Annotated[int | None, _flag("count", "N", "Melodies")]
Length = Annotated[int | None, _flag("length", "NOTES", "Melodies")]
Bars = Annotated[int | None, _flag("bars", "N", "Melodies")]
Key = Annotated[str | None, _flag("key", "KEY", "Melodies")]
Meter = Annotated[str | None, _flag("meter", "METER", "Melodies")]
Tempo = Annotated[float | None, _flag("tempo", "BPM", "Melodies")]
Primer = Annotated[str | None, _flag("primer", "FILE", "Melodies")]
Chords = Annotated[str | None, _flag("chords", "CHORDS", "Melodies")]
Form = Annotated[str | None, _flag("form", "SECTIONS", "Melodies")]
Constraints = Annotated[list[str] | None, _flag("constraint", "NAME=VALUE", "Melodies")]
Seed = Annotated[int | None, _flag("seed", "N", "Melodies")]
Evaluators = Annotated[list[str] | None, _flag("evaluator", "NAME", "Scores")]
Enable = Annotated[list[str] | None, _flag("enable", "CRITERION", "Scores")]
Disable = Annotated[list[str] | None, _flag("disable", "CRITERION", "Scores")]
Reports = Annotated[list[str] | None, _flag("report", "NAME", "Scores")]
Formats = Annotated[list[str] | None, _flag("format", "NAME", "Output")]
Save = Annotated[str | None, _flag("save", "N|all", "Output")]
Out = Annotated[str | None, _flag("out", "DIR", "Output")]
Jobs = Annotated[int | None, _flag("jobs", "N", "Options")]
FitSeed = Annotated[int | None, _flag("fit_seed", "N", "Models")]
Scheduler = Annotated[str | None, _flag("scheduler", "ADDRESS", "Options")]
Sweeps = Annotated[list[str] | None, _flag("sweep", "NAME=VALUES", "Options")]
Set = Annotated[list[str] | None, _flag("set", "SETTING", "Options")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]


def settings(flags: dict[str, Any], *arguments: str) -> dict[str, Any]:
    """The flags that were given, as keywords for the API."""
    given = {k: v for k, v in flags.items() if v not in (None, (), []) and k not in arguments}
    if "save" in given:
        given["save"] = _value(given["save"])
    options: dict[str, dict[str, Any]] = {}
    for text in given.get("set", ()):
        path, equals, value = text.partition("=")
        name, dot, option = path.strip().partition(".")
        if not (equals and dot):
            raise UserError(f"--set {text} is not NAME.OPTION=VALUE, as in markov.order=3.")
        options.setdefault(name, {})[option] = _value(value.strip())
    swept = given.pop("sweep", ())
    if swept:
        given["sweep"] = dict(map(_swept, swept))
        if len(given["sweep"]) < len(swept):
            raise UserError(
                "One setting is swept twice. Give all its values at once, as in seed=1,2,3."
            )
    return given | {"set": options}


def _swept(text: str) -> tuple[str, list[Any]]:
    name, equals, listed = text.partition("=")
    if not equals:
        raise UserError(f"--sweep {text} is not NAME=VALUE,VALUE, as in seed=1,2,3.")
    name = name.strip()
    values = [value.strip() for value in listed.split(",")]
    is_text = name in ("corpus", "primer")
    return name, values if is_text else [_value(value) for value in values]


def _value(text: str) -> Any:
    """A value as an experiment file would hold it, except that text needs no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
