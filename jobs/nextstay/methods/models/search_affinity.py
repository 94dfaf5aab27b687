"""Model 2 of the search paper: popularity, likeness in amenities, earlier looks at a hotel, and today's searches."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.methods.models.base import Model
from nextstay.methods.models.context.places import Places
from nextstay.methods.models.data import Floats, Hotels, Ints, Members
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.scores import Scores
from nextstay.methods.models.searching import Points, latest, open_searches
from nextstay.settings import Settings

TODAY_POINTS = np.array([0.04, 0.03, 0.02, 0.01])  # In the order of LEVELS.
DISTANCE_WORDS = re.compile(r"(?:^|_)(?:distance(?:_to)?|km|miles|metres|meters)(?=_|$)")


@dataclass(frozen=True)
class SearchAffinity(Model):
    """The score is P + β1·CS + β2·S + β3·C, and a list is confined to the place that the member is looking at."""

    name = "search_affinity"

    day: int
    recent_days: int
    past_search_weight: float
    places: Places
    popularity: Floats  # P.
    amenities: Floats  # Hotels × amenities, from 0 to 1.

    @classmethod
    def lacks(cls, context: ModelContext) -> str | None:
        return None if context.has_searches else "searches"

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        config = settings.search
        popularity = np.bincount(members.hotel, minlength=members.hotel_count) / max(len(members.hotel), 1)
        amenities = amenity_vectors(context.hotels, config.max_amenities)
        return cls(context.day, config.recent_days, config.past_search_weight, context.places, popularity, amenities)

    @cached_property
    def directions(self) -> Floats:
        return _unit_rows(self.amenities)

    def tastes(self, members: Members) -> Floats:
        """Members × amenities. Times a hotel's ``directions``, this is β1·CS."""
        return _unit_rows(members.matrix @ self.amenities) * members.counts[:, None].astype(np.float32)

    def past_points(self, members: Members, day: int) -> Points:
        """β2·S."""
        earlier = members.searches.where(members.searches.day < day)
        looks = earlier.where(earlier.place < members.hotel_count)
        search_count = np.bincount(earlier.member)[looks.member]
        return Points(looks.member, looks.place, search_count * self.past_search_weight / (day - looks.day + 1))

    def todays_points(self, searched: Ints) -> Points:
        """β3·C, for one member."""
        return Points(np.zeros_like(searched), searched, len(searched) * TODAY_POINTS[self.places.level(searched)])

    def rate(self, members: Members) -> Scores:
        """At night nobody has searched today. The hotels of the place last searched for are lifted above the rest."""
        factors = np.column_stack([self.tastes(members), np.ones(len(members), np.float32)])
        shape, within = (len(members), len(self.places)), self.places.hotels
        past = self.past_points(members, self.day).matrix(shape)

        looking = latest(open_searches(members, self.day - self.recent_days))
        unlifted = Scores.of_factors(factors[looking.member], self._hotel_terms).plus(past[looking.member], within)
        lift = Points(looking.member, self.places.scope[looking.place], unlifted.whole().max(axis=1) + 1)
        return Scores.of_factors(factors, self._hotel_terms).plus(past + lift.matrix(shape), within)

    @cached_property
    def _hotel_terms(self) -> Floats:
        return np.column_stack([self.directions, self.popularity]).astype(np.float32, order="C")


def amenity_vectors(hotels: Hotels, most: int) -> Floats:
    """Hotels × amenities. What most hotels leave blank is dropped, gaps are filled, and each is scaled to 0-1."""
    is_listed = np.ones(hotels.amenities.shape[1], bool)
    is_listed[[hotels.amenity_names.index(name) for name in hotels.amenity_columns]] = False
    columns = _listed(hotels.amenities[:, is_listed], most)
    for name, values in hotels.amenity_columns.items():
        is_missing = np.isnan(values)
        if is_missing.mean() >= 0.5:
            continue
        if np.isin(values[~is_missing], (0, 1)).all():
            columns += [values == 1, is_missing]
        else:
            columns.append(np.where(is_missing, _stand_in(name, values, hotels), values))
    table = np.array(columns, np.float32).reshape(-1, len(hotels)).T
    low, span = table.min(axis=0), np.ptp(table, axis=0)
    # An amenity that every hotel has stays 1, as it does in a table of dummies.
    scaled = np.where(span > 0, (table - low) / np.where(span > 0, span, 1), table == 1)[:, table.any(axis=0)]
    return scaled[:, np.sort(np.argsort(-scaled.var(axis=0), kind="stable")[:most])].astype(np.float32)


def _listed(flags: csr_matrix, most: int) -> list[np.ndarray]:
    """The names in the hotels' lists, and a flag for having no list."""
    has_no_list = flags.getnnz(axis=1) == 0
    if has_no_list.mean() >= 0.5:
        return []
    share = flags.getnnz(axis=0) / flags.shape[0]
    kept = np.sort(np.argsort(-share * (1 - share), kind="stable")[:most])
    return [*flags[:, kept].T.toarray(), has_no_list]


def _stand_in(name: str, values: Floats, hotels: Hotels) -> Floats:
    """For a missing number. The paper's rule: golf_distance is 0 at a hotel with golf, and far at the others."""
    if not DISTANCE_WORDS.search(name):
        return np.full_like(values, np.nanmin(values))
    amenity = DISTANCE_WORDS.sub("", name).strip("_")
    columns = [position for position, other in enumerate(hotels.amenity_names) if other.replace(" ", "_") == amenity]
    return np.where(hotels.amenities[:, columns].sum(axis=1).A1 > 0, 0, np.nanmax(values))


def _unit_rows(rows: Floats) -> Floats:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-12))
