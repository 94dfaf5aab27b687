"""Replaying the searches of the test period in time order, against the run of its first day."""

from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Any

import numpy as np

from nextstay.backtest.measures import gain
from nextstay.methods.models.data import DAY_SECONDS, Ints, day_number
from nextstay.methods.models.histories import MAX_STAYS
from nextstay.methods.models.searching import MAX_SEARCHES
from nextstay.methods.search.hybrid import Hybrid
from nextstay.methods.search.learning import Bookings
from nextstay.methods.search.models import RESULTS, Ranked, SearchModels
from nextstay.methods.search.visit import Visit
from nextstay.scoring.place_names import list_place_names
from nextstay.scoring.searchers import load_hybrid
from nextstay.steps.suggestions.samples import read_bookings
from nextstay.warehouse.tables import Tables

SUCCESS_DAYS = 17  # The paper's: a booking is a success if its hotel was recommended within so many days before.
MAX_BOOKINGS = 4000
MAX_LISTS = 50  # Only a booking's latest lists are replayed. Only a robot would see more than this.
BASELINE = "last_viewed"


def replay_searches(tables: Tables, later: Tables, as_of: date) -> dict[str, Any] | None:
    """The backtest's section on searches. ``later`` holds the bookings and searches up to the end of the horizon."""
    with tables.connect() as connection:
        for table in ("bookings", "searches"):
            later.relation(connection, table).create_view(f"later_{table}")
        searched = connection.execute("SELECT DISTINCT level, target FROM later_searches").fetchall()
        connection.register("later_names", list_place_names(tables, searched))
        limits = {"most": MAX_BOOKINGS, "most_stays": MAX_STAYS, "most_searches": MAX_SEARCHES}
        bookings = read_bookings(connection, tables.rows("hotels"), "test_bookings", as_of=as_of, **limits)
    return replay(load_hybrid(tables), bookings, day_number(as_of))


def replay(hybrid: Hybrid, bookings: Bookings, first_day: int) -> dict[str, Any] | None:
    methods: dict[str, Callable[[Visit, int], Ranked]] = hybrid.methods | {
        "popular_in_city": partial(popular_in_city, hybrid.models),
        BASELINE: partial(last_viewed, hybrid.models),
    }
    # Per method and booking: 1 / rank in the list just before it, and whether a list after any search showed it.
    reciprocal, success = np.zeros((2, len(methods), len(bookings.hotel)))
    has_searched = np.zeros(len(bookings.hotel), bool)
    for row, hotel in enumerate(bookings.hotel):
        last, second = bookings.visit(row), int(bookings.second[row])
        moments = np.unique(last.member.searches.second)
        moments = moments[moments >= second - SUCCESS_DAYS * DAY_SECONDS]
        has_searched[row] = len(moments) > 0
        # A list from before the first day would come from models that have seen its future.
        moments = moments[moments >= first_day * DAY_SECONDS][::-1][:MAX_LISTS]
        # Nothing has happened between the latest search and the booking, unless a day has ended.
        is_last_shown = len(moments) > 0 and moments[0] // DAY_SECONDS == last.day
        visits = [Visit.at(last.member, moment) for moment in moments[int(is_last_shown) :].tolist()]
        for position, method in enumerate(methods.values()):
            reciprocal[position, row] = (1 / (1 + np.flatnonzero(method(last, RESULTS).hotel == hotel))).sum()
            is_hit = is_last_shown and reciprocal[position, row] > 0
            success[position, row] = is_hit or any(hotel in method(visit, RESULTS).hotel for visit in visits)
    if not has_searched.any():
        return None
    measured = {f"hit@{RESULTS}": (reciprocal > 0).astype(float), "mrr": reciprocal, "success": success}
    groups = {"after a search": has_searched, "all": np.ones_like(has_searched)}
    baseline = [*methods].index(BASELINE)
    rows = [
        {"method": name, "group": group, "bookings": int(is_in.sum())}
        | {metric: float(values[position, is_in].mean()) for metric, values in measured.items()}
        | {"gains": {metric: gain(of[position, is_in], of[baseline, is_in]) for metric, of in measured.items()}}
        for group, is_in in groups.items()
        for position, name in enumerate(methods)
    ]
    return {"success_days": SUCCESS_DAYS, "accuracy": rows}


def popular_in_city(models: SearchModels, visit: Visit, count: int) -> Ranked:
    """The most booked hotels of the place last searched for, or of the last hotel's city, and then of anywhere."""
    return _in_order(_popular(models, visit, count), count)


def last_viewed(models: SearchModels, visit: Visit, count: int) -> Ranked:
    """The hotels looked at, latest first, and then those of ``popular_in_city``."""
    searched = visit.searches_since(SUCCESS_DAYS).place[::-1]
    viewed = searched[searched < len(models.is_open)]
    return _in_order([viewed[models.is_open[viewed]], *_popular(models, visit, count)], count)


def _popular(models: SearchModels, visit: Visit, count: int) -> list[Ints]:
    scope = models.places.scope[visit.searches_since(SUCCESS_DAYS).place[-1:]]
    return [*(models.hotels_in(place)[:count] for place in scope), models.by_popularity[:count]]


def _in_order(parts: list[Ints], count: int) -> Ranked:
    hotels = np.array(list(dict.fromkeys(np.concatenate(parts).tolist()))[:count], np.int64)
    return Ranked(hotels, 1 / (1 + np.arange(len(hotels))))
