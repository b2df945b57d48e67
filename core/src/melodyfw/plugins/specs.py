"""What hooks return: light descriptions, whose heavy code is imported on first use."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Literal, TypeAlias

from attrs import field, frozen

from melodyfw.errors import UserError
from melodyfw.music.time import Meter
from melodyfw.plugins.failures import advice_on, reason_for
from melodyfw.plugins.options import NoOptions

Code: TypeAlias = Callable[..., Any] | str
"""A function or class, or its address as "module:name"."""


RESERVED = ("all", "generator", "melody", "run", "seed", "held-out")
"""Words of the command line, and columns of the tables."""


def _one_of(*values: object) -> Callable[[Any, Any, object], None]:
    def check(spec: "Spec", field: Any, value: object) -> None:
        if value not in values:
            raise UserError(f"{spec.name}: {field.name} must be one of {values}, not {value!r}")

    return check


@frozen
class Spec:
    """Names share one space, whatever the kind, so that `--set NAME.OPTION` is never in doubt."""

    kind: ClassVar[str] = "plugin"
    name: str
    summary: str
    options: type = field(default=NoOptions, kw_only=True)
    default: bool = field(default=False, kw_only=True)
    """Used when an experiment names nothing of this kind."""

    def load(self, code: Code) -> Any:
        """Gives the function or class, importing it if `code` is its address."""
        try:
            return resolve_name(code) if isinstance(code, str) else code
        except Exception as error:
            failure = f"The {self.kind} {self.name!r} failed to load ({reason_for(error)})."
            raise UserError(f"{failure} {advice_on(error)}".rstrip()) from error


@frozen(kw_only=True)
class Generator(Spec):
    """`model` is a class with `fit`. It is a note model, or else writes whole melodies."""

    kind = "generator"
    model: Code
    supports: tuple[str, ...] = ("length",)
    """The parts of a request that it honours, besides count, key, metre and tempo.

    A note model need not say, since it takes them all.
    """
    meters: Callable[[Meter], bool] | None = None
    """A function that says whether it can write in a metre, if it cannot in all."""
    in_bars: bool = False
    """It thinks in bars, so a run with it defaults to eight bars and the folk tunes."""
    chunk: int = 8192
    """The most melodies to ask of it at once. A slow one asks for fewer, to share out its work."""
    tokeniser: str | None = None
    """Its usual tokeniser; None if it works on notes and takes no tokeniser."""
    any_tokeniser: bool = True
    """Otherwise it takes only its usual one."""
    preset: Mapping[str, Any] = field(factory=dict)
    """Options that this name fixes."""
    any_style: bool = False
    """To predict, one model can learn from tunes of every mode and metre, each in its own key.

    Otherwise one is fitted for each mode and metre.
    """
    version: int = 1
    """Raise it when stored fields change their meaning.

    A model that was saved at a lower version is fitted again from its stored corpus.
    """


@frozen(kw_only=True)
class Decoder(Spec):
    """`prepare(model, request, options)` gives a `Sampler` whose melodies meet the request.

    `model` is a `melodyfw.models.AdjustedModel`. A request that cannot be met is a `UserError`.
    """

    kind = "decoder"
    prepare: Code


@frozen(kw_only=True)
class ConstraintType(Spec):
    """`read(value, frame)` gives the `Constraint` that `--constraint NAME=VALUE` stands for.

    `frame` is a `melodyfw.request.Frame`. If it raises `ValueError`, the user is shown `example`.
    """

    kind = "constraint"
    read: Code
    example: str


@frozen(kw_only=True)
class Tokeniser(Spec):
    """`codec` is a class that follows `Codec`."""

    kind = "tokeniser"
    codec: Code
    loses: str


@frozen(kw_only=True)
class Criterion(Spec):
    """`measure(melodies, options)` gives a number for each melody, NaN where it is undefined.

    One that is `per` set has `measure(comparison, options)`, which takes a
    `melodyfw.plugins.SetComparison` and gives a `Finding`. If there is a `calibrate(reference,
    options)`, it runs once, and the attrs object that it returns takes the place of the options.
    `blame(melodies, options)` gives the `Blame` of a batch of one.
    """

    kind = "criterion"
    measure: Code
    calibrate: Code | None = None
    unit: str
    better: Literal["higher", "lower", "neither"] = field(
        validator=_one_of("higher", "lower", "neither")
    )
    undefined: str
    blame: Code | None = None
    per: Literal["melody", "set"] = field(default="melody", validator=_one_of("melody", "set"))
    needs: Literal["corpus", "held-out"] | None = field(
        default=None, validator=_one_of(None, "corpus", "held-out")
    )
    """With held-out tunes, their own row compares training tunes with them: the floor."""


@frozen(kw_only=True)
class Evaluator(Spec):
    """The weighted mean of some criteria. If every weight is 0, it only selects them."""

    kind = "evaluator"
    weights: Mapping[str, float]


@frozen(kw_only=True)
class Report(Spec):
    """`write(run, options)` puts files in the run's folder and returns something to print."""

    kind = "report"
    write: Code
    evaluators: tuple[str, ...] = ()
    """Those that it is best with. If installed, they join a run that names no evaluator."""
    write_sweep: Code | None = None
    """The same for a `Sweep`, if it can report on one."""
    file: str | None = None
    """The file that it writes. Where that exists, `report` rewrites it unless others are named."""


