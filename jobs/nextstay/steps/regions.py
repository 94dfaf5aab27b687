"""The step that draws the region grid, and puts hotels and check-ins on it."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from nextstay.methods.models.data import UNKNOWN
from nextstay.methods.regions.atlas import outlines, region_names
from nextstay.methods.regions.grid import Grid, make_grid, point_codes
from nextstay.methods.regions.ids import region_ids
from nextstay.night.job import Job
from nextstay.resources import read_sql
from nextstay.scoring.arrays import sampling_keys
from nextstay.scoring.context.regions import load_grid
from nextstay.storage import Location
from nextstay.storage.files import delete_folder
from nextstay.storage.parquet import open_parquet
from nextstay.warehouse.tables import ROWS_PER_GROUP, WrittenPart, connect, write_part

GROUPS_PER_TASK = 8  # Of the check-ins' files: about a million rows.


def build_regions(job: Job) -> None:
    is_placed = pc.field("latitude").is_valid() & pc.field("longitude").is_valid()
    hotels = job.tables.arrow("hotels", ["hotel_id", "latitude", "longitude", "city"], is_placed).sort_by("hotel_id")
    if not len(hotels):
        job.skip("region grid", "hotel coordinates")
        return
    grid = _write_grid(job, hotels)
    if job.tables.rows("checkins"):
        _write_visitor_regions(job, grid)
    else:
        job.skip("regions", "check-ins")


def _write_grid(job: Job, hotels: pa.Table) -> Grid:
    latitude, longitude = hotels["latitude"].to_numpy(), hotels["longitude"].to_numpy()
    grid = make_grid(latitude, longitude, job.settings.regions.levels, job.settings.regions.max_hotels)
    codes = point_codes(latitude, longitude)
    ids = pa.array(region_ids(grid, codes, load_grid(job.previous)))
    hotel_region, shapes = grid.region_of(codes), outlines(grid)
    regions = {
        "grid_region_id": ids,
        "region_index": np.arange(grid.region_count),
        "name": region_names(grid, shapes, hotel_region, hotels["city"].to_pylist()),
        "level": grid.level[grid.first_cell],
        "hotel_count": np.bincount(hotel_region, minlength=grid.region_count),
        "geometry": shapely.to_wkt(shapes, rounding_precision=-1),
    }
    job.write("grid_regions", pa.table(regions))
    job.write("grid_cells", pa.table({"first_code": grid.first_code, "level": grid.level, "region_index": grid.region}))
    job.write("hotel_grid_regions", hotels.append_column("grid_region_id", ids.take(hotel_region)))
    return grid


def _write_visitor_regions(job: Job, grid: Grid) -> None:
    """Tasks place the check-ins and reduce them to pairs of a visitor and a region. DuckDB merges their files."""
    groups = {file: range(open_parquet(file).num_row_groups) for file in job.tables.files("checkins")}
    tasks = [
        (file, list(own[start : start + GROUPS_PER_TASK]))
        for file, own in groups.items()
        for start in own[::GROUPS_PER_TASK]
    ]
    scratch = job.folder / "located"
    parts = job.map(partial(_locate, grid, scratch), list(enumerate(tasks)))
    with connect() as connection:
        located = job.tables.with_records({"visitor_regions": job.tables.record_of(parts)})
        located.relation(connection, "visitor_regions").create_view("located")
        job.write_sorted("visitor_regions", connection.sql(read_sql("regions/visitor_regions")), ROWS_PER_GROUP)
    delete_folder(scratch)


def _locate(grid: Grid, folder: Location, task: tuple[int, tuple[str, list[int]]]) -> WrittenPart:
    number, (file, groups) = task
    checkins = open_parquet(file).read_row_groups(groups)
    located = {
        "visitor_key": sampling_keys(checkins["visitor_id"]),
        "region_index": grid.locate(checkins["latitude"].to_numpy(), checkins["longitude"].to_numpy()),
        "day": checkins["checked_in_at"].cast(pa.date32()).cast(pa.int32()).fill_null(UNKNOWN),
    }
    pairs = pa.table(located).group_by(["visitor_key", "region_index"]).aggregate([("day", "min")])
    return write_part(folder, "visitor_regions", number, pairs.rename_columns({"day_min": "first_day"}))
