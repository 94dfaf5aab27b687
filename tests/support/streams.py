"""Streams of bookings and texts, among them the thesis's synthetic drifts."""

import numpy as np
from scipy.sparse import csr_matrix, vstack

from nextstay.methods.models.streaming.stream import Stream


def stream_of(*bookings, hotel_count=None):
    """From pairs of a member and a hotel."""
    member, hotel = np.array(bookings, int).reshape(-1, 2).T
    return Stream.of(member, hotel, member.max(initial=-1) + 1, hotel_count or hotel.max() + 1)


def random_stream(seed, count=600, members=40, hotels=30):
    """Members and hotels keep arriving, and each member has a stretch of favourite hotels."""
    random = np.random.default_rng(seed)
    arrived = np.linspace(0.2, 1, count)
    member = (random.random(count) * arrived * members).astype(int)
    hotel = (member % 3 * 10 + random.geometric(0.15, count)) % (arrived * hotels).astype(int)
    return Stream.of(member, hotel, members, hotels)


def lda_texts(random, count, words, topic_count, text_prior, word_prior):
    """Texts × words, 100 words each, by LDA's own process with newly drawn topics."""
    topics = random.dirichlet([word_prior] * words, topic_count)
    uses = random.multinomial(100, random.dirichlet([text_prior] * topic_count, count)).T
    text = np.concatenate([np.repeat(np.arange(count), used) for used in uses])
    word = np.concatenate([random.choice(words, used.sum(), p=topic) for used, topic in zip(uses, topics, strict=True)])
    return csr_matrix((np.ones(len(text), np.float32), (text, word)), (count, words))


def sd4(seed):
    """Five runs of 2,000 texts over 10,000 words. The first has the thesis's priors, and each drift draws new ones."""
    random = np.random.default_rng(seed)
    priors = [(50 / 15, 0.1), *zip(random.uniform(0.1, 50 / 15, 4), random.uniform(0.01, 0.1, 4), strict=True)]
    return csr_matrix(vstack([lda_texts(random, 2000, 10_000, 15, *prior) for prior in priors]))


def syn1(seed, drifts=True):
    """50 members and hotels with 10 factors: their vectors, and the streams before and after hotel 0 is drawn again.

    Factors are non-negative and sparse. With dense ones everybody books nearly at random, and no rank means anything.
    """
    random = np.random.default_rng(seed)
    members, hotels = random.dirichlet([0.03] * 10, (2, 50)).astype(np.float32)
    later = hotels.copy()
    while later[0].argmax() == hotels[0].argmax():  # The same main factor would be no drift.
        later[0] = random.dirichlet([0.03] * 10)
    streams = []
    for vectors in (hotels, later if drifts else hotels):
        member = random.integers(50, size=random.integers(50_000, 100_000))
        bounds = (members @ vectors.T).cumsum(axis=1)
        hotel = (random.random((len(member), 1)) * bounds[member, -1:] > bounds[member]).sum(axis=1)
        streams.append(Stream.of(member, hotel, 50, 50))
    return members, hotels, *streams