@frozen(kw_only=True)
class Format(Spec):
    """`read(file, options)` yields `Melody`, `Melodies` and `Skipped`, or returns a whole batch.

    `write(melody, options)` gives bytes.
    """

    kind = "format"
    suffixes: tuple[str, ...]
    read: Code | None = None
    write: Code | None = None
    write_many: Code | None = None
    """For a file that can hold several: takes melodies in place of one."""
    longest_seconds: float | None = None
    """The longest melody that it writes. A longer one is refused before the work begins."""
    only_read: tuple[str, ...] = ()
    """Those of its suffixes that stand for a variant that it does not write."""
    companions: tuple[str, ...] = ()
    """Files that its reader needs from the same folder. It claims a file only beside the first."""
    variants: tuple[str, ...] = ()
    """Folders beside a file that it claims, which hold other versions of the same music. A folder
    or glob that takes in that file passes over them."""


@frozen(kw_only=True)
class Corpus(Spec):
    """`paths(part)` gives its files; `part` is what follows a colon in its name, if anything."""

    kind = "corpus"
    paths: Callable[[str], Iterable[Path]]


@frozen(kw_only=True)
class Command(Spec):
    """`melodyfw NAME` calls `function`, whose parameters are as typer takes them.

    It may be a `typer.Typer`, for a group of commands.
    """

    kind = "command"
    function: Code


@frozen
class Service(Spec):
    """A part of a run that core leaves to a plugin. The one that is installed serves."""

    distribution: ClassVar[str]
    """The one of ours that offers it."""


@frozen(kw_only=True)
class Baseline(Service):
    """`prepare(plan)` gives the `melodyfw.runs.RealTunes` of a run that has tunes held out."""

    kind = "baseline"
    distribution = "melodyfw-judges"
    prepare: Code


@frozen(kw_only=True)
class Sweeper(Service):
    """`run(setup, excused, resumed)` and `open(folder, plugins)` each give a finished `Sweep`.

    `run` takes an experiment that sweeps some settings, the names that may have options without
    being part of it, and the folder to go on in if it is resumed.
    """

    kind = "sweeper"
    distribution = "melodyfw-sweeps"
    run: Code
    open: Code


@frozen(kw_only=True)
class Scheduler(Service):
    """`connect(address, versions)` gives a context manager for a `melodyfw.workers.Cluster`.

    `versions` are those of the distributions that its workers must have.
    """

    kind = "scheduler"
    distribution = "melodyfw-sweeps"
    connect: Code


KINDS: dict[str, type[Spec]] = {
    "generators": Generator,
    "decoders": Decoder,
    "constraints": ConstraintType,
    "tokenisers": Tokeniser,
    "criteria": Criterion,
    "evaluators": Evaluator,
    "reports": Report,
    "formats": Format,
    "corpora": Corpus,
    "commands": Command,
    "baselines": Baseline,
    "sweepers": Sweeper,
    "schedulers": Scheduler,
}
