"""Commands about the input files."""

import logging

import typer

from nextstay.cli.options import AsOf, ConfigFile, InputDir, require_input, today

app = typer.Typer()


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
