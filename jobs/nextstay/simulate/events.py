"""Venues, acts, teams and their events, as untidy as a feed."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from nextstay.methods.models.data import UNKNOWN, Bools, Floats, Ints, month_of
from nextstay.simulate.draws import (
    DAY,
    Choices,
    chance,
    first_of_each,
    ids,
    joined,
    only,
    scatter,
    times,
    weekday_of,
    weighted,
    words,
)
from nextstay.simulate.hotels import COMING_DAYS, HISTORY_DAYS, Estate
from nextstay.simulate.names import MAX_ACTS, TEAM_NICKNAMES, act_names, coined
from nextstay.simulate.places import Cities

GENRES = 8
STADIUM, ARENA, MINOR = range(3)
VENUE_WORDS = [["Stadium", "Park", "Ground"], ["Arena", "Dome", "Hall"], ["Cellar", "Tavern", "Rooms"]]
CONCERT_TITLES = [("", ""), ("", " Live"), ("", " - World Tour"), ("An Evening with ", ""), ("", " in Concert")]
MINOR_TITLES = ["Open Mic Night", "Pub Quiz", "Craft Market", "Salsa Class", "Poetry Evening", "Wine Tasting"]


@dataclass(frozen=True)
class Venues:
    """Stadiums first, then arenas, then minor venues. Stadium ``v`` is the home of team ``v``."""

    name: list[str]
    kind: Ints
    city: Ints
    latitude: Floats
    longitude: Floats
    capacity: Ints


@dataclass(frozen=True)
class Programme:
    """Event ``e`` is row ``e`` of the events table. Performers are the teams, then the acts."""

    tables: dict[str, pa.Table]
    venues: Venues
    genre: Ints  # Per performer; GENRES for a team.
    venue: Ints
    day: Ints
    headliner: Ints  # UNKNOWN at a minor venue.
    second: Ints  # The away team or the support act, or UNKNOWN.
    draw: Floats  # How many people would travel for it, relatively; 0 if minor or cancelled.


def make_programme(rng: Generator, cities: Cities, estate: Estate, count: int, today: int) -> Programme:
    major_venues = max(6, int(0.45 * len(estate)))
    major_count = min(int(0.7 * count), 200 * major_venues)
    venues = _make_venues(rng, cities, estate, major_venues, minor=1 + (count - major_count) // 40)
    teams = _team_names(cities, venues)
    acts = act_names(rng, int(np.clip(major_count // 40, 5 * GENRES, MAX_ACTS)))
    genre = np.concatenate([np.full(len(teams), GENRES), np.arange(len(acts)) % GENRES])
    fame = rng.lognormal(0, 0.9, len(genre))

    major = _major_events(rng, cities, venues, genre, fame, major_count, today)
    pass_count = len(major[0]) // 40
    minor_count = count - len(major[0]) - pass_count
    minor_venue = rng.integers(major_venues, len(venues.name), minor_count)
    minor = minor_venue, _event_days(rng, minor_count, today), *np.full((2, minor_count), UNKNOWN)
    passes = rng.choice(len(major[0]), pass_count, replace=False)
    order = rng.permutation(count)
    venue, day, headliner, second = (
        np.concatenate([of_major, of_minor, of_major[passes]])[order]
        for of_major, of_minor in zip(major, minor, strict=True)
    )
    is_pass, is_cancelled = order >= count - pass_count, chance(rng, 0.02, count)
    draw = np.sqrt(venues.capacity[venue]) * fame[headliner] * ((headliner != UNKNOWN) & ~is_pass & ~is_cancelled)

    is_listed = (venues.kind != MINOR) | chance(rng, 0.3, len(venues.name))
    tables = {
        "artists": pa.table({"name": sorted(acts)}),
        "venues": pa.table(
            {
                "name": venues.name,
                "latitude": venues.latitude,
                "longitude": venues.longitude,
                "capacity": venues.capacity,
                "language_count": 1 + rng.poisson(venues.capacity / 1500),
            }
        ).filter(is_listed),
        "events": pa.table(
            {
                "event_id": event_ids(np.arange(count)),
                **_billing(rng, [*teams, *acts], venues.kind[venue], headliner, second, is_pass),
                "starts_at": times(day * DAY + rng.choice([15, 18, 19, 19.5, 20, 20.5, 21], count) * 3600),
                **_whereabouts(rng, cities, venues, venue),
                "status": words(["scheduled", "cancelled"], is_cancelled.astype(np.int8)),
                "url": joined("https://tickets.example.org/", event_ids(np.arange(count))),
            }
        ),
    }
    return Programme(tables, venues, genre, venue, day, headliner, second, draw)


def event_ids(event: Ints) -> pa.Array:
    return ids("E", event, 7)


def _make_venues(rng: Generator, cities: Cities, estate: Estate, major: int, minor: int) -> Venues:
    kind = np.repeat([STADIUM, ARENA, MINOR], [major // 3, major - major // 3, minor])
    city = rng.choice(estate.city, len(kind))
    latitude, longitude = scatter(rng, cities.latitude[city], cities.longitude[city], np.array([4, 2.5, 2])[kind])
    capacity = np.array([12_000, 5_500, 60])[kind] * (1 + rng.lognormal(0, 0.7, len(kind)).clip(max=6))
    names = [
        f"{word} {VENUE_WORDS[of_kind][form]}"
        for word, of_kind, form in zip(coined(rng, len(kind)), kind, rng.integers(3, size=len(kind)), strict=True)
    ]
    return Venues(names, kind, city, latitude, longitude, capacity.round(-1).astype(np.int32))


def _team_names(cities: Cities, venues: Venues) -> list[str]:
    names = []
    so_far = np.zeros(cities.with_hotels, int)
    for city in venues.city[venues.kind == STADIUM]:
        lap, turn = divmod(so_far[city], len(TEAM_NICKNAMES))
        so_far[city] += 1
        nickname = TEAM_NICKNAMES[(city + turn) % len(TEAM_NICKNAMES)]
        names.append(f"{cities.name[city]} {nickname}" + (f" {1900 + lap}" if lap else ""))
    return names


def _event_days(rng: Generator, count: int, today: int) -> Ints:
    days = np.arange(today - HISTORY_DAYS, today + COMING_DAYS)
    by_weekday = np.array([0.4, 0.6, 0.8, 0.9, 1.7, 2.4, 1.3])
    return days[weighted(rng, by_weekday[weekday_of(days)] * np.where(month_of(days) == 7, 0.6, 1), count)]


def _major_events(
    rng: Generator, cities: Cities, venues: Venues, genre: Ints, fame: Floats, count: int, today: int
) -> tuple[Ints, ...]:
    """Each one's venue, day, headliner and second performer."""
    team_count = int((venues.kind == STADIUM).sum())
    city_size = np.bincount(venues.city)[venues.city]
    venue = weighted(rng, np.array([0.6, 1, 0])[venues.kind] * city_size**0.8, count)
    day, is_match = _event_days(rng, count, today), venue < team_count

    # A country with few teams plays in a league with the other such countries.
    market = cities.market[venues.city[:team_count]]
    league = np.where(np.bincount(market)[market] >= 4, market + 1, 0)
    leagues = Choices(league, np.ones(team_count), np.arange(team_count), league.max() + 1)
    away = leagues.draw(rng, league[np.where(is_match, venue, 0)])

    # An arena leans towards one genre, and a support act shares the headliner's.
    acts = Choices(genre, np.sqrt(fame), np.arange(len(genre)), GENRES + 1)
    played = np.where(chance(rng, 0.5, count), venue % GENRES, rng.integers(GENRES, size=count))
    support = np.where(chance(rng, 0.2, count), acts.draw(rng, played), UNKNOWN)
    headliner, second = np.where(is_match, venue, acts.draw(rng, played)), np.where(is_match, away, support)

    kept = np.flatnonzero(headliner != second)
    for busy in (venue, headliner):
        kept = kept[first_of_each(busy[kept], day[kept])]
    return venue[kept], day[kept], headliner[kept], second[kept]


