from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.methods.models.context.reviews import Reviews
from nextstay.methods.models.links import SharedWords
from nextstay.settings import Settings
from tests.support.arrays import TODAY, make_context, make_members


def context_of(uses, days):
    """A row of `uses` counts the words of ten texts about one hotel."""
    rows = len(uses)
    reviews = Reviews(
        np.arange(rows) % 6, np.array(days), np.ones(rows, int), np.full((rows, 1), 10.0), csr_matrix(uses)
    )
    return replace(make_context(6), reviews=reviews)


# Every hotel's guests write "room". Two hotels' write "beach", and two others' "ski".
USES = [[9, 8, 0], [9, 0, 8], [9, 8, 0], [9, 0, 8], [9, 0, 0], [9, 0, 0]]


def test_word_that_sticks_to_hotels_links_them_and_one_that_everybody_uses_does_not():
    members = make_members([[0], [3], [4]], 6)
    scores = SharedWords.fit(members, context_of(USES, [0] * 6), Settings()).score(members)
    np.testing.assert_allclose(scores, [np.eye(6)[2], np.eye(6)[1], np.zeros(6)], atol=1e-6)


def test_later_reviews_change_no_link_of_an_earlier_day():
    members, later = make_members([[0]], 6), [[0, 0, 10], [0, 10, 0]]
    context = context_of(USES + later, [0] * 6 + [TODAY - 5] * 2)
    assert SharedWords.fit(members, context, Settings()).score(members)[0, 1] > 0
    assert SharedWords.fit(members, context.before(TODAY - 5), Settings()).score(members)[0, 1] == 0
