"""An explanation as text for the terminal."""

from collections.abc import Iterator, Sequence

from nextstay.analysts.explain import Explanation
from nextstay.analysts.output import CONTROL_CHARACTERS

SHOWN_ROWS = 10


def describe(found: Explanation) -> str:
    return "\n".join(CONTROL_CHARACTERS.sub(" ", line).rstrip() for line in _lines(found))


def _lines(found: Explanation) -> Iterator[str]:
    hotel = f"{found.hotel_name} ({found.hotel_id})" if found.hotel_name else found.hotel_id
    yield f"Member {found.member_id} and {hotel}, in run {found.run_id}"
    places = [(found.rank, "their recommendations"), (found.new_rank, "their new hotels")]
    if ranks := [f"number {rank} of {name}" for rank, name in places if rank]:
        yield f"It is {' and '.join(ranks)}, put forward by the model {found.source}."
    else:
        yield "It is in neither of their lists" + ("." if found.is_open else ", because it is not open.")
    meaning = "the chance of a booking within the horizon" if found.is_chance else "it only orders this member's hotels"
    yield f"Score: {found.score:.3g} ({meaning})."
    if found.last_listed_score is not None and not found.rank:
        yield f"The last of their recommendations has {found.last_listed_score:.3g}."
    yield f"Reason: {found.reason}"

    factors = [f"x {value:<6.3g} {name}" for name, value in found.factors.items() if not 0.95 < value < 1.05]
    if found.factors:
        yield from _section("What multiplies its odds, against their other candidates", factors, len(factors))
    scores = [f"{value:+6.1f}  {name}" for name, value in found.model_scores.items()]
    yield from _section("Each model's score, in standard deviations above their average new hotel", scores, len(scores))
    stays = [
        f"{stay.booked_at:%Y-%m-%d}  {', '.join(filter(None, [stay.hotel_name or stay.hotel_id, stay.city]))}"
        + (f"  ({', '.join(stay.links)})" if stay.links else "")
        for stay in sorted(found.stays, key=lambda stay: not stay.links)
    ]
    yield from _section("Stays by day of booking, related ones first", stays)
    searches = [
        f"{search.searched_at:%Y-%m-%d}  {search.level} {search.place}"
        + ("  (this hotel)" if search.level == "hotel" else "  (the hotel is there)") * search.holds_hotel
        for search in sorted(found.searches, key=lambda search: not search.holds_hotel)
    ]
    yield from _section("Searches, related ones first", searches)
    sends = [
        f"{send.send_date}  {send.campaign}, slot {send.slot}, reason {send.reason_code}, run {send.run_id}"
        + " (held out, so never sent)" * send.is_holdout
        for send in found.sends
    ]
    yield from _section("Emails with this hotel", sends)


def _section(title: str, rows: Sequence[str], limit: int = SHOWN_ROWS) -> Iterator[str]:
    yield ""
    yield f"{title}:" if rows else f"{title.partition(',')[0]}: none."
    yield from (f"  {row}" for row in rows[:limit])
    if len(rows) > limit:
        yield f"  and {len(rows) - limit:,} more, which --format json lists"
