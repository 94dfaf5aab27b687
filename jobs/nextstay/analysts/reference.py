"""The pages generated from the schemas, settings and steps: ``python -m nextstay.analysts.reference docs``."""

import json
import re
import sys
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic_core import to_jsonable_python

from nextstay.contracts import Column, Contract, contract, contracts
from nextstay.errors import dotted
from nextstay.settings import Settings
from nextstay.settings.base import Section
from nextstay.steps.graph import NIGHT

TABLES_OPENING = """\
# Tables

Each table is a view in `nextstay sql`:

```sql
SELECT member_id, rank, name, reason
FROM recommendations JOIN hotels USING (hotel_id)
ORDER BY member_id, rank LIMIT 10
```

**Bold** columns are never null. *Derived* ones are worked out, not read from your files. *Private* ones are read from
your files, and are in no view. Times are UTC unless a column says otherwise. The [glossary](glossary.md) explains the
terms. `make docs` writes this page from `schemas/`.
"""
SETTINGS_OPENING = """\
# Settings

```toml
list_length = 5

[inputs]
time_zone = "Europe/Paris"
```

Pass such a file as `--config`, or to the DAGs as `NEXTSTAY_CONFIG`. `nextstay init` writes one with the usual keys.
Every key is optional, and has the default below. [Methods](methods.md) explains the models.
`make docs` writes this page.
"""
KINDS = {"output": "Outputs", "input": "Inputs, as cleaned by the ingest"}
# Name -> type and description. An output only names these, unless its schema says something else of them.
# An input lists all its columns, since people prepare their files by that list.
COMMON_COLUMNS = {
    "member_id": ("text", "The member."),
    "hotel_id": ("text", "The hotel."),
    "event_id": ("text", "The event."),
    "venue_id": ("text", "The venue."),
    "send_id": ("text", "The send."),
    "rank": ("int", "1 is the best."),
    "latitude": ("double", "Degrees north."),
    "longitude": ("double", "Degrees east."),
    "distance_km": ("double", "The great-circle distance between the hotel and the venue."),
}
SAME_COLUMNS_AS = {"new_hotel_recommendations": "recommendations"}
QUERIED_WORKING_TABLES = ("place_names",)  # The other working tables are only named.
UPGRADE_TABLES = ("ledger_suppression_files",)  # Only an upgrade reads them, so they are named with those.
COLUMNS_HEADER = ("| Column | Type | Meaning |", "|---|---|---|")
# Those that depend on the group or its machines. The others tune methods, and their defaults are tested.
USUAL_SETTINGS = {
    *("horizon_days", "list_length", "keep_runs", "memory_gb", "spark.master", "spark.remote"),
    *(f"inputs.{name}" for name in ("encoding", "date_order", "decimal_mark", "time_zone", "stay_statuses")),
    *(f"inputs.{name}" for name in ("currency", "currency_rates", "max_rejected_share")),
    *(
        f"campaigns.{name}"
        for name in ("time_zone", "max_emails", "cap_days", "min_gap_days", "global_holdout", "min_age")
    ),
}


def data_dictionary() -> str:
    lines = [TABLES_OPENING, "## Common columns", "", *COLUMNS_HEADER]
    lines += [f"| {name} | {kind} | {meaning} |" for name, (kind, meaning) in COMMON_COLUMNS.items()]
    internal = [name for name, table in contracts().items() if table.kind == "working" or name in UPGRADE_TABLES]
    for kind, title in KINDS.items():
        lines += ["", f"## {title}"]
        for name, table in contracts().items():
            if table.kind == kind and name not in internal:
                lines += _table(table)
    names = ", ".join(f"`{name}`" for name in internal)
    note = f"These are for nextstay's own use, and may change between releases: {names}. `schemas/` describes them."
    lines += ["", "## Working tables", "", *textwrap.wrap(note, 120)]
    for name in QUERIED_WORKING_TABLES:
        lines += _table(contract(name))
    return "\n".join(lines) + "\n"


