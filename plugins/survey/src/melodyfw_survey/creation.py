"""Draws a survey's sample from a run, and writes its folder."""

import math
import os
import secrets
import shutil
import tomllib
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np
from attrs import frozen

from melodyfw import (
    Melody,
    Run,
    UserError,
    at,
    counted,
    csv_text,
    option,
    parse_tempo,
    read_toml,
    real_tunes,
    unknown,
)
from melodyfw_survey.questions import PER_SET, Design, design_text, parse_questions
from melodyfw_survey.results.headings import form_headings
from melodyfw_survey.sound import recordings
from melodyfw_survey.survey import Item, Survey

_MOST_MELODIES = 1000


@frozen(kw_only=True)
class Settings:
    design: Design = option("paper", "paper (the default), rating, pairwise, human or expert.")
    questions: str | None = option(None, "A questions file of your own, in place of the design's.")
    generator: tuple[str, ...] = option((), "Only this set of the run; repeat it for more.")
    count: int | None = option(None, "Melodies from each set (3 to 15, by design).", 1, 500)
    melody: tuple[str, ...] = option((), "Take this one, such as markov2/3, and draw none.")
    each: int | None = option(None, "Of those, how many one listener hears (all).", 1, 500)
    real: bool = option(False, "Add excerpts of real tunes from the corpus.")
    human: tuple[str, ...] = option((), "A set of the run that people wrote.")
    tempo: float | None = option(None, "Quarter notes a minute (the run's).")
    soundfont: str | None = option(None, "Play with this, through fluidsynth.")
    seed: int | None = option(None, "Makes the sample repeatable (a new one).", 0, 2**63 - 1)
    out: str | None = option(None, "The survey's folder (a new one in the run's).")


class Drawn(NamedTuple):
    set: str
    number: int
    melody: Melody


def create(run: Run, asked: Settings) -> Survey:
    text = _questions_text(run, asked)
    with at(asked.questions or asked.design):
        questions = parse_questions(tomllib.loads(text))
    seed = secrets.randbelow(10**9) if asked.seed is None else asked.seed
    rng = np.random.default_rng(seed)
    real = asked.real or bool(questions.of("origin") and not asked.human)
    sets = _sample(run, asked, real, rng)
    drawn = [one for some in sets.values() for one in some]
    size = len(drawn) // len(sets)
    if (asked.each or size) > size:
        raise UserError(f"--each {asked.each} is more than the {size} of each set. Raise --count.")
    groups = dict(
        zip(sets, rng.permutation(list(ascii_uppercase[: len(sets)])).tolist(), strict=True)
    )
    if questions.of("group"):
        names = [f"{groups[label]}{place + 1}" for label in sets for place in range(size)]
    else:
        names = [f"M{place + 1}" for place in rng.permutation(len(drawn))]
    tempos = [one.melody.tempo or 120 for one in drawn]
    tempo = parse_tempo(str(asked.tempo)) if asked.tempo is not None else _usual_tempo(run, tempos)
    audio = recordings([one.melody for one in drawn], tempo, asked.soundfont)
    folder = _free_folder(run, asked)
    survey = Survey(
        folder=folder,
        id=secrets.token_hex(4),
        run=os.path.relpath(run.folder.resolve(), folder.resolve()),
        run_started=run.manifest["started"],
        seed=seed,
        drawn=not asked.melody,
        tempo=tempo,
        each=asked.each or size,
        groups=groups,
        human=[label for label in sets if label in asked.human or label not in run.entrants],
        totals=[measure.name for measure in run.measures if measure.is_total],
        items=[
            Item(name, one.set, one.number, one.melody.name, seconds, _scores(run, one))
            for name, one, (_, seconds) in zip(names, drawn, audio, strict=True)
        ],
    )
    survey.check(questions)
    (folder / "audio").mkdir(parents=True)
    try:
        (folder / "questions.toml").write_text(text, "utf-8")
        (folder / "form.csv").write_text(csv_text([form_headings(survey)]), "utf-8-sig")
        for name, (data, _) in sorted(zip(names, audio, strict=True)):
            survey.audio(name).write_bytes(data)
        survey.save()
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return survey


