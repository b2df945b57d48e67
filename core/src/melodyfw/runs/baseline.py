"""How a run gets real tunes to compare its sets with. The plugin melodyfw-judges cuts them."""

from collections.abc import Sequence
from typing import Protocol

from melodyfw.errors import counted
from melodyfw.music.batch import Melodies
from melodyfw.plugins.judging import Excerpts, SetComparison
from melodyfw.plugins.specs import Baseline, Criterion
from melodyfw.runs.manifest import Real
from melodyfw.runs.resolve import Plan
from melodyfw.runs.sets import REAL_LABEL, MelodySet
from melodyfw.runs.split import FEWEST_TUNES


class RealTunes(Protocol):
    """What a `Baseline` makes of a run's held-out tunes."""

    def shortage(self) -> str:
        """Why they cannot serve the criteria that need them, as a clause. Empty if they can."""

    def excerpts(self, largest_set: int) -> Excerpts | None:
        """Excerpts to score beside the run's own sets, of which the largest has that size."""

    def comparison(self, melodies: Melodies, criterion: Criterion, is_real: bool) -> SetComparison:
        """What a criterion is given to judge a set. With `is_real`, the set is `excerpts`."""


def real_tunes_for(plan: Plan) -> RealTunes | None:
    """None if no tunes are held out, or no plugin offers a baseline."""
    if not plan.baseline:
        return None
    real_tunes: RealTunes = plan.baseline.load(plan.baseline.prepare)(plan)
    return real_tunes


def real_sets(real_tunes: RealTunes | None, others: Sequence[MelodySet]) -> list[MelodySet]:
    """The set of real excerpts, as a list that is empty if there are none."""
    if not real_tunes:
        return []
    excerpts = real_tunes.excerpts(max(one.count for one in others))
    if not excerpts:
        return []
    origin = Real(tunes=len(set(excerpts.families.tolist())))
    return [MelodySet.of(REAL_LABEL, excerpts.melodies, origin)]


def unmet_needs(plan: Plan, real_tunes: RealTunes | None) -> dict[str, str]:
    """For each value of `Criterion.needs` that this run cannot meet, the reason."""
    if not plan.corpus or not plan.unseen:
        reason = "there is no --corpus to compare with"
        return {"corpus": reason, "held-out": reason}
    if not plan.unseen.held.any():
        if len(plan.corpus) < FEWEST_TUNES:
            cause = f"which takes {FEWEST_TUNES}"
        else:
            cause = "as --held-out is too low, or a model learnt it all"
        size = counted(len(plan.corpus), "tune")
        return {"held-out": f"none of the corpus ({size}) is held out, {cause}"}
    if not real_tunes:
        return {"held-out": f"comparing with real tunes takes the plugin {Baseline.distribution}"}
    shortage = real_tunes.shortage()
    return {"held-out": shortage} if shortage else {}
