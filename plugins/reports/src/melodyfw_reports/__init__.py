"""Reports on a finished run."""

from attrs import frozen

from melodyfw import Format, Report, hookimpl, option


@frozen
class StatsOptions:
    alpha: float = option(0.05, "The level of the tests; intervals cover 1 - alpha.", 1e-9, 0.5)


@hookimpl
def melodyfw_reports() -> list[Report]:
    return [
        Report(
            "stats",
            "Who won and by how much: rank tests, effect sizes and intervals.",
            write="melodyfw_reports.stats:write",
            write_sweep="melodyfw_reports.sweeps:write",
            options=StatsOptions,
            default=True,
        ),
        Report(
            "html",
            "One page with the verdict, plots, tests, and melodies to see and hear.",
            write="melodyfw_reports.page.writer:write",
            write_sweep="melodyfw_reports.page.writer:write_sweep",
            options=StatsOptions,
            evaluators=("realism", "originality"),
            file="report.html",
        ),
    ]


@hookimpl
def melodyfw_formats() -> list[Format]:
    return [
        Format(
            "svg",
            "A picture of the notation.",
            suffixes=(".svg",),
            write="melodyfw_reports.page.picture:write",
        )
    ]
