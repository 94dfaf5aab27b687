"""localRS: clusters of countries whose residents go to the same places in the same months (thesis, section 4.2)."""

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.imports import IMPORT_LOCK
from nextstay.methods.models.data import Ints
from nextstay.settings import Settings

EVERYONE = 0  # The cluster whose models are trained on all members.


def cluster_trips(country: Ints, trip: Ints, stays: Ints, settings: Settings) -> Ints:
    """Each country's cluster, from counts of stays by country (numbered from 0) and trip (destination and month)."""
    with IMPORT_LOCK:
        from sklearn.cluster import KMeans

    trips, trip = np.unique(trip, return_inverse=True)
    counts = csr_matrix((stays, (country, trip)), shape=(country.max(initial=-1) + 1, len(trips))).toarray()
    weight = counts.sum(axis=1)
    shares = counts / np.maximum(weight, 1)[:, None]
    k = min(
        settings.clusters.count, int(weight.sum()) // settings.clusters.min_bookings, len(np.unique(shares, axis=0))
    )
    if k < 2:
        return np.full(len(counts), EVERYONE)
    label = KMeans(k, n_init=4, random_state=settings.seed).fit_predict(shares, sample_weight=weight)
    is_large = np.bincount(label, weight)[label] >= settings.clusters.min_bookings
    return np.where(is_large, label + 1, EVERYONE)
