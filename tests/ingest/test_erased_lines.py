import pytest

from nextstay.settings import Settings
from nextstay.steps.ingest.step import ingest

GOOD = "".join(f"x,m{n},b{n},h,2026-05-31\n" for n in range(60))


@pytest.mark.parametrize(
    "line",
    [
        "Smith, Ann,gone,theirs,h,2026-05-30",  # The id slips into another column,
        "Smith,theirs,a,b,c,d,gone",  # or beyond the last,
        "gone,theirs,h,2026-05-30",  # or into one that is ignored.
        "x,gone;theirs;h;2026-05-30",
        "x,theirs,gone,h,2027-01-01,x",
        "x,theirs,h,2026-05-30,gone",
    ],
)
def test_broken_line_of_an_erased_member_is_neither_stored_nor_quoted(bench, tmp_path, line):
    header = "name,member_id,booking_id,hotel_id,booked_at\n"
    for table, text in {"bookings": f"{header}{GOOD}{line}\nx,other\n", "hotels": "hotel_id,name\nh,Ritz\n"}.items():
        (path := tmp_path / f"{table}.csv").write_text(text)
        bench.run.inputs[table] = [str(path)]
    bench.warehouse.add_erasures(["gone"])
    record = bench.step("ingest", ingest, Settings())

    assert sorted(bench.tables.arrow("rejected_rows")["row_values"].to_pylist()) == ['{"member_id":"other"}', "{}"]
    assert record.warnings
    assert not any(word in str(record.warnings) for word in ("gone", "theirs"))
