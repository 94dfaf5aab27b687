"""What the report calls the things that tables name by a code."""

from nextstay.warehouse.manifest import Manifest

MODELS = {
    "own_history": "Own hotels, then popular ones",
    "trend": "Own hotels and those in fashion",
    "recent_popular": "Popular lately",
    "most_popular": "Popular with people of the same country, age and gender",
    "content": "Hotels described like their own",
    "knn_items": "Hotels that share guests with their own",
    "likeness": "Hotels like their own, by guests and reviews",
    "knn_members": "What similar members booked",
    "ease": "Hotels that their own ones predict",
    "transitions": "Where guests go next",
    "shared_words": "Hotels that reviews describe like their own",
    "nearby": "Hotels near their own",
    "home": "Where people go from their home town",
    "wrmf": "Tastes learnt from all stays",
    "bpr": "Tastes learnt from pairs of hotels",
    "bprx3": "Tastes learnt from pairs of comparable hotels",
    "ctr": "Tastes and hotels' topics",
    "ctrk": "Tastes and topics, learnt from pairs of hotels",
    "ctrk_plus": "Tastes, and what reviews praise and fault",
    "regions": "Regions that similar travellers visit",
    "cd": "Tastes, with the regions that travellers visit",
    "event_tastes": "Hotels near events they would like",
    "mfev": "Their best hotel near each event they would like",
    "search_factors": "Tastes learnt from searches",
    "search_affinity": "Places they searched for",
    "dolores": "What their group of members books lately",
    "adaimf": "Tastes that follow each new booking",
    "coawilda": "Tastes and topics that follow each new booking",
}

REASONS = {
    "booked_before": "They have stayed there",
    "viewed": "They looked at it",
    "searched_place": "They searched for the place",
    "booked_together": "Guests of one of their hotels book it too",
    "near_past_stay": "It is near a past stay",
    "same_brand": "It is of a brand that they book",
    "events_nearby": "Events are coming nearby",
    "popular_in_market": "It is popular in their market",
    "popular": "It is popular everywhere",
    "new_opening": "It has just opened",
    "discover": "Something to discover",
}

STEPS = {
    "ingest": "Reading the input",
    "audit_input": "Comparing the input with recent nights",
    "events": "Matching events to hotels and stays",
    "clusters": "Grouping countries",
    "regions": "Drawing regions",
    "topics": "Finding topics in reviews",
    "topic_drift": "Following changes in topics",
    "profiles": "Building members' profiles",
    "ranker": "Training the ranker",
    "train": "Training the models",
    "score": "Listing hotels for each member",
    "packages": "Pairing hotels with events",
    "destinations": "Choosing members' destinations",
    "suggestions": "Training search suggestions",
    "drift": "Following changes in bookings",
    "outcomes": "Measuring earlier lists",
    "results": "Measuring campaigns",
    "uplift": "Learning whom an email moves",
    "value_model": "Learning what members are worth",
    "values": "Estimating each member's worth",
    "demand": "Counting interest in events",
    "audit": "Comparing the lists with recent nights",
}

LISTS = {"recommendations": "All hotels", "new_hotel_recommendations": "Hotels new to the member"}


def model_name(code: str) -> str:
    return MODELS.get(code, code)


def step_name(code: str) -> str:
    return STEPS.get(code, code.replace("_", " ").capitalize())


def skipped(run: Manifest) -> dict[str, str]:
    """What the night did without, and what that lacked. It is a model, a whole step, or a part of one."""
    return {
        MODELS.get(method) or step_name(method): lack
        for step in run.steps.values()
        for method, lack in step.skipped.items()
    }


def country_name(code: str) -> str:
    import pycountry

    country = pycountry.countries.get(alpha_2=code)
    return getattr(country, "common_name", country.name) if country else code
