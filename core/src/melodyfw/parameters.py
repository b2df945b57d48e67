"""Documents and guards the keywords of the API functions, which are an experiment's settings."""

import inspect
import textwrap
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from attrs import fields

from melodyfw.errors import unknown
from melodyfw.runs.experiment import Experiment

P = ParamSpec("P")
T = TypeVar("T")

_HELP = {field.name: field.metadata["help"] for field in fields(Experiment)} | {
    "set": 'Options of plugins, as in {"markov": {"order": 3}}.',
    "sweep": 'Values to run with, as in {"seed": range(5), "markov.order": [1, 2]}.',
    "plugins": "Modules or objects with hooks, to use beside the installed plugins.",
}
"""The same words as the flags have, but for what is written differently in Python."""

_LEGEND = "Parameters (one that is None takes its default, which is in brackets):"
_WIDTH = 88


def takes_settings(**own_help: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Lists a function's parameters in its docstring, and answers a misspelt one with a UserError.

    `own_help` describes those that are no settings, or that mean something else to this function.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        parameters = inspect.signature(function).parameters
        keywords = [
            name
            for name, parameter in parameters.items()
            if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        ]

        @wraps(function)
        def guarded(*arguments: P.args, **settings: P.kwargs) -> T:
            for name in settings:
                if name not in keywords:
                    raise unknown("setting", name, keywords)
            return function(*arguments, **settings)

        help = _HELP | own_help
        entries = [
            textwrap.fill(
                f"{name}: {help[name]}", _WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8
            )
            for name in parameters
        ]
        guarded.__doc__ = "\n".join([inspect.getdoc(function) or "", "", _LEGEND, *entries])
        return guarded

    return decorate
