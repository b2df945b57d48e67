"""Which generators can take a request. One that cannot is refused before it is trained."""

from melodyfw.errors import UserError, listed
from melodyfw.models import NextNote, NoteModel
from melodyfw.plugins.specs import Generator
from melodyfw.request import ChordTones, Form, Request
from melodyfw.runs.setup import Setup

FREE_PARTS = ("length", "bars", "primer")
"""What a note model takes even with no decoder."""


def is_note_model(spec: Generator) -> bool:
    """Whether its class follows either form of the note-model contract."""
    return issubclass(spec.load(spec.model), NoteModel | NextNote)


def lacks(spec: Generator, request: Request) -> list[str]:
    """The parts of the request that a generator cannot take, in words."""
    parts = {part: words for part, words in _parts(request).items() if part not in spec.supports}
    if parts and is_note_model(spec):
        takes = parts if request.decoder else FREE_PARTS
        parts = {part: words for part, words in parts.items() if part not in takes}
    missing = list(parts.values())
    if spec.meters and not spec.meters(request.meter):
        missing.append(f"the metre {request.meter}")
    return missing


def check_supported(setup: Setup, spec: Generator, request: Request) -> None:
    """Refuses a request that the generator cannot take, and names those that can."""
    missing = lacks(spec, request)
    if not missing:
        return
    able = [other.name for other in setup.registry.all(Generator) if _can_take(other, request)]
    remedy = f"These can: {', '.join(able)}." if able else "No installed generator can."
    if request.constraints and not request.decoder and is_note_model(spec):
        remedy = "That takes a decoder: install the plugin melodyfw-constrained."
    raise UserError(f"{spec.name} cannot take {listed(missing, 'or')}. {remedy}")


def _can_take(spec: Generator, request: Request) -> bool:
    try:
        return not lacks(spec, request)
    except UserError:  # it is broken
        return False


def _parts(request: Request) -> dict[str, str]:
    """Each part of the request, by its name in `Generator.supports`, in the user's words."""
    parts = {"length": "--length"} if request.length else {"bars": "--bars"}
    if request.primer:
        parts["primer"] = "--primer"
    for constraint in request.constraints:
        has_flag = isinstance(constraint, ChordTones | Form)
        name = constraint.name
        parts[name] = f"--{name}" if has_flag else f"the constraint {name}"
    return parts
