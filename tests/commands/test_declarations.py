"""Each distribution declares what it imports, with the lower bounds that test_install.py tries."""

import ast
import sys
import tomllib
from collections import defaultdict
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.conftest import ROOT

MEMBERS = [ROOT / "core", *sorted(ROOT.glob("plugins/*"))]
EXAMPLES = sorted(ROOT.glob("examples/melodyfw-*"))


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]


def requirements(folder):
    """Those of its extras too."""
    texts = list(project(folder)["dependencies"])
    for extra in project(folder).get("optional-dependencies", {}).values():
        texts += extra
    return [Requirement(text) for text in texts]


def imported_packages(folder):
    names = set()
    for path in folder.glob("src/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                names.add(node.module)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names


@pytest.fixture(scope="module")
def providers():
    """The distributions that hold each package. An editable install does not record its own."""
    found = packages_distributions()
    for folder in MEMBERS + EXAMPLES:
        for package in folder.glob("src/*"):
            found[package.name] = [project(folder)["name"]]
    return found


@pytest.mark.parametrize("folder", MEMBERS + EXAMPLES, ids=lambda folder: folder.name)
def test_all_that_is_imported_is_declared(folder, providers):
    declared = {canonicalize_name(one.name) for one in requirements(folder)}
    declared.add(project(folder)["name"])
    for package in imported_packages(folder):
        names = {canonicalize_name(name) for name in providers.get(package, [package])}
        assert names & declared, f"{folder.name} imports {package} and does not declare it"


def test_each_library_has_one_lower_bound():
    """Were there two, an install of everything would try only the higher."""
    bounds = defaultdict(set)
    for folder in [ROOT, *MEMBERS]:
        for requirement in requirements(folder):
            lowest = {one.version for one in requirement.specifier if one.operator in (">=", "==")}
            assert lowest, f"{folder.name} gives {requirement.name} no lower bound"
            bounds[canonicalize_name(requirement.name)] |= lowest
    assert {name: found for name, found in bounds.items() if len(found) > 1} == {}
