"""The wording of reasons. ``{detail}`` stands for the row's ``reason_detail``."""

ENGLISH = {
    "booked_before": "You have booked this hotel before",
    "viewed": "You looked at this hotel",
    "searched_place": "In a place that you searched for",
    "booked_together": "Guests who booked {detail} also booked this hotel",
    "near_past_stay": "Close to {detail}, which you have booked",
    "same_brand": "Another hotel from {detail}, a brand that you have booked",
    "events_nearby": "Major events are coming up nearby",
    "popular_in_market": "Popular with members from your country and ones like it",
    "popular": "Popular with our members",
    "new_opening": "One of our newest hotels",
    "discover": "A hotel to discover",
}
