"""Printing figures as the Markdown that the docs hold."""

from collections.abc import Iterable


def print_table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"**{title}**\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()
