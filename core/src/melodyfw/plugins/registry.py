"""Finds the installed plugins, one by one, so that a broken one harms no other."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points, version
from typing import NamedTuple, TypeVar

import pluggy

from melodyfw.errors import UserError, unknown
from melodyfw.plugins import hooks
from melodyfw.plugins.failures import advice_on, reason_for
from melodyfw.plugins.specs import KINDS, Service, Spec

S = TypeVar("S", bound=Spec)
V = TypeVar("V", bound=Service)

CORE = "melodyfw-core"


class Installed(NamedTuple):
    """A spec, and the distribution that it came in."""

    spec: Spec
    distribution: str
    version: str


class Broken(NamedTuple):
    """An entry point that failed to load."""

    name: str
    distribution: str
    reason: str
    advice: str = ""


def _specs(plugin: object, distribution: str, version: str) -> list[Installed]:
    manager = pluggy.PluginManager("melodyfw")
    manager.add_hookspecs(hooks)
    manager.register(plugin)
    manager.check_pending()
    if not manager.get_hookcallers(plugin):
        raise UserError(f"{distribution or 'it'} has no hooks; each needs @hookimpl above it")
    found = []
    for plural, kind in KINDS.items():
        for specs in getattr(manager.hook, f"melodyfw_{plural}")():
            for spec in specs:
                if not isinstance(spec, kind):
                    raise TypeError(f"melodyfw_{plural} gave {spec!r}, not a {kind.__name__}")
                found.append(Installed(spec, distribution, version))
    return found


@cache
def _core_version() -> str:
    return version(CORE)


def _check_built_for_this_core(requirements: Iterable[str]) -> None:
    """pip only warns when an upgrade leaves a plugin behind."""
    for text in requirements:
        if (
            re.match(r"(?i)melodyfw([-_.]core)?(?![\w.-])", text)
            and text != f"{CORE}=={_core_version()}"
        ):
            from packaging.requirements import Requirement

            needed = Requirement(text)
            applies = not needed.marker or needed.marker.evaluate({"extra": ""})
            if applies and not needed.specifier.contains(_core_version(), prereleases=True):
                raise UserError(
                    f"it was built for {needed.name} {needed.specifier}, and this is "
                    f"{_core_version()}; "
                    "install versions that match"
                )


@cache
def _discovered(search_path: tuple[str, ...]) -> tuple[list[Installed], list[Broken], list[object]]:
    """Once for a process, as it takes longer than many a job."""
    found = []
    broken = []
    modules = []
    metadata_of = cache(lambda distribution: distribution.metadata)
    for point in entry_points(group="melodyfw"):
        package = metadata_of(point.dist)
        try:
            _check_built_for_this_core(package.get_all("Requires-Dist", ()))
            module = point.load()
            found += _specs(module, package["Name"], package["Version"])
            modules.append(module)
        except (Exception, SystemExit) as error:
            broken.append(Broken(point.name, package["Name"], reason_for(error), advice_on(error)))
    return found, broken, modules


class Registry:
    """The specs of every installed plugin, and of `extra` modules or objects with hooks."""

    def __init__(self, extra: Iterable[object] = ()) -> None:
        self._by_name: dict[str, list[Installed]] = defaultdict(list)
        found, self.broken, modules = _discovered(tuple(sys.path))
        for plugin in extra:
            if not any(plugin is known for known in modules):  # it may be installed as well
                found = found + _specs(
                    plugin, getattr(plugin, "__name__", type(plugin).__name__), ""
                )
        for entry in found:
            self._by_name[entry.spec.name].append(entry)

    def installed(self) -> list[Installed]:
        """Every spec, in order of name."""
        return [entry for name in sorted(self._by_name) for entry in self._by_name[name]]

    def all(self, kind: type[S]) -> list[S]:
        """Every spec of a kind."""
        return [entry.spec for entry in self.installed() if isinstance(entry.spec, kind)]

    def defaults(self, kind: type[Spec]) -> tuple[str, ...]:
        """The names of those that are used when an experiment names none of the kind."""
        return tuple(spec.name for spec in self.all(kind) if spec.default)

    def preferred(self, kind: type[V]) -> V | None:
        """The service of a kind that is installed, if any is. Of several, it is the default."""
        return max(self.all(kind), key=lambda spec: spec.default, default=None)

    def provider(self, kind: type[V], feature: str) -> V:
        """The same, for a feature that cannot do without. The error says what to install."""
        spec = self.preferred(kind)
        if spec:
            return spec
        need = f"{feature} needs the plugin {kind.distribution}"
        for broken in self.broken:
            if broken.distribution == kind.distribution:
                problem = f"{need}, which failed to load ({broken.reason}). {broken.advice}"
                raise UserError(problem.rstrip())
        folder = kind.distribution.removeprefix("melodyfw-")
        raise UserError(f"{need}. To install it, in a clone: pip install ./plugins/{folder}")

    def clash(self, name: str) -> str | None:
        """Why `name` cannot be used, if two plugins claim it."""
        claims = self._by_name.get(name, [])
        if len(claims) < 2:
            return None
        owners = " and ".join(entry.distribution for entry in claims)
        return f"The name {name!r} is claimed by {owners}. Uninstall one of them."

    def get(self, kind: type[S], name: str) -> S:
        """The spec of that name. The error for any other says what was meant, or what is broken."""
        clash = self.clash(name)
        if clash:
            raise UserError(clash)
        word = kind.kind
        for spec, _, _ in self._by_name.get(name, []):
            if isinstance(spec, kind):
                return spec
            problem = f"{name!r} is no {word}: it is listed under {spec.kind}."
            if isinstance(spec, Service):
                raise UserError(problem)
            flag = {"criterion": "enable", "command": ""}.get(spec.kind, spec.kind)
            use = f"--{flag} {name}" if flag else f"melodyfw {name}"
            raise UserError(f"{problem} Use {use}.")
        message = str(unknown(word, name, [spec.name for spec in self.all(kind)]))
        for broken in self.broken:
            failure = f"{broken.name!r} of {broken.distribution} failed to load ({broken.reason})."
            if broken.name == name:
                raise UserError(f"The plugin {failure} {broken.advice}".rstrip())
            message += f"\nIt may be in the plugin {failure}"
        raise UserError(message)

    def versions(self, names: Iterable[str] | None = None) -> dict[str, str]:
        """Of every distribution, or of core and those that hold `names`."""
        entries = self.installed() if names is None else [self._by_name[name][0] for name in names]
        found = {entry.distribution: entry.version for entry in entries if entry.version}
        return dict(sorted((found | {CORE: _core_version()}).items()))


def specs_of(plugin: object) -> list[Spec]:
    """What the hooks of one module or object give."""
    return [entry.spec for entry in _specs(plugin, "", "")]
