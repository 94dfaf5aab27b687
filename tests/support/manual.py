"""The examples in the manual's pages, as a reader would type them.

A `nextstay` command counts wherever it stands: in a code block, or between backticks. So does a block of TOML, SQL or
Python. Other programs (make, pip, airflow, the benchmarks) install things or take hours, and are left alone.

These examples are parsed but not run:

- a command's bare name in a sentence, such as `nextstay run`;
- a block that simulates more members than the demo, since it repeats a measurement that takes minutes;
- a block under a comment that gives the reason: <!-- not run: it needs trivago's log. -->
"""

import re
import shlex
from dataclasses import dataclass, field
from datetime import timedelta

from typer.main import get_command

from nextstay.cli import app
from tests.support.environments import CHECKOUT
from tests.support.warehouses import AS_OF

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
DEMO_MEMBERS = 2000

# By option or argument: what stands in for a placeholder (DIR, FILE.toml, my-files), and for a required one that the
# page leaves out.
STAND_INS = {
    "--input": "demo/input",
    "--warehouse": "demo/warehouse",
    "--out": "demo/outbox",
    "--config": "loopback.toml",
    "--html": "mock.html",
    "--template": "template.html",
    "--as-of": str(AS_OF - timedelta(90)),
    "--send-date": str(AS_OF),
    "--import": "saved.json",
    "--take-down": "s00000",
    "file": "examples/campaigns/hotels.toml",
    "folder": "examples/campaigns",
    "files": "demo/input/suppressions.csv",
    "member_ids": "M00000003",
}

_PLACEHOLDER = re.compile(r"[A-Z_]+(\.toml|\.\.\.)?|my-\w+")
_PROGRAM = re.compile(r"(\.venv/bin/)?nextstay ")
_CODE = re.compile(
    r"(?:<!-- not run: (?P<reason>[^\n]+) -->\s*)?^ *```(?P<language>\w*)\n(?P<block>.*?)^ *```|`(?P<inline>[^`]+)`",
    re.MULTILINE | re.DOTALL,
)


@dataclass
class Example:
    language: str  # "nextstay" for a command.
    text: str
    names: list[str] = field(default_factory=list)  # A command's, such as campaign export.
    arguments: list[str] = field(default_factory=list)
    why_not_run: str | None = None
    save_as: str | None = None  # After "Save this as `gold.toml`".


def examples(text):
    """In the order of the page."""
    save_as = None
    for code in _CODE.finditer(text):
        if inline := code["inline"]:
            if text[: code.start()].lower().endswith("save this as "):
                save_as = inline
            elif _PROGRAM.match(inline := " ".join(inline.split())):
                yield _command(inline, is_in_sentence=True)
        elif code["language"] in ("toml", "sql", "python"):
            yield Example(code["language"], code["block"], why_not_run=code["reason"], save_as=save_as)
            save_as = None
        else:
            is_large = any(int(count) > DEMO_MEMBERS for count in re.findall(r"--members (\d+)", code["block"]))
            reason = code["reason"] or ("it simulates more members than the demo" if is_large else None)
            lines = map(str.strip, code["block"].replace("\\\n", " ").splitlines())
            yield from (_command(line, reason) for line in lines if _PROGRAM.match(line))


def find_command(words):
    """The command or group that the first words name, and those words."""
    command, names = get_command(app), []
    while hasattr(command, "commands") and len(names) < len(words) and not words[len(names)].startswith("-"):
        names.append(words[len(names)])
        assert names[-1] in command.commands, f"there is no command `nextstay {' '.join(names)}`"
        command = command.commands[names[-1]]
    return command, names


def _command(text, why_not_run=None, is_in_sentence=False):
    # [Optional parts] are typed too, and a redirection is the shell's business.
    typed = re.sub(r"\[(--[^\]]*)\]", r"\1", text.removesuffix("…"))
    words = shlex.split(re.sub(r" > \S+$", "", typed), comments=True)[1:]
    command, names = find_command(words)
    if is_in_sentence and words == names:
        return Example("name", text, names, why_not_run="it is only named")
    return Example("nextstay", text, names, _completed(command, words[len(names) :], names == ["crawl"]), why_not_run)


def _completed(command, words, is_crawl):
    options = {name: option for option in command.params for name in option.opts if name.startswith("-")}
    positionals = [argument.name for argument in command.params if not argument.opts[0].startswith("-")]
    completed, given, waiting = [], set(), None
    for word in words:
        if word.startswith("--"):
            given.add(word.partition("=")[0])
            waiting = word if word in options and not options[word].is_flag else None
        else:
            key, waiting = waiting or (positionals.pop(0) if positionals else None), None
            if _PLACEHOLDER.fullmatch(word):
                assert key in STAND_INS, f"say in STAND_INS what to type for {key} {word}"
                word = STAND_INS[key]
        completed.append(word)
    missing = [name for name, option in options.items() if option.required and name not in given]
    # The last --config wins, so whatever the page says, a crawl knows only the test's own servers.
    for name in missing + ["--input", "--config"] * is_crawl:
        completed += [name, STAND_INS[name]]
    return completed
