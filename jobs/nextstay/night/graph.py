"""Declaring steps, and what follows from the declarations. It imports nothing heavy, because the DAG reads it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter
from typing import Any, Literal, Self


@dataclass(frozen=True)
class Step:
    """All that a step is given. Anything that it does not declare here is missing from its ``Job``."""

    name: str
    function: str | Callable[[Any], None]  # Takes a Job. As "module:name", it is imported only when it runs.
    group: str = ""  # A scheduler runs a group's steps in one task. Without a group, a step is a task of its own.
    reads: tuple[str, ...] = ()  # Tonight's tables, including those that the checks of its own tables refer to.
    reads_all: bool = False  # Then the graph fills in ``reads`` with the tables of all earlier steps.
    writes: tuple[str, ...] = ()
    reads_previous: tuple[str, ...] = ()  # Tables as the previous night left them.
    settings: tuple[str, ...] = ()  # Top-level keys and sections of the settings file.
    given: tuple[str, ...] = ()  # Fields of night.job.Given, such as the as-of date.
    # "stop" fails the night. With the others it goes on, with the step's last good tables or with empty ones.
    on_failure: Literal["stop", "last good", "empty"] = "stop"
    # Its tables refer to hotels by position, so an earlier night's are of use only while the hotels are the same.
    numbers_hotels: bool = False

    @property
    def is_optional(self) -> bool:
        return self.on_failure != "stop"


class Graph:
    """Steps, each listed after the writers of the tables that it reads."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self._steps: dict[str, Step] = {}
        self._writers: dict[str, str] = {}
        self._ancestors: dict[str, set[str]] = {}
        for declared in steps:
            step = replace(declared, reads=tuple(self._writers)) if declared.reads_all else declared
            if unwritten := [table for table in step.reads if table not in self._writers]:
                raise ValueError(f"The step {step.name} reads {unwritten[0]}, which no earlier step writes.")
            if repeated := [table for table in step.writes if table in self._writers]:
                raise ValueError(f"Both {self._writers[repeated[0]]} and {step.name} write {repeated[0]}.")
            self._steps[step.name] = step
            writers = {self._writers[table] for table in step.reads}
            self._ancestors[step.name] = writers.union(*map(self.ancestors, writers))
            self._writers |= dict.fromkeys(step.writes, step.name)

    def __iter__(self) -> Iterator[Step]:
        return iter(self._steps.values())

    def __getitem__(self, name: str) -> Step:
        return self._steps[name]

    @property
    def names(self) -> list[str]:
        return list(self._steps)

    def ancestors(self, name: str) -> set[str]:
        """Every step that has to finish before this one starts."""
        return self._ancestors[name]

    def parents(self, name: str) -> list[str]:
        """The ancestors that are not already implied by another one: the edges that the docs show."""
        return self._last_of(self.ancestors(name))

    @property
    def last_steps(self) -> list[str]:
        """Those that no other step waits for."""
        return self._last_of(set(self._steps))

    def _last_of(self, names: set[str]) -> list[str]:
        implied = set().union(*map(self.ancestors, names))
        return [name for name in self._steps if name in names - implied]

    @property
    def tasks(self) -> dict[str, list[str]]:
        """Each of a scheduler's tasks with its steps, in an order in which they can run one after another.

        A task costs seconds to start, since it loads the libraries anew. That is why steps share one.
        """
        task_of = {step.name: step.group or step.name for step in self}
        steps = {task: [name for name in self._steps if task_of[name] == task] for task in task_of.values()}
        earlier = {task: {task_of[name] for name in self.before(names)} for task, names in steps.items()}
        return {task: steps[task] for task in TopologicalSorter(earlier).static_order()}

    def before(self, names: Iterable[str]) -> set[str]:
        """The other steps that have to finish before these can."""
        names = set(names)
        return set().union(*map(self.ancestors, names)) - names

    def up_to(self, *names: str) -> Self:
        """These steps and their ancestors."""
        wanted = {*names, *self.before(names)}
        return type(self)(step for step in self if step.name in wanted)

    def with_changes(self, name: str, **changes: Any) -> Self:
        return type(self)(replace(step, **changes) if step.name == name else step for step in self)

    def strict(self) -> Self:
        """The same steps, none of them optional. A measurement should fail rather than leave something out."""
        return type(self)(replace(step, on_failure="stop") for step in self)
