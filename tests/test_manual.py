"""The manual's links lead somewhere, and its examples run."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from typer.main import get_command

from nextstay.cli import app
from tests.support.environments import CHECKOUT
from tests.support.nights import nextstay

PAGES = sorted([CHECKOUT / "README.md", *(CHECKOUT / "docs").rglob("*.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, r"\w*") for line in block.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if re.match(r"(\.venv/bin/)?nextstay ", line)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_commands_have_their_options(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
    for words in commands(page):
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {option for parameter in command.params for option in parameter.opts}
        assert set(re.findall(r"(?<![\w-])--[a-z-]+", " ".join(words))) <= known


@pytest.mark.slow
@pytest.mark.parametrize("name", ["analysts.md", "operations.md"])
def test_page_can_be_followed_after_the_demo(night, tmp_path, name):
    shutil.copytree(night.input, tmp_path / "demo" / "input")
    night.copy(tmp_path / "demo")
    page = CHECKOUT / "docs" / name
    for words in commands(page):
        # The tests' simulated group has a fixed date, where the demo's is today.
        result = nextstay(*words, *(["--as-of", night.run.as_of] if words[0] == "run" else []), cwd=tmp_path)
        assert result.returncode == 0, (words, result.stderr[-2000:])
    for code in blocks(page, "python"):
        loopback = "import os; os.environ['SPARK_LOCAL_IP'] = '127.0.0.1'\n"
        subprocess.run([sys.executable, "-c", loopback + code], cwd=tmp_path, check=True, capture_output=True)
