"""Times two ways of doing a job in turn, so that both meet the same machine."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MELODYFW = str(Path(sys.executable).with_name("melodyfw"))


def best_of(*jobs, rounds=5):
    """The least wall-clock seconds of each job."""
    seconds = [[] for _ in jobs]
    for _ in range(rounds):
        for job, times in zip(jobs, seconds, strict=True):
            began = time.perf_counter()
            job()
            times.append(time.perf_counter() - began)
    return [min(times) for times in seconds]


def command(*words):
    """Runs in a scratch folder, and gives seconds and peak megabytes."""
    measure = (
        "import resource, subprocess, sys, time; began = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    with tempfile.TemporaryDirectory() as folder:
        words = [sys.executable, "-c", measure, *map(os.fspath, words)]
        seconds, peak = subprocess.check_output(words, cwd=folder).split()
    return float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def show(job, ours, peer, theirs, goal):
    ratio = theirs / ours
    verdict = f", goal {goal:.3g}x {'met' if ratio >= goal else 'MISSED'}" if goal else ""
    print(
        f"{job:<44} {ours:8.4f} s | {peer:<22} {theirs:8.4f} s | {ratio:6.2f}x{verdict}",
        flush=True,
    )
