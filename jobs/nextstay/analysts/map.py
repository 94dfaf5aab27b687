"""Regions, hotels and venues, projected for the report's map."""

from dataclasses import dataclass

import numpy as np
import shapely

from nextstay.warehouse.tables import Tables

WIDTH = 1000
MAX_SHAPES = 6000  # Of each kind, to keep the page small.


@dataclass(frozen=True)
class Map:
    width: int
    height: int
    regions: list[tuple[str, int, str]]  # Name, hotel count and SVG path.
    hotels: list[tuple[str, float, float]]  # Name, x and y.
    venues: list[tuple[str, float, float]]


def draw_map(tables: Tables) -> Map | None:
    """An equirectangular map of the box around the hotels, if any has coordinates."""
    hotels, venues = (
        [
            row
            for row in tables.arrow(table, ["name", "latitude", "longitude"]).to_pylist()
            if row["latitude"] is not None
        ]
        for table in ("hotels", "major_venues")
    )
    if not hotels:
        return None
    degrees = np.array([(hotel["longitude"], hotel["latitude"]) for hotel in hotels])
    margin = 0.05 * np.ptp(degrees, axis=0).max() + 0.01
    (west, south), (east, north) = degrees.min(axis=0) - margin, degrees.max(axis=0) + margin
    stretch = np.array([np.cos(np.radians(min(abs(south + north) / 2, 70))), -1])
    scale = stretch * WIDTH / max((east - west) * stretch[0], 1.6 * (north - south))
    corner = np.array([west, north])

    def points(places: list[dict]) -> list[tuple[str, float, float]]:
        shown = places[:: len(places) // MAX_SHAPES + 1]
        where = (np.reshape([(place["longitude"], place["latitude"]) for place in shown], (-1, 2)) - corner) * scale
        return [(place["name"] or "", x, y) for place, (x, y) in zip(shown, where.round(1), strict=True)]

    def path(wkt: str) -> str:
        visible = shapely.clip_by_rect(shapely.from_wkt(wkt), west, south, east, north)
        rings = (
            (shapely.get_coordinates(ring) - corner) * scale for ring in shapely.get_rings(shapely.get_parts(visible))
        )
        return "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in ring) + "Z" for ring in rings)

    largest = tables.arrow("grid_regions").sort_by("level").slice(0, MAX_SHAPES).to_pylist()
    regions = [(region["name"], region["hotel_count"], path(region["geometry"])) for region in largest]
    width, height = (([east, south] - corner) * scale).round().astype(int)
    return Map(width, height, regions, points(hotels), points(venues))
