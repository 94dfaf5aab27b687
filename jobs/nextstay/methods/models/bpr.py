"""Bayesian personalised ranking (Rendle and others), and BPRx3, which draws its triples by recency and intent."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.methods.models.data import Floats, Members
from nextstay.methods.models.factors import FactorModel, with_unbooked
from nextstay.methods.models.histories import days_before_latest, decay, latest_stays, training_set
from nextstay.methods.models.intent import intent_pools
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.pairwise import UNIFORM, Sampler, train_pairwise
from nextstay.settings import Settings
from nextstay.settings.models import BprSettings, Bprx3Settings

# The penalty is paid at every step, so unlike a prior it would not fade as the data grows. Beyond this many stays it is
# therefore lowered in proportion, down to LEAST_PENALTY_SHARE of its setting.
FULL_PENALTY_STAYS = 150_000
LEAST_PENALTY_SHARE = 0.2


@dataclass(frozen=True)
class BPR(FactorModel):
    """BPR with a bias per hotel. The bias is the last factor of a hotel, and the last factor of a member is 1.

    Members' trained vectors are not kept. Instead, a linear map is fitted that predicts a member's vector from the mean
    vector of their hotels. Every member is folded in with that map, so scoring needs no sampling or gradient steps.
    """

    name = "bpr"

    fold_in: Floats  # From the mean of a member's hotels' ``_inputs`` to the member's factors.
    half_life_days: float  # How fast a stay's weight in that mean falls with its age.

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        config = settings.models.bpr
        return cls._fit(members, config, np.zeros((members.hotel_count, config.factors), np.float32), settings.seed)

    @classmethod
    def _fit(cls, members: Members, config: BprSettings, offset: Floats, seed: int) -> Self:
        hotels, booked = training_set(members)
        sampler, half_life_days = UNIFORM, np.inf
        if isinstance(config, Bprx3Settings):
            pools = intent_pools(booked, config.min_intent_stays)
            sampler, half_life_days = Sampler(config.recency_share, config.intent_share, *pools), config.half_life_days
        share = min(max(FULL_PENALTY_STAYS / max(len(booked.hotel), 1), LEAST_PENALTY_SHARE), 1)
        config = config.model_copy(update={"regularisation": share * config.regularisation})
        trained = train_pairwise(booked, config, sampler, offset[hotels], seed)

        inputs = _stay_shares(booked, half_life_days) @ _inputs(trained.hotels)
        gram = (inputs.T @ inputs).astype(np.float64)
        gram += (1e-4 * gram.diagonal().mean() + 1e-9) * np.eye(len(gram))
        fold_in = np.zeros((len(gram), len(gram)), np.float32)
        fold_in[:, :-1] = np.linalg.solve(gram, inputs.T @ trained.members)
        fold_in[-1, -1] = 1

        hotels, vectors = with_unbooked(hotels, trained.hotels, offset)
        # A hotel without bookings is as popular as the least popular one that has some.
        bias = np.zeros(len(hotels), np.float32)
        bias[: len(trained.bias)] = trained.bias - trained.bias.min(initial=0)
        return cls(members.hotel_count, hotels, np.column_stack([vectors, bias]), fold_in, half_life_days)

    def member_factors(self, members: Members) -> Floats:
        known = members.keep_stays(self._tastes[members.hotel, -1] > 0)
        return _stay_shares(latest_stays(known), self.half_life_days) @ self._tastes

    @cached_property
    def _tastes(self) -> Floats:
        """All hotels × factors: the vector of a member who has stayed only there."""
        return self._for_all_hotels(_inputs(self.vectors[:, :-1]) @ self.fold_in)


@dataclass(frozen=True)
class BPRx3(BPR):
    name = "bprx3"

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        config = settings.models.bprx3
        return cls._fit(members, config, np.zeros((members.hotel_count, config.factors), np.float32), settings.seed)


def _inputs(vectors: Floats) -> Floats:
    """Adds a column of ones to the vectors, for the intercept."""
    return np.column_stack([vectors, np.ones(len(vectors), np.float32)])


def _stay_shares(members: Members, half_life_days: float) -> csr_matrix:
    """Members × hotels, with rows that sum to 1."""
    weights = decay(days_before_latest(members), half_life_days)
    shares = (weights / np.bincount(members.owner, weights)[members.owner]).astype(np.float32)
    return csr_matrix((shares, members.hotel, members.starts), shape=(len(members), members.hotel_count))
