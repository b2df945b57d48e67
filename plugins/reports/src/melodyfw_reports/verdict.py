"""The statistics in plain sentences."""

from math import isfinite

from melodyfw import Run, Sweep
from melodyfw.errors import listed
from melodyfw.runs import Measure, finding_text
from melodyfw_reports.comparison import Comparison, Pair
from melodyfw_reports.rank_tests import p_text

_NEGLIGIBLE = 0.1  # rank-biserial: the winner is higher in under 55% of pairings


_CHECKS = {"auc": "realism", "copying": "originality"}


def headline_measures(run: Run | Sweep) -> list[Measure]:
    """The totals, or without any the criteria."""
    return [measure for measure in run.measures if measure.is_total] or run.measures


def verdict(run: Run, comparison: Comparison) -> list[str]:
    """Whether each set is any good, where that was asked; then who scores best."""
    sentences = []
    unjudged: dict[str, list[str]] = {}
    for label in run.own_labels:
        sentence = _quality(run, label)
        was_asked = {*run.findings(label), *run.manifest.unavailable} & {*_CHECKS}
        if sentence:
            sentences.append(sentence)
        elif was_asked:
            unjudged.setdefault(_lacking(run, label), []).append(label)
    sentences += [
        f"There is no verdict on {listed(labels)}: {why}." for why, labels in unjudged.items()
    ]
    sentences += [_winner(run, measure, comparison) for measure in headline_measures(run)]
    if comparison.length:
        sentences.append(
            f"The sets differ in length, so these statistics score the last {comparison.length:,} "
            "notes of each melody, and leave out any that is shorter."
        )
    return sentences


def _quality(run: Run, label: str) -> str:
    """No score makes a set good. It must be both like real tunes and its own work."""
    found = run.findings(label)
    faults = [f"{one.fault} ({name} {one.value:.2f})" for name, one in found.items() if one.fault]
    if faults:
        return f"{label} falls short: it {' and '.join(faults)}."
    if _lacking(run, label):
        return ""
    return (
        f"{label} is good by both checks: it was not told from real tunes (auc "
        f"{finding_text(found['auc'])}), and copies about as little as they do."
    )


def _lacking(run: Run, label: str) -> str:
    found = run.findings(label)
    unavailable = run.manifest.unavailable
    names = [name for name in _CHECKS if name not in found or not isfinite(found[name].value)]
    if not names:
        return ""
    checks = " and ".join(_CHECKS[name] for name in names)
    causes = dict.fromkeys(f", and {unavailable[name]}" for name in names if name in unavailable)
    return f"that takes a measure of {checks}{''.join(causes)}"


def _winner(run: Run, measure: Measure, comparison: Comparison) -> str:
    sign = -1 if measure.better == "lower" else 1
    pairs = [
        pair
        for pair in comparison.pairwise
        if pair.measure == measure.name and {pair.first, pair.second} <= {*run.own_labels}
    ]
    if not pairs:
        return f"On {measure.name} there is nothing to compare: that takes two sets with scores."
    pairs += [_reversed(pair) for pair in pairs]
    against = {pair.first: [p for p in pairs if p.first == pair.first] for pair in pairs}
    best = max(against, key=lambda label: min(sign * p.rank_biserial for p in against[label]))
    closest = min(against[best], key=lambda pair: sign * pair.rank_biserial)
    beaten = [
        pair.second
        for pair in against[best]
        if pair.p_holm < comparison.alpha and sign * pair.rank_biserial > 0
    ]
    level = [pair.second for pair in against[best] if pair.second not in beaten]
    size = _size(closest, comparison.alpha)
    if not level:
        wins = "is highest" if measure.better == "neither" else "wins"
        margin = ", by a negligible margin" if abs(closest.rank_biserial) < _NEGLIGIBLE else ""
        winner = f"{best} {wins} on {measure.name}{margin}."
        return f"{winner} Against {closest.second}, the closest, {size}"
    sentence = f"No clear winner on {measure.name}: these melodies do not tell {best} from "
    sentence += listed(level, "or") + (
        f", though {best} beats {listed(beaten)}." if beaten else "."
    )
    if closest.needed:
        size += f" To show a difference of that size takes about {closest.needed:,} melodies a set."
    return f"{sentence} Against {closest.second}, {size}"


def _reversed(pair: Pair) -> Pair:
    return pair._replace(
        first=pair.second,
        second=pair.first,
        rank_biserial=-pair.rank_biserial,
        hodges_lehmann=0 - pair.hodges_lehmann,
        low=None if pair.high is None else 0 - pair.high,
        high=None if pair.low is None else 0 - pair.low,
    )


def _size(pair: Pair, alpha: float) -> str:
    interval = ""
    if pair.low is not None:
        interval = f"{100 * (1 - alpha):g}% interval {pair.low:+.3f} to {pair.high:+.3f}; "
    p = p_text(pair.p_holm)
    return (
        f"the typical difference is {pair.hodges_lehmann:+.3f} ({interval}Holm p "
        f"{p if p[0] == '<' else f'= {p}'}), and its melody scores higher in "
        f"{(1 + pair.rank_biserial) / 2:.0%} of pairings."
    )
