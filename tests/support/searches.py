"""Six hotels in three cities of two destinations in one region, as arrays."""

from dataclasses import replace

from tests.support.arrays import make_context

PARIS, LYON, ROME, FRANCE, ITALY, EUROPE = range(6, 12)  # Hotels 0-2 are in Paris, 3-4 in Lyon and 5 in Rome.


def europe(**columns):
    places = {"city": [0, 0, 0, 1, 1, 2], "destination": [0, 0, 0, 0, 0, 1], "region": [0] * 6}
    return replace(make_context(6, **places | columns), has_searches=True)
