"""The manual is current, and its commands and examples run."""

import re
import runpy

import pytest
import yaml
from checks import ROOT

from bfsdfs_planner import Settings
from bfsdfs_planner.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_is_current():
    page = (ROOT / "docs" / "reference.md").read_text()
    assert all(f"| `{name}` |" in page for name in Settings.declared())
    assert runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["filled"](page) == page, (
        "run `make docs`"
    )


def test_the_parameter_file_holds_every_default():
    given = yaml.safe_load((ROOT / "config" / "planner.yaml").read_text())["/**"]["ros__parameters"]
    assert Settings(**{name: given[name] for name in Settings.declared()}) == Settings()


def test_every_command_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = runpy.run_path(str(ROOT / "docs" / "make_pictures.py"))["commands"]()
    assert len(commands) > 10
    for arguments in commands:
        assert main(arguments) == 0, arguments


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text()
    assert all((page.parent / link).exists() for link in re.findall(r"\]\((?!http)([^)#]+)", text))
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.S)), {})
