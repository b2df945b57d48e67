"""Listening tests, from a run to the statistics. `melodyfw_survey.api` has them as functions."""

from melodyfw import Command, hookimpl


@hookimpl
def melodyfw_commands() -> list[Command]:
    summary = "Create, serve and analyse a listening test."
    return [Command("survey", summary, function="melodyfw_survey.commands:app")]
