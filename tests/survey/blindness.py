"""A listener who ignores the music: a classifier of what can be measured on a survey's clips."""

import shutil
import wave
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from melodyfw import QUARTER, parse_notes
from melodyfw_survey import api

REGISTER = 2
"""The column of `features` that holds it."""
FAST = 600
"""A tempo that keeps the recordings short. It is the same for every clip."""


class Blindness(NamedTuple):
    forest: float
    rounded: float
    """The forest's, with register to a semitone, so that it cannot know a tune by its mean."""
    linear: float
    named: float
    """The share of surveys in which `create` named a cue."""


def features(survey, item):
    """Length, loudness, register, and the last note's pitch, pitch class and length."""
    with wave.open(str(survey.audio(item.name))) as file:
        samples = np.frombuffer(file.readframes(-1), np.int16).astype(float)
    decibels = 10 * np.log10(np.mean(samples**2))
    melody = parse_notes(item.notes)
    last = melody.notes[-1]
    ending = [last.pitch, last.pitch % 12, last.duration / QUARTER]
    return [item.seconds, round(decibels, 1), np.mean(melody.pitches), *ending]


def blindness(run, seeds, **settings):
    """AUCs over the clips of one `human` survey for each seed.

    A survey's clips stay in one fold. Otherwise a clip's matched twin would be in the training
    folds under the other label, and would push the AUC below what a listener could reach.
    """
    rows, is_human, surveys, named = [], [], [], []
    for seed in seeds:
        survey = api.create(run, design="human", seed=seed, tempo=FAST, **settings)
        named.append(bool(survey.cues))
        for item in survey.items:
            rows.append(features(survey, item))
            is_human.append(item.set in survey.human)
            surveys.append(seed)
        shutil.rmtree(survey.folder)

    def auc(model, table):
        guesses = cross_val_predict(
            model, table, is_human, groups=surveys, cv=GroupKFold(5), method="predict_proba"
        )
        return roc_auc_score(is_human, guesses[:, 1])

    exact = np.array(rows)
    rounded = exact.copy()
    rounded[:, REGISTER] = exact[:, REGISTER].round()
    forest = RandomForestClassifier(50, min_samples_leaf=3, random_state=0)
    linear = make_pipeline(StandardScaler(), LogisticRegression())
    return Blindness(auc(forest, exact), auc(forest, rounded), auc(linear, exact), np.mean(named))
