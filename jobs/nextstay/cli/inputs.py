"""Commands about the input files."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from nextstay.cli.options import AsOf, ConfigFile, InputDir, require_input, today
from nextstay.errors import NextstayError

app = typer.Typer()


@app.command()
def init(
    input_dir: InputDir,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A new file to write. Default: print it.")] = None,
    encoding: Annotated[str, typer.Option(help="Of text files without a byte-order mark.")] = "utf-8",
) -> None:
    """Draft the settings from your own files: tables, columns and statuses. What is uncertain is marked CHECK."""
    from nextstay.operations.init.draft import MARK, draft_settings
    from nextstay.settings.base import validate
    from nextstay.settings.inputs import InputSettings
    from nextstay.storage.files import write_text

    if out and out.exists():
        raise NextstayError(f"{out} exists already, and is left as it is. Name a new file.")
    draft = draft_settings(input_dir, validate(InputSettings, {"encoding": encoding}, "Options").encoding)
    if not out:
        print(draft, end="")
        return
    write_text(out, draft)
    print(f"Wrote {out}, with {draft.count(MARK)} line(s) marked CHECK. Pass it to `nextstay check` as --config.")


@app.command()
def check(input_dir: InputDir = None, as_of: AsOf = None, config: ConfigFile = None) -> None:
    """Report all that is wrong with an input folder, without running the night. Fails if a run or an export would."""
    from nextstay.operations.check import check_folder
    from nextstay.settings import load_settings

    # The warnings are this command's result, so the log need not repeat them.
    logging.getLogger("nextstay.night.job").setLevel(logging.ERROR)
    settings = load_settings(config).embedded()
    require_input(input_dir, settings)
    checkup = check_folder(input_dir, as_of or today(), settings)
    for table, counts in checkup.counts.items():
        rejects = "".join(f", {count:,} {reason}" for reason, count in counts.rejected_by_reason.items())
        print(f"{table}: {counts.read:,} rows read, {counts.used:,} used{rejects}")
    for warning in checkup.warnings:
        print(f"Warning: {warning}")
    for problem in checkup.problems:
        print(f"Problem: {problem}")
    print(f"{len(checkup.problems)} problem(s), {len(checkup.warnings)} warning(s).")
    if checkup.problems:
        raise typer.Exit(1)