def _questions_text(run: Run, asked: Settings) -> str:
    if not asked.questions:
        return design_text(asked.design, run)
    with at(path := Path(asked.questions).expanduser()):
        read_toml(path)
    return path.read_text("utf-8-sig", errors="replace")


def _usual_tempo(run: Run, tempos: Sequence[float]) -> float:
    return float((run.manifest["request"] or {}).get("tempo") or np.median(tempos))


def _sample(
    run: Run, asked: Settings, real: bool, rng: np.random.Generator
) -> dict[str, list[Drawn]]:
    """As many melodies of each set as of any other."""
    chosen = _named(run, asked.melody)
    if chosen and (asked.generator or asked.count):
        raise UserError("--melody names the whole sample. Leave out --generator and --count.")
    labels = list(dict.fromkeys(chosen or asked.generator or run.entrants))
    for label in (*labels, *asked.human):
        if label not in (known := labels if label not in labels else run.labels):
            raise unknown("set", label, known)
    sizes = {label: run.manifest["sets"][label]["count"] for label in labels}
    tunes, real_label = None, [*run.labels, "real tunes"][len(run.entrants)]
    if real and real_label not in labels:
        if not (tunes := real_tunes(run, int(rng.integers(2**32)))):
            raise UserError(
                "The run's corpus has no real tunes of this length, mode and metre. To bring your "
                "own, score them as a set beside the others, and name it with --human LABEL."
            )
        sizes[real_label] = len(tunes)
    size = (
        len(chosen[labels[0]])
        if chosen
        else asked.count or min(PER_SET[asked.design], *sizes.values())
    )
    if size * len(sizes) > _MOST_MELODIES or len(sizes) > len(ascii_uppercase):
        raise UserError(f"A survey takes up to {_MOST_MELODIES:,} melodies, of up to 26 sets.")
    sets = {}
    for label, held in sizes.items():
        if held < size:
            raise UserError(f"{label} has {counted(held, 'melody')}, not {size}. Lower --count.")
        numbers = chosen.get(label) or (rng.choice(held, size, replace=False) + 1).tolist()
        sets[label] = [
            Drawn(label, n, tunes[n - 1] if tunes and label == real_label else run.melody(label, n))
            for n in numbers
        ]
    for one in (one for some in sets.values() for one in some if not one.melody.notes):
        raise UserError(f"{one.set}/{one.number} has no notes to hear. Choose another --seed.")
    return sets


def _named(run: Run, melodies: Sequence[str]) -> dict[str, list[int]]:
    chosen: dict[str, list[int]] = {}
    for text in melodies:
        label, _, number = text.partition("/")
        if not number.isdecimal():
            raise UserError(f"{text!r} names no melody. Write it like {run.labels[0]}/1.")
        if int(number) not in chosen.setdefault(label, []):
            chosen[label].append(int(number))
    if len({len(numbers) for numbers in chosen.values()}) > 1:
        raise UserError("Name as many melodies of each set as of any other.")
    return chosen


def _scores(run: Run, drawn: Drawn) -> dict[str, float]:
    columns = run.scores.get(drawn.set, {})
    scores = {name: float(column[drawn.number - 1]) for name, column in columns.items()}
    return {name: score for name, score in scores.items() if math.isfinite(score)}


def _free_folder(run: Run, asked: Settings) -> Path:
    if asked.out:
        if (out := Path(asked.out).expanduser()).exists() and (
            not out.is_dir() or any(out.iterdir())
        ):
            raise UserError(f"{out} exists, and a survey never overwrites. Choose another --out.")
        return out
    stem = "own" if asked.questions else asked.design
    folders = (run.folder / "surveys" / (stem + f"-{n}" * (n > 1)) for n in count(1))
    return next(folder for folder in folders if not folder.exists())
