"""Opening any of the user's text files: tables, settings and campaigns."""

import codecs
import gzip
import io
import json
from pathlib import Path
from typing import Any


def open_bytes(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def open_text(path: Path, encoding: str | None = None) -> io.TextIOWrapper:
    """``encoding`` is for a file that does not show its own, as a byte-order mark does. The default is UTF-8."""
    file = open_bytes(path)
    # Nothing in this function is particular to JSON. It answers utf-8 when the first bytes show nothing.
    shown = json.detect_encoding(file.peek(4))
    return io.TextIOWrapper(file, codecs.lookup(encoding if encoding and shown == "utf-8" else shown).name)
