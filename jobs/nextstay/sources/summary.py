"""What reading a table has shown. Each task makes a summary, and they add up in any order."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from nextstay.sources.parsing.formats import Clues

AFTER_AS_OF, DUPLICATE, ERASED, DELETED, MERGED_ROOM = "after_as_of", "duplicate", "erased", "deleted", "merged_room"
NO_MEMBER = "no_member"
NOT_FAULTS = (AFTER_AS_OF, DUPLICATE, ERASED, DELETED, MERGED_ROOM, NO_MEMBER)  # These count towards no limit.
WRONG_FIELD_COUNT, SWAPPED, SHARED_ID = "wrong_field_count", "swapped_coordinates", "id_of_another_booking"
UNKNOWN_HOTEL, UNKNOWN_STATUS, UNKNOWN_ZONE = "unknown_hotel", "unknown_status", "unknown_time_zone"
ADDRESS_AS_MEMBER_ID, TOO_LONG = "address_as_member_id", "too_long_"
LATER_TIMES = ("times", "later")  # The tally of times that the run must not know of yet.


@dataclass(frozen=True)
class Finding:
    """Rows with one fault, and one of them as an example."""

    code: str
    rows: int
    file: str
    cells: str  # As JSON.

    def __str__(self) -> str:
        values = [value for name, value in json.loads(self.cells).items() if self.code.endswith(f"_{name}")]
        example = f", such as {values[0][:40]!r}" if values else ""
        return f"{self.rows:,} {self.code} (in {self.file}{example})"


class Findings(dict[str, Finding]):
    def add(self, finding: Finding) -> None:
        if same := self.get(finding.code):
            example = min((each.file, each.cells) for each in (same, finding))
            finding = Finding(finding.code, same.rows + finding.rows, *example)
        self[finding.code] = finding

    def by_size(self) -> list[Finding]:
        return sorted(self.values(), key=lambda finding: (-finding.rows, finding.code))


@dataclass
class Summary:
    read: int = 0
    used: int = 0
    clues: Clues = field(default_factory=Clues)
    rejects: Findings = field(default_factory=Findings)
    notes: Findings = field(default_factory=Findings)  # Faults of rows that are used.
    # Rows by (kind, value), such as ("currency", "EUR").
    tallies: Counter[tuple[str, str]] = field(default_factory=Counter)
    sampled_members: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    badly_cut: set[str] = field(default_factory=set)  # Files that must be read again in one piece.
    parsed_files: set[str] = field(default_factory=set)  # In which the rows are kept for later nights.

    @classmethod
    def total(cls, summaries: Iterable[Self]) -> Self:
        total = cls()
        for each in summaries:
            total.read += each.read
            total.used += each.used
            for clue, example in each.clues.items():
                total.clues.add(clue, example)
            for findings, more in ((total.rejects, each.rejects), (total.notes, each.notes)):
                for finding in more.values():
                    findings.add(finding)
            total.tallies.update(each.tallies)
            total.sampled_members += each.sampled_members
            total.errors += each.errors
            total.badly_cut |= each.badly_cut
            total.parsed_files |= each.parsed_files
        return total

    def tally(self, kind: str, values: pa.Array | pa.ChunkedArray) -> None:
        self.tallies.update({(kind, row["values"]): row["counts"] for row in pc.value_counts(values).to_pylist()})

    def tallied(self, kind: str) -> dict[str, int]:
        """The values of one kind with their counts, the commonest first."""
        found = [(value, count) for (its_kind, value), count in self.tallies.items() if its_kind == kind and count]
        return dict(sorted(found, key=lambda pair: (-pair[1], pair[0])))

    def count_rejects(self, rejects: pa.Table) -> None:
        for code in pc.unique(rejects["_reason"]).to_pylist():
            rows = rejects.filter(pc.equal(rejects["_reason"], code))
            files = rows["_file"].cast(pa.string())
            cells = pc.min(rows["_cells"].filter(pc.equal(files, pc.min(files)))).as_py()
            self.rejects.add(Finding(code, len(rows), pc.min(files).as_py(), cells or "{}"))
            if code == UNKNOWN_STATUS:
                self.tally(code, rows["status"].cast(pa.string()).fill_null(""))
