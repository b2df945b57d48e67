"""Has the reports that were asked for written on a finished run or sweep."""

from collections.abc import Iterable

from melodyfw.errors import UserError
from melodyfw.plugins.specs import Code, Report
from melodyfw.runs.setup import Setup
from melodyfw.runs.stored import Run
from melodyfw.runs.sweep import Sweep


def check_reports(setup: Setup) -> None:
    """Refuses, before the work begins, a report that could not be written afterwards."""
    for spec, _ in setup.reports(setup.experiment.report):
        _writer(spec, on_sweep=bool(setup.experiment.sweep))


def write_reports(result: Run | Sweep, setup: Setup, names: Iterable[str]) -> None:
    """Writes each report, and keeps what it has to show in `result.reports`."""
    reports = setup.reports(names)
    writers = [_writer(spec, on_sweep=isinstance(result, Sweep)) for spec, _ in reports]
    for (spec, options), writer in zip(reports, writers, strict=True):
        result.reports[spec.name] = spec.load(writer)(result, options)


def _writer(spec: Report, on_sweep: bool) -> Code:
    if not on_sweep:
        return spec.write
    if not spec.write_sweep:
        raise UserError(
            f"The report {spec.name} takes no sweep. Give it one of the runs in cells/."
        )
    return spec.write_sweep
