"""The step that draws the region grid, and puts hotels and check-ins on it."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from pyspark.sql import DataFrame

from nextstay.methods.regions.atlas import outlines, region_names
from nextstay.methods.regions.grid import Grid, make_grid, point_codes
from nextstay.methods.regions.ids import region_ids
from nextstay.night.job import Job, run_sql
from nextstay.scoring.context.regions import load_grid


def build_regions(job: Job) -> None:
    is_placed = pc.field("latitude").is_valid() & pc.field("longitude").is_valid()
    hotels = job.tables.arrow("hotels", ["hotel_id", "latitude", "longitude", "city"], is_placed).sort_by("hotel_id")
    if not len(hotels):
        job.skip("region grid", "hotel coordinates")
        return
    grid = _write_grid(job, hotels)
    if job.tables.rows("checkins"):
        job.write("visitor_regions", _visitor_regions(job, grid))
    else:
        job.skip("regions", "check-ins")


def _write_grid(job: Job, hotels: pa.Table) -> Grid:
    latitude, longitude = hotels["latitude"].to_numpy(), hotels["longitude"].to_numpy()
    grid = make_grid(latitude, longitude, job.settings.regions.levels, job.settings.regions.max_hotels)
    codes, previous = point_codes(latitude, longitude), job.previous
    ids = pa.array(region_ids(grid, codes, load_grid(previous) if previous else None))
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


def _visitor_regions(job: Job, grid: Grid) -> DataFrame:
    points = run_sql(job.spark, "regions/checkin_points", {"checkins": job.read("checkins")})
    located = points.mapInArrow(partial(_locate, grid), "visitor_key long, day int, region_index int")
    return run_sql(job.spark, "regions/visitor_regions", {"located": located})


def _locate(grid: Grid, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for points in batches:
        region = grid.locate(points["latitude"].to_numpy(), points["longitude"].to_numpy())
        yield points.select(["visitor_key", "day"]).append_column("region_index", pa.array(region))
