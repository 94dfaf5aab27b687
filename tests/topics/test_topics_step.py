from datetime import date, datetime

import numpy as np
import pytest

from nextstay.methods.models.data import UNKNOWN, day_number
from nextstay.scoring.context.topics import load_reviews
from nextstay.settings import Settings
from nextstay.steps.topics import learn_topics
from tests.support.warehouses import Bench

SETTINGS = Settings(reviews={"topics": 2, "max_training_texts": 100})
SEASIDE = ["beaches", "waves", "sand", "sunset", "swimming"]
TRAFFIC = ["noisy", "traffic", "sirens", "trucks", "motorway"]


def hotels(*descriptions):
    return [
        {"hotel_id": "abcd"[index], "hotel_index": index, "description": description}
        for index, description in enumerate(descriptions)
    ]


def reviews(hotel_id, rating, words, count, **columns):
    random = np.random.default_rng(count)
    texts = ["The " + " and ".join(random.choice(words, 6)) for _ in range(count)]
    return [{"hotel_id": hotel_id, "rating": rating, "text": text, **columns} for text in texts]


REVIEWS = [
    *reviews("a", 5, SEASIDE, 70, reviewed_at=datetime(2026, 3, 1, 23, 59)),
    *reviews("a", 2, TRAFFIC, 60),
    *reviews("b", 4, SEASIDE, 50),
    *reviews("b", 3, TRAFFIC, 40),
    {"hotel_id": "d", "rating": 1, "text": "!!!"},
]


def run(bench, hotel_rows, review_rows):
    bench.put("hotels", hotel_rows)
    bench.put("reviews", review_rows)
    return bench.step("topics", learn_topics, SETTINGS)


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("topics") / "warehouse")
    run(bench, hotels(None, None, "Sand and waves.", None), REVIEWS)
    return bench


def test_hotels_are_praised_and_criticised_in_readable_words(learnt):
    rows = learnt.rows("hotel_topics", "hotel_id", "opinion", "rank", "review_count", "top_words")
    assert [(*row[:4], set(row[4].split(", ")[:5])) for row in rows] == [
        ("a", "criticised", 1, 60, set(TRAFFIC)),
        ("a", "praised", 1, 70, set(SEASIDE)),
        ("b", "praised", 1, 50, set(SEASIDE)),
    ]


def test_texts_beyond_the_sample_are_summed_by_hotel_day_and_polarity(learnt):
    found = load_reviews(learnt.tables)
    assert list(zip(found.hotel, found.day, found.polarity, found.topics.sum(axis=1).round(2), strict=True)) == [
        (0, UNKNOWN, -1, 60),
        (0, day_number(date(2026, 3, 1)), 1, 70),
        (1, UNKNOWN, 0, 40),
        (1, UNKNOWN, 1, 50),
        (2, UNKNOWN, 0, 1),
    ]
    traffic, seaside = found.topics.argmax(axis=1)[:2]
    assert found.topics.argmax(axis=1).tolist() == [traffic, seaside, traffic, seaside, seaside] != [seaside] * 5


def test_order_of_reviews_changes_nothing(learnt, bench):
    run(bench, hotels(None, None, "Sand and waves.", None)[::-1], REVIEWS[::-1])
    for table in ("review_topics", "hotel_topics"):
        assert bench.rows(table) == learnt.rows(table)


def test_descriptions_alone_give_topics_but_no_opinions(bench):
    run(bench, hotels("Sandy beaches", "By the beach", None), [])
    assert load_reviews(bench.tables).hotel.tolist() == [0, 1]
    assert bench.rows("hotel_topics") == []


def test_texts_without_a_known_word_are_passed_over(bench):
    run(bench, hotels(None), [{"hotel_id": "a", "rating": 5, "text": text} for text in ["pool"] * 2 + ["?"] * 99])
    assert load_reviews(bench.tables).topics.sum() == pytest.approx(2)


@pytest.mark.parametrize(
    ("descriptions", "lack"),
    [
        ([None, None], "reviews or hotel descriptions"),
        (["Garden", "Sauna"], "words that two reviews or descriptions share"),
        (["", " "], "words that two reviews or descriptions share"),
        (["the", "42"], "words that two reviews or descriptions share"),
    ],
)
def test_step_says_what_it_lacks(bench, descriptions, lack):
    assert run(bench, hotels(*descriptions), []).skipped == {"topics": lack}
    assert load_reviews(bench.tables) is None
