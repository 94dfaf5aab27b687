"""The names under which places are searched for."""

import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from nextstay.contracts import contract
from nextstay.methods.models.context.places import LEVELS, Places
from nextstay.scoring.arrays import load_hotels
from nextstay.warehouse.tables import Tables


def place_key(level: str, name: str) -> tuple[str, str]:
    """A hotel's id must match exactly. In other names, letter case, spacing and how accents are stored do not count."""
    return level, name if level == "hotel" else " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def list_place_names(tables: Tables, searched: Iterable[tuple[str, str]] = ()) -> pa.Table:
    """The rows of ``place_names``, with the spellings among the ``searched`` levels and targets, so a join is exact.

    An alias that is also a place's own name means what the alias says.
    """
    hotels = tables.arrow("hotels", ["hotel_index", "hotel_id", *LEVELS[1:]]).sort_by("hotel_index")
    spellings, own, aliased = set(searched), {}, {}
    for level, places in zip(LEVELS, Places.of(load_hotels(tables)).of_hotel, strict=True):
        place, first_hotel = np.unique(places, return_index=True)
        names = hotels["hotel_id" if level == "hotel" else level].take(first_hotel).to_pylist()
        for index, name in zip(place.tolist(), names, strict=True):
            if name is not None:
                own[place_key(level, name)] = (index, name)
                spellings.add((level, name))
    for row in tables.arrow("place_aliases").sort_by("alias").to_pylist():
        if found := own.get(place_key(row["level"], row["target"])):
            aliased[place_key(row["level"], row["alias"])] = found
            spellings.add((row["level"], row["alias"]))
    known = own | aliased
    rows = [(*spelling, *known[key]) for spelling in sorted(spellings) if (key := place_key(*spelling)) in known]
    return pa.table(list(zip(*rows, strict=True)), contract("place_names").arrow_schema.names)
