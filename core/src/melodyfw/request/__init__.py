"""What is asked of a generator: the request, its constraints and form, and the check of a result.

Constraints and chords count time from the first full bar, as a printed score does, so a pickup lies
before time zero. Melodies count from the bar line before any pickup. `Request.origin` is the
difference.
"""

from melodyfw.request.check import Breach, first_breach, meets_request
from melodyfw.request.constraints import (
    ChordTones,
    Constraint,
    Contour,
    End,
    EndLength,
    MaxCopy,
    MaxLeap,
    Pin,
    Range,
    Rewrite,
    Scale,
    WithinBars,
)
from melodyfw.request.events import REST, Events, events_of
from melodyfw.request.form import Copy, Form, Section
from melodyfw.request.request import Request, Span
from melodyfw.request.words import CONSTRAINTS, Frame

__all__ = [
    "CONSTRAINTS",
    "REST",
    "Breach",
    "ChordTones",
    "Constraint",
    "Contour",
    "Copy",
    "End",
    "EndLength",
    "Events",
    "Form",
    "Frame",
    "MaxCopy",
    "MaxLeap",
    "Pin",
    "Range",
    "Request",
    "Rewrite",
    "Scale",
    "Section",
    "Span",
    "WithinBars",
    "events_of",
    "first_breach",
    "meets_request",
]
