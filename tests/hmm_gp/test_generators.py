import itertools

import numpy as np
import pytest
import symusic

import melodyfw
from melodyfw import QUARTER, Criterion, Key, UserError, hookimpl, parse_notes
from melodyfw.music.pitch import pitch_class

QUICK = {"generations": 15}


def generate(generator="hmm-gp", corpus=None, options=QUICK, **asked):
    return melodyfw.generate(
        melodyfw.train(generator, corpus, set={generator: options}),
        **{"count": 8, "seed": 0} | asked,
    )


def test_a_run_keeps_chords_and_fitness_curves():
    run = melodyfw.run(generator="hmm-gp", count=20, enable="harmony", seed=0)
    assert len(symusic.Score(run.folder / "midi/hmm-gp/001.mid").tracks) == 2
    best = run.curves("hmm-gp")["best melody fitness"]
    assert len(best) == 251 and best == sorted(best) and best[-1] > 0.95 > best[0]
    assert (
        run.scores["hmm-gp"]["harmony"].mean() > 0.7 and run.scores["hmm-gp"]["tonic"].mean() > 0.9
    )
    melodyfw.train("hmm-gp", out="m.npz")
    assert melodyfw.run(model="m.npz", count=20, seed=0, jobs=2).melodies("hmm-gp") == run.melodies(
        "hmm-gp"
    )


@pytest.mark.parametrize("meter", ["2/4", "3/4", "4/4", "6/8", "9/8"])
@pytest.mark.parametrize("fitness", ["agents", "paper"])
def test_any_number_of_bars(meter, fitness):
    for bars in (1, 2, 4, 7, 13):
        for tune in generate(options=QUICK | {"fitness": fitness}, bars=bars, meter=meter, count=3):
            assert tune.end <= bars * tune.meter.bar and tune.chords[0].onset == 0
            assert fitness == "paper" or tune.end > (bars - 1) * tune.meter.bar


@pytest.mark.parametrize("key", ["C", "F#", "Bbm", "Em"])
def test_progressions_in_any_key(key):
    for tune in generate("hmm", options={}, key=key):
        roots = [
            (pitch_class(melodyfw.parse_chord(name).root) - tune.key.tonic) % 12
            for name, _ in tune.chords
        ]
        assert roots[-1] == 0 and len(set(roots)) >= 3
        assert (7, 5) not in itertools.pairwise(roots)


def test_the_seed_follows_given_chords():
    asked = {"chords": "C F G7 C", "count": 30}
    sampled, best = (
        generate("hmm", options={}, **asked),
        generate("hmm", options={"decode": "viterbi"}, **asked),
    )
    assert len({tune.notes for tune in sampled}) > 25 and len({tune.notes for tune in best}) == 1
    assert (
        set(best.durations) == {2 * QUARTER}
        and [name for name, _ in best[0].chords] == ["C", "F", "G7", "C"] * 2
    )
    assert melodyfw.measure(best, enable="harmony")["harmony"][0] == 1
    assert generate("hmm", options={"training": "baum-welch"}, **asked) != sampled


def test_missing_chords_are_estimated_and_the_run_says_so():
    tune = parse_notes("[4/4] C4:1 E4:1 G4:2 | A4:2 F4:1 G4:1 | D4:1 B3:1 G4:2 | C4:4", key=Key(0))
    model = melodyfw.train("hmm", tune)
    assert [name for name, _ in model.sampler.tunes[0].chords] == ["C", "F", "G", "C"]
    assert "chords estimated from the melody for 1 tune" in model.selection
    assert len(generate(corpus=tune)) == 8


class Heights:
    @hookimpl
    def melodyfw_criteria(self):
        def height(melodies, options):
            return melodies.by_melody(melodies.pitches).mean_of(melodies.pitches)

        return [Criterion("height", "", measure=height, unit="", better="higher", undefined="")]


def test_a_third_partys_criterion_as_an_agent():
    def mean_pitch(*agents):
        options = {"hmm-gp": {"agents": agents, "generations": 60}}
        return (
            melodyfw.run(generator="hmm-gp", count=8, seed=0, set=options, plugins=[Heights()])
            .melodies("hmm-gp")
            .pitches.mean()
        )

    assert mean_pitch("height=3", "harmony") > mean_pitch() + 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"meter": "5/4"}, "cannot take the metre 5/4"),
        ({"set": {"hmm-gp": {"selection": "1:2"}}}, "like 10:45:45"),
        ({"set": {"hmm-gp": {"agents": "harmoni"}}}, "Did you mean 'harmony'"),
        ({"set": {"hmm-gp": {"agents": "steps=lots"}}}, "needs a weight"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(UserError, match=message):
        melodyfw.run(generator="hmm-gp", **settings)


def test_the_harmony_criterion():
    tunes = [
        "[4/4] [C] C4:1 D4:2 E4:1 | [G] R:2 B4:2 | [N.C.] C4:4",
        "[3/4] [C] E4:3~ [F] E4:2 F4:1 [2/4] A4:2 B4:2",
        "C4:4",
    ]
    scores = melodyfw.measure(list(map(parse_notes, tunes)), enable="harmony")["harmony"]
    np.testing.assert_allclose(scores, [2 / 3, 2 / 4, np.nan])