def _table(table: Contract) -> list[str]:
    heading = ["", f"### {table.name}", ""]
    summary = table.description + (f" Key: {', '.join(table.key)}." if table.key else "")
    if (twin := SAME_COLUMNS_AS.get(table.name)) and contract(twin).columns == table.columns:
        return [*heading, f"{summary} Its columns are those of [{twin}](#{twin})."]
    common, rows = [], []
    for name, column in table.columns.items():
        label, meaning = f"**{name}**" if column.required else name, _meaning(column)
        if table.kind != "input" and COMMON_COLUMNS.get(name) == (column.type, meaning):
            common.append(label)
        else:
            rows.append(f"| {label} | {column.type} | {meaning} |")
    if common:
        summary += f" [Common columns](#common-columns): {', '.join(common)}."
    return [*heading, summary, *(["", *COLUMNS_HEADER, *rows] if rows else [])]


def _meaning(column: Column) -> str:
    notes = [column.description]
    if column.values and not set(column.values) <= set(re.findall(r"\w+", column.description)):
        notes.append(f"One of: {', '.join(column.values)}.")
    if column.derived:
        notes.append("*Derived.*")
    if column.private:
        notes.append("*Private.*")
    return " ".join(notes)


def settings_file() -> str:
    """What `nextstay init` writes: the usual settings, commented out at their defaults."""
    heading = "## The settings that most groups look at. docs/settings.md has the others.\n\n"
    return heading + _as_toml(USUAL_SETTINGS.__contains__)


def settings_page() -> str:
    return f"{SETTINGS_OPENING}\n```toml\n{_as_toml(lambda _: True)}```\n"


def _as_toml(is_shown: Callable[[str], bool]) -> str:
    return "\n".join(_section(Settings(), "", is_shown, {})).strip() + "\n"


def _section(
    section: Section, path: str, is_shown: Callable[[str], bool], earlier: dict[str, dict[str, str]]
) -> Iterator[str]:
    """``earlier`` has the descriptions of each section so far, by key. Those that it shares are not repeated."""
    fields = type(section).model_fields
    inner = {name: getattr(section, name) for name in fields if isinstance(getattr(section, name), Section)}
    shown = [name for name in fields if name not in inner and is_shown(dotted(path, name))]
    if path and shown:
        yield from ("", f"[{path}]")
    described = {name: fields[name].description or "" for name in shown}
    alike, shared = _most_alike(described, earlier)
    earlier[path] = described
    if shared:
        yield f"## As in [{alike}]:"
        yield from (_default(name, getattr(section, name)) for name in shared)
    for name in shown:
        if name not in shared:
            yield from textwrap.wrap(described[name], 118, initial_indent="## ", subsequent_indent="## ")
            yield _default(name, getattr(section, name))
    for name, child in inner.items():
        yield from _section(child, dotted(path, name), is_shown, earlier)


def _most_alike(described: dict[str, str], earlier: dict[str, dict[str, str]]) -> tuple[str, list[str]]:
    """The section that describes most of these keys in the same words, and those keys. One is not worth a look-up."""
    shared = {path: [name for name in described if keys.get(name) == described[name]] for path, keys in earlier.items()}
    path, names = max(shared.items(), key=lambda item: len(item[1]), default=("", []))
    return (path, names) if len(names) > 1 else ("", [])


def _default(name: str, value: object) -> str:
    return f"# {name} = {'...' if value is None else json.dumps(to_jsonable_python(value), ensure_ascii=False)}"


def steps_page() -> str:
    edges = [f"  {parent} --> {step.name}" for step in NIGHT for parent in NIGHT.parents(step.name)]
    shapes = [f"  {step.name}([{step.name}])" for step in NIGHT if step.is_optional]
    instead = {"stop": "The night stops", "last good": "Its last good tables", "empty": "Empty tables"}
    lines = [
        "# The steps of a night",
        "",
        "Generated from `steps/graph.py` by `make docs`. Rounded steps are optional.",
        "",
        *[
            "```mermaid",
            "flowchart LR",
            *shapes,
            *edges,
            *(f"  {name} --> publish" for name in NIGHT.last_steps),
            "```",
        ],
        "",
        "| Step | Airflow's task | Writes | Settings | If it fails |",
        "|---|---|---|---|---|",
    ]
    for step in NIGHT:
        cells = [f"`{step.name}`", step.group or step.name, ", ".join(step.writes), ", ".join(step.settings)]
        lines.append(f"| {' | '.join(cells)} | {instead[step.on_failure]} |")
    return "\n".join(lines) + "\n"


PAGES = {"steps.md": steps_page, "tables.md": data_dictionary, "settings.md": settings_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (Path(sys.argv[1]) / name).write_text(page(), encoding="utf-8")
