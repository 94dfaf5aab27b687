"""The steps of a night. Airflow's tasks, what `nextstay run` runs side by side, what is reused, what an update reruns
and the picture in the docs all follow from these declarations."""

from nextstay.night.graph import Graph, Step

REQUIRED_INPUTS = ("hotels", "bookings", "members")
# If one of these cannot be read, the night goes on with its last good rows.
OPTIONAL_INPUTS = ("artists", "availability", "checkins", "events", "place_aliases", "reviews", "searches", "venues")
INPUTS = (*REQUIRED_INPUTS, *OPTIONAL_INPUTS)

GRID = ("grid_cells", "grid_regions", "hotel_grid_regions")
MAJOR_EVENTS = ("major_events", "major_venues", "event_performers", "venue_hotels")
LISTS = ("recommendations", "new_hotel_recommendations")
# The tables behind a ModelContext, and the settings that shape the models.
MODEL_CONTEXT = (
    *("hotels", "searches", "hotel_clicks", "member_homes", "review_topics", "streamed_topics", "visitor_regions"),
    *(*GRID, *MAJOR_EVENTS),
)
MODEL_SETTINGS = (
    "horizon_days",
    "seed",
    "clusters",
    "models",
    "ranker",
    "regions",
    "reviews",
    "events",
    "search",
    "drift",
)
# What is needed to work through the members a range at a time, and to check that rows belong to known members.
# A step that reads flagged_accounts gets the bookings and searches of everyone else only.
MEMBERS = ("members", "member_parts", "flagged_accounts")

