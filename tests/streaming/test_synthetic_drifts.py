"""The thesis's synthetic drifts, rebuilt from its description."""

from dataclasses import replace

import numpy as np
import pytest

from nextstay.methods.drift.awilda import Awilda
from nextstay.methods.models.streaming.factors import StreamFactors
from nextstay.settings.streaming import AdaImfSettings, AwildaSettings
from tests.support.streams import sd4, syn1

SEEDS = range(5)
THESIS = AdaImfSettings(factors=10, learning_rate=0.01, regularisation=0.01, rate_boost=0.1, decay=0.9, negatives=0)


@pytest.mark.parametrize("seed", SEEDS)
def test_awilda_finds_the_four_drifts_of_sd4_and_raises_no_false_alarm(seed):
    texts, config = sd4(seed), AwildaSettings(topics=10)
    _, reading = Awilda.start(texts[:1000], config, seed).learn(texts[1000:], config)
    began, detected = 1000 + np.array(reading.drifts).T
    assert len(detected) == 4
    delays = detected - [2000, 4000, 6000, 8000]
    assert ((delays >= 0) & (delays < 300)).all()
    assert abs(began - [2000, 4000, 6000, 8000]).max() <= 32


def rates_of_hotel_0(seed, drifts):
    """Its usual rate and the spread; its highest in the 50 bookings after the drift; its usual rate at the end."""
    members, hotels, before, after = syn1(seed, drifts)
    learner = replace(StreamFactors.blank(10, seed).grown(50, 50), members=members, vectors=hotels)
    learner, first = learner.learn(before, THESIS)
    earlier, later = first.rate[before.hotel == 0][-500:], learner.learn(after, THESIS)[1].rate[after.hotel == 0]
    return earlier.mean(), earlier.std(), later[:50].max(), later[-300:].mean()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_rate_of_the_drifting_hotel_of_syn1_rises_and_falls_back(seed):
    usual, spread, peak, settled = rates_of_hotel_0(seed, drifts=True)
    _, _, peak_without_drift, _ = rates_of_hotel_0(seed, drifts=False)
    assert peak > max(usual + 3 * spread, peak_without_drift)
    assert settled < usual + (peak - usual) / 3
