"""Distances on the globe."""

from typing import Any

import numpy as np

EARTH_RADIUS_KM = 6371.0088


def unit_vectors(latitude: Any, longitude: Any) -> np.ndarray:
    """Points in degrees as vectors from the globe's centre, along a new last axis."""
    phi, lam = np.radians(latitude), np.radians(longitude)
    return np.stack([np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)], axis=-1)


def distance_km(latitude_a: Any, longitude_a: Any, latitude_b: Any, longitude_b: Any) -> np.ndarray:
    """Great-circle distance between points in degrees. The arguments broadcast."""
    chord = np.linalg.norm(unit_vectors(latitude_a, longitude_a) - unit_vectors(latitude_b, longitude_b), axis=-1)
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(chord / 2, 1.0))
