"""The steps of a night, in order. `nextstay run` and the nightly DAG both follow this list.

A step is a function of one ``Job``, named here as text so that the list is quick to import. The tables that it writes
are those whose file in ``schemas/`` names it.
"""

STEPS: dict[str, str] = {
    "ingest": "nextstay.ingest.step:ingest",
    "clusters": "nextstay.profiles.clusters:cluster_countries",
    "profiles": "nextstay.profiles.members:profile_members",
    "train": "nextstay.training.step:train",
    "score": "nextstay.scoring.step:score",
    "audit": "nextstay.warehouse.audit:audit",
}
