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

FAST = 600
"""A tempo that keeps the recordings short. It is the same for every clip."""


class Blindness(NamedTuple):
    forest: float
    linear: float
    remembering: float
    """The forest's AUC when it may have met the same real tune in another survey."""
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
    """AUCs over the clips of one `human` survey of two sets for each seed.

    A fold holds all clips of a real tune, so that knowing the tune does not help. It also holds
    the generated clips that they were matched to: a twin in the training folds, under the other
    label, would push the AUC below what a listener could reach.
    """
    rows, is_human, tunes, surveys, named = [], [], [], [], []
    for seed in seeds:
        survey = api.create(run, design="human", seed=seed, tempo=FAST, **settings)
        named.append(bool(survey.cues))
        real = [item for item in survey.items if item.set in survey.human]
        generated = [item for item in survey.items if item.set not in survey.human]
        for one, twin in zip(real, generated, strict=True):
            rows += [features(survey, one), features(survey, twin)]
            is_human += [True, False]
            tunes += [one.number, one.number]
            surveys += [seed, seed]
        shutil.rmtree(survey.folder)

    def auc(model, groups):
        guesses = cross_val_predict(
            model, np.array(rows), is_human, groups=groups, cv=GroupKFold(5), method="predict_proba"
        )
        return roc_auc_score(is_human, guesses[:, 1])

    forest = RandomForestClassifier(50, min_samples_leaf=3, random_state=0)
    linear = make_pipeline(StandardScaler(), LogisticRegression())
    return Blindness(auc(forest, tunes), auc(linear, tunes), auc(forest, surveys), np.mean(named))
