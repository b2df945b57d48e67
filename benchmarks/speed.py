"""The speed table: every generator, evaluator, reader, writer and command, at two sizes.

python -m benchmarks.speed [WORD...]        (only the jobs whose names hold one of the words)
"""

import logging
import os
import random
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import music21

import melodyfw
from benchmarks import peers
from benchmarks.timing import MELODYFW, best_of, command
from melodyfw import Evaluator, Format, Generator
from melodyfw.plugins.registry import Registry
from melodyfw_modal_tree.classification import Task, classify
from melodyfw_survey import api as surveys

SLOW = {"hmm-gp": 20, "hmm": 200, "modal-forest": 200}


class Job(NamedTuple):
    name: str
    size: int
    unit: str
    words: Callable
    """Of the command, from the size."""
    call: Callable
    peers: dict = {}  # noqa: RUF012
    """For each, from the size: its job, and how much larger ours is."""


def new():
    return tempfile.mkdtemp(dir=".") + "/new"


@cache
def tunes(count):
    """Nothing was tuned on Aird's Airs."""
    return melodyfw.read("music21:airdsAirs")[:count]


def files(count, format="abc"):
    folder = Path(f"{format}-{count}").absolute()
    if folder.exists():
        return folder
    if format == "kern":
        masses = sorted(Path(music21.__file__).parent.glob("corpus/palestrina/*.krn"))
        folder.mkdir()
        for path in random.Random(0).sample(masses, count):
            shutil.copy(path, folder)
    elif format == "npz":
        return stored(count) / "melodies"
    else:
        melodyfw.convert(tunes(count), folder, format=format)
    return folder


@cache
def stored(count):
    generators = ["markov1", "markov2"]
    return melodyfw.run(
        generator=generators,
        corpus=files(1000),
        bars=8,
        count=count // 2,
        seed=1,
        save=0,
        out=Path(new()).absolute(),
    ).folder


@cache
def melodies(count):
    return melodyfw.read(stored(count))


def flags(settings):
    return [
        str(word)
        for key, value in settings.items()
        for word in (f"--{key.replace('_', '-')}", value)
    ]


