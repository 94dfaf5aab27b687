"""The hotels, and the tables that follow from them alone."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from nextstay.methods.models.data import Bools, Floats, Ints
from nextstay.simulate.draws import Choices, chance, dates, ids, joined, only, scatter, weekday_of, weighted, words
from nextstay.simulate.names import coined
from nextstay.simulate.places import Cities

HISTORY_DAYS = 3 * 365
COMING_DAYS = 180  # How far ahead rooms and events are on sale.
NEVER = 10**6

BRANDS = ["Napnook", "Dozely", "Tavrin", "Orvella", "Quillon Suites", "Marivane", "Halcyra", "Aurevant"]
BRAND_STARS = np.array([2, 2, 3, 3, 4, 4, 4, 5])
BRAND_SHARES = [16, 12, 22, 16, 8, 12, 8, 6]
SEGMENTS = {2: "economy", 3: "midscale", 4: "upscale", 5: "luxury"}
LOCATIONS = ["city centre", "business district", "airport", "suburb", "resort"]
LOCATION_KM = np.array([1.3, 3.5, 12, 7, 10])
LOCATION_SHARES = [45, 18, 9, 17, 11]
LOCATION_FIT = np.array([[0.4, -0.4, -0.7, -0.2, 0.9], [0.2, 0.8, 0.4, -0.1, -1.2]])  # For leisure, for business.
# What guests notice and write about. reviews.toml has their words.
ASPECTS = ["breakfast", "staff", "cleanliness", "sleep", "location", "wellness"]
AMENITIES = {  # The share of three-star hotels that have each.
    "wifi": 0.97,
    "parking": 0.6,
    "restaurant": 0.55,
    "bar": 0.65,
    "gym": 0.3,
    "pool": 0.2,
    "spa": 0.08,
    "meeting rooms": 0.45,
    "family rooms": 0.4,
    "pets allowed": 0.5,
}
SEARCH_LEVELS = ["region", "destination", "city", "hotel"]
SITE_LANGUAGES = ["fr", "de"]  # The sites that have ids of their own for places.


@dataclass(frozen=True)
class Estate:
    """The group's hotels, as one value per hotel."""

    table: pa.Table
    city: Ints
    brand: Ints
    location: Ints
    latitude: Floats
    longitude: Floats
    price: Floats
    rooms: Ints
    quality: Floats  # Hotels × aspects, around 0.
    suits_families: Bools
    opened_day: Ints
    closed_day: Ints
    appeal: Floats
    in_city: Choices

    def __len__(self) -> int:
        return len(self.city)

    def is_open(self, hotel: Ints, first_day: Ints, last_day: Ints) -> Bools:
        return (self.opened_day[hotel] <= first_day) & (last_day < self.closed_day[hotel])


