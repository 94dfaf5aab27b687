"""Rankers kept beside the runs, filed by what they were trained for and by the first day that they have not seen."""

from datetime import date
from pathlib import Path
from typing import Literal

from nextstay.warehouse.files import replacing
from nextstay.warehouse.store import Warehouse


def file_ranker(
    warehouse: Warehouse, purpose: str, as_of: date, origin: Literal["night", "tuning"], arrays: bytes
) -> None:
    with replacing(warehouse.area("rankers") / purpose / f"{as_of}.{origin}.npz") as temporary:
        temporary.write_bytes(arrays)


def find_ranker(warehouse: Warehouse, purpose: str, as_of: date, max_age_days: int) -> tuple[date, bytes] | None:
    """The newest ranker that saw nothing from ``as_of`` on, and the date that it is filed under.

    A night that is run again does not find its own: the rerun may be there to mend the input that it learnt from.
    Nor is one used that learnt from a night which was rolled back, and not run again.
    """
    distrusted = {run.as_of for run in warehouse.runs() if run.is_rolled_back}
    distrusted -= {run.as_of for run in warehouse.published_runs()}
    for path in sorted((warehouse.area("rankers") / purpose).glob("*.npz"), reverse=True):
        if _filed_on(path) in distrusted:
            continue
        if 0 <= (as_of - _filed_on(path)).days <= max_age_days and path.name != f"{as_of}.night.npz":
            return _filed_on(path), path.read_bytes()
    return None


def tuned_rankers(warehouse: Warehouse, until: date) -> list[tuple[str, int]]:
    """Changes whenever tuning files a ranker that a run of this date could use."""
    paths = sorted(warehouse.area("rankers").glob("*/*.tuning.npz"))
    return [(path.name, path.stat().st_mtime_ns) for path in paths if _filed_on(path) <= until]


def _filed_on(path: Path) -> date:
    return date.fromisoformat(path.name.partition(".")[0])