def generating(name):
    size = SLOW.get(name, 10_000 if name.startswith(("markov", "random")) else 1000)

    def settings(n):
        return {
            "generator": name,
            "corpus": files(n * 100 // size),
            "bars": 8,
            "count": n,
            "seed": 1,
        }

    def call(n):
        model = melodyfw.train(name, tunes(n * 100 // size))
        return melodyfw.generate(model, bars=8, count=n, seed=1, jobs=1)

    def markovify(n):
        return peers.markov(
            tunes(n * 100 // size), 1 if name == "markov1" else 2, len(call(n).pitches)
        ), 1

    words = lambda n: ["run", *flags(settings(n)), "--jobs", "1"]  # noqa: E731
    return Job(
        f"generate {name}",
        size,
        "melodies",
        words,
        call,
        {"markovify": markovify} if name.startswith("markov") else {},
    )


def scoring(spec):
    def settings():
        return {"evaluator": spec.name, "corpus": files(1000), "save": 0, "jobs": 1}

    def call(n):
        if spec.name in ("scorecard", "phrasing", "muspy"):
            return melodyfw.measure(melodies(n), evaluator=spec.name)
        return melodyfw.score(stored(n), **settings(), out=new())

    peer = {"scorecard": {"plain Python": peers.scorecard}, "muspy": {"muspy": peers.metrics}}
    theirs = {
        name: lambda n, job=job: (job(melodies(n)[::100]), 100)
        for name, job in peer.get(spec.name, {}).items()
    }
    return Job(
        f"score {spec.name}",
        10_000,
        "melodies",
        lambda n: ["score", stored(n), *flags(settings())],
        call,
        theirs,
    )


def uncached(job):
    def run(n):
        kept, os.environ["MELODYFW_CACHE"] = os.environ["MELODYFW_CACHE"], new()
        try:
            return job(n)
        finally:
            os.environ["MELODYFW_CACHE"] = kept

    return run


def reading(name):
    size = {"kern": 5, "npz": 10_000}.get(name, 100)
    share = {"mido": 1, "symusic": 1, "music21": 1 if name == "kern" else 10}
    theirs = {
        peer: lambda n, peer=peer, read=read: (
            peers.reading(read, files(n // share[peer], name)),
            share[peer],
        )
        for peer, read in peers.READERS.get(name, {}).items()
    }
    call = uncached(lambda n: melodyfw.read(files(n, name), jobs=1))
    words = lambda n: ["inspect", files(n, name), "--jobs", "1"]  # noqa: E731
    return Job(f"read {name}", size, "melodies" if name == "npz" else "files", words, call, theirs)


def writing(name):
    theirs = {
        peer: lambda n, write=write: (lambda: [*map(write, tunes(n)[::10])], 10)
        for peer, write in peers.WRITERS.get(name, {}).items()
    }
    return Job(
        f"write {name}",
        100,
        "files",
        lambda n: ["convert", files(n), "new", "--format", name, "--jobs", "1"],
        lambda n: melodyfw.convert(tunes(n), new(), format=name, jobs=1),
        theirs,
    )


@cache
def ratings(listeners):
    survey, dice = surveys.create(stored(100), seed=1), random.Random(0)
    headings = [
        f"{item.name} {one.name}" for item in survey.items for one in survey.questions.of("scale")
    ]
    rows = [headings, *([dice.randint(1, 5) for _ in headings] for _ in range(listeners))]
    (sheet := survey.folder / "sheet.csv").write_text(melodyfw.csv_text(rows))
    return survey.folder, sheet


@cache
def tree(count):
    melodyfw.train("modal-tree", tunes(count), out=(path := Path(new()).absolute()))
    return path


def commands():
    yield Job(
        "run --generator markov2",
        75,
        "melodies",
        lambda n: ["run", "--count", n],
        lambda n: melodyfw.run(count=n, out=new()),
    )
    yield Job(
        "run --sweep",
        10,
        "seeds",
        lambda n: [
            "run",
            "--corpus",
            files(1000),
            "--sweep",
            "seed=" + ",".join(map(str, range(n))),
            "--jobs",
            1,
        ],
        lambda n: melodyfw.run(corpus=files(1000), sweep={"seed": range(n)}, jobs=1, out=new()),
    )
    yield Job(
        "train",
        100,
        "tunes",
        lambda n: ["train", "--corpus", files(n), "--out", "m.npz"],
        lambda n: melodyfw.train("markov2", tunes(n), out=new()),
    )
    for name in ("markov2", "ppm", "viewpoints"):
        yield Job(
            f"predict {name}",
            20 if name == "viewpoints" else 100,
            "tunes",
            lambda n, name=name: [
                "predict",
                "--generator",
                name,
                "--corpus",
                files(n),
                "--jobs",
                1,
            ],
            lambda n, name=name: melodyfw.predict(name, tunes(n), jobs=1),
        )
    for name in ("stats", "html"):
        yield Job(
            f"report {name}",
            10_000,
            "melodies",
            lambda n, name=name: ["report", stored(n), "--report", name],
            lambda n, name=name: melodyfw.report(stored(n), name),
        )
    yield Job(
        "explain",
        10_000,
        "melodies",
        lambda n: ["explain", stored(n), "markov2/9"],
        lambda n: melodyfw.explain(stored(n), "markov2/9"),
    )
    yield Job(
        "rules",
        100,
        "tunes",
        lambda n: ["rules", tree(n)],
        lambda n: melodyfw.load_model(tree(n)).sampler.describe(),
    )
    yield Job(
        "classify",
        1000,
        "windows",
        lambda n: ["classify", "--corpus", files(100), "--windows", n],
        lambda n: classify(tunes(100), Task(windows=n)),
    )
    yield Job(
        "survey create",
        5,
        "a set",
        lambda n: ["survey", "create", stored(100), "--count", n, "--out", "new"],
        lambda n: surveys.create(stored(100), count=n, out=new()),
    )
    yield Job(
        "survey analyse",
        1000,
        "listeners",
        lambda n: ["survey", "analyse", ratings(n)[0], "--ratings", ratings(n)[1], "--no-report"],
        lambda n: surveys.analyse(ratings(n)[0], ratings=ratings(n)[1], report=False),
    )
    yield Job("plugins", 0, "", lambda n: ["plugins"], lambda n: Registry().installed())
    yield Job(
        "new-plugin",
        0,
        "",
        lambda n: ["new-plugin", "mine"],
        lambda n: melodyfw.new_plugin("mine", out=new()),
    )


def jobs():
    registry = Registry()
    yield from (generating(spec.name) for spec in registry.all(Generator) if spec.name != "markov")
    yield from map(scoring, registry.all(Evaluator))
    yield from (
        reading(spec.name) for spec in registry.all(Format) if spec.read and not spec.companions
    )
    yield from (writing(spec.name) for spec in registry.all(Format) if spec.write)
    yield from commands()


def row(job):
    cli, api, ratios = [], [], []
    for n in dict.fromkeys([job.size, 10 * job.size]):
        words = [MELODYFW, *map(str, job.words(n))]
        [first] = best_of(partial(job.call, n), rounds=1)  # which also compiles and caches
        rounds, once = 3 if first < 2 else 1, lambda _, words=words: command(*words)
        cli.append(
            min((uncached(once) if job.name.startswith("read") else once)(n) for _ in range(rounds))
        )
        theirs = [make(n) for make in job.peers.values()] if n > job.size else []
        ours, *seconds = best_of(partial(job.call, n), *(peer for peer, _ in theirs), rounds=rounds)
        api.append(ours)
        ratios = [
            f"{float(f'{scale * took / ours:.2g}'):g}× {name}"
            for name, (_, scale), took in zip(job.peers, theirs, seconds, strict=False)
        ]
    cells = [
        job.name,
        f"{job.size:,} {job.unit}" * bool(job.size),
        " → ".join(f"{seconds:.3f}" if seconds < 0.1 else f"{seconds:.2f}" for seconds in api),
        " → ".join(f"{seconds:.2f}" for seconds, _ in cli),
        " → ".join(f"{megabytes:.0f}" for _, megabytes in cli),
        ", ".join(ratios),
    ]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["MELODYFW_CACHE"] = f"{scratch}/cache"
        print(
            "| Job | Small size | API, s | Command, s | Peak MB | Against, at the large size |\n"
            + "|---" * 6
            + "|"
        )
        for job in jobs():
            if any(word in job.name for word in sys.argv[1:] or [""]):
                print(row(job), flush=True)
