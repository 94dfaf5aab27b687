"""Topics learnt from reviews and descriptions."""

from pydantic import Field

from nextstay.settings.base import Section


class ReviewSettings(Section):
    topics: int = Field(32, ge=2, le=256)
    """The number of topics."""
    max_training_texts: int = Field(20_000, ge=100)
    """Topics are learnt from a sample of this many texts, and then found in all of them."""
    max_words: int = Field(8000, ge=10)
    """Only this many of the most widely used word stems are kept."""
    stop_words: list[str] = []
    """Words to ignore in every language besides the usual ones, such as the group's own name."""
    topics_per_hotel: int = Field(3, ge=1)
    """The most praised topics, and the most criticised ones, that `hotel_topics` lists for a hotel."""
