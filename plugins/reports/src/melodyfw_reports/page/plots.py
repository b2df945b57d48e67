"""Plots, as SVG."""

import io
from collections.abc import Container, Mapping, Sequence
from statistics import NormalDist

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from melodyfw import Floats
from melodyfw_reports.sweeps import Estimate

_INK, _OURS, _REAL = "#22303c", "#6aa7c8", "#d9a856"
_style = rc_context(
    {
        "svg.fonttype": "none",
        "svg.hashsalt": "melodyfw",
        "text.parse_math": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": "#9aa5ad",
        "font.size": 10,
    }
)


def _svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", bbox_inches="tight", metadata={"Date": None})
    return buffer.getvalue()


@_style
def distributions(
    name: str, columns: Mapping[str, Floats], entrants: Sequence[str], alpha: float
) -> bytes:
    """A histogram for each set, over its mean and the mean's interval."""
    figure = Figure(figsize=(4, 0.4 + 0.5 * len(columns)))
    axes, scores = figure.add_subplot(), [one[np.isfinite(one)] for one in columns.values()]
    edges = np.histogram_bin_edges(np.concatenate(scores), 24)
    for row, (label, one) in enumerate(zip(columns, scores, strict=True)):
        if len(one):
            counts, colour = np.histogram(one, edges)[0], _OURS if label in entrants else _REAL
            axes.stairs(
                0.7 * counts / counts.max() - row, edges, baseline=-row, fill=True, color=colour
            )
            error = one.std(ddof=1) / np.sqrt(len(one)) if len(one) > 1 else 0
            axes.errorbar(
                one.mean(),
                -row,
                xerr=NormalDist().inv_cdf(1 - alpha / 2) * error,
                fmt="o",
                ms=4,
                capsize=3,
                color=_INK,
            )
    axes.set_yticks(-np.arange(len(columns)), [label[:30] for label in columns])
    axes.set_ylim(0.7 - len(columns), 0.8)
    axes.set_title(name, loc="left", fontweight="bold")
    return _svg(figure)


@_style
def means(name: str, rows: Sequence[Estimate], real: Container[str]) -> bytes:
    """A dot and an interval for each condition of a sweep."""
    figure = Figure(figsize=(3.5, 0.5 + 0.25 * len(rows)))
    axes = figure.add_subplot()
    for place, row in enumerate(rows):
        colour, reach = _REAL if row.condition in real else _INK, (row.high or row.mean) - row.mean
        axes.errorbar(row.mean, -place, xerr=reach, fmt="o", ms=4, capsize=3, color=colour)
    axes.set_yticks(-np.arange(len(rows)), [row.condition[:80] for row in rows])
    axes.set_ylim(0.4 - len(rows), 0.6)
    axes.grid(axis="y", color="#eef1f3")
    axes.set_title(name, loc="left", fontweight="bold")
    return _svg(figure)


@_style
def curve(name: str, values: Sequence[float]) -> bytes:
    figure = Figure(figsize=(4, 1.8))
    axes = figure.add_subplot(xlabel="generation")
    axes.plot(values, color=_INK)
    axes.set_title(name, loc="left", fontweight="bold")
    return _svg(figure)
