"""The steps of a night, in order. `nextstay run` and the nightly DAG both follow this list.

A step is a function of one ``Job``, named here as text so that the list is quick to import. The tables that it writes
are those whose file in ``schemas/`` names it.
"""

STEPS: dict[str, str] = {
    "ingest": "nextstay.steps.ingest.step:ingest",
    "regions": "nextstay.steps.regions:build_regions",
    "topics": "nextstay.steps.topics:learn_topics",
    "clusters": "nextstay.steps.clusters:cluster_countries",
    "events": "nextstay.steps.events.step:link_events",
    "profiles": "nextstay.steps.profiles.step:profile_members",
    "drift": "nextstay.steps.drift.step:follow_drift",
    "ranker": "nextstay.steps.ranker:choose_ranker",
    "train": "nextstay.steps.train:train",
    "score": "nextstay.steps.score:score",
    "packages": "nextstay.steps.packages:recommend_packages",
    "destinations": "nextstay.steps.destinations:rank_destinations",
    "suggestions": "nextstay.steps.suggestions.step:prepare_suggestions",
    "outcomes": "nextstay.steps.outcomes:measure_outcomes",
    "audit": "nextstay.steps.audit:audit",
}
# These spend a while on one core of the driver. `nextstay run` starts each beside the others, after the step named.
STARTS_AFTER = {"events": "ingest", "suggestions": "ranker"}
