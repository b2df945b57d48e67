"""The options, with IDyOM's names and defaults. Listing them does not import numba."""

import re
from typing import Literal, TypeAlias

from attrs import fields, frozen

from melodyfw import UserError, option
from melodyfw.errors import excerpt
from melodyfw.models import PITCHES
from melodyfw_markov.idyom.viewpoints import Source, Target, parse_sources

Escape: TypeAlias = Literal["a", "b", "c", "d", "x"]
_BASIC_VIEWPOINTS = {"pitch": "cpitch", "duration": "dur", "gap": "deltast"}
_PITCH_RANGE = re.compile(r"(\d{1,3})(?:\.\.(\d{1,3}))?")


@frozen
class IdyomOptions:
    """Those that begin with ltm are of the long-term model, and with stm of the short-term one."""

    viewpoints: str = option("cpitch", 'Sources, linked in brackets: "cpitch (cpint cpintfref)".')
    models: Literal["stm", "ltm", "ltm+", "both", "both+"] = option(
        "both+", "The memories. With +, the long-term one learns from what it predicts."
    )
    ltm_escape: Escape = option("c", "The long-term model's escape method.")
    ltm_order_bound: int | None = option(None, "Its longest context (no limit).", 0, 1000)
    ltm_mixtures: bool = option(True, "It interpolates the orders, and does not back off.")
    ltm_exclusion: bool = option(True, "It leaves out the counts that a longer context has used.")
    ltm_update_exclusion: bool = option(False, "It counts a symbol only in its longest context.")
    stm_escape: Escape = option("x", "The short-term model's escape method.")
    stm_order_bound: int | None = option(None, "Its longest context (no limit).", 0, 1000)
    stm_mixtures: bool = option(True, "It interpolates the orders, and does not back off.")
    stm_exclusion: bool = option(True, "It leaves out the counts that a longer context has used.")
    stm_update_exclusion: bool = option(True, "It counts a symbol only in its longest context.")
    viewpoint_bias: float = option(2.0, "How far the surer viewpoint is favoured.", 0, 100)
    ltm_stm_bias: float = option(7.0, "How far the surer memory is favoured.", 0, 100)
    pitches: str | int = option("", 'MIDI numbers to add to the alphabet, such as "55..84, 86".')

    def __attrs_post_init__(self) -> None:
        parse_sources(self.viewpoints)
        self.extra_pitches()
        for field in fields(IdyomOptions):
            if getattr(self, field.name) != field.default:
                self._check_has_effect(field.name)

    def sources(self, target: Target) -> list[Source]:
        """Those that predict the target. If none is named, it is predicted from itself."""
        named = [source for source in parse_sources(self.viewpoints) if source.predicts == target]
        return named or [Source((_BASIC_VIEWPOINTS[target],))]

    def extra_pitches(self) -> list[int]:
        """Those that the option `pitches` names."""
        pitches: list[int] = []
        for word in str(self.pitches).replace(",", " ").split():
            match = _PITCH_RANGE.fullmatch(word)
            named = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
            if not named or named[-1] >= PITCHES:
                raise UserError(
                    f"pitches takes MIDI numbers from 0 to {PITCHES - 1}, and rising ranges such "
                    f"as 55..84, not {excerpt(word)}."
                )
            pitches += named
        return pitches

    def _check_has_effect(self, name: str) -> None:
        unused_memory = {"stm": "ltm", "ltm": "stm", "ltm+": "stm"}.get(self.models)
        if unused_memory in name.split("_"):
            raise UserError(f"{name} has no effect with models={self.models}. Leave it out.")
        most_sources = max(len(self.sources("pitch")), len(self.sources("duration")))
        if name == "viewpoint_bias" and most_sources == 1:
            raise UserError("viewpoint_bias has no effect with one viewpoint. Name some more.")
