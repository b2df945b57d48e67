"""A run in a few lines and a table."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from rich.console import Group, RenderableType

from melodyfw.display import facts, plain, table
from melodyfw.errors import counted
from melodyfw.files.locations import without_folders
from melodyfw.plugins.judging import Finding
from melodyfw.runs.stored import Run

_SETS_ACROSS = 4


def summary(run: Run) -> RenderableType:
    parts: list[RenderableType] = [facts(run_facts(run.manifest))]
    for start in range(0, len(run.labels) if run.manifest["criteria"] else 0, _SETS_ACROSS):
        labels = run.labels[start : start + _SETS_ACROSS]
        rows = [
            [
                plain(cell, "bold" if is_total else "")
                for cell in (name, *(run.moments(label)[name] for label in labels))
            ]
            for name, _, is_total in run.measures
        ]
        for name in run.findings(labels[0]):
            rows.append(
                [plain(name), *(plain(finding_text(run.findings(label)[name])) for label in labels)]
            )
        parts += ["", table(["mean ± SD", *labels], rows)]
    if notes := list(run_notes(run)):
        parts += ["", *map(plain, notes)]
    return Group(*parts)


def run_facts(manifest: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if corpus := manifest["corpus"]:
        size = f"{counted(corpus['tunes'], 'tune')}, {counted(corpus['notes'], 'note')}"
        yield "Corpus", f"{without_folders(corpus['name'])}: {size}"
    if request := manifest["request"]:
        length = counted(
            *((request["bars"], "bar") if request["bars"] else (request["length"], "note"))
        )
        style = f"{request['key']}, {request['meter']}; seed {request['seed']}"
        yield "Request", f"{counted(request['count'], 'melody')} of {length} in {style}"
        if request["chords"]:
            yield "Chords", request["chords"]
        if request.get("form"):
            yield "Form", request["form"]
        if request["constraints"]:
            yield "Constraints", "; ".join(request["constraints"])
    for label, about in manifest["sets"].items():
        tallies = dict(about["tallies"])
        notes = tallies.pop("notes") / about["count"]
        if "real" in about:
            told = (
                f"{counted(about['count'], 'excerpt')} of {counted(about['tunes'], 'real tune')} "
                "that no model saw"
            )
        elif "source" in about:
            told = f"{counted(about['count'], 'melody')}, of {notes:,.0f} notes on average"
        else:
            tunes = f"{about['trained_on']:,} of {counted(about['of'], 'tune')}"
            told = f"trained on {tunes} ({about['selection']})"
        yield label, told + "".join(f"; {name}: {count:,}" for name, count in tallies.items())


def finding_text(finding: Finding) -> str:
    interval = " [{:.2f}, {:.2f}]".format(*finding.interval) if finding.interval else ""
    return f"{finding.value:.3f}{interval}" if np.isfinite(finding.value) else "undefined"


def run_notes(run: Run) -> Iterator[str]:
    for name, weights in run.manifest["evaluators"].items():
        weights = {part: weight for part, weight in weights.items() if weight}
        even = len(set(weights.values())) == 1
        parts = [part if even else f"{part} ×{weight:g}" for part, weight in weights.items()]
        yield f"{name} is the {'' if even else 'weighted '}mean of {', '.join(parts)}."
    used = [
        f"{name}.{key} = {value}"
        for name, about in run.manifest["criteria"].items()
        for key, value in about["calibration"].items()
    ]
    if used:
        origin = "corpus" if run.manifest["corpus"] else "melodies"
        yield f"Set from the {origin}: {', '.join(used)}."
    for label, about in run.manifest["sets"].items():
        missing = {name: about["count"] - one.n for name, one in run.moments(label).items()}
        if any(missing.values()):
            counts = ", ".join(f"{name} for {count:,}" for name, count in missing.items() if count)
            yield f"Undefined in {label}, and left out: {counts}."
    for reason in dict.fromkeys(run.manifest["unavailable"].values()):
        names = [name for name, why in run.manifest["unavailable"].items() if why == reason]
        yield f"Cannot give {', '.join(names)}: {reason}."
    for label in run.entrants:
        for name, finding in run.findings(label).items():
            if remarks := [*([f"It {finding.fault}."] if finding.fault else []), *finding.remarks]:
                yield "\n  ".join([f"{label}, {name}:", *remarks])
