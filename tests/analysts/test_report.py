from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from nextstay.analysts.map import draw_map

from nextstay.analysts.report import write_report
from tests.support.browser import open_page

HOSTILE = '<script>document.title = "ran"</script><img src="x">'


@pytest.fixture
def report(night, tmp_path):
    """The report of a second night, in which every hotel has a hostile name."""
    site = night.copy(tmp_path)
    (path,) = site.tables.files("hotels")
    hotels = pq.ParquetFile(path).read()
    pq.write_table(hotels.set_column(hotels.column_names.index("name"), "name", pa.repeat(HOSTILE, len(hotels))), path)
    run = site.run.model_copy(update={"run_id": "second", "as_of": site.run.as_of + timedelta(1)})
    run.list_metrics.turnover = 0.25
    site.warehouse.publish(run, keep_runs=7)
    return write_report(site.warehouse, run)


def test_night_writes_its_own_report(night):
    page = (night.warehouse.area("reports") / night.run.run_id / "report.html").read_text()
    assert "own_history" in page and "There is no earlier night" in page


def test_report_compares_with_last_night_and_keeps_names_as_text(report):
    page = report.read_text()
    assert "25% of listed hotels are new to their list" in page
    assert "<script" not in page and "&lt;script&gt;" in page


def test_map_puts_north_east_at_the_top_right(bench):
    bench.put(
        "hotels", [{"name": "SW", "latitude": -5, "longitude": 0}, {"name": "NE", "latitude": 5, "longitude": 20}]
    )
    drawn = draw_map(bench.tables)
    (_, west, south), (_, east, north) = drawn.hotels
    assert 0 < west < east < drawn.width and 0 < north < south < drawn.height
    assert east - west == pytest.approx(2 * (south - north), abs=0.3)


@pytest.mark.slow
def test_report_needs_no_network_and_runs_no_script_in_chromium(report):
    page = open_page(report)
    assert not (page.console or page.find("script") or page.find("img"))
    assert HOSTILE in page.text and len(page.find("circle")) > 100 and page.find("path")
