"""The generator's spec, which imports none of its code."""

from melodyfw import Generator
from melodyfw_markov.viewpoints.options import ViewpointOptions

VIEWPOINTS = Generator(
    "viewpoints",
    "Whole tunes from a multiple-viewpoint model. The best for music.",
    model="melodyfw_markov.viewpoints.model:Viewpoints",
    any_style=True,
    options=ViewpointOptions,
    in_bars=True,
    chunk=512,  # each melody has some hundred kilobytes of state
    version=2,
)
