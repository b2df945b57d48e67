"""How often an analysis finds a difference among 15 simulated listeners."""

import tempfile
from unittest.mock import patch

import numpy as np

import melodyfw
from melodyfw_survey import api
from melodyfw_survey.results import analysis
from tests.survey.test_analysis import simulated, winners

TRIALS = 20_000
WORLDS = {"no difference": {}, "lucky melodies": {"spread": 1}, "planted": {"lead": 1}}

with tempfile.TemporaryDirectory() as folder, patch.object(analysis, "_RESAMPLES", 2):
    run = melodyfw.run(generator=["markov2", "random"], seed=1, length=4, out=folder)
    print("design, world: ratings, also by melody, preference")
    for design in ("paper", "rating", "pairwise", "human"):
        survey = api.create(run, design=design, seed=1, human=["markov2"] * (design == "human"))
        for world, settings in WORLDS.items():
            rng, shown = np.random.default_rng(0), []
            for _ in range(TRIALS):
                found = analysis.analyse(survey, simulated(survey, rng, 15, **settings), 0.05)
                clear = [row for row in found.contrasts if row.p_holm < 0.05]
                claims = clear, winners(clear, "p_melodies_holm"), winners(found.preferences)
                shown.append(list(map(bool, claims)))
            print(f"{design}, {world}:", *(f"{rate:.1%}" for rate in np.mean(shown, 0)), flush=True)
