"""Each set against real tunes: the held-out row, and the criteria that judge a whole set."""

from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from attrs import asdict

from melodyfw.errors import counted
from melodyfw.files.cells import csv_text
from melodyfw.files.chunks import chunk_path
from melodyfw.files.output import replace_text
from melodyfw.music.batch import Melodies
from melodyfw.music.key import Key
from melodyfw.music.time import COMMON_TIME
from melodyfw.plugins.judging import Contest, Excerpts
from melodyfw.runs.holdout import FEWEST_TUNES, LABEL, MOST_EXCERPTS, Shape, real_excerpts
from melodyfw.runs.scoring import Scorer
from melodyfw.runs.sets import MelodySet, Sets
from melodyfw.runs.stored import read_stored
from melodyfw.workers.progress import Progress

_FEWEST_FAMILIES, _FEWEST_EXCERPTS, _ROW = 5, 20, 200


class Judge:
    def __init__(self, sets: Sets, seed: int) -> None:
        self.sets, self.seed, self.excerpts = sets, seed, cache(self._excerpts)
        self.shape, self.real = None, None
        if sets.split and sets.split.held.any():
            firsts = [] if sets.request else [one.chunks[0].make().melodies for one in sets.sets]
            self.shape = self._shape(Melodies.join(firsts) if firsts else None)
            self.real = self.excerpts(self.shape, True)

    def _excerpts(self, shape: Shape, held: bool) -> Excerpts | None:
        corpus, split = self.sets.corpus, self.sets.split
        return (
            real_excerpts(corpus, split, split.held == held, shape, self.seed)
            if corpus and split
            else None
        )

    def _shape(self, melodies: Melodies | None) -> Shape:
        """As requested. Outside melodies go by their usual length, or what real tunes allow."""
        if (request := self.sets.request) or melodies is None:
            assert request
            return Shape(request.key, request.meter, request.length, request.bars)
        melodies = melodies[2 * melodies.lengths >= np.median(melodies.lengths)]  # no fragments
        styles = (
            melodies.each(lambda header: (header.key or Key(0)).mode),
            melodies.each(lambda h: h.meter or COMMON_TIME),
        )
        mode, meter = (Counter(column.tolist()).most_common(1)[0][0] for column in styles)
        bars = -(-melodies.by_melody(melodies.onsets + melodies.durations).last(0) // meter.bar)
        longest = int(np.median(self.sets.corpus.lengths) * 0.9) if self.sets.corpus else 0
        if np.ptp(bars) == 0 < np.ptp(melodies.lengths) and np.median(melodies.lengths) <= longest:
            return Shape(Key(0, mode), meter, None, int(bars[0]))
        return Shape(
            Key(0, mode), meter, max(min(int(np.quantile(melodies.lengths, 0.1)), longest), 1), None
        )

    def lacking(self) -> dict[str, str]:
        """Why criteria that need a corpus, or held-out tunes, cannot be given."""
        if not (corpus := self.sets.corpus):
            return dict.fromkeys(("corpus", "held-out"), "there is no --corpus to compare with")
        if not self.shape:
            cause = (
                f"which takes {FEWEST_TUNES}"
                if len(corpus) < FEWEST_TUNES
                else "as --held-out is too low, or a model learnt it all"
            )
            size = counted(len(corpus), "tune")
            return {"held-out": f"none of the corpus ({size}) is held out, {cause}"}
        if not _enough(self.real):
            return {"held-out": "too few held-out tunes are of this length, mode and metre"}
        return {}

    def row(self) -> list[MelodySet]:
        if not self.real:
            return []
        size = max(_ROW, *(sum(chunk.count for chunk in one.chunks) for one in self.sets.sets))
        about = {"real": True, "tunes": len({*self.real.families[:size].tolist()})}
        return [MelodySet.of(LABEL, self.real.melodies[:size], about)]

    def findings(self, folder: Path, scorers: dict[str, Scorer], sets: dict[str, Any]) -> None:
        """Adds them to the manifest's sets. The first thousand melodies of each stand for it."""
        details: dict[str, list[dict[str, Any]]] = {}
        progress = Progress("Judging", len(sets))
        for label, about in sets.items():
            about["findings"] = {}
            if not (gauges := scorers[label].per("set").criteria):
                continue
            needed = np.searchsorted(np.cumsum(about["chunks"]), MOST_EXCERPTS) + 1
            chunks = [
                read_stored(chunk_path(folder, label, n), "melodies")
                for n in range(len(about["chunks"]))[:needed]
            ]
            melodies = Melodies.join(chunks)[:MOST_EXCERPTS]
            for spec, _, settings in gauges:
                finding = spec.load(spec.measure)(
                    self._contest(label, melodies, spec.needs), settings
                )
                found = asdict(finding) | {
                    "value": finding.value if np.isfinite(finding.value) else None
                }
                details.setdefault(spec.name, []).extend(
                    {"generator": label, **row} for row in finding.rows
                )
                del found["rows"]
                about["findings"][spec.name] = found
            progress.advance()
        progress.close()
        for name, rows in details.items():
            if rows:
                replace_text(
                    folder / f"{name}.csv", csv_text([[*rows[0]], *(row.values() for row in rows)])
                )

    def _contest(self, label: str, melodies: Melodies, needs: str | None) -> Contest:
        ours, real = Excerpts(melodies, np.arange(len(melodies))), self.real
        if self.shape and real and label == LABEL:
            twin = self.excerpts(self.shape, False) if needs == "held-out" else None
            ours = twin or Excerpts(melodies, real.families[: len(melodies)])
        elif self.shape and not self.sets.request:  # like with like: both cut to one length
            shape = self._shape(melodies)
            real = self.excerpts(shape, True)
            if shape.length and needs == "held-out":
                cut = melodies[melodies.lengths >= shape.length]
                cut = cut.keep_notes(cut.by_melody(cut.pitches).places() < shape.length)
                ours = Excerpts(cut, np.arange(len(cut)))
        return Contest(
            ours,
            real if _enough(real) else None,
            self.seed,
            0 if label == LABEL else self.sets.given,
        )


def _enough(real: Excerpts | None) -> bool:
    return bool(
        real
        and len(real.families) >= _FEWEST_EXCERPTS
        and len({*real.families.tolist()}) >= _FEWEST_FAMILIES
    )
