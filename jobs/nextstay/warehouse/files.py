"""Writing a file so that a reader sees all of it or none of it."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside ``path``, which takes its place if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex}.draft")
    try:
        yield temporary
        with temporary.open("rb") as written:
            os.fsync(written.fileno())
        temporary.chmod(
            temporary.stat().st_mode & ~stat.S_IRWXO
        )  # A cluster's executors do not have the command's umask.
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def delete_temporary_files(folder: Path) -> None:
    """Remove what killed writers left behind. Call it only when nobody is writing to the folder."""
    for temporary in folder.rglob(".*.draft"):
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
