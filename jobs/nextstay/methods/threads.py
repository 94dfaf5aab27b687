"""Doing independent pieces of one method's work side by side. Kernels and BLAS run outside Python's lock."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import joblib

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 4  # More would mostly wait for Python's lock, and each holds a model in training.


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(min(joblib.cpu_count(), MAX_THREADS)) as pool:
        return list(pool.map(function, items))
