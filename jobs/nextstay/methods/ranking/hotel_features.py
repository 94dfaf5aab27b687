"""The ranker's features of each hotel, which are the same for every member of a cluster."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.methods.models.base import Stored
from nextstay.methods.models.data import UNKNOWN, Floats, Members, month_of
from nextstay.methods.models.histories import later_stays
from nextstay.methods.models.links import LINKS_PER_HOTEL, RECENT_STAYS, strongest
from nextstay.methods.models.model_context import ModelContext

HALF_LIVES = {"popularity_week": 7, "popularity_month": 30, "popularity_year": 180}
# Each feature's name and family, in the order of the columns.
HOTEL_FEATURES = {
    **dict.fromkeys([*HALF_LIVES, "guests", "returning_members", "days_on_sale"], "popularity"),
    "season": "season",
    "return_rate": "history",
    "stars": "affinity",
    "price": "affinity",
    "praise": "reviews",
    "recent_reviews": "reviews",
    "coming_events": "events",
}


@dataclass(frozen=True)
class HotelFeatures(Stored):
    values: Floats  # Hotels × HOTEL_FEATURES: shares and ratios, which do not grow with the data. 0 is typical.
    together: csr_matrix  # Hotels × hotels: the share of a hotel's guests who also booked the other.

    def column(self, name: str) -> Floats:
        return self.values[:, list(HOTEL_FEATURES).index(name)]

    @classmethod
    def fit(cls, members: Members, context: ModelContext) -> Self:
        columns = _from_stays(members, context) | _from_context(context)
        values = np.zeros((members.hotel_count, len(HOTEL_FEATURES)), np.float32)
        for position, name in enumerate(HOTEL_FEATURES):
            values[:, position] = np.nan_to_num(columns.get(name, 0.0))
        return cls(values, _booked_together(members))


def _log_share(counts: Floats) -> Floats:
    """Returns ln(count / mean count), with a floor so that one stay at an otherwise empty hotel adds little."""
    return np.log(0.2 + 0.8 * counts / counts.mean()) if counts.any() else counts


def _from_stays(members: Members, context: ModelContext) -> dict[str, Floats]:
    def per_hotel(weights: Floats) -> Floats:
        return np.bincount(members.hotel, weights, members.hotel_count).astype(float)

    age = context.day - members.booked_day
    # One agency's thousand stays at a hotel should not count like a thousand guests.
    own_stays = np.asarray(members.matrix[members.owner, members.hotel]).ravel() if len(age) else np.ones(0)
    vote = 1 / np.sqrt(own_stays)
    columns = {name: _log_share(per_hotel(vote * 0.5 ** (age / days))) for name, days in HALF_LIVES.items()}

    guests = per_hotel(1 / own_stays)
    is_first_stay = np.arange(len(age)) == members.starts[members.owner]
    columns["guests"] = _log_share(guests)
    columns["returning_members"] = _log_share(per_hotel(~is_first_stay * 0.5 ** (age / 180) / own_stays))

    returned = per_hotel((own_stays > 1) / own_stays)
    usual_rate = (returned.sum() + 1) / (guests.sum() + 2)
    columns["return_rate"] = np.log((returned + 5 * usual_rate) / (guests + 5) / usual_rate)

    first_booked = np.zeros(members.hotel_count)
    np.maximum.at(first_booked, members.hotel, np.minimum(age, 365))
    columns["days_on_sale"] = np.log((first_booked + 7) / (365 + 7))

    coming_months = np.bincount(month_of(context.day + np.arange(context.horizon_days)), minlength=12)
    in_season = coming_months[month_of(members.booked_day)] / 31
    expected = per_hotel(vote) * (vote @ in_season) / max(vote.sum(), 1)
    columns["season"] = np.log((per_hotel(vote * in_season) + 5) / (expected + 5))
    return columns


def _from_context(context: ModelContext) -> dict[str, Floats]:
    hotel_count = len(context.hotels)
    columns = {"stars": _centred(context.hotels.stars), "price": _centred(np.log1p(context.hotels.price))}
    if reviews := context.reviews:
        texts = reviews.topics.sum(axis=1)
        balance = np.bincount(reviews.hotel, texts * reviews.polarity, hotel_count)
        usual = balance.sum() / max(texts.sum(), 1)
        columns["praise"] = (balance + 5 * usual) / (np.bincount(reviews.hotel, texts, hotel_count) + 5) - usual
        freshness = np.where(reviews.day == UNKNOWN, 0, 0.5 ** ((context.day - reviews.day) / 180))
        columns["recent_reviews"] = _log_share(np.bincount(reviews.hotel, texts * freshness, hotel_count).astype(float))
    if events := context.events:
        is_coming = (events.day >= context.day) & (events.day < context.day + context.horizon_days)
        per_venue = np.bincount(events.venue[is_coming], minlength=events.venue_hotels.shape[0])
        columns["coming_events"] = np.log1p(events.venue_hotels.T @ per_venue)
    return columns


def _centred(values: Floats) -> Floats:
    return values - np.nanmedian(values) if np.isfinite(values).any() else values


def _booked_together(members: Members) -> csr_matrix:
    booked = members.keep_stays(later_stays(members) < RECENT_STAYS).matrix.sign()
    both = (booked.T @ booked).tocoo()
    guests = both.diagonal()
    # A pair needs two guests. With one, a reason would reveal where that person stayed.
    is_kept = (both.row != both.col) & (both.data > 1)
    row, column = both.row[is_kept], both.col[is_kept]
    shares = csr_matrix((both.data[is_kept] / (guests[row] + 5), (row, column)), shape=both.shape)
    return strongest(shares, LINKS_PER_HOTEL)
