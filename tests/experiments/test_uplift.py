import numpy as np
import pytest
from scipy.special import expit

from nextstay.methods.experiments.uplift import Trial, UpliftModel, held_out_chances, weigh_evidence


def trial(seed, members, effect):
    """Two sends each. The first feature says who books anyway, and `effect` takes all three to the email's log-odds."""
    random, member = np.random.default_rng(seed), np.tile(np.arange(members), 2)
    features, is_treated = random.normal(size=(members, 3))[member], (random.random(members) < 0.7)[member]
    chances = expit(features[:, 0] - 2 + np.outer([0, 1], effect(features)))
    has_booked = random.random(len(member)) < np.where(is_treated, chances[1], chances[0])
    return Trial(member, features, is_treated, np.full(len(member), 0.7), has_booked), chances[1] - chances[0]


def test_model_finds_whom_the_email_moves_and_the_evidence_measures_their_lift():
    rows, truth = trial(0, 20_000, lambda features: 0.4 + 0.6 * features[:, 1])
    model = UpliftModel.from_bytes(UpliftModel.fit(rows.features, rows.is_treated, rows.has_booked).to_bytes())
    assert np.abs(model.uplift(rows.features) - truth).mean() < 0.01
    [evidence] = weigh_evidence(rows, held_out_chances(rows, 0), [0.3])
    assert evidence.gain_low > 0
    assert evidence.lift_by_uplift == pytest.approx(np.sort(truth)[-12_000:].mean(), abs=0.025)
    assert evidence.lift_by_bookings == pytest.approx(
        truth[np.argsort(rows.features[:, 0])[-12_000:]].mean(), abs=0.025
    )


@pytest.mark.parametrize("log_odds", [0, 0.4])
def test_evidence_seldom_favours_uplift_where_the_likeliest_are_the_right_choice(log_odds):
    trials = (trial(seed, 1000, lambda features: np.full(len(features), log_odds))[0] for seed in range(40))
    assert sum(weigh_evidence(rows, held_out_chances(rows, 0), [0.3])[0].gain_low > 0 for rows in trials) <= 3


def test_a_member_s_own_outcomes_never_reach_their_prediction():
    rows, _ = trial(0, 1000, lambda features: features[:, 1])
    before, is_theirs = held_out_chances(rows, 0), rows.member == 7
    rows.has_booked[is_theirs] ^= True
    after = held_out_chances(rows, 0)
    assert np.array_equal(before[:, is_theirs], after[:, is_theirs]) and not np.array_equal(before, after)
