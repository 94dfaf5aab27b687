"""What a task is, whichever executor runs it.

A task is a generator. It yields ``(group, rows)`` to send an Arrow table to the task of that group in the next stage,
and ``(None, result)`` to send something small to the driver. In the first stage it gets an item, and in a later one
its group's number with that group's tables, in no particular order.
"""

import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

Sent = Iterator[tuple[int | None, Any]]
Task = Callable[[Any], Sent]
Value = TypeVar("Value")

_of_thread: dict[int, tuple[uuid.UUID, Any]] = {}


@dataclass(frozen=True)
class PerWorker(Generic[Value]):
    """A value that each worker makes once, however many tasks it runs, and keeps until it needs another."""

    make: Callable[[], Value]
    identity: uuid.UUID = field(default_factory=uuid.uuid4)

    def get(self) -> Value:
        thread = threading.get_ident()
        if thread not in _of_thread or _of_thread[thread][0] != self.identity:
            _of_thread.pop(thread, None)  # Frees the old value before the new one is made.
            _of_thread[thread] = self.identity, self.make()
        return _of_thread[thread][1]

    def __enter__(self) -> "PerWorker[Value]":
        return self

    def __exit__(self, *_: object) -> None:
        """The pool's threads outlive a step, so their values are freed here."""
        for thread, (identity, _value) in list(_of_thread.items()):
            if identity == self.identity:
                _of_thread.pop(thread, None)
