"""The streaming learners against brute force and the thesis's formulas, and stopped and resumed."""

import io
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse import csr_matrix, vstack

from nextstay.methods.drift.awilda import Awilda
from nextstay.methods.models.streaming.factors import StreamFactors
from nextstay.methods.models.streaming.neighbours import StreamNeighbours
from nextstay.methods.models.streaming.popular import popularity_ranks
from nextstay.methods.models.streaming.stream import UNRANKED
from nextstay.settings.streaming import AdaImfSettings, AwildaSettings, DoloresSettings
from tests.support.streams import lda_texts, random_stream, stream_of

ALONE = DoloresSettings(local_models=0)
DOLORES = DoloresSettings(local_models=3, recent_hotels=3, global_weight=0.4)


def all_tested(stream, repeats=False):
    return stream.with_tests(np.ones(len(stream), bool), repeats)


def arrays(learner):
    return dict(np.load(io.BytesIO(learner.to_bytes())))


def test_only_new_hotels_of_known_members_are_tested_and_past_ones_are_hidden():
    stream = stream_of((0, 0), (1, 0), (2, 0), (2, 1), (0, 1), (0, 0), (1, 2))
    assert all_tested(stream).is_tested.tolist() == [False, False, False, True, True, False, True]
    assert popularity_ranks(all_tested(stream))[3:].tolist() == [UNRANKED, 1, UNRANKED, UNRANKED]
    assert popularity_ranks(all_tested(stream, repeats=True))[3:].tolist() == [UNRANKED, 2, 1, UNRANKED]


def dolores_by_the_book(stream, config, local_model):
    """Algorithm 6 with dense matrices. Gives each booking's rank, and the model that it moved the member to."""
    together = np.zeros((config.local_models + 1, stream.hotel_count, stream.hotel_count))
    guests, profiles, booked = np.zeros(together.shape[:2]), defaultdict(list), defaultdict(set)

    def scores(model, profile):
        norm = np.sqrt(np.maximum(guests[model], 1))
        return (together[model] / norm / norm[:, None])[profile].sum(axis=0)

    def rank(scores, hotel, hidden):
        scores[list(hidden)] = 0
        return (scores >= scores[hotel] * (1 - 1e-6)).sum() if scores[hotel] else UNRANKED

    for member, hotel, is_tested in zip(stream.member, stream.hotel, stream.is_tested, strict=True):
        profile, own = profiles[member], local_model[member]
        weight = config.global_weight if own else 1
        mixed = weight * scores(0, profile) + (1 - weight) * scores(own, profile)
        tested_rank, best = rank(mixed, hotel, booked[member]) if is_tested else UNRANKED, own
        booked[member].add(hotel)
        if hotel in profile:
            profile.remove(hotel)
        else:
            if own and config.moves_members:
                ranks = {own: rank(scores(own, profile), hotel, profile)}
                for other in sorted(set(range(1, config.local_models + 1)) - {own}):
                    ranks[other] = rank(scores(other, profile[-config.recent_hotels :]), hotel, profile)
                best = local_model[member] = min(ranks, key=ranks.get)
            for model in {0, own} if best == own else {0}:
                guests[model, hotel] += 1
                together[model, hotel, profile] += 1
                together[model, profile, hotel] += 1
        profiles[member] = [*profile, hotel][-(config.window if best == own else config.recent_hotels) :]
        yield tested_rank, best * (best != own)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "changes",
    [{"local_models": 0}, {"local_models": 0, "window": 3}, {}, {"moves_members": False}, {"global_weight": 0.0}],
    ids=["knn", "knn_window", "dolores", "lores", "dolores_g"],
)
def test_neighbours_rank_and_move_as_algorithm_6_does(changes, seed):
    stream, config = all_tested(random_stream(seed)), DOLORES.model_copy(update=changes)
    local_model = (1 + np.arange(stream.member_count, dtype=np.int32) % 3) * bool(config.local_models)
    learner = replace(StreamNeighbours.start(stream[:0], config, 0), local_model=local_model)
    _, trace = learner.learn(stream, config)
    expected = list(dolores_by_the_book(stream, config, local_model.copy()))
    assert list(zip(trace.rank, trace.moved_to, strict=True)) == expected
    assert trace.moved_to.any() == (config.moves_members and config.local_models > 0)


