"""The contract that a plugin must keep, as named checks for its own tests.

@pytest.mark.parametrize("check", checks("my-distribution"), ids=str)
def test_contract(check):
    check()
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from packaging.utils import canonicalize_name

from melodyfw.errors import UserError, unknown
from melodyfw.plugins import specs
from melodyfw.plugins.registry import Registry, specs_of
from melodyfw.testing import generators, others
from melodyfw.testing.trial import Trial

__all__ = ["Check", "checks"]


class Check(NamedTuple):
    """Calling it raises an `AssertionError` that says what is wrong and how to mend it."""

    test: Callable[[Trial], None]
    spec: specs.Spec
    plugins: tuple[object, ...]

    @property
    def name(self) -> str:
        return self.test.__name__.replace("_", "-")

    def __str__(self) -> str:
        return f"{self.spec.name}:{self.name}"

    def __call__(self) -> None:
        try:
            self.test(Trial(self.spec, self.plugins))
        except (AssertionError, UserError) as error:
            raise AssertionError(
                f"{self.spec.name} fails the check {self.name}. {error}"
            ) from error


def checks(*plugins: object) -> list[Check]:
    """Those that apply to what the plugins declare.

    Each is the name of an installed distribution, or a module or object with hooks.
    """
    extra = tuple(plugin for plugin in plugins if not isinstance(plugin, str))
    registry, found = Registry(extra), []
    for plugin in plugins:
        for spec in _specs_of(plugin, registry):
            registry.get(specs.Spec, spec.name)  # another may claim its name
            found += [Check(test, spec, extra) for test in _tests(spec)]
    return found


def _specs_of(plugin: object, registry: Registry) -> Iterable[specs.Spec]:
    if not isinstance(plugin, str):
        return specs_of(plugin)
    name = canonicalize_name(plugin)
    for broken in (one for one in registry.broken if canonicalize_name(one.distribution) == name):
        raise UserError(f"The plugin {broken.name!r} failed to load: {broken.reason}")
    if not (
        own := [e.spec for e in registry.installed() if canonicalize_name(e.distribution) == name]
    ):
        missing = unknown("distribution", plugin, registry.versions())
        raise UserError(f"{missing} To install yours, run in its folder: pip install -e .")
    return own


def _tests(spec: Any) -> Iterator[Callable[[Trial], None]]:
    yield others.declaration
    if isinstance(spec, specs.Generator):
        yield from generators.ALWAYS
        yield from generators.applicable(spec)
    elif isinstance(spec, specs.Tokeniser):
        yield others.token_round_trip
    elif isinstance(spec, specs.Criterion):
        yield others.one_by_one if spec.per == "melody" else others.finding
        yield from [others.short_melodies] * (spec.per == "melody")
        yield from [others.blame] * bool(spec.blame)
    elif isinstance(spec, specs.Format) and spec.read and spec.write:
        yield others.file_round_trip
    elif isinstance(spec, specs.Report):
        yield others.run_untouched
