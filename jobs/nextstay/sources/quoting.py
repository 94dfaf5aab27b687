"""Putting text into DuckDB's SQL, so that it stays text."""

import re
from collections.abc import Iterable

from nextstay.storage import Location


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\x00", "' || chr(0) || '") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def path_list(paths: Iterable[Location | str]) -> str:
    """DuckDB takes every path for a pattern, so its wildcards are bracketed."""
    return "[" + ", ".join(literal(re.sub(r"([*?\[])", r"[\1]", str(path))) for path in paths) + "]"
