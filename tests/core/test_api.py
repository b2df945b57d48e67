"""A setting has one name: in Python, on the command line, and in an experiment file."""

import inspect
import pydoc

import attrs
import pytest

import melodyfw
from melodyfw import UserError
from melodyfw.cli import commands
from melodyfw.runs import Experiment

COMMANDS = ["run", "resume", "score", "report", "train", "predict", "explain", "inspect", "convert"]
FUNCTIONS = [*COMMANDS, "generate", "measure", "read"]


def parameters(function):
    return set(inspect.signature(function).parameters)


def test_run_takes_every_setting_of_an_experiment():
    settings = set(attrs.fields_dict(Experiment))
    assert parameters(melodyfw.run) == settings | {"experiment", "plugins"}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_function_takes_the_flags_of_its_command(name):
    flags = parameters(getattr(commands, name)) - {"as_json"}
    keywords = parameters(getattr(melodyfw, name)) - {"plugins"}
    assert keywords == flags


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_describes_each_parameter(name):
    function = getattr(melodyfw, name)
    shown = pydoc.plain(pydoc.render_doc(function))
    assert "**" not in str(inspect.signature(function))
    for parameter in parameters(function):
        assert f"\n        {parameter}: " in shown.partition("Parameters")[2]


def test_a_misspelt_keyword_gets_the_nearest_that_the_function_takes():
    with pytest.raises(UserError, match=r"Unknown setting 'cuont'\. Did you mean 'count'"):
        melodyfw.run(cuont=3)
    with pytest.raises(UserError, match=r"Unknown setting 'seed'\. Did you mean 'fit_seed'"):
        melodyfw.train(seed=3)