# The steps of a group are all required or all optional. So an optional one that kills its process takes no other kind
# with it, and the night goes on.
NIGHT = Graph(
    [
        Step(
            "ingest",
            "nextstay.steps.ingest.step:ingest",
            writes=(*INPUTS, "rejected_rows", "member_parts", "flagged_accounts"),
            settings=("inputs",),
            given=("as_of", "inputs"),
        ),
        Step(
            "audit_input",
            "nextstay.steps.audit.inputs:audit_input",
            group="models",
            reads=INPUTS,
            reads_previous=INPUTS,
            settings=("inputs", "checks"),
            given=("suites",),
        ),
        Step(
            "events",
            "nextstay.steps.events.step:link_events",
            group="context",
            reads=("events", "venues", "artists", "hotels", "bookings", *MEMBERS),
            writes=(
                *MAJOR_EVENTS,
                *("venue_neighbours", "performer_neighbours", "all_inclusive_profiles", "limited_profiles"),
            ),
            reads_previous=("major_venues",),
            settings=("events", "seed"),
            given=("taken_down_events",),
            on_failure="empty",  # An earlier night's events may have been called off since.
        ),
        Step(
            "clusters",
            "nextstay.steps.clusters:cluster_countries",
            group="models",
            reads=("hotels", "bookings", *MEMBERS),
            writes=("country_clusters",),
            reads_previous=("country_clusters",),
            settings=("clusters", "seed"),
        ),
        Step(
            "regions",
            "nextstay.steps.regions:build_regions",
            group="context",
            reads=("hotels", "checkins"),
            writes=(*GRID, "visitor_regions"),
            reads_previous=("grid_cells", "grid_regions"),
            settings=("regions",),
            on_failure="last good",
        ),
        Step(
            "topics",
            "nextstay.steps.topics:learn_topics",
            group="context",
            reads=("hotels", "reviews"),
            writes=("review_topics", "hotel_topics"),
            settings=("reviews", "seed"),
            on_failure="last good",
            numbers_hotels=True,
        ),
        Step(
            "topic_drift",
            "nextstay.steps.drift.topics:follow_topics",
            group="context",
            reads=("hotels", "reviews", "bookings", "flagged_accounts"),
            writes=("streamed_topics", "topic_drifts"),
            settings=("drift", "reviews", "seed"),
            given=("as_of",),
            on_failure="last good",
            numbers_hotels=True,
        ),
        Step(
            "profiles",
            "nextstay.steps.profiles.step:profile_members",
            group="models",
            reads=(
                *("hotels", "bookings", "searches", "place_aliases", *MEMBERS),
                *("country_clusters", "major_events", "limited_profiles"),
            ),
            writes=(
                *("place_names", "hotel_clicks", "member_searches", "member_homes"),
                *("member_histories", "member_profiles"),
            ),
            settings=("search",),
            given=("as_of", "email_events"),
        ),
        Step(
            "ranker",
            "nextstay.steps.ranker:choose_ranker",
            group="models",
            reads=("member_histories", "country_clusters", *MODEL_CONTEXT),
            writes=("ranker",),
            settings=MODEL_SETTINGS,
            given=("as_of", "rankers"),
        ),
        Step(
            "train",
            "nextstay.steps.train:train",
            group="models",
            reads=("ranker", "member_histories", "member_profiles", *MODEL_CONTEXT),
            writes=("models",),
            settings=MODEL_SETTINGS,
            given=("as_of",),
        ),
        Step(
            "score",
            "nextstay.steps.score:score",
            reads=("ranker", "models", "member_histories", "hotels", "bookings", *MEMBERS),
            writes=LISTS,
            settings=("horizon_days", "list_length", "ranker"),
            given=("as_of",),
        ),
        Step(
            "packages",
            "nextstay.steps.packages:recommend_packages",
            group="insights",
            reads=("recommendations", "models", "member_histories", "hotels", *MAJOR_EVENTS, *MEMBERS),
            writes=("hotel_event_recommendations",),
            settings=("horizon_days", "events", "seed"),
            given=("as_of",),
            on_failure="empty",
        ),
        Step(
            "destinations",
            "nextstay.steps.destinations:rank_destinations",
            group="insights",
            reads=(*LISTS, "member_histories", "hotels", *GRID, *MEMBERS),
            writes=("member_destinations",),
            settings=("regions",),
            on_failure="last good",
        ),
        Step(
            "suggestions",
            "nextstay.steps.suggestions.step:prepare_suggestions",
            group="insights",
            reads=("member_histories", "member_searches", "hotels", "bookings", *MEMBERS),
            writes=("suggestion_members", "suggestion_model"),
            settings=("horizon_days", "seed", "clusters", "search"),
            given=("as_of",),
            on_failure="last good",
            numbers_hotels=True,
        ),
        Step(
            "drift",
            "nextstay.steps.drift.bookings:follow_drift",
            group="insights",
            reads=("member_histories", "hotels", *MEMBERS),
            writes=("member_moves", "hotel_shifts"),
            settings=("clusters", "drift", "models", "seed"),
            given=("as_of",),
            on_failure="last good",
        ),
        Step(
            "outcomes",
            "nextstay.steps.outcomes:measure_outcomes",
            group="insights",
            reads=(*LISTS, "member_histories", "bookings", "ranker", "country_clusters", *MEMBERS),
            writes=("tracked_lists", "list_outcomes", "model_accuracy"),
            reads_previous=("tracked_lists", "list_outcomes", "model_accuracy"),
            settings=("horizon_days",),
            given=("as_of",),
            on_failure="last good",
        ),
        Step(
            "results",
            "nextstay.steps.experiments.results:count_results",
            group="insights",
            reads=("bookings", "searches", *MEMBERS),
            writes=("campaign_results", "programme_results", "programme_members", "measured_results"),
            reads_previous=("campaign_results", "programme_members", "measured_results"),
            settings=("campaigns",),
            given=("as_of", "ledger", "email_events"),
            on_failure="last good",
        ),
        Step(
            "uplift",
            "nextstay.steps.experiments.uplift:learn_uplift",
            group="insights",
            reads=("campaign_results", "bookings", "searches", *MEMBERS),
            writes=("uplift_model", "uplift_evidence"),
            settings=("seed",),
            given=("as_of", "ledger"),
            on_failure="last good",
        ),
        Step(
            "value_model",
            "nextstay.steps.values:learn_values",
            group="insights",
            reads=("ranker", "models", "member_histories", "hotels", "bookings", *MEMBERS),
            writes=("value_model",),
            settings=("horizon_days", "ranker", "seed"),
            given=("as_of",),
            on_failure="last good",
        ),
        Step(
            "values",
            "nextstay.steps.values:value_members",
            group="insights",
            reads=("value_model", "uplift_model", "member_histories", "hotels", "bookings", "searches", *MEMBERS),
            writes=("member_values",),
            settings=("horizon_days",),
            given=("as_of",),
            on_failure="empty",  # A member who was lapsing on an earlier night may have booked since.
        ),
        Step(
            "demand",
            "nextstay.steps.demand:count_demand",
            group="insights",
            reads=("hotel_event_recommendations", "major_events", "venue_hotels", "hotels", "bookings", *MEMBERS),
            writes=("event_demand",),
            settings=("horizon_days", "events"),
            given=("as_of",),
            on_failure="empty",
        ),
        Step(
            "audit",
            "nextstay.steps.audit.lists:audit_lists",
            reads_all=True,  # The user may have a suite for any table.
            reads_previous=("recommendations",),
            settings=("checks", "list_length"),
            given=("as_of", "recent_nights", "suites"),
        ),
    ]
)
