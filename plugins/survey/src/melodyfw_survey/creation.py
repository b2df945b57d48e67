"""Draws a survey's sample from a run, and writes its folder."""

import logging
import math
import os
import secrets
import shutil
import tomllib
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from melodyfw import Melody, Run, UserError, csv_text, format_notes, option
from melodyfw.errors import at, counted, unknown
from melodyfw.files.settings import read_toml
from melodyfw.music.time import parse_tempo
from melodyfw_survey.cues import CUE_WARNING, find_cues
from melodyfw_survey.drawing import REAL, draw
from melodyfw_survey.matching import Clip
from melodyfw_survey.questions import PER_SET, Design, Questions, design_text, parse_questions
from melodyfw_survey.results.headings import form_headings
from melodyfw_survey.sound import recordings
from melodyfw_survey.survey import Item, Survey

_MOST_MELODIES = 1000
_log = logging.getLogger("melodyfw")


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


class Sample(NamedTuple):
    """As many clips of each set as of any other."""

    sets: dict[str, list[Clip]]
    human: list[str]
    cues: list[str]

    @property
    def size(self) -> int:
        """Clips in each set."""
        return min(len(clips) for clips in self.sets.values())


def create(run: Run, asked: Settings) -> Survey:
    """Draws the sample, records it and writes the folder. Any cue is logged as a warning."""
    text = _questions_text(run, asked)
    with at(asked.questions or asked.design):
        questions = parse_questions(tomllib.loads(text))
    seed = secrets.randbelow(10**9) if asked.seed is None else asked.seed
    rng = np.random.default_rng(seed)
    sample = _sample(run, asked, questions, rng)
    size = sample.size
    if (asked.each or size) > size:
        raise UserError(f"--each {asked.each} is more than the {size} of each set. Raise --count.")
    letters = rng.permutation(list(ascii_uppercase[: len(sample.sets)])).tolist()
    groups = dict(zip(sample.sets, letters, strict=True))
    drawn = [(label, clip) for label, clips in sample.sets.items() for clip in clips]
    if questions.of("group"):
        names = [f"{groups[label]}{place + 1}" for label in groups for place in range(size)]
    else:
        names = [f"M{place + 1}" for place in rng.permutation(len(drawn))]
    melodies = [clip.melody for _, clip in drawn]
    tempo = _tempo(run, asked, melodies)
    audio = recordings(melodies, tempo, asked.soundfont)
    folder = _free_folder(run, asked)
    survey = Survey(
        folder=folder,
        id=secrets.token_hex(4),
        run=os.path.relpath(run.folder.resolve(), folder.resolve()),
        run_started=run.manifest.started,
        seed=seed,
        drawn=not asked.melody,
        tempo=tempo,
        each=asked.each or size,
        groups=groups,
        human=sample.human,
        totals=[measure.name for measure in run.measures if measure.is_total],
        items=[
            _item(run, name, label, clip, seconds)
            for name, (label, clip), (_, seconds) in zip(names, drawn, audio, strict=True)
        ],
        cues=sample.cues,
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
    for cue in survey.cues:
        _log.warning("%s %s", CUE_WARNING, cue)
    return survey


def _questions_text(run: Run, asked: Settings) -> str:
    if not asked.questions:
        return design_text(asked.design, run)
    path = Path(asked.questions).expanduser()
    with at(path):
        read_toml(path)  # refuses a file that is missing, or is not TOML in UTF-8
    return path.read_text("utf-8-sig")


def _tempo(run: Run, asked: Settings, melodies: Sequence[Melody]) -> float:
    if asked.tempo is not None:
        return parse_tempo(str(asked.tempo))
    if run.manifest.request and run.manifest.request.tempo:
        return run.manifest.request.tempo
    return float(np.median([melody.tempo or 120 for melody in melodies]))


def _sample(run: Run, asked: Settings, questions: Questions, rng: np.random.Generator) -> Sample:
    picked = _named(run, asked.melody)
    if picked and (asked.generator or asked.count):
        raise UserError("--melody names the whole sample. Leave out --generator and --count.")
    labels = list(dict.fromkeys(picked or asked.generator or run.own_labels))
    for label in labels:
        if label not in run.labels:
            raise unknown("set", label, run.labels)
    for label in asked.human:
        if label not in labels:
            raise unknown("set", label, labels)
    wants_real = asked.real or (questions.of("origin") and not asked.human)
    if wants_real and all(label in run.own_labels for label in labels):
        labels.append(REAL)
    human = [label for label in labels if label in asked.human or label not in run.own_labels]

    required = len(picked[labels[0]]) if picked else asked.count
    size = required or PER_SET[asked.design]
    if size * len(labels) > _MOST_MELODIES or len(labels) > len(ascii_uppercase):
        raise UserError(f"A survey takes up to {_MOST_MELODIES:,} melodies, of up to 26 sets.")
    # A rating that is held against a criterion needs the very melody that was scored.
    may_shorten = not any(question.criterion for question in questions.of("scale"))
    sets, matched_to = draw(run, labels, human, picked, size, may_shorten, rng)

    smallest = min(sets, key=lambda label: (len(sets[label]), label in human))
    found = len(sets[smallest])
    if found < size:
        shortage = f"{smallest} has {counted(found, 'melody')} to play without repeating one"
        if not found:
            raise UserError(f"{shortage}: its tunes are those of another set.")
        if required:
            advice = "Name fewer with --melody." if picked else "Lower --count."
            raise UserError(f"{shortage}, not {size}. {advice}")
        _log.warning("%s, so the survey takes that many of every set.", shortage)
    sets = {label: clips[:found] for label, clips in sets.items()}
    melodies = {label: [clip.melody for clip in clips] for label, clips in sets.items()}
    targets = {label: some[:found] for label, some in matched_to.items()}
    return Sample(sets, human, find_cues(melodies, targets))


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


def _item(run: Run, name: str, label: str, clip: Clip, seconds: float) -> Item:
    """The record of a clip. One that was cut or moved is not what the run scored."""
    scores = {}
    if not clip.changes:
        for measure, column in run.scores.get(label, {}).items():
            score = float(column[clip.number - 1])
            if math.isfinite(score):
                scores[measure] = score
    return Item(
        name=name,
        set=label,
        number=clip.number,
        title=clip.melody.name,
        seconds=seconds,
        scores=scores,
        changes=list(clip.changes),
        notes=format_notes(evolve(clip.melody, chords=())),
    )


def _free_folder(run: Run, asked: Settings) -> Path:
    if asked.out:
        if (out := Path(asked.out).expanduser()).exists() and (
            not out.is_dir() or any(out.iterdir())
        ):
            raise UserError(f"{out} exists, and a survey never overwrites. Choose another --out.")
        return out
    stem = "own" if asked.questions else asked.design
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    folders = (run.folder / "surveys" / name for name in names)
    return next(folder for folder in folders if not folder.exists())
