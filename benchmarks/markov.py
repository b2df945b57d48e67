"""Training, sampling, scoring and the command line, each beside its peer.

python -m benchmarks.markov CORPUS
"""

import sys
from functools import partial
from pathlib import Path

import markovify
import numpy as np

import melodyfw
from benchmarks.timing import MELODYFW, best_of, command, show
from tests.scorecards import oracle


def token_lists(tunes, joint):
    """What markovify is given, ready made: a list of tunes for each of its chains."""
    pitches = [tune.pitches for tune in tunes]
    durations = [[note.duration for note in tune.notes] for tune in tunes]
    if joint:
        return [[list(zip(*pair, strict=True)) for pair in zip(pitches, durations, strict=True)]]
    return [pitches, durations]


def walk(chains, notes):
    for chain in chains:
        written = 0
        while written < notes:
            written += len(chain.walk())


def chains(corpus):
    for tokeniser in ("separate", "joint"):
        model = melodyfw.train("markov2", corpus, held_out=0, tokeniser=tokeniser)
        # Both sides learn from every tune. Ours is timed with its tokenising.
        training = melodyfw.Training(corpus, model.key, model.meter, model.sampler.codec, corpus)
        fit = partial(type(model.sampler).fit, training, model.recipe.options)
        lists = token_lists(list(corpus), tokeniser == "joint")

        def fit_peer(lists=lists):
            return [markovify.Chain(tunes, 2) for tunes in lists]

        ours, theirs = best_of(fit, fit_peer)
        show(f"train, {tokeniser}, {len(corpus.pitches):,} notes", ours, "markovify", theirs, 3)

        sampler, peers = fit(), [chain.compile() for chain in fit_peer()]
        style = {"key": model.key, "meter": model.meter, "tempo": 120}
        request, rng = melodyfw.Request(count=8192, length=16, **style), np.random.default_rng(0)

        def sample(sampler=sampler, request=request, rng=rng):
            for _ in range(8):
                sampler.sample(request, rng)

        ours, theirs = best_of(sample, partial(walk, peers, 8 * 8192 * 16))
        show(f"sample, {tokeniser}, 1,048,576 notes", ours, "markovify, compiled", theirs, 20)


def plain_scores(lists, tonic, k):
    for pitches, durations in lists:
        oracle.scorecard(pitches, durations, tonic, k)


def scoring(corpus):
    """Gives the plain scorer's seconds for a melody of 16 notes."""
    model, seconds = melodyfw.train("markov2", corpus, held_out=0), {}
    k = len(np.unique(corpus.durations))
    for length, count in ((16, 50_000), (256, 4_000)):
        melodies = melodyfw.generate(model, count=count, length=length, seed=1)
        columns = (melodies.pitches, melodies.durations)
        lists = list(zip(*(column.reshape(count, -1).tolist() for column in columns), strict=True))
        ours, theirs = best_of(
            partial(melodyfw.measure, melodies),
            partial(plain_scores, lists, model.key.tonic, k),
            rounds=3,
        )
        show(f"score {count:,} melodies of {length} notes", ours, "plain Python", theirs, 40)
        seconds[length] = theirs / count
    return seconds[16]


def commands(source, plain_seconds):
    run = [MELODYFW, "run", "--generator", "markov2", "--evaluator", "scorecard"]
    for count in (100_000, 1_000_000):
        many = [*run, "--corpus", source, "--count", str(count), "--jobs", "1", "--held-out", "0"]
        seconds, megabytes = min(command(*many) for _ in range(3))
        job = f"CLI, {count:,} melodies, {megabytes:.0f} MB"
        show(job, seconds, "plain scorer, scaled", plain_seconds * count, 10 * (count > 100_000))
    imports = [sys.executable, "-c", "import numpy, typer, rich.console"]
    times = [(command(*run)[0], command(*imports)[0]) for _ in range(10)]
    ours, theirs = np.min(times, axis=0)
    show("CLI, the default command", ours, "three imports", theirs, 1 / 3)


if __name__ == "__main__":
    source = Path(sys.argv[1]).resolve()
    corpus = melodyfw.read(source)
    chains(corpus)
    commands(source, scoring(corpus))
