"""The steps of a night, in order. `nextstay run` and the nightly DAG both follow this list.

A step is a function of one ``Job``, named here as text so that the list is quick to import. The tables that it writes
are those whose file in ``schemas/`` names it.
"""

STEPS: dict[str, str] = {
    "ingest": "nextstay.ingest.step:ingest",
    "regions": "nextstay.regions.step:build_regions",
    "topics": "nextstay.topics.step:learn_topics",
    "clusters": "nextstay.profiles.clusters:cluster_countries",
    "events": "nextstay.events.step:link_events",
    "profiles": "nextstay.profiles.members:profile_members",
    "drift": "nextstay.drift.step:follow_drift",
    "ranker": "nextstay.training.ranker:choose_ranker",
    "train": "nextstay.training.step:train",
    "score": "nextstay.scoring.step:score",
    "packages": "nextstay.events.packages:recommend_packages",
    "destinations": "nextstay.regions.destinations:rank_destinations",
    "suggestions": "nextstay.search.step:prepare_suggestions",
    "outcomes": "nextstay.backtest.outcomes:measure_outcomes",
    "audit": "nextstay.warehouse.audit:audit",
}
# These spend a while on one core of the driver. `nextstay run` starts each beside the others, after the step named.
STARTS_AFTER = {"events": "ingest", "suggestions": "ranker"}
