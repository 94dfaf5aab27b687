"""Gathering each stage's context for the models."""

from datetime import date

from nextstay.drift.load import load_streamed_topics
from nextstay.events.load import load_events
from nextstay.models.data import day_number
from nextstay.models.world import World
from nextstay.regions.load import load_visits
from nextstay.settings import Settings
from nextstay.topics.load import load_reviews
from nextstay.training.arrays import load_hotels
from nextstay.warehouse.tables import Tables


def load_world(tables: Tables, settings: Settings, as_of: date) -> World:
    return World(
        day=day_number(as_of),
        horizon_days=settings.horizon_days,
        hotels=load_hotels(tables),
        reviews=load_reviews(tables),
        visits=load_visits(tables),
        events=load_events(tables),
        streamed_topics=load_streamed_topics(tables),
        has_searches=tables.rows("searches") > 0,
    )
