"""Keeping the validated rows of a table's files between nights, so that only new and changed files are parsed.

A split's rows are stored under a hash of all that they were made from: its files' content, the code, the settings, the
hotels and the erasures. So a stored file is never out of date; it is only no longer asked for, and is then deleted.
"""

import hashlib
import io
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from typing import Self
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from nextstay.sources.parsing.formats import Clues
from nextstay.sources.splits import Split
from nextstay.sources.summary import LATER_TIMES, Finding, Findings, Summary
from nextstay.sources.validate import Context
from nextstay.storage import Location, find
from nextstay.storage.files import content_digest, replacing
from nextstay.storage.ipc import packed, unpacked

# Beside the batches, which are numbered, a stored file has this entry.
ABOUT = "about.json"


@dataclass(frozen=True)
class ParsedFiles:
    folder: Location
    reading: str  # A hash of how the rows are read.
    known_until: datetime

    @classmethod
    def of(cls, folder: Location, context: Context, code_version: str) -> Self:
        hotels = context.hotels and [context.hotels.places.to_pydict(), context.hotels.aliases.to_pydict()]
        # Merges are followed after a row is stored. Of the date, only the year counts: it places two-digit years.
        plain = replace(context, hotels=None, merges=None, as_of=context.as_of.replace(month=1, day=1))
        plain = replace(plain, known_until=datetime.min)
        erased_profiles = sorted(context.merges.erased) if context.merges else []
        return cls(folder, _hash([code_version, repr(plain), hotels, erased_profiles]), context.known_until)

    def rows(self, split: Split, validated: Iterator[pa.Table], summary: Summary) -> Iterator[pa.Table]:
        """The split's stored rows, or else ``validated``, which is lazy. Either way they fill the empty ``summary``."""
        if not (path := self._path(split)):
            yield from validated
            return
        summary.parsed_files.add(path.name)
        if stored := self._open(path):
            _restore(summary, json.loads(stored.read(ABOUT)))
            yield from (unpacked(stored.read(name)) for name in stored.namelist() if name != ABOUT)
            return
        with replacing(path) as draft, ZipFile(draft, "w") as archive:
            for number, rows in enumerate(validated):
                archive.writestr(str(number), packed(rows, "lz4"))
                yield rows
            # Without this entry nobody takes the rows, which may be of a file that was being replaced.
            if self._path(split) == path:
                archive.writestr(ABOUT, json.dumps(_about(summary) | {"known_until": self.known_until.isoformat()}))

    def _path(self, split: Split) -> Location | None:
        """None for rows that are not simply those of some files. The reader says what is wrong with a file."""
        with suppress(OSError):
            if origins := [(content_digest(file), how) for file, how in split.origins]:
                return self.folder / f"{_hash([self.reading, origins])}.zip"
        return None

    def _open(self, path: Location) -> ZipFile | None:
        """The stored rows, unless they are missing, damaged, or would be read otherwise at tonight's time."""
        with suppress(OSError, KeyError, BadZipFile):
            stored = ZipFile(io.BytesIO(path.read_bytes()))
            about = json.loads(stored.read(ABOUT))
            then = datetime.fromisoformat(about["known_until"])
            is_same_view = self.known_until == then or (self.known_until > then and not about["has_later_times"])
            return stored if is_same_view and not stored.testzip() else None
        return None


def delete_unused(folder: Location, used: set[str]) -> None:
    for path in find(folder, "*.zip"):
        if path.name not in used:
            path.unlink(missing_ok=True)


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def _about(summary: Summary) -> dict[str, object]:
    """What validating rows adds to a summary."""
    return {
        "read": summary.read,
        "clues": summary.clues,
        "notes": list(map(astuple, summary.notes.values())),
        "tallies": list(summary.tallies.items()),
        "has_later_times": bool(summary.tallies[LATER_TIMES]),
    }


def _restore(summary: Summary, about: dict) -> None:
    summary.read, summary.clues = about["read"], Clues(about["clues"])
    summary.notes = Findings({note[0]: Finding(*note) for note in about["notes"]})
    summary.tallies = Counter({tuple(key): count for key, count in about["tallies"]})
