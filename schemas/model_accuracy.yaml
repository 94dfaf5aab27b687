description: >-
  One row per evaluation, model, scope and country of residence, saying how well that model alone predicted the stays
  booked in the ranker's label windows. Each tuning, and each night that trains a ranker, adds an evaluation. A year of
  them is kept.
kind: output
key: [evaluated_on, model, scope, country]
columns:
  evaluated_on:
    type: date
    required: true
    description: The as-of date of the run whose tables were used.
  model:
    type: text
    required: true
    description: One of the ranker's sources.
  scope:
    type: text
    required: true
    values: [local, global]
    description: >-
      Whether the model was trained on the country's cluster or on everyone. A country that was in no cluster of its own
      has only `global` rows.
  country:
    type: text
    required: true
    description: The members' country of residence. Members without one are left out.
  members:
    type: int
    required: true
    min: 1
    description: Members who booked, counted once for each window. Both scopes are measured on the same ones.
  ndcg:
    type: double
    required: true
    min: 0
    description: Their mean NDCG@10.
