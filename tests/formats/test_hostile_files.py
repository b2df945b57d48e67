"""Damaged and oversized files end in a reading or a clear refusal."""

import json
import random
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import melodyfw
from tests.conftest import ROOT
from tests.formats.test_notation import KERN

CAPPED = """
import resource, sys
from melodyfw.cli import main
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
main()
"""


def inspect_capped():
    command = [sys.executable, "-c", CAPPED, "inspect", "files", "--json", "--jobs", "1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr and "Warning" not in done.stderr
    found = json.loads(done.stdout)
    assert [item for item in found["skipped"] if "reader failed" in item["reason"]] == []
    return found


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        place, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        noise = [
            bytes([rng.randrange(256)]),
            bytes([rng.choice(b'0129|:[](){}"/,-!&>\n\xff')]) * rng.choice([1, 1, 6]),
        ]
        data[place : place + rng.choice([0, 1, 1, 4])] = rng.choice(
            [*noise, data[other : other + 9], b""]
        )
    return data


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory")
@pytest.mark.parametrize(
    ("suffix", "count"), [("mid", 1500), ("abc", 1500), ("csv", 500), ("json", 500), ("txt", 500)]
)
def test_mutated_files(suffix, count):
    [ours] = melodyfw.convert(melodyfw.read("folk")[14], f"seed.{suffix}")
    cases = [
        path.read_bytes()
        for path in sorted(ROOT.glob(f"tests/*cases/*.{suffix}"))
        if path.stem != "expected"
    ]
    seeds, rng = [ours.read_bytes()] * 3 + cases, random.Random(0)
    Path("files").mkdir()
    for number in range(count):
        Path(f"files/{number}.{suffix}").write_bytes(mutated(rng.choice(seeds), rng))
    found = inspect_capped()
    named = {item["source"].split(",")[0] for items in found.values() for item in items}
    assert len(named) == count and found["melodies"] and found["skipped"]


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory")
@pytest.mark.parametrize("suffix", ["musicxml", "krn"])
def test_scores_with_wild_values(suffix):
    """Damaged bytes seldom get past the XML parser, so whole values are replaced."""
    seed = (
        KERN if suffix == "krn" else melodyfw.encode(melodyfw.read("folk")[14], "musicxml").decode()
    )
    places = list(
        re.finditer(r"\S+" if suffix == "krn" else r'(?<=>)[^<\n]+(?=</)|(?<==")[^"]*', seed)
    )
    values = [
        "",
        "0",
        "-1",
        "9" * 11,
        "1e9",
        "nan",
        "0.0001",
        "٣",
        "3.5",
        "0%0c",
        "1%0c",
        "4%99999999999c",
        "*^",
        "*v",
        "*x",
        "*+",
        "*-",
        "**kern",
        "=:|!|:",
    ]
    rng = random.Random(0)
    Path("files").mkdir()
    for number in range(600):
        text = seed
        for place in sorted(rng.sample(places, rng.choice([1, 2])), key=lambda one: -one.start()):
            text = text[: place.start()] + rng.choice(values) + text[place.end() :]
        Path(f"files/{number}.{suffix}").write_text(text, "utf-8")
    found = inspect_capped()
    assert found["melodies"] and found["skipped"]


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory")
def test_bombs():
    Path("files").mkdir()
    with (
        zipfile.ZipFile("files/zip.mxl", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.xml", "w") as member,
    ):
        for _ in range(1100):
            member.write(b" " * 2**20)
    [score] = melodyfw.convert("minuet", "a.musicxml")
    repeat = '<barline><repeat direction="backward" times="999999999"/></barline></measure>'
    texts = {
        "repeat.musicxml": score.read_text().replace("</measure>", repeat, 1),
        "entities.musicxml": '<!DOCTYPE a [<!ENTITY b "bb">]><score-partwise/>',
        "order.abc": "X:1\nP:((((A99)99)99)99)99\nK:C\nP:A\nC|",
        "colons.abc": "X:1\nK:C\n" + ("|" + ":" * 900 + "CDEF" * 50 + ":|") * 80,
        "endings.abc": "X:1\nK:C\n|:C|1-999999999 D:|",
        "rest.abc": "X:1\nM:4/4\nK:C\nC|Z999999999|C|",
        "note.abc": "X:1\nM:4/4\nK:C\nC99999999999999999999|C|",
        "long.abc": "X:1\nK:C\n" + "CD|" * 99_999,
        "deep.json": '{"pitches": ' + "[" * 99_999,
    }
    for name, text in texts.items():
        Path("files", name).write_text(text)
    found = inspect_capped()
    assert not found["melodies"] and len(found["skipped"]) == len(texts) + 1
