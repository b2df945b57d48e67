"""Commands that plugins add. Only the one that is called gets imported."""

from typer import Typer

from melodyfw.plugins.registry import Registry
from melodyfw.plugins.specs import Command


def add_plugin_commands(app: Typer, words: list[str]) -> None:
    ours = {
        command.callback.__name__.replace("_", "-")
        for command in app.registered_commands
        if command.callback
    }
    if words and words[0] in ours:
        return
    registry = Registry()
    for spec in registry.all(Command):
        if words[:1] == [spec.name]:
            code = spec.load(registry.get(Command, spec.name).function)
            if isinstance(code, Typer):
                app.add_typer(code, name=spec.name)
            else:
                app.command(spec.name)(code)
        elif spec.name not in ours:
            app.command(spec.name, help=spec.summary)(lambda: None)
