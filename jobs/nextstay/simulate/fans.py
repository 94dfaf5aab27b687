"""Trips that an event causes."""

import numpy as np
from numpy.random import Generator

from nextstay.geo import distance_km
from nextstay.methods.models.data import UNKNOWN, Ints
from nextstay.simulate.draws import Choices, best_of, chance, first_of_each
from nextstay.simulate.events import GENRES
from nextstay.simulate.members import Travellers
from nextstay.simulate.places import SPRING_OR_AUTUMN
from nextstay.simulate.scenario import Scenario
from nextstay.simulate.trips import Trips, booking_times, liking, shortlist

FAN_SHARE = 0.12
DATES_COMPARED = 6


class Fandom:
    """The events that are worth a trip, grouped by the performer, genre or venue that a fan follows."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        programme = scenario.programme
        event = np.flatnonzero(programme.draw)
        draw, headliner = programme.draw[event], programme.headliner[event]
        self.city = programme.venues.city[programme.venue]
        self.in_city = Choices(self.city[event], draw, event, scenario.cities.with_hotels)
        # One numbering for all that can be followed: performers, then genres, then venues.
        self.first_genre = len(programme.genre)
        self.first_venue = self.first_genre + GENRES + 1
        shared = event[programme.second[event] != UNKNOWN]
        followed = [
            headliner,
            self.first_genre + programme.genre[headliner],
            self.first_venue + programme.venue[event],
            programme.second[shared],
        ]
        events = np.concatenate([event, event, event, shared])
        count = self.first_venue + len(programme.venues.name)
        self.of_interest = Choices(np.concatenate(followed), programme.draw[events], events, count)

    def trips(self, rng: Generator, travellers: Travellers) -> Trips:
        scenario, programme = self.scenario, self.scenario.programme
        member, event = self._attendances(rng, travellers)
        venue = programme.venue[event, None]
        days_early = chance(rng, 0.3, len(event))
        check_in = programme.day[event] - days_early
        options = shortlist(rng, scenario, self.city[event])
        there = programme.venues.latitude[venue], programme.venues.longitude[venue]
        km = distance_km(scenario.estate.latitude[options], scenario.estate.longitude[options], *there)
        return Trips(
            member=member,
            hotel=best_of(rng, options, liking(scenario, travellers, member, options, check_in) - km / 1.5),
            booked_at=booking_times(rng, check_in, 35),
            check_in=check_in,
            nights=1 + days_early + chance(rng, 0.25, len(event)),
            is_business=np.zeros(len(event), bool),
            event=event,
        )

    def _attendances(self, rng: Generator, travellers: Travellers) -> tuple[Ints, Ints]:
        programme = self.scenario.programme
        is_fan = chance(rng, FAN_SHARE, len(travellers))
        fan, first_love = self._some_event(rng, travellers, np.flatnonzero(is_fan))
        counts = rng.poisson(np.minimum(rng.lognormal(0.9, 0.8, len(fan)), 40))
        follows_venue = np.repeat(chance(rng, 0.25, len(fan)), counts)
        member, love = np.repeat(fan, counts), np.repeat(first_love, counts)

        # A supporter sticks to the team. A music fan also sees other acts of the genre.
        performer = programme.headliner[love]
        strays = (programme.genre[performer] != GENRES) & chance(rng, 0.35, len(member))
        interest = np.where(strays, self.first_genre + programme.genre[performer], performer)
        interest = np.where(follows_venue, self.first_venue + programme.venue[love], interest)
        options = self.of_interest.draw(rng, np.repeat(interest[:, None], DATES_COMPARED, axis=1))
        km = self.scenario.routes.km[travellers.home[member, None], self.city[options]]
        event = best_of(rng, options, -1.5 * np.log(km + 200))

        # Anyone may go once to something that they do not follow.
        casual = np.concatenate(
            [member[chance(rng, 0.15, len(member))], np.flatnonzero(chance(rng, 0.04, len(travellers)))]
        )
        casual, one_off = self._some_event(rng, travellers, casual)
        member, event = np.append(member, casual), np.append(event, one_off)

        day = programme.day[event]
        is_active = (travellers.first_day[member] <= day) & (day <= travellers.last_day[member])
        # After an event in their own city, people sleep at home.
        kept = np.flatnonzero(is_active & (self.city[event] != travellers.home[member]))
        kept = kept[first_of_each(member[kept], day[kept])]
        return member[kept], event[kept]

    def _some_event(self, rng: Generator, travellers: Travellers, member: Ints) -> tuple[Ints, Ints]:
        """An event in a city that each member might travel to. Those whose city has none are left out."""
        city = self.scenario.routes.draw(rng, travellers.home[member], SPRING_OR_AUTUMN)
        has_events = self.in_city.has(city)
        return member[has_events], self.in_city.draw(rng, city[has_events])