def make_estate(rng: Generator, cities: Cities, count: int, today: int) -> Estate:
    more = weighted(rng, cities.weight[: cities.with_hotels] ** 1.1, count - cities.with_hotels)
    city = rng.permutation(np.concatenate([np.arange(cities.with_hotels), more]))
    brand, location = weighted(rng, BRAND_SHARES, count), weighted(rng, LOCATION_SHARES, count)
    is_too_cold = (location == LOCATIONS.index("resort")) & (np.abs(cities.latitude[city]) > 46)
    location[is_too_cold] = LOCATIONS.index("suburb")
    stars = BRAND_STARS[brand]
    latitude, longitude = scatter(rng, cities.latitude[city], cities.longitude[city], LOCATION_KM[location])
    price = (85 * 1.6 ** (stars - 3) * rng.lognormal(0, 0.2, count) * np.bincount(city)[city] ** 0.06).round()
    rooms = (30 + rng.lognormal(4.3, 0.5, count)).astype(np.int32)
    odds = np.array([share / (1 - share) for share in AMENITIES.values()]) * 2.5 ** (stars[:, None] - 3)
    has = rng.random(odds.shape) < odds / (1 + odds)
    has_amenity = dict(zip(AMENITIES, has.T, strict=True))
    has_amenity["pool"][location == LOCATIONS.index("resort")] = True
    quality = rng.normal(0.15 * (stars[:, None] - 3), 1, (count, len(ASPECTS)))
    quality[:, ASPECTS.index("location")] += 0.8 - LOCATION_KM[location] / 6
    appeal = rooms * np.exp(0.5 * quality.mean(axis=1)) * rng.lognormal(0, 0.4, count)
    opened_day, closed_day = _lifetimes(rng, count, today)

    hotel_id = ids("H", np.arange(count), 5)
    amenities = [[name for name, is_there in zip(AMENITIES, row, strict=True) if is_there] for row in has]
    is_located = np.arange(count) % 60 != 29
    table = pa.table(
        {
            "hotel_id": hotel_id,
            "name": joined(words(BRANDS, brand), " ", words(cities.name, city), " ", pa.array(coined(rng, count))),
            "latitude": only(is_located, latitude),
            "longitude": only(is_located, longitude),
            "city": words(cities.name, city),
            "destination": words(cities.destination, city),
            "region": words(cities.of_market("region"), city),
            "country": words(cities.of_market("country"), city),
            "brand": words(BRANDS, brand),
            "stars": stars,
            "segment": [SEGMENTS[rating] for rating in stars],
            "location_category": words(LOCATIONS, location),
            "amenities": amenities,
            "amenity_rooms": rooms,
            "description": [
                f"A {stars[hotel]}-star {LOCATIONS[location[hotel]]} hotel in {cities.name[city[hotel]]}, known for "
                f"its {ASPECTS[quality[hotel].argmax()]}. It offers: {', '.join(['reception', *amenities[hotel]])}."
                for hotel in range(count)
            ],
            "url": joined("https://hotels.example.com/", hotel_id),
            "image_url": joined("https://images.example.com/", hotel_id, ".jpg"),
            "price_from": price,
            "currency": pa.repeat("EUR", count),
            "opened_on": dates(opened_day),
            "closed_on": only(closed_day != NEVER, dates(closed_day)),
        }
    )
    return Estate(
        table=table,
        city=city,
        brand=brand,
        location=location,
        latitude=latitude,
        longitude=longitude,
        price=price,
        rooms=rooms,
        quality=quality,
        suits_families=has_amenity["family rooms"] | has_amenity["pool"],
        opened_day=opened_day,
        closed_day=closed_day,
        appeal=appeal,
        in_city=Choices(city, appeal, np.arange(count), cities.with_hotels),
    )


def _lifetimes(rng: Generator, count: int, today: int) -> tuple[Ints, Ints]:
    """Returns opening and closing days. They are assigned in rotation, so that even a small group has every case."""
    turn = np.arange(count) % 50
    opened_day = today - rng.integers(HISTORY_DAYS + 1, 30 * 365, count)
    for fates, earliest, latest in [((7, 17, 27), -HISTORY_DAYS, -60), ((13,), -45, 0), ((19,), 10, 80)]:
        is_new = np.isin(turn, fates)
        opened_day[is_new] = today + rng.integers(earliest, latest, is_new.sum())
    return opened_day, np.where(turn == 11, today - rng.integers(1, 700, count), NEVER)


def availability(rng: Generator, estate: Estate, today: int) -> pa.Table:
    """Near nights and weekends fill up first, and some sell out."""
    hotel, ahead = (axis.ravel() for axis in np.indices((len(estate), COMING_DAYS)))
    day = today + ahead
    sold = (0.3 + 0.5 * np.exp(-ahead / 30)) * np.where(weekday_of(day) == 5, 1.2, 1) * rng.lognormal(0, 0.2, len(day))
    is_for_sale = estate.is_open(hotel, day, day) & ~chance(rng, 0.02, len(day))
    rooms = (estate.rooms[hotel] * np.maximum(1 - sold, 0) * is_for_sale).astype(np.int32)
    return pa.table({"hotel_id": estate.table["hotel_id"].take(hotel), "date": dates(day), "rooms_available": rooms})


def search_targets(estate: Estate) -> pa.Array:
    """What a search calls each hotel's place: by site (the main one first), then level, then hotel."""
    main = [estate.table[column].combine_chunks() for column in (*SEARCH_LEVELS[:-1], "hotel_id")]
    targets = list(main)
    for language in SITE_LANGUAGES:
        for level, names in zip(SEARCH_LEVELS[:-1], main, strict=False):
            targets.append(ids(f"{language}-{level}-", pc.dictionary_encode(names).indices.to_numpy(), 4))
        targets.append(main[-1])
    return pa.concat_arrays(targets)


def place_aliases(estate: Estate) -> pa.Table:
    targets = search_targets(estate)
    position = np.arange(len(targets)) % (len(SEARCH_LEVELS) * len(estate))
    level = words(SEARCH_LEVELS, position // len(estate))
    rows = pa.table({"level": level, "alias": targets, "target": targets.take(position)})
    aliases = rows.filter(pc.field("alias") != pc.field("target"))
    return aliases.group_by(rows.column_names).aggregate([]).sort_by("alias")
