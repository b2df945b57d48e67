import re
import subprocess
import sys

import pytest

import melodyfw

LABELS = ["markov2", "random"]


@pytest.fixture
def run():
    return melodyfw.run(generator=LABELS, count=30, length=4, seed=1, format=[], out="run")


@pytest.fixture
def serve():
    """Starts `melodyfw survey serve` on loopback, and gives the process and its port."""
    processes = []

    def start(survey, port=0):
        command = ["-m", "melodyfw", "survey", "serve", survey.folder, "--port", str(port)]
        process = subprocess.Popen(
            [sys.executable, *command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        processes.append(process)
        said = ""
        for line in process.stdout:
            said += line
            found = re.search(r"http://127\.0\.0\.1:(\d+)/", line)
            if found:
                return process, int(found[1])
        pytest.fail(said)

    yield start
    for process in processes:
        process.kill()
        process.wait()
        process.stdout.close()


@pytest.fixture
def listen(monkeypatch):
    """Lets a minute pass."""
    now = [1e9]
    monkeypatch.setattr("time.time", lambda: now[0])
    return lambda: now.append(now.pop() + 60)
