"""The interactive SQL prompt."""

import readline  # noqa: F401  Gives input() editing and history.
import sys

import duckdb

from nextstay.analysts.output import Format, print_rows
from nextstay.analysts.session import run_query
from nextstay.errors import NextstayError


def prompt(connection: duckdb.DuckDBPyConnection, style: Format, parameters: dict[str, str]) -> bool:
    """Answer statements until the input ends. Returns whether all of them succeeded."""
    is_person = sys.stdin.isatty()
    if is_person:
        print("End a statement with a semicolon. SHOW TABLES; lists the tables, and Ctrl-D leaves.", file=sys.stderr)
    statement, succeeded, has_ended = "", True, False
    while not has_ended:
        try:
            statement += input(("     ...> " if statement.strip() else "nextstay> ") if is_person else "") + "\n"
        except EOFError:
            has_ended = True
        except KeyboardInterrupt:
            statement = ""
            print(file=sys.stderr)
        if statement.strip().rstrip(";").lower() in ("exit", "quit"):
            break
        if statement.rstrip().endswith(";") or (has_ended and statement.strip()):
            try:
                print_rows(run_query(connection, statement, parameters), style)
            except (duckdb.Error, NextstayError, OSError, KeyboardInterrupt) as error:
                print(f"Error: {error}", file=sys.stderr)
                succeeded = False
            statement = ""
    return succeeded or is_person
