"""Notes and rests, as constraints see them."""

from typing import Any, NamedTuple

REST = -1


class Events(NamedTuple):
    """Arrays that broadcast together: real events, or every candidate for the next one."""

    pitch: Any
    """`REST` for a rest."""
    onset: Any
    duration: Any
    number: Any
    """How many notes came before."""
    last: Any
    """It ends the melody."""
    previous: Any = REST
    """The last pitch that sounded, if that is known."""

    @property
    def end(self) -> Any:
        return self.onset + self.duration

    @property
    def rests(self) -> Any:
        return self.pitch == REST
