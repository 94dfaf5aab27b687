"""Model 2 of the search paper: popularity, likeness in amenities, earlier looks at a hotel, and today's searches."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.methods.models.base import Model
from nextstay.methods.models.context.places import Places
from nextstay.methods.models.data import Floats, Hotels, Ints, Members, unit_rows
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.scores import Scores
from nextstay.methods.models.searching import Points, latest, open_searches
from nextstay.settings import Settings

TODAY_POINTS = np.array([0.04, 0.03, 0.02, 0.01])  # In the order of LEVELS.
DISTANCE_WORDS = re.compile(r"(?:^|_)(?:distance(?:_to)?|km|miles|metres|meters)(?=_|$)")


@dataclass(frozen=True)
class SearchAffinity(Model):
    """The paper's score P + β1·CS + β2·S + β3·C, with the hotels of the place last searched for first.

    P is popularity, CS the cosine similarity of amenities, S earlier views of the hotel, and C today's searches.
    """

    name = "search_affinity"

    day: int
    recent_days: int
    past_search_weight: float
    places: Places
    popularity: Floats  # Per hotel: its share of the stays, which is P.
    amenities: Floats  # Hotels × amenities, from 0 to 1.

    @classmethod
    def missing_input(cls, context: ModelContext) -> str | None:
        return None if context.has_searches else "searches"

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        config = settings.search
        popularity = np.bincount(members.hotel, minlength=members.hotel_count) / max(len(members.hotel), 1)
        amenities = amenity_vectors(context.hotels, config.max_amenities)
        return cls(context.day, config.recent_days, config.past_search_weight, context.places, popularity, amenities)

    @cached_property
    def directions(self) -> Floats:
        return unit_rows(self.amenities)

    def tastes(self, members: Members) -> Floats:
        """Members × amenities. Times a hotel's ``directions``, this is β1·CS."""
        return unit_rows(members.matrix @ self.amenities) * members.counts[:, None].astype(np.float32)

    def past_points(self, members: Members, day: int) -> Points:
        """Returns β2·S: points for the hotels that were viewed before ``day``, with more for a recent view."""
        earlier = members.searches.where(members.searches.day < day)
        looks = earlier.where(earlier.place < members.hotel_count)
        search_count = np.bincount(earlier.member)[looks.member]
        return Points(looks.member, looks.place, search_count * self.past_search_weight / (day - looks.day + 1))

    def todays_points(self, searched: Ints) -> Points:
        """Returns β3·C: one member's points for the places ``searched`` today."""
        return Points(np.zeros_like(searched), searched, len(searched) * TODAY_POINTS[self.places.level(searched)])

    def rate(self, members: Members) -> Scores:
        """Scores as at night, when C is zero. The hotels of the place last searched for are lifted above the rest."""
        factors = np.column_stack([self.tastes(members), np.ones(len(members), np.float32)])
        shape, within = (len(members), len(self.places)), self.places.hotels
        past = self.past_points(members, self.day).matrix(shape)

        looking = latest(open_searches(members, self.day - self.recent_days))
        unlifted = Scores.of_factors(factors[looking.member], self._hotel_terms).plus(past[looking.member], within)
        lift = Points(looking.member, self.places.scope[looking.place], unlifted.dense().max(axis=1) + 1)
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
            columns.append(np.where(is_missing, _imputed(name, values, hotels), values))
    table = np.array(columns, np.float32).reshape(-1, len(hotels)).T
    low, span = table.min(axis=0), np.ptp(table, axis=0)
    # An amenity that every hotel has stays 1, as it does in a table of dummies.
    scaled = np.where(span > 0, (table - low) / np.where(span > 0, span, 1), table == 1)[:, table.any(axis=0)]
    return scaled[:, np.sort(np.argsort(-scaled.var(axis=0), kind="stable")[:most])].astype(np.float32)


def _listed(flags: csr_matrix, most: int) -> list[np.ndarray]:
    """Returns a column for each of the ``most`` listed amenities that vary most, and one for having no list."""
    has_no_list = flags.getnnz(axis=1) == 0
    if has_no_list.mean() >= 0.5:
        return []
    share = flags.getnnz(axis=0) / flags.shape[0]
    kept = np.sort(np.argsort(-share * (1 - share), kind="stable")[:most])
    return [*flags[:, kept].T.toarray(), has_no_list]


def _imputed(name: str, values: Floats, hotels: Hotels) -> Floats:
    """Returns each hotel's value for when the amenity ``name`` is missing: usually the smallest known value.

    A distance follows the paper's rule: golf_distance is 0 at a hotel with golf, and the largest known at the others.
    """
    if not DISTANCE_WORDS.search(name):
        return np.full_like(values, np.nanmin(values))
    amenity = DISTANCE_WORDS.sub("", name).strip("_")
    columns = [position for position, other in enumerate(hotels.amenity_names) if other.replace(" ", "_") == amenity]
    return np.where(hotels.amenities[:, columns].sum(axis=1).A1 > 0, 0, np.nanmax(values))
