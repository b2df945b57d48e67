"""What the checks share: tunes, a request, and a way to fail."""

from functools import cache
from typing import Any, cast

from attrs import frozen

from melodyfw import api
from melodyfw.music.batch import Melodies
from melodyfw.music.time import Meter
from melodyfw.plugins.registry import Registry
from melodyfw.plugins.specs import Decoder
from melodyfw.request import Request
from melodyfw.runs.capabilities import FREE_PARTS, is_note_model
from melodyfw.runs.model import Model


def require(holds: object, advice: str) -> None:
    if not holds:
        raise AssertionError(advice)


@cache
def folk() -> Melodies:
    return api.read("builtin:folk")


@frozen
class Trial:
    spec: Any
    plugins: tuple[object, ...]

    def meter(self, liked: str = "4/4") -> Meter:
        """That one, or else any that the generator takes."""
        usual = map(Meter.parse, (liked, "4/4", "3/4", "6/8"))
        others = (Meter(beats, unit) for unit in (4, 8, 2, 16) for beats in range(1, 33))
        meter = next(filter(self.spec.meters, (*usual, *others)), None)
        require(meter, "Its meters allows no usual metre.")
        return cast(Meter, meter)

    def train(self, **settings: Any) -> Model:
        return api.train(
            self.spec.name, folk(), plugins=self.plugins, **{"meter": self.meter(), **settings}
        )

    def takes(self, part: str) -> bool:
        """Whether the generator takes a part of a request, such as "bars" or "range"."""
        if part in self.spec.supports:
            return True
        has_decoder = bool(Registry(self.plugins).all(Decoder))
        return is_note_model(self.spec) and (has_decoder or part in FREE_PARTS)

    def size(self) -> dict[str, int]:
        """In whichever unit the generator takes."""
        return {"bars": 4} if self.takes("bars") else {"length": 12}

    def generate(self, model: Model, **settings: Any) -> Melodies:
        size = {} if {"bars", "length"} & settings.keys() else self.size()
        return api.generate(
            model, plugins=self.plugins, **{"count": 6, "seed": 1, "jobs": 1, **size, **settings}
        )

    def request(self, model: Model) -> Request:
        length, bars = map(self.size().get, ("length", "bars"))
        return Request(
            count=6, length=length, bars=bars, key=model.key, meter=model.meter, tempo=120
        )
