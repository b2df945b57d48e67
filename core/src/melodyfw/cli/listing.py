"""What `melodyfw plugins` shows."""

import json
from collections.abc import Mapping
from typing import Any

import attrs
from rich.console import Group, RenderableType

from melodyfw.display import facts, table
from melodyfw.plugins.options import describe
from melodyfw.plugins.registry import Broken, Installed, Registry
from melodyfw.plugins.specs import KINDS, Format, Spec

_TOLD = (
    "supports",
    "tokeniser",
    "any_tokeniser",
    "preset",
    "loses",
    "unit",
    "better",
    "undefined",
    "weights",
    "suffixes",
)


def plugins_json(registry: Registry, name: str | None = None) -> dict[str, Any]:
    chosen = name and registry.get(Spec, name)
    entries = [entry for entry in registry.installed() if not chosen or entry.spec is chosen]
    listing: dict[str, Any] = {
        plural: [_about(entry) for entry in entries if isinstance(entry.spec, kind)]
        for plural, kind in KINDS.items()
    }
    clashes = [
        Broken(spec.name, distribution, reason)
        for spec, distribution, _ in entries
        if (reason := registry.clash(spec.name))
    ]
    return listing | {"broken": [broken._asdict() for broken in registry.broken + clashes]}


def _about(entry: Installed) -> dict[str, Any]:
    spec = entry.spec
    about = {"name": spec.name, "summary": spec.summary, **entry._asdict()}
    del about["spec"]
    fields = attrs.asdict(spec, recurse=False)
    about |= {name: fields[name] for name in _TOLD if name in fields}
    if isinstance(spec, Format):
        about |= {"reads": bool(spec.read), "writes": bool(spec.write)}
    options = {
        field.name: {
            "type": describe(field.type),
            "default": field.default
            if isinstance(field.default, str | int | float | tuple)
            else None,
            "help": field.metadata.get("help", ""),
        }
        for field in attrs.fields(attrs.resolve_types(spec.options))
        if field.name not in getattr(spec, "preset", ())
    }
    return about | {"options": options}


def list_plugins(registry: Registry) -> RenderableType:
    parts: list[RenderableType] = []
    for plural, entries in plugins_json(registry).items():
        rows = [
            (entry["name"], entry.get("summary") or entry["reason"], entry["distribution"])
            for entry in entries
        ]
        if rows:
            parts += [table([plural.capitalize(), "", "from"], rows, words=3), ""]
    return Group(*parts, "For one plugin's options: melodyfw plugins NAME")


def describe_plugin(registry: Registry, name: str) -> RenderableType:
    kind = registry.get(Spec, name).kind
    [about] = next(entries for entries in plugins_json(registry, name).values() if entries)
    options = about.pop("options")
    told = [(key, _words(value)) for key, value in about.items() if value not in (None, {})]
    rows = [
        (f"{name}.{key}", json.dumps(option["default"]), f"{option['help']} ({option['type']})")
        for key, option in options.items()
    ]
    settable: list[RenderableType] = (
        ["", table(["--set", "default", ""], rows, words=3)] if rows else []
    )
    return Group(facts([("kind", kind), *told]), *settable)


def _words(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} = {item}" for key, item in value.items())
    return ", ".join(value) if isinstance(value, tuple) else str(value)
