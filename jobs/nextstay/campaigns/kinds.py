"""What differs between kinds of campaign. A new kind is a subclass and a line in ``KINDS``."""

import math

import pyarrow as pa

from nextstay.campaigns import events
from nextstay.campaigns.abandoned_search import follow_searches, remove_bookers
from nextstay.campaigns.draft import Draft
from nextstay.campaigns.offers import first_depth, histories, hotels_by_place, offer, offer_scored

AUDIENCE_SHARE = 0.1
SPREAD_EVENTS = 10  # Members of no known taste are spread over this many of a hotel's biggest events.


class Kind:
    """Each member's best hotels.

    A member's hotels come from their ``place`` in ``eligible``, and the table ``places`` lists each place's hotels. At
    first there is one place, with every hotel.
    """

    has_events = False
    is_audience = False  # Mails only the best members, even when the campaign gives no size.
    shows_new_openings = False
    has_places = False  # Each member is limited to one place's hotels, so the stored lists cannot be used.
    stay_fields: tuple[str, ...] = ()  # The dates of a stay that the kind knows, if the campaign names none.
    scored_rows = "scored"  # The view from which the scorer's rows are added to the offers.

    def narrow(self, draft: Draft) -> None:
        """Remove the hotels and members that the kind has no use for."""

    def narrow_for_variant(self, draft: Draft) -> None:
        """Narrow a variant's hotels and list those of each place, for members who have their places already."""

    def recheck(self, draft: Draft) -> None:
        """When a send is exported again, remove the members for whom it is no longer meant."""

    def put_forward(self, draft: Draft) -> None:
        """Add each member's first hotels to ``offers``, from the stored lists or from the scorer."""
        campaign = draft.campaign
        # Members who are compared with each other each need scores for these hotels.
        if self.has_places or (campaign.hotels.is_narrowed and (self.is_audience or campaign.size)):
            offer_scored(draft, hotels_by_place(draft), first_depth(draft))
        else:
            self.put_forward_stored(draft)
        if boosted := hotels_by_place(draft, "boost > 1"):
            offer_scored(draft, boosted, first_depth(draft))

    def put_forward_stored(self, draft: Draft) -> None:
        campaign = draft.campaign
        if campaign.hotels.new_to_member:
            offer(draft, "stored_new_hotels")
        else:
            # A frequent guest's best hotels can all be ones that they have booked, so their best new ones come too.
            new_slots = campaign.slots - campaign.max_booked_before
            offer(draft, f"stored_hotels UNION ALL BY NAME FROM stored_new_hotels WHERE rank <= {new_slots}")

    def finish(self, draft: Draft) -> None:
        """Add to ``picks`` what is chosen only once the slots are filled."""

    def complete(self, draft: Draft, histories: pa.Table, scored: pa.Table) -> pa.Table:
        """The scorer's rows for a block of members, with whatever the kind adds to them."""
        return scored

    def value_members(self, draft: Draft) -> None:
        """Make ``audience_values``, by which the best members are chosen."""
        draft.sql("audience_values")

    def size(self, draft: Draft) -> int | None:
        return draft.campaign.size or (math.ceil(AUDIENCE_SHARE * draft.members.left) if self.is_audience else None)


class HotelAudience(Kind):
    """The members who are likeliest to book the hotels."""

    is_audience = True
    shows_new_openings = True


class HotelEvents(Kind):
    """Each member's best hotels among those with an event nearby."""

    has_events = True
    scored_rows = "scored_packages"

    def narrow(self, draft: Draft) -> None:
        events.offer_events(draft)

    def narrow_for_variant(self, draft: Draft) -> None:
        events.start_with_coming_events(draft)
        events.offer_events(draft)

    def put_forward_stored(self, draft: Draft) -> None:
        offer(draft, "stored_packages")

    def complete(self, draft: Draft, histories: pa.Table, scored: pa.Table) -> pa.Table:
        return events.packages(draft).near_hotels(histories, scored)

    def finish(self, draft: Draft) -> None:
        draft.sql("spread_events", spread=SPREAD_EVENTS)


class Event(Kind):
    """The members to tell about an event. Each gets one of the campaign's events, which becomes their place."""

    has_events = True
    is_audience = True
    has_places = True
    stay_fields = ("check_in", "check_out")
    scored_rows = "scored_near_event"

    def narrow(self, draft: Draft) -> None:
        events.offer_events(draft, only_biggest=not draft.campaign.events.is_named)

    def narrow_for_variant(self, draft: Draft) -> None:
        events.start_with_coming_events(draft)
        events.offer_events(draft)
        draft.db.execute("CREATE OR REPLACE TABLE places AS SELECT event_id AS place, hotel_id FROM event_hotels")

    def value_members(self, draft: Draft) -> None:
        for _, block in histories(draft):
            draft.db.register("block", events.tastes(draft, block)).execute("INSERT INTO tastes FROM block")
        draft.sql("choose_events")


class AbandonedSearch(Kind):
    """Members who searched lately and did not book, with their best hotels in the place that they looked at."""

    has_places = True
    stay_fields = ("check_in",)  # A search has no day of departure.

    def narrow(self, draft: Draft) -> None:
        follow_searches(draft)

    def narrow_for_variant(self, draft: Draft) -> None:
        draft.sql("searched_places")

    def recheck(self, draft: Draft) -> None:
        remove_bookers(draft)


KINDS = {
    "hotels": Kind(),
    "hotel_events": HotelEvents(),
    "event": Event(),
    "hotel_audience": HotelAudience(),
    "abandoned_search": AbandonedSearch(),
}
