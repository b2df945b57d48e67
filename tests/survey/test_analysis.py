"""Simulated listeners, with and without a planted preference."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import binom

from melodyfw_survey import api
from melodyfw_survey.plans import plan
from melodyfw_survey.results.analysis import analyse
from melodyfw_survey.results.wording import section
from melodyfw_survey.store import Answer


def simulated(survey, rng, listeners, lead=0.0, spread=0.0):
    """markov2's melodies are better by `lead`, and melodies differ by `spread`. Listeners have
    their own generosity, favour what they hear first, and now and then stop early."""
    quality = {i.name: lead * (i.set == "markov2") + rng.normal(0, spread) for i in survey.items}
    for listener in range(listeners):
        pages, mood = plan(survey, listener), rng.normal(0, 0.5)
        felt = dict.fromkeys(survey.groups, 0.0)
        for number, page in enumerate(pages[: None if rng.random() > 0.15 else len(pages) // 2]):
            heard = [quality[name] + rng.normal() + 0.5 * (number == 1) for name in page.melodies]
            for name, liking in zip(page.melodies, heard, strict=True):
                felt[survey.by_name[name].set] += liking
            for question in survey.questions.on(page.kind):
                if question.kind == "scale":
                    liking = (heard[0] + mood) * (-1 if question.better == "lower" else 1)
                    value = round((question.points + 1) / 2 + liking + rng.normal(0, 0.5))
                    value = min(max(value, 1), question.points)
                elif question.kind == "origin":
                    value = "human" if heard[0] + mood > 0.5 else "computer"
                elif question.kind == "pair":
                    value = page.melodies[int(heard[1] > heard[0] + 0.5)]
                elif question.kind == "group":
                    value = survey.groups[max(felt, key=felt.get)]
                else:
                    continue
                yield Answer(listener, number, question.name, *(*page.melodies, "", "")[:2], value)


def winners(rows, column="p_holm"):
    return {row.first for row in rows if getattr(row, column) < 0.05}


@pytest.mark.parametrize("design", ["paper", "rating", "pairwise", "human"])
def test_a_planted_preference_is_found_and_no_other(run, design):
    human = {"human": "markov2"} if design == "human" else {}
    survey, rng = api.create(run, design=design, seed=1, **human), np.random.default_rng(1)
    found = analyse(survey, simulated(survey, rng, 30, lead=1), 0.05)
    tests = [*found.contrasts, *found.preferences]
    assert tests and all(row.first == "markov2" and row.p_holm < 0.05 for row in tests)
    assert found.agreement[0].alpha > 0.05 or design == "pairwise"
    if design == "pairwise":
        assert found.worths[0].generator == "markov2" and found.worths[0].low > 0.5
    if design == "human":
        [guess] = found.guesses
        assert guess.p < 0.05
        assert guess.human_right > guess.human_heard / 2 < guess.computer_right


@pytest.mark.parametrize("design", ["paper", "rating", "pairwise", "human"])
def test_with_no_preference_few_are_found(run, design, monkeypatch):
    monkeypatch.setattr("melodyfw_survey.results.analysis._RESAMPLES", 2)
    human = {"human": "markov2"} if design == "human" else {}
    survey, rng = api.create(run, design=design, seed=1, **human), np.random.default_rng(2)
    trials = [analyse(survey, simulated(survey, rng, 15), 0.05) for _ in range(300)]
    most = binom.ppf(0.99, len(trials), 0.05)  # benchmarks.survey measures the rates closely
    assert sum(bool(winners(found.contrasts)) for found in trials) <= most
    assert sum(bool(winners(found.preferences)) for found in trials) <= most


def test_lucky_melodies_are_not_taken_for_a_better_generator(run):
    survey, rng = api.create(run, design="rating", seed=1), np.random.default_rng(3)
    trials = [analyse(survey, simulated(survey, rng, 15, spread=1), 0.05) for _ in range(200)]
    assert np.mean([bool(winners(found.contrasts)) for found in trials]) > 0.3
    general = [
        winners(found.contrasts) and winners(found.contrasts, "p_melodies_holm") for found in trials
    ]
    assert np.mean(list(map(bool, general))) <= 0.05


def test_an_expert_is_held_against_each_criterion_within_each_set(run):
    survey = api.create(run, design="expert", seed=1)
    answers = [
        Answer(1, None, name, item.name, "", round(1 + 3 * item.scores["stepwise"]))
        for item in survey.items
        for name in ("stepwise", "rhythm")
    ]
    rows = {(r.generator, r.criterion): r for r in analyse(survey, answers, 0.05).correlations}
    assert {label for label, _ in rows} == {*survey.groups}
    for label in survey.groups:
        assert (rows[label, "stepwise"].n, rows[label, "stepwise"].rho) == (15, approx(1))
        assert rows[label, "rhythm"].rho < 0.7
    verdict = section(survey, analyse(survey, answers, 0.05), 0.05, [], True).verdict
    assert verdict[0].startswith("One listener rated markov2 better than random")
    assert "Within random, ratings correlate with the scores for stepwise (rho 1.00" in verdict[-1]


@pytest.mark.parametrize("picked", [False, True])
def test_only_a_drawn_sample_speaks_for_its_set(run, picked):
    melodies = [f"{label}/{n}" for label in run.labels for n in range(1, 9)] * picked
    survey = api.create(run, design="rating", melody=melodies, seed=1)
    found = analyse(survey, simulated(survey, np.random.default_rng(0), 20, lead=2), 0.05)
    assert ("the whole set" in section(survey, found, 0.05, [], True).verdict[-1]) != picked
