"""A plugin that cannot be loaded is met with advice that fits the cause."""

from pathlib import Path

import pytest

from melodyfw import Generator, UserError
from tests.core.test_plugins import install

FAILURES = [
    ("import not_there", "Reinstall"),
    ("raise PermissionError(13, 'Permission denied')", "can be read"),
    ("1 / 0", "report this to its author"),
]


@pytest.mark.parametrize(("source", "advice"), FAILURES)
def test_advice_when_the_entry_point_fails(cli, source, advice):
    install("shaky", source)
    message = cli("run", "--generator", "shaky", fails=True).stderr
    assert advice in message
    assert ("Reinstall" in message) == (advice == "Reinstall")


@pytest.mark.parametrize(("source", "advice"), FAILURES)
def test_advice_when_the_heavy_code_fails(monkeypatch, source, advice):
    Path("heavy_code.py").write_text(source)
    monkeypatch.syspath_prepend(Path.cwd())
    spec = Generator("shaky", "", model="heavy_code:Model")
    with pytest.raises(UserError, match=advice) as failure:
        spec.load(spec.model)
    assert ("Reinstall" in str(failure.value)) == (advice == "Reinstall")
