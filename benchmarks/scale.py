"""Ten million melodies, and two processes against one."""

import subprocess
import tempfile
import time
from contextlib import suppress

import psutil

from benchmarks.timing import MELODYFW

RUNS = {
    "10,000,000 by markov2": "--count 10000000",
    "5,000 by hmm-gp": "--generator hmm-gp --count 5000",
    "a sweep of 100 seeds": "--generator phrased --sweep seed=" + ",".join(map(str, range(100))),
}


def measured(flags, jobs):
    """Seconds, and the peak megabytes of all its processes together."""
    with tempfile.TemporaryDirectory() as folder:
        words, quiet = [MELODYFW, "run", *flags.split(), "--jobs", str(jobs)], subprocess.DEVNULL
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(words, cwd=folder, stdout=quiet, stderr=quiet)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(
                    peak, sum(one.memory_info().rss for one in (process, *process.children()))
                )
            time.sleep(0.1)
        assert process.returncode == 0
        return time.perf_counter() - began, peak / 2**20


if __name__ == "__main__":
    for name, flags in RUNS.items():
        rounds = [[measured(flags, jobs) for jobs in (1, 2)] for _ in range(3)]
        (one, small), (two, large) = map(min, zip(*rounds, strict=True))
        print(
            f"{name}: {one:.1f} s, {small:.0f} MB; two jobs {two:.1f} s, {large:.0f} MB; "
            f"{one / two:.2f}x",
            flush=True,
        )
