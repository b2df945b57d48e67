"""Draws distinct melodies from a run's sets, and real excerpts to match the generated ones."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from melodyfw import Melodies, Melody, Meter, Run, UserError
from melodyfw.music.families import families
from melodyfw.music.keyfinding import with_keys
from melodyfw.runs import Generated
from melodyfw_survey.matching import Clip, Matcher, released_with, shortened
from melodyfw_survey.traits import fingerprint

REAL = "real tunes"
"""The label of excerpts that are cut from the run's corpus."""

_MOST_READ = 2000
"""Of a larger set, only a random sample of this size is looked at."""


class Pool(NamedTuple):
    """Melodies to draw from, in a random order. Each has notes and a key."""

    melodies: Melodies
    numbers: list[int]


class Draw(NamedTuple):
    sets: dict[str, list[Clip]]
    matched_to: dict[str, list[Melody]]
    """For each set that was matched, the generated melody that each of its clips stands beside."""


def draw(
    run: Run,
    labels: Sequence[str],
    human: Sequence[str],
    picked: Mapping[str, Sequence[int]],
    size: int,
    may_shorten: bool,
    rng: np.random.Generator,
) -> Draw:
    """Up to `size` clips of each set; a set with too few distinct melodies gives what it has.

    Picked melodies stay as they are. Generated ones are drawn at random, and the human sets are
    matched to them. With `may_shorten`, a generated melody that outlasts the human ones is cut.
    """
    generated = [label for label in labels if label not in human]
    sets: dict[str, list[Clip]] = {}
    matchers: dict[str, Matcher] = {}
    for label in labels:
        if label in picked:
            sets[label] = [_picked(run, label, number) for number in picked[label]]
        elif label in human and generated:
            matchers[label] = Matcher(*_pool(run, label, rng), rng)
        else:
            record = run.manifest.sets.get(label)
            from_files = not record or not isinstance(record.origin, Generated)
            sets[label] = _distinct(_pool(run, label, rng), size, by_family=from_files)
    if not matchers:
        return Draw(sets, {})
    may_shorten = may_shorten and not picked
    if may_shorten:
        for label in generated:
            sets[label] = _no_longer_than(sets[label], list(matchers.values()))
    # Several generators take turns to be matched, so that the real set resembles their mixture.
    turns = rng.permutation(generated).tolist()
    fewest = min(len(sets[label]) for label in generated)
    targets = [sets[turns[place % len(turns)]][place].melody for place in range(fewest)]
    matched_to: dict[str, list[Melody]] = {}
    for label, matcher in matchers.items():
        for clips in sets.values():
            for clip in clips:
                matcher.avoid(clip.melody)
        sets[label] = []
        matched_to[label] = []
        for place, target in enumerate(targets):
            match = matcher.match(target)
            if not match:
                break
            if may_shorten and len(labels) == 2:
                only_generated = sets[generated[0]]
                only_generated[place] = released_with(only_generated[place], match.melody)
            sets[label].append(released_with(match, target))
            matched_to[label].append(sets[turns[place % len(turns)]][place].melody)
    return Draw({label: sets[label] for label in labels}, matched_to)


def _picked(run: Run, label: str, number: int) -> Clip:
    melody = run.melody(label, number)
    if not melody.notes:
        raise UserError(f"{label}/{number} has no notes to hear. Name another melody.")
    return Clip(number, with_keys(Melodies.of(melody))[0])


def _distinct(pool: Pool, size: int, by_family: bool) -> list[Clip]:
    """The first that are no copy of an earlier one. With `by_family`, families take turns."""
    rows = list(range(len(pool.numbers)))
    if by_family:
        seen: Counter[int] = Counter()
        turns = []
        for family in families(pool.melodies).tolist():
            turns.append(seen[family])
            seen[family] += 1
        rows.sort(key=turns.__getitem__)
    clips: dict[object, Clip] = {}
    for row in rows:
        melody = pool.melodies[row]
        clips.setdefault(fingerprint(melody.notes), Clip(pool.numbers[row], melody))
        if len(clips) == size:
            break
    return list(clips.values())


def _no_longer_than(clips: Sequence[Clip], matchers: Sequence[Matcher]) -> list[Clip]:
    """The clips, cut to the usual length of the human tunes. Any that become copies are dropped."""
    distinct: dict[object, Clip] = {}
    for clip in clips:
        limit = min(matcher.usual_length(clip.melody) for matcher in matchers)
        short = shortened(clip, limit)
        distinct.setdefault(fingerprint(short.melody.notes), short)
    return list(distinct.values())


def _pool(run: Run, label: str, rng: np.random.Generator) -> Pool:
    if label in run.labels:
        melodies, rows = _sample_of_set(run, label, rng)
    else:
        melodies, rows = _sample_of_corpus(run, rng)
    order = rng.permutation(np.flatnonzero(melodies.lengths))
    if not len(order):
        raise UserError(f"{label} has no melody with notes to hear.")
    return Pool(with_keys(melodies[order]), [rows[place] + 1 for place in order])


def _sample_of_set(run: Run, label: str, rng: np.random.Generator) -> tuple[Melodies, list[int]]:
    count = run.manifest.sets[label].count
    rows = np.sort(rng.choice(count, min(count, _MOST_READ), replace=False))
    parts = []
    start = 0
    for chunk in run.chunks(label):
        inside = rows[(start <= rows) & (rows < start + len(chunk))]
        parts.append(chunk[inside - start])
        start += len(chunk)
    return Melodies.join(parts), rows.tolist()


def _sample_of_corpus(run: Run, rng: np.random.Generator) -> tuple[Melodies, list[int]]:
    corpus = run.corpus()
    if not corpus:
        raise UserError(
            "The run has no corpus to take real tunes from. To bring your own, score them as a "
            "set beside the others, and name it with --human LABEL."
        )
    rows = rng.permutation(_unlearnt_rows(run, corpus) or len(corpus))[:_MOST_READ]
    return corpus[rows], rows.tolist()


def _unlearnt_rows(run: Run, corpus: Melodies) -> list[int]:
    """The tunes that no model has learnt, or none if those lack the metre that the run wrote in.

    A listener could tell real excerpts in another metre by that alone.
    """
    assert run.split
    rows: list[int] = np.flatnonzero(run.split.held).tolist()
    if rows and run.manifest.request:
        meter = Meter.parse(run.manifest.request.meter)
        if meter not in corpus[run.split.held].each(lambda header: header.meter or meter).tolist():
            return []
    return rows