def test_a_hotel_takes_the_place_of_the_weakest_neighbour_once_it_is_more_alike():
    config = ALONE.model_copy(update={"neighbours": 1})
    stream = stream_of((0, 0), (0, 1), (1, 0), (1, 2), (2, 0), (2, 2), (3, 0))
    scores = StreamNeighbours.start(stream, config, 0).scores(config)
    np.testing.assert_allclose(scores[3], [1, 0, 2 / np.sqrt(4 * 2)], rtol=1e-6)


def test_a_member_whose_taste_changes_moves_to_the_group_that_shares_it():
    random = np.random.default_rng(0)
    groups = [(member, hotel + member % 2 * 8) for member in range(60) for hotel in random.permutation(8)[:5]]
    config = DoloresSettings(local_models=2)
    learner = StreamNeighbours.start(stream_of(*groups), config, 0)
    even, odd = learner.local_model[:2]
    assert even != odd and (learner.local_model == np.tile([even, odd], 30)).all()
    _, trace = learner.learn(stream_of((0, 8), (0, 9)), config)
    assert (trace.moved_from.tolist(), trace.moved_to.tolist()) == ([0, even], [0, odd])


def factors_by_the_book(learner, stream, config):
    """Algorithms 5, 7 and 9, with negatives by recency. The hotel's step sees the member's new vector."""
    p, q = learner.members.astype(float), learner.vectors.astype(float)
    topics, standing, queue = np.zeros_like(q), np.full(len(q), 0.5), []
    topics[stream.texts.hotel, : stream.texts.topics.shape[1]] = stream.texts.topics
    offset, known, rate, penalty = q, set(stream.texts.hotel), config.learning_rate, config.regularisation
    mean_gradient, mean_step = np.zeros((2, len(q)))
    for u, i in zip(stream.member, stream.hotel, strict=True):
        q, hotel_rate = topics + offset, rate
        known.add(i)
        if config.rate == "adaptive":
            scores = {hotel: p[u] @ q[hotel] for hotel in known}
            position = np.mean([score >= scores[i] for score in scores.values()])
            standing[i] = config.decay * standing[i] + (1 - config.decay) * position
            hotel_rate = rate + config.rate_boost * standing[i]
        for _ in range(config.negatives if queue else 0):
            queue.append(j := queue.pop(0))
            p[u] -= 2 * rate * (p[u] @ q[j] * q[j] + penalty * p[u]) * (j != i)
        queue = [hotel for hotel in queue if hotel != i] + [i]
        error = p[u] @ q[i] - 1
        p[u] -= 2 * rate * (error * q[i] + penalty * p[u])
        gradient = 2 * (error * p[u] + penalty * offset[i])
        if config.rate == "adadelta":
            mean_gradient[i] += (1 - config.decay) * (np.mean(gradient**2) - mean_gradient[i])
            hotel_rate = np.sqrt((mean_step[i] + 1e-6) / (mean_gradient[i] + 1e-6))
            mean_step[i] += (1 - config.decay) * (np.mean((hotel_rate * gradient) ** 2) - mean_step[i])
        offset[i] -= hotel_rate * gradient
    return p, topics + offset


def with_texts(stream, arrivals):
    topics = np.random.default_rng(0).dirichlet(np.ones(3), len(arrivals))
    return stream.with_texts(np.arange(len(arrivals)) % stream.hotel_count, topics, np.array(arrivals))


@pytest.mark.parametrize("text_count", [0, 10])
@pytest.mark.parametrize(("rate", "negatives"), [("fixed", 0), ("fixed", 2), ("adaptive", 2), ("adadelta", 0)])
def test_factors_take_the_steps_of_algorithms_5_7_and_9(rate, negatives, text_count):
    stream = with_texts(random_stream(0, count=300), [0] * text_count)
    config = AdaImfSettings(factors=4, rate=rate, negatives=negatives, learning_rate=0.03, rate_boost=0.05)
    first = StreamFactors.blank(4, 0).grown(stream.member_count, stream.hotel_count)
    learner, _ = first.learn(stream, config)
    members, hotels = factors_by_the_book(first, stream, config)
    np.testing.assert_allclose(learner.members, members, atol=1e-4)
    np.testing.assert_allclose(learner.vectors, hotels, atol=1e-4)


