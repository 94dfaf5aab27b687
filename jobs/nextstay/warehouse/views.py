"""The SQL of a view for each table, in plain DuckDB with nothing of ours: overlays and the ledger are applied."""

from nextstay.contracts import contracts
from nextstay.warehouse import email_events, ledger, optouts
from nextstay.warehouse.manifest import Manifest
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.tables import Piece, parquet_source, select_no_rows, stored_contract, stored_types


def table_pieces(warehouse: Warehouse, run: Manifest) -> dict[str, list[Piece]]:
    """Every table of this release. One that the run lacks, as an earlier release's run may, has no pieces."""
    tables = warehouse.tables(run)
    # The suppressions are an input that is stored as opt-outs, so an empty view of them would mislead.
    pieces: dict[str, list[Piece]] = {name: [] for name in contracts() if name != "suppressions"}
    pieces |= {name: tables.pieces(name) for name in pieces if name in tables.records}
    beside_runs = ledger.files(warehouse) | {"optouts": optouts.files(warehouse)}
    beside_runs[email_events.TABLE] = list(map(str, email_events.files(warehouse)))
    return pieces | {name: [Piece(files)] for name, files in beside_runs.items() if files}


def select(table: str, pieces: list[Piece]) -> str:
    """The query has the contract's columns and the kept ones. One that the files lack is null."""
    columns = stored_types(stored_contract(table, pieces))
    parts = [select_no_rows(columns)]
    for piece in pieces:
        # Each send has the columns of the release that exported it. Otherwise DuckDB goes by the first file alone.
        rows = f"({piece.query})" if piece.query else parquet_source(piece.files, by_name=table in ledger.PER_SEND)
        parts.append(f"SELECT * FROM {rows} AS stored{piece.without_hidden}")
    names = ", ".join(f'"{name}"' for name in columns)
    return f"SELECT {names} FROM ({' UNION ALL BY NAME '.join(parts)})"
