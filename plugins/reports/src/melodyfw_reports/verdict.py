"""The statistics in plain sentences."""

from melodyfw import Measure, Run
from melodyfw_reports.comparison import Comparison, Pair

_NEGLIGIBLE = 0.1  # rank-biserial: the winner is higher in under 55% of pairings


def headline_measures(run: Run) -> list[Measure]:
    """The totals, or without any the criteria."""
    return [measure for measure in run.measures if measure.is_total] or run.measures


def p_text(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def verdict(run: Run, comparison: Comparison) -> list[str]:
    sentences = [_winner(measure, comparison) for measure in headline_measures(run)]
    lengths = [
        about["tallies"]["notes"] / about["count"] for about in run.manifest["sets"].values()
    ]
    if max(lengths) > 1.1 * min(lengths):
        sentences.append(
            f"The sets differ in length ({min(lengths):.0f} to {max(lengths):.0f} notes on "
            "average), and scores depend on length: that alone may explain a difference."
        )
    return sentences


def _winner(measure: Measure, comparison: Comparison) -> str:
    sign = -1 if measure.better == "lower" else 1
    pairs = [pair for pair in comparison.pairwise if pair.measure == measure.name]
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
        margin = ", by a negligible margin" * (abs(closest.rank_biserial) < _NEGLIGIBLE)
        winner = f"{best} {wins} on {measure.name}{margin}."
        return f"{winner} Against {closest.second}, the closest, {size}"
    sentence = f"No clear winner on {measure.name}: these melodies do not tell {best} from "
    sentence += " or ".join(level) + (
        f", though it beats {' and '.join(beaten)}." if beaten else "."
    )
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
