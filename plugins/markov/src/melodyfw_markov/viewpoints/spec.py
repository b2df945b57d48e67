"""The generator's spec, which imports none of its code."""

from melodyfw import Generator
from melodyfw_markov.viewpoints.options import ViewpointOptions

VIEWPOINTS = Generator(
    "viewpoints",
    "Whole tunes from a learnt mix of count tables. The best for music.",
    model="melodyfw_markov.viewpoints.generator:Viewpoints",
    any_style=True,
    options=ViewpointOptions,
    supports=("length", "bars", "primer", "chords", "range", "end", "max-copy"),
    in_bars=True,
    chunk=4096,
)
