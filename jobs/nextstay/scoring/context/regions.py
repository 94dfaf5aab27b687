"""Reading the grid and the visitors' regions back, without a JVM."""

import numpy as np
import pyarrow.compute as pc

from nextstay.methods.models.context.visits import RegionVisits
from nextstay.methods.models.data import UNKNOWN, Ints
from nextstay.methods.regions.grid import Grid
from nextstay.scoring.arrays import key_limit
from nextstay.warehouse.tables import Tables

# Pairs of a visitor and a region. The time to score a member grows with them; this many is some 30,000 visitors.
MAX_VISITS = 150_000


def load_grid(tables: Tables) -> tuple[Grid, list[str]] | None:
    """The grid and its regions' ids."""
    if not tables.rows("grid_cells"):
        return None
    cells = tables.arrow("grid_cells").sort_by("first_code")
    regions = tables.arrow("grid_regions", ["region_index", "grid_region_id"]).sort_by("region_index")
    grid = Grid(*(cells[column].to_numpy() for column in ("first_code", "level", "region_index")))
    return grid, regions["grid_region_id"].to_pylist()


def load_hotel_regions(tables: Tables) -> Ints:
    """Each hotel's region, or UNKNOWN."""
    placed = tables.arrow("hotel_grid_regions").join(
        tables.arrow("grid_regions", ["grid_region_id", "region_index"]), "grid_region_id"
    )
    hotels = tables.arrow("hotels", ["hotel_id", "hotel_index"]).join(placed, "hotel_id", join_type="left outer")
    return np.array(hotels.sort_by("hotel_index")["region_index"].fill_null(UNKNOWN))


def load_visits(tables: Tables, max_visits: int = MAX_VISITS) -> RegionVisits | None:
    """About ``max_visits`` rows at most: all the regions of the visitors who come first in their fixed random order."""
    if not tables.rows("visitor_regions"):
        return None
    is_sampled = pc.field("visitor_key") <= key_limit(max_visits, tables.rows("visitor_regions"))
    rows = tables.arrow("visitor_regions", where=is_sampled)
    rows = rows.sort_by([("visitor_key", "ascending"), ("region_index", "ascending")])
    return RegionVisits(
        region_count=tables.rows("grid_regions"),
        hotel_region=load_hotel_regions(tables),
        visitor=np.unique(rows["visitor_key"].to_numpy(), return_inverse=True)[1],
        region=np.array(rows["region_index"]),
        day=np.array(rows["first_day"]),
    )
