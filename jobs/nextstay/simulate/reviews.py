"""Reviews, whose sentences praise or criticise what the hotel really is good or bad at."""

import tomllib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from nextstay.methods.models.data import starts_of
from nextstay.simulate.draws import DAY, Choices, chance, only, times, weighted, words
from nextstay.simulate.hotels import ASPECTS, HISTORY_DAYS
from nextstay.simulate.places import LANGUAGES
from nextstay.simulate.scenario import Scenario


def reviews_table(rng: Generator, scenario: Scenario, count: int) -> pa.Table:
    estate = scenario.estate
    phrases = tomllib.loads(Path(__file__).with_name("reviews.toml").read_text(encoding="utf-8"))
    languages = list(phrases)
    groups = [
        phrases[language][aspect][tone] for language in languages for aspect in ASPECTS for tone in ("bad", "good")
    ]
    sizes = np.array([len(group) for group in groups])

    first_day = np.maximum(estate.opened_day, scenario.today - HISTORY_DAYS)
    days_open = np.maximum(np.minimum(estate.closed_day, scenario.today) - first_day, 0)
    is_reviewed = np.arange(len(estate)) % 20 != 3
    hotel = weighted(rng, estate.appeal * days_open * is_reviewed, count)
    spoken = np.array([languages.index(name if name in languages else "en") for name in LANGUAGES])
    local = spoken[scenario.cities.language[estate.city[hotel]]]
    language = np.where(chance(rng, 0.55, count), local, weighted(rng, [7, 2, 1, 1], count))

    # Guests write about what stands out, and their mood colours all of it.
    lengths = rng.integers(2, 6, count)
    review = np.repeat(np.arange(count), lengths)
    aspect = Choices.of_rows(np.exp(np.abs(estate.quality))).draw(rng, hotel[review])
    feeling = estate.quality[hotel[review], aspect] + rng.normal(0.6, 0.9, count)[review]
    group = (language[review] * len(ASPECTS) + aspect) * 2 + (feeling > 0)
    phrase = starts_of(sizes)[group] + rng.integers(sizes[group])
    said = np.unique(review * sizes.sum() + phrase, return_index=True)[1]
    said.sort()
    sentences = words([sentence for group in groups for sentence in group], phrase[said])
    by_review = pa.ListArray.from_arrays(starts_of(np.bincount(review[said])).astype(np.int32), sentences)
    return pa.table(
        {
            "hotel_id": estate.table["hotel_id"].take(hotel),
            "rating": (3.2 + 1.1 * np.bincount(review, feeling) / lengths).round().clip(1, 5).astype(np.int32),
            "text": pc.binary_join(by_review, " "),
            "reviewed_at": times(first_day[hotel] * DAY + rng.integers(days_open[hotel] * DAY)),
            "language": only(chance(rng, 0.9, count), words(languages, language)),
        }
    )
