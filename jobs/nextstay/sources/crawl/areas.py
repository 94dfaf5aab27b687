"""The few circles in which events are searched, which together cover the surroundings of every hotel."""

import math
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.compute as pc
from scipy.spatial import KDTree

from nextstay.errors import NextstayError
from nextstay.geo import EARTH_RADIUS_KM, distance_km, unit_vectors
from nextstay.settings.inputs import InputSettings
from nextstay.sources.database import Databases
from nextstay.sources.gather import Gatherer
from nextstay.sources.reader import read_table
from nextstay.sources.splits import open_table
from nextstay.storage import Location


@dataclass(frozen=True)
class Area:
    latitude: float
    longitude: float
    radius_km: int

    @property
    def name(self) -> str:
        return f"{self.latitude:.4f},{self.longitude:.4f}"


def hotel_points(input_dir: Location | None, settings: InputSettings) -> np.ndarray:
    """The (latitude, longitude) of each hotel that has a real one."""
    with Databases() as databases, TemporaryDirectory(prefix="nextstay-hotels-") as folder:
        source = open_table("hotels", Gatherer(input_dir, settings, databases, Path(folder)).files("hotels"), settings)
        hotels = read_table(source, ["hotel_id", "latitude", "longitude", "country"])
    hotels = hotels.filter(pc.field("_reason").is_null() & pc.field("latitude").is_valid())
    if not len(hotels):
        raise NextstayError(
            f"no hotel in {source.splits[0].file} has a latitude and a longitude to search around. Add them"
        )
    return np.column_stack([hotels["latitude"].to_numpy(), hotels["longitude"].to_numpy()])


def cover(points: np.ndarray, hotel_radius_km: int, area_radius_km: int) -> list[Area]:
    """Areas, in order of name, such that ``hotel_radius_km`` around each (latitude, longitude) lies inside one.

    Greedy: the uncovered hotel with the most neighbours becomes a centre, and its circle is no larger than it must be.
    """
    points = np.unique(points, axis=0)
    vectors = unit_vectors(*points.T)
    tree = KDTree(vectors)
    chord = 2 * math.sin((area_radius_km - hotel_radius_km) / EARTH_RADIUS_KM / 2)
    neighbour_counts = tree.query_ball_point(vectors, chord, return_length=True)
    is_covered = np.zeros(len(points), bool)
    areas = []
    for centre in np.argsort(-neighbour_counts, kind="stable"):
        if not is_covered[centre]:
            near = np.array(tree.query_ball_point(vectors[centre], chord))
            latitude, longitude = points[centre].tolist()
            farthest_km = distance_km(latitude, longitude, *points[near[~is_covered[near]]].T).max()
            areas.append(Area(latitude, longitude, math.ceil(farthest_km) + hotel_radius_km))
            is_covered[near] = True
    return sorted(areas, key=lambda area: area.name)
