"""Remembering suppressions files. One that goes missing would put everyone in it back on the lists."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from nextstay.errors import NextstayError
from nextstay.sources.locate import FORMATS
from nextstay.warehouse import ledger
from nextstay.warehouse.manifest import Manifest
from nextstay.warehouse.store import Warehouse

TABLE = "ledger_suppression_files"


def require_all(warehouse: Warehouse, input_dir: Path, present: list[Path]) -> None:
    names = {_name(path, input_dir) for path in present}
    if gone := [name for name, row in _known(warehouse).items() if _is_required(row) and name not in names]:
        more = f" (and {len(gone) - 1:,} more)" if gone[1:] else ""
        raise NextstayError(
            f"The suppressions file {gone[0]}{more} was seen before and is no longer in {input_dir}. Put it back. If "
            f"its rows now stand in another file, run `nextstay campaign retire {gone[0]}` on this warehouse."
        )


def require_rows(warehouse: Warehouse, input_dir: Path, empty: Iterable[Path]) -> None:
    """A query that failed upstream leaves a header and nothing else, which is as bad as no file."""
    known = _known(warehouse)
    for path in empty:
        if known.get(name := _name(path, input_dir), {}).get("had_rows"):
            raise NextstayError(
                f"{path} had suppressions at an earlier export and has none now. Export it again. If it is meant to be "
                f"empty, run `nextstay campaign retire {name}` on this warehouse."
            )


def remember(warehouse: Warehouse, input_dir: Path, present: Iterable[Path], filled: Iterable[Path] = ()) -> None:
    """Store these files, and those of the kept runs, which retention will drop. The caller holds the ledger's lock."""
    known = _known(warehouse)
    _see(known, (_name(path, input_dir) for path in present), ledger.now())
    for name in known.keys() & {_name(path, input_dir) for path in filled}:
        known[name]["had_rows"] = True
    if known:
        ledger.write(warehouse, TABLE, list(known.values()))


def remember_run(warehouse: Warehouse, run: Manifest) -> None:
    """For the night: a file that it saw stays required after the run has expired."""
    if run.inputs.get("suppressions"):
        with warehouse.lock("ledger"):
            remember(warehouse, Path(run.input_dir), map(Path, run.inputs["suppressions"]))


def retire(warehouse: Warehouse, files: list[str]) -> list[str]:
    """Stop requiring these files, or those in these folders, until they are seen again. Returns their names."""
    with warehouse.lock("ledger"):
        known = _known(warehouse)
        required = [name for name, row in known.items() if _is_required(row)]
        retired = []
        for file in files:
            found = [name for name in required if Path(name).is_relative_to(_without_ending(Path(file)))]
            if not found:
                raise NextstayError(f"{file} is not a required file. Those are: {', '.join(required[:20]) or 'none'}.")
            retired += found
        for name in retired:
            known[name] |= {"retired_at": ledger.now(), "had_rows": False}
        ledger.write(warehouse, TABLE, list(known.values()))
    return retired


def _known(warehouse: Warehouse) -> dict[str, dict[str, Any]]:
    known = {row["file"]: row for row in ledger.read(warehouse, TABLE).to_pylist()}
    for run in warehouse.runs():
        names = (_name(Path(path), Path(run.input_dir)) for path in run.inputs.get("suppressions", []))
        _see(known, names, run.started_at.replace(tzinfo=None))
    return dict(sorted(known.items()))


def _see(known: dict[str, dict[str, Any]], names: Iterable[str], when: datetime) -> None:
    for name in names:
        row = known.setdefault(name, {"file": name, "seen_at": when, "retired_at": None})
        row["seen_at"] = max(row["seen_at"], when)


def _is_required(row: dict[str, Any]) -> bool:
    return row["retired_at"] is None or row["seen_at"] > row["retired_at"]


def _name(path: Path, input_dir: Path) -> str:
    """The same for a file in another input folder, or saved in another format."""
    folder = input_dir.resolve()
    return _without_ending(path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def _without_ending(path: Path) -> Path:
    while path.suffix.lower() in (".gz", *FORMATS):
        path = path.with_suffix("")
    return path
