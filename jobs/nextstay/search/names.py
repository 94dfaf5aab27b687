"""The names under which places are searched for."""

import numpy as np
import pyarrow as pa

from nextstay.models.context.places import LEVELS, Places
from nextstay.training.arrays import load_hotels
from nextstay.warehouse.contracts import contract
from nextstay.warehouse.tables import Tables


def name_key(level: str, name: str) -> tuple[str, str]:
    """A hotel's id must match exactly, and any other name in all but letter case."""
    return level, name if level == "hotel" else name.lower()


def list_place_names(tables: Tables) -> pa.Table:
    """The rows of ``place_names``. An alias that is also a place's own name means what the alias says."""
    hotels = tables.arrow("hotels", ["hotel_index", "hotel_id", *LEVELS[1:]]).sort_by("hotel_index")
    own = {}
    for level, places in zip(LEVELS, Places.of(load_hotels(tables)).of_hotel, strict=True):
        place, first_hotel = np.unique(places, return_index=True)
        names = hotels["hotel_id" if level == "hotel" else level].take(first_hotel).to_pylist()
        for index, name in zip(place.tolist(), names, strict=True):
            if name is not None:
                own[name_key(level, name)] = (level, name, index, name)
    aliased = {}
    for row in tables.arrow("place_aliases").sort_by("alias").to_pylist():
        if found := own.get(name_key(row["level"], row["target"])):
            aliased[name_key(row["level"], row["alias"])] = (row["level"], row["alias"], *found[2:])
    return pa.table(list(zip(*(own | aliased).values(), strict=True)), contract("place_names").arrow_schema.names)
