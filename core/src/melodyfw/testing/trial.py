"""What the checks share: tunes, a request, and a way to fail."""

from functools import cache
from typing import Any

from attrs import frozen

from melodyfw import api
from melodyfw.music.batch import Melodies
from melodyfw.plugins.protocols import Request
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

    def train(self, **settings: Any) -> Model:
        return api.train(self.spec.name, folk(), plugins=self.plugins, **settings)

    def size(self) -> dict[str, int]:
        """In whichever unit the generator takes."""
        return {"bars": 4} if "bars" in self.spec.supports else {"length": 12}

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
