"""A run in a few lines and a table, from its manifest."""

import math
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType

from melodyfw.display import facts, html_block, html_text, plain, table
from melodyfw.errors import counted
from melodyfw.files.locations import without_folders
from melodyfw.plugins.judging import Finding
from melodyfw.runs.manifest import Outside, Real, RequestRecord, RunManifest, SetRecord

_SETS_ACROSS = 4
_CORNER = "mean ± SD"


def summary(manifest: RunManifest) -> RenderableType:
    """What `melodyfw run` prints."""
    parts: list[RenderableType] = [facts(run_facts(manifest))]
    labels = list(manifest.sets)
    if manifest.criteria:
        for start in range(0, len(labels), _SETS_ACROSS):
            parts += ["", _score_table(manifest, labels[start : start + _SETS_ACROSS])]
    notes = list(run_notes(manifest))
    if notes:
        parts += ["", *map(plain, notes)]
    return Group(*parts)


def summary_html(manifest: RunManifest) -> str:
    """The same for a notebook, where all the sets fit in one table."""
    parts = [
        f"<div><b>{html_text(name)}</b> {html_text(text)}</div>"
        for name, text in run_facts(manifest)
    ]
    if manifest.criteria:
        labels = list(manifest.sets)
        headings = "".join(f"<th>{html_text(text)}</th>" for text in [_CORNER, *labels])
        parts.append(f"<table><thead><tr>{headings}</tr></thead><tbody>")
        for cells, is_total in _score_rows(manifest, labels):
            tag = "th" if is_total else "td"
            row = "".join(f"<{tag}>{html_text(cell)}</{tag}>" for cell in cells)
            parts.append(f"<tr>{row}</tr>")
        parts.append("</tbody></table>")
    for note in run_notes(manifest):
        parts.append(f'<p style="white-space: pre-wrap">{html_text(note)}</p>')
    return html_block(parts)


def _score_table(manifest: RunManifest, labels: Sequence[str]) -> RenderableType:
    rows = [
        [plain(cell, "bold" if is_total else "") for cell in cells]
        for cells, is_total in _score_rows(manifest, labels)
    ]
    return table([_CORNER, *labels], rows)


def _score_rows(manifest: RunManifest, labels: Sequence[str]) -> Iterator[tuple[list[str], bool]]:
    """The cells of each row, and whether it is a total."""
    sets = [manifest.sets[label] for label in labels]
    for measure in manifest.measures:
        yield [measure.name, *(str(one.moments[measure.name]) for one in sets)], measure.is_total
    for name in sets[0].findings:
        yield [name, *(finding_text(one.findings[name]) for one in sets)], False


def run_facts(manifest: RunManifest) -> Iterator[tuple[str, str]]:
    """Headings with a line each: the corpus, the request, and where each set came from."""
    corpus = manifest.corpus
    if corpus:
        size = f"{counted(corpus.tunes, 'tune')}, {counted(corpus.notes, 'note')}"
        yield "Corpus", f"{without_folders(corpus.name)}: {size}"
    if manifest.request:
        yield from _request_facts(manifest.request)
    for label, record in manifest.sets.items():
        tallies = [f"{name}: {n:,}" for name, n in record.tallies.items() if name != "notes"]
        yield label, "; ".join([_origin_text(record), *tallies])


def _request_facts(request: RequestRecord) -> Iterator[tuple[str, str]]:
    length = (
        counted(request.length, "note") if request.length else counted(request.bars or 0, "bar")
    )
    style = f"{request.key}, {request.meter}; seed {request.seed}"
    yield "Request", f"{counted(request.count, 'melody')} of {length} in {style}"
    if request.chords:
        yield "Chords", request.chords
    if request.form:
        yield "Form", request.form
    if request.constraints:
        yield "Constraints", "; ".join(request.constraints)


def _origin_text(record: SetRecord) -> str:
    origin = record.origin
    if isinstance(origin, Real):
        tunes = counted(origin.tunes, "real tune")
        return f"{counted(record.count, 'excerpt')} of {tunes} that no model saw"
    if isinstance(origin, Outside):
        notes = record.tallies["notes"] / record.count
        return f"{counted(record.count, 'melody')}, of {notes:,.0f} notes on average"
    return f"trained on {origin.trained_on:,} of {counted(origin.of, 'tune')} ({origin.selection})"


def finding_text(finding: Finding) -> str:
    """Its value, with its interval if it has one."""
    if not math.isfinite(finding.value):
        return "undefined"
    if not finding.interval:
        return f"{finding.value:.3f}"
    low, high = finding.interval
    return f"{finding.value:.3f} [{low:.2f}, {high:.2f}]"


def run_notes(manifest: RunManifest) -> Iterator[str]:
    """Sentences on how the scores were reached, on those that are missing, and on the findings."""
    for name, weights in manifest.evaluators.items():
        yield _total_note(name, {part: weight for part, weight in weights.items() if weight})
    calibrated = [
        f"{name}.{setting} = {value}"
        for name, criterion in manifest.criteria.items()
        for setting, value in criterion.calibration.items()
    ]
    if calibrated:
        source = "corpus" if manifest.corpus else "melodies"
        yield f"Set from the {source}: {', '.join(calibrated)}."
    yield from _missing_notes(manifest)
    yield from _finding_notes(manifest)


def _total_note(name: str, weights: dict[str, float]) -> str:
    if len(set(weights.values())) == 1:
        return f"{name} is the mean of {', '.join(weights)}."
    parts = [f"{part} ×{weight:g}" for part, weight in weights.items()]
    return f"{name} is the weighted mean of {', '.join(parts)}."


def _missing_notes(manifest: RunManifest) -> Iterator[str]:
    for label, record in manifest.sets.items():
        missing = [
            f"{name} for {record.count - moments.n:,}"
            for name, moments in record.moments.items()
            if moments.n < record.count
        ]
        if missing:
            yield f"Undefined in {label}, and left out: {', '.join(missing)}."
    for reason in dict.fromkeys(manifest.unavailable.values()):
        names = [name for name, why in manifest.unavailable.items() if why == reason]
        yield f"Cannot give {', '.join(names)}: {reason}."


def _finding_notes(manifest: RunManifest) -> Iterator[str]:
    for label, record in manifest.sets.items():
        if record.is_real:
            continue
        for name, finding in record.findings.items():
            remarks = list(finding.remarks)
            if finding.fault:
                remarks.insert(0, f"It {finding.fault}.")
            if remarks:
                yield "\n  ".join([f"{label}, {name}:", *remarks])