def test_a_hotel_is_listed_by_its_topics_before_anyone_books_it_and_not_before_its_text_arrives():
    stream = stream_of(*[(0, 0), (1, 1)] * 20, (0, 2), hotel_count=4)
    topics, config = np.array([[1, 0], [0, 1], [0, 1], [1, 0]]), AdaImfSettings(factors=2, negatives=0)

    def rank(arrival):
        given = all_tested(stream.with_texts([0, 1, 3, 2], topics, np.array([0, 0, 0, arrival])))
        return StreamFactors.blank(2, 0).learn(given, config)[1].rank[-1]

    assert (rank(40), rank(41)) == (1, UNRANKED)


def test_the_highest_rates_leave_the_vectors_finite():
    config = AdaImfSettings(learning_rate=0.5, rate_boost=1, regularisation=0, passes=30)
    assert abs(StreamFactors.start(random_stream(0), config, 0).vectors).max() < 100


def test_a_static_learner_learns_nothing():
    stream = random_stream(0)
    factors = StreamFactors.start(stream[:300], AdaImfSettings(), 0)
    np.testing.assert_array_equal(factors.learn(stream[300:], AdaImfSettings(), True)[0].vectors, factors.vectors)
    neighbours = StreamNeighbours.start(stream[:300], DOLORES, 0)
    assert neighbours.learn(stream[300:], DOLORES, True)[0].pairs.to_bytes() == neighbours.pairs.to_bytes()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("kind", "config"),
    [
        (StreamNeighbours, DOLORES.model_copy(update={"neighbours": 4})),
        (StreamNeighbours, ALONE.model_copy(update={"window": 3})),
        *((StreamFactors, AdaImfSettings(rate=rate)) for rate in ("fixed", "adaptive", "adadelta")),
    ],
)
def test_stopping_saving_and_resuming_gives_the_state_of_one_pass(kind, config, seed):
    stream = with_texts(all_tested(random_stream(seed, hotels=200)), range(0, 600, 7))
    first = kind.start(replace(stream[:100], member_count=stream.member[:100].max() + 1), config, seed)
    whole, trace = first.learn(stream[100:], config)

    learner, ranks = first, []
    for start, end in pairwise([100, 101, 101, *np.sort(np.random.default_rng(seed).integers(101, 600, 5)), 600]):
        # A part knows nothing of the members who are still to come.
        part = replace(stream[start:end], member_count=stream.member[:end].max() + 1 if end < 600 else 40)
        learner, part_trace = kind.from_bytes(learner.to_bytes()).learn(part, config)
        ranks += part_trace.rank.tolist()
    np.testing.assert_equal(arrays(learner), arrays(whole))
    assert ranks == trace.rank.tolist()


@pytest.fixture(scope="module")
def changing_texts():
    random = np.random.default_rng(0)
    return csr_matrix(vstack([lda_texts(random, 400, 200, 4, 0.3, 0.05) for _ in range(2)]))


def test_awilda_stopped_saved_and_resumed_gives_the_state_of_one_pass(changing_texts):
    config = AwildaSettings(topics=4)
    learner = Awilda.start(changing_texts[:100], config, 0)
    whole, reading = learner.learn(changing_texts[100:], config)
    drifts, topics = [], []
    for start, end in pairwise([100, 101, 101, 132, 390, 410, 420, 433, 800]):
        learner, part = Awilda.from_bytes(learner.to_bytes()).learn(changing_texts[start:end], config)
        drifts += [(start - 100 + began, start - 100 + detected) for began, detected in part.drifts]
        topics.append(part.topics)
    np.testing.assert_equal(arrays(learner), arrays(whole))
    np.testing.assert_array_equal(np.vstack(topics), reading.topics)
    assert drifts == reading.drifts and len(drifts) == 1


def test_after_a_drift_awilda_explains_texts_better_than_online_lda(changing_texts):
    def likelihoods(detects_drift):
        config = AwildaSettings(topics=4, detects_drift=detects_drift)
        return Awilda.start(changing_texts[:100], config, 0).learn(changing_texts[100:], config)[1].likelihood

    awilda, online = likelihoods(True), likelihoods(False)
    np.testing.assert_array_equal(awilda[:300], online[:300])
    assert awilda[400:].mean() > online[400:].mean() + 0.1
