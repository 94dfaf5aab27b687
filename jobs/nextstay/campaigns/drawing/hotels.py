"""Which hotels a campaign may show: the table ``offered_hotels``."""

from typing import Any

from nextstay.campaigns.drawing.conditions import filter_by_columns
from nextstay.campaigns.drawing.draft import Draft
from nextstay.campaigns.drawing.left_out import as_key, named_hotels_lost
from nextstay.campaigns.drawing.names import hotel_ids, places_and_brands
from nextstay.campaigns.tools.safe_text import SAFE_ID, TEMPLATE_MARK
from nextstay.errors import Advice, NextstayError

_BOUNDS = {"min_stars": "stars >=", "max_stars": "stars <=", "min_price": "price_from >=", "max_price": "price_from <="}
COMING_NIGHTS = 28  # The nights by which a slot without dates is judged.


def start_with_open_hotels(draft: Draft) -> None:
    draft.sql("hotels")
    draft.sql("nights", day=draft.day, coming_nights=COMING_NIGHTS, max_occupancy=None)
    draft.hotels.remove("closed", "closed_on <= ?", draft.day)
    draft.hotels.require("id that a list cannot hold", "regexp_full_match(hotel_id, ?)", SAFE_ID)
    draft.hotels.remove("id that a list cannot hold", "regexp_matches(hotel_id, ?)", TEMPLATE_MARK)
    if "hotel_name" in draft.campaign.fields:
        draft.hotels.require("no name", r"regexp_matches(name, '[\pL\pN]')")


def filter_hotels(draft: Draft) -> None:
    filters, hotels = draft.campaign.hotels, draft.hotels
    if not (draft.campaign.traits.shows_booked_hotel or (draft.kind.shows_new_openings and filters.is_narrowed)):
        hotels.remove("not open yet", "opened_on > ?", draft.day)
    for key in ("ids", "names"):
        if ids := hotel_ids(draft, f"hotels.{key}", getattr(filters, key)):
            hotels.require(f"hotels.{key}", "hotel_id IN (SELECT unnest(?))", ids)
    for key, (column, names) in places_and_brands(draft).items():
        hotels.require(key, f"{column} IN (SELECT unnest(?))", names)
    if filters.exclude:
        ids = hotel_ids(draft, "hotels.exclude", filters.exclude)
        hotels.remove("hotels.exclude", "hotel_id IN (SELECT unnest(?))", ids)
    filter_by_columns(draft, hotels, "hotels", "hotel_id", filters.where)
    _filter_currency(draft)
    draft.db.execute("SET VARIABLE max_occupancy = ?", [filters.max_occupancy])  # The views of nights.sql read it.
    _filter_travel_dates(draft)
    _filter_occupancy(draft)
    for key, comparison in _BOUNDS.items():
        if (bound := getattr(filters, key)) is not None:
            hotels.require(f"hotels.{key}", f"{comparison} ?", bound)
    for hotel_id, factor in zip(hotel_ids(draft, "hotels.boost", filters.boost), filters.boost.values(), strict=True):
        draft.db.execute("UPDATE offered_hotels SET boost = ? WHERE hotel_id = ?", [factor, hotel_id])
    if not hotels.left:
        raise _no_hotel_error(draft)


def find_too_dear(draft: Draft) -> None:
    """For a list that has waited. Its email shows today's prices, and may promise that they are under the limit."""
    draft.db.execute("CREATE TABLE too_dear (dear_in_variant TEXT, dear_hotel TEXT)")
    for name, version in draft.campaign.versions.items():
        if (filters := version.hotels).max_price is not None:
            dates = {"check_in": filters.check_in, "check_out": filters.check_out}
            draft.sql("over_price_limit", variant=name, max_price=filters.max_price, **dates)


def _no_hotel_error(draft: Draft) -> NextstayError:
    taken = {rule: count for rule, count in draft.hotels.removed.items() if count}
    rules: dict[str, Any] = {f"rule{n}": as_key(rule) for n, rule in enumerate(taken)}
    counts = ", ".join(f"{{{blank}}}: {count:,}" for blank, count in zip(rules, taken.values(), strict=True))
    remedy = Advice("[hotels]", "the rules about hotels")
    if "no name" in taken:
        remedy = Advice(
            f"{remedy.command}, name the hotels in the input, or leave hotel_name out with columns",
            f"{remedy.console}, or ask your data team to add the hotels' names",
        )
    error = draft.error(f"no hotel qualifies (removed by {counts}). Widen {{remedy}}.", remedy=remedy, **rules)
    return NextstayError(*error.messages, *named_hotels_lost(draft))


def _filter_currency(draft: Draft) -> None:
    filters = draft.campaign.hotels
    if filters.currency:
        names = draft.match("hotels.currency", [filters.currency], "hotels.currency")
        draft.hotels.require("hotels.currency", "currency IN (SELECT unnest(?))", names)
    elif (filters.min_price, filters.max_price) != (None, None):
        found = draft.values("SELECT DISTINCT upper(currency) FROM offered_hotels WHERE currency NOTNULL ORDER BY 1")
        if len(found) > 1:
            remedy = Advice(f'Add a line like currency = "{found[0]}" under [hotels]', "Enter one of them")
            cause = "these hotels are priced in {found}, so a price limit is ambiguous. {remedy}."
            raise draft.error(cause, "hotels.currency", found=", ".join(found), remedy=remedy)


def _filter_travel_dates(draft: Draft) -> None:
    check_in, check_out = draft.campaign.hotels.check_in, draft.campaign.hotels.check_out
    if not (check_in and check_out):
        return
    if check_in < draft.day:
        raise draft.error(f"{check_in} is before the email goes out on {draft.day}. Move the dates.", "hotels.check_in")
    if not draft.tables.rows("availability"):
        need = Advice("the input table availability, and the run has none", "data on free rooms, and there is none")
        raise draft.error("travel dates need {need}. Remove the dates.", "hotels.check_in", need=need)
    draft.hotels.remove("not open on the travel dates", "opened_on > ? OR closed_on < ?", check_in, check_out)
    draft.sql("available_hotels", check_in=check_in, check_out=check_out)
    has_a_full_night = "SELECT hotel_id FROM nights WHERE date >= ? AND date < ? AND rooms_available <= 0"
    draft.hotels.remove("no room on the travel dates", f"hotel_id IN ({has_a_full_night})", check_in, check_out)
    draft.hotels.require("rooms not known for the travel dates", "hotel_id IN (SELECT hotel_id FROM available_hotels)")


def _filter_occupancy(draft: Draft) -> None:
    campaign = draft.campaign
    if campaign.hotels.max_occupancy is None:
        return
    if draft.values("SELECT count(rooms_total) FROM availability") == [0]:
        need = Advice(
            "the column rooms_total in the input table availability, which has none",
            "each hotel's number of rooms, which the data lacks",
        )
        raise draft.error("this needs {need}. Remove the limit.", "hotels.max_occupancy", need=need)
    # Where members or events have dates of their own, each of those nights is judged instead.
    if campaign.hotels.check_in or not campaign.traits.has_own_nights:
        judged = "available_hotels" if campaign.hotels.check_in else "coming_weeks"
        draft.hotels.remove("hotels.max_occupancy", f"hotel_id IN (SELECT hotel_id FROM {judged} WHERE is_too_full)")
