"""Putting text into Spark SQL, so that it stays text."""

import re
from collections.abc import Iterable


def literal(text: str) -> str:
    # A dollar sign is escaped because Spark substitutes ${...} even inside a literal.
    return "'" + re.sub(r"['\\$\x00-\x1f]", lambda found: f"\\u{ord(found[0]):04x}", text) + "'"


def literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def replaced(text: str, pattern: str, replacement: str) -> str:
    return f"regexp_replace({text}, {literal(pattern)}, {literal(replacement)})"


def matches(text: str, pattern: str) -> str:
    return f"({text} RLIKE {literal(pattern)})"