def _billing(
    rng: Generator, performers: list[str], kind: Ints, headliner: Ints, second: Ints, is_pass: Bools
) -> dict[str, pa.Array]:
    count = len(kind)
    first, other = (words(performers, pa.array(who, mask=who == UNKNOWN)) for who in (headliner, second))
    form = weighted(rng, [5, 2, 2, 1, 1], count)
    before, after = (words(parts, form) for parts in zip(*CONCERT_TITLES, strict=True))
    concert = joined(before, first, after, joined(" with ", other).fill_null(""))
    match = joined(first, words([" vs ", " vs. ", " v "], weighted(rng, [8, 1, 1], count)), other)
    title = pc.choose(kind, match, concert, words(MINOR_TITLES, rng.integers(len(MINOR_TITLES), size=count)))
    named = pc.coalesce(joined(first, "|", other), first)
    return {
        "title": pc.if_else(is_pass, joined("Parking: ", title), title),
        # Most sources leave the performers to be found in the title.
        "performers": pc.split_pattern(only(chance(rng, 0.3, count), named), "|"),
        "category": words(["sports", "music", "community"], kind),
    }


def _whereabouts(rng: Generator, cities: Cities, venues: Venues, venue: Ints) -> dict[str, pa.Array]:
    spellings = [spelt for name in venues.name for spelt in (name, name.upper(), f"The {name}", name[:4] + name[5:])]
    latitude, longitude = scatter(rng, venues.latitude, venues.longitude, 0.05)
    return {
        "venue_name": words(spellings, 4 * venue + weighted(rng, [91, 3, 3, 3], len(venue))),
        "city": words(cities.name, venues.city[venue]),
        "country": words(cities.of_market("country"), venues.city[venue]),
        "latitude": pa.array(latitude[venue]),
        "longitude": pa.array(longitude[venue]),
    }
