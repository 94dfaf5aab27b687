"""Charts of values over dates, laid out in percentages so that they fit any screen without shrinking their text."""

import math
from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Point:
    day: date
    value: float
    is_final: bool = True
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Chart:
    series: dict[str, list[Point]]  # Each in order of date.
    days: list[date]  # The first and the last, or the only one.
    ticks: list[float]  # Round values that span every point.

    def x(self, day: date) -> str:
        span = (self.days[-1] - self.days[0]).days
        return f"{6 + 88 * (day - self.days[0]).days / span:.2f}%" if span else "50%"

    def y(self, value: float) -> str:
        return f"{100 * (self.ticks[-1] - value) / (self.ticks[-1] - self.ticks[0]):.2f}%"


def chart(series: dict[str, list[Point]], has_zero: bool = True) -> Chart | None:
    series = {name: sorted(points, key=lambda point: point.day) for name, points in series.items() if points}
    if not (points := [point for each in series.values() for point in each]):
        return None
    values = [0.0] * has_zero + [value for point in points for value in (point.value, *(point.interval or ()))]
    rough = (max(values) - min(values)) / 4 or 1
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(min(values) / step)
    last = max(math.ceil(max(values) / step), first + 1)
    days = [point.day for point in points]
    return Chart(series, sorted({min(days), max(days)}), [step * number for number in range(first, last + 1)])
