"""Our LDA against planted topics and against scikit-learn's."""

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.decomposition import LatentDirichletAllocation

from nextstay.methods.topics.lda import TEXT_PRIOR, WORD_PRIOR, fit_lda, topic_mixes

TOPICS = 4


@pytest.fixture(scope="module")
def planted():
    random = np.random.default_rng(0)
    topics = random.dirichlet(np.full(80, 0.1), TOPICS)
    mixes = random.dirichlet(np.full(TOPICS, 0.2), 400)
    return topics, csr_matrix(random.multinomial(60, mixes @ topics), dtype=np.float32)


@pytest.fixture(scope="module")
def peer(planted):
    priors = {"doc_topic_prior": TEXT_PRIOR, "topic_word_prior": WORD_PRIOR}
    return LatentDirichletAllocation(TOPICS, **priors, random_state=0).fit(planted[1][:300])


def as_chances(word_topics):
    return (word_topics / word_topics.sum(axis=0)).T


def test_planted_topics_are_found(planted):
    topics, counts = planted
    distances = np.abs(topics[:, None] - as_chances(fit_lda(counts, TOPICS, seed=0))).sum(axis=2) / 2
    assert distances.min(axis=1).max() < 0.08


def test_mixes_match_scikit_learns_given_its_topics(planted, peer):
    counts = planted[1][300:]
    ours = topic_mixes(counts, np.ascontiguousarray(peer.components_.T, np.float32))
    assert np.abs(ours - peer.transform(counts)).mean() < 0.005


def test_unseen_texts_are_explained_as_well_as_by_scikit_learn(planted, peer):
    unseen = planted[1][300:]
    word_topics = fit_lda(planted[1][:300], TOPICS, seed=0)

    def surprise(mixes, topics):
        return -unseen.multiply(np.log(mixes @ as_chances(topics))).sum() / unseen.sum()

    theirs = surprise(peer.transform(unseen), peer.components_.T)
    assert surprise(topic_mixes(unseen, word_topics), word_topics) < 1.01 * theirs
