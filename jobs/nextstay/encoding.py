"""Decoding any of the user's text files: tables, settings and campaigns."""

import codecs
import io
import json
from pathlib import Path
from typing import Any


def as_text(file: Any, encoding: str | None = None) -> io.TextIOWrapper:
    """``encoding`` is for a file that does not show its own, as a byte-order mark does. The default is UTF-8."""
    # Nothing in this function is particular to JSON. It answers utf-8 when the first bytes show nothing.
    shown = json.detect_encoding(file.peek(4))
    return io.TextIOWrapper(file, codecs.lookup(encoding if encoding and shown == "utf-8" else shown).name)


def open_text(path: Path) -> io.TextIOWrapper:
    return as_text(path.open("rb"))
