"""Venues and artists from DBpedia."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from nextstay.contracts import contract
from nextstay.errors import NextstayError
from nextstay.settings.crawl import CrawlSettings
from nextstay.sources.crawl import raw, sparql
from nextstay.sources.crawl.client import Client
from nextstay.sources.crawl.source import coordinates, text
from nextstay.sources.crawl.store import Store, shrinkage

DBO = "http://dbpedia.org/ontology/"
DBP = "http://dbpedia.org/property/"
LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
SAME_AS = "http://www.w3.org/2002/07/owl#sameAs"
POINT = "http://www.georss.org/georss/point"
LATITUDE, LONGITUDE = (f"http://www.w3.org/2003/01/geo/wgs84_pos#{name}" for name in ("lat", "long"))
# Most trusted first: the last two are the infobox's text as it was typed.
CAPACITIES = (f"{DBO}seatingCapacity", f"{DBO}capacity", f"{DBP}seatingCapacity", f"{DBP}capacity")
# Outside this range a figure is usually two numbers glued together, or no capacity at all.
PLAUSIBLE_CAPACITY = range(50, 300_001)
LEADING_NUMBER = re.compile(r"(\d{1,3}(?:,\d{3}){1,2}|\d{1,7})(?![\d,.]*\d)")
# Other hosts there, such as global and wikidata, are no languages.
LANGUAGE_EDITION = re.compile(r"https?://([a-z]{2,3}(?:-[a-z]+)*|simple)\.dbpedia\.org/")

Properties = dict[str, list[dict[str, Any]]]  # Property -> values, as SPARQL writes them in JSON.


def to_venue(properties: Properties) -> dict[str, Any] | None:
    name, place = _name(properties), _place(properties)
    if not name or not place:
        return None
    # Labels stop at about 22 languages. The links to other editions go further.
    languages = {text(label, "xml:lang") for label in properties[LABEL]} - {None}
    languages |= {match[1] for link in _values(properties, SAME_AS) if (match := LANGUAGE_EDITION.match(link))}
    return {"name": name, **place, "capacity": _capacity(properties), "language_count": len(languages)}


def to_artist(properties: Properties) -> dict[str, Any] | None:
    return {"name": name} if (name := _name(properties)) else None


def _values(properties: Properties, predicate: str) -> list[str]:
    return [value for node in properties[predicate] if (value := text(node, "value"))]


def _name(properties: Properties) -> str | None:
    """The English label, without the "(band)" or "(Melbourne)" that tells Wikipedia's namesakes apart."""
    labels = [name for label in properties[LABEL] if text(label, "xml:lang") == "en" and (name := text(label, "value"))]
    return re.sub(r" \([^()]*\)$", "", min(labels)) if labels else None


def _place(properties: Properties) -> dict[str, float]:
    pairs = [point.partition(" ")[::2] for point in _values(properties, POINT)]
    latitudes, longitudes = _values(properties, LATITUDE), _values(properties, LONGITUDE)
    # Pairing several latitudes with several longitudes would invent places.
    if not pairs and len(latitudes) == len(longitudes) == 1:
        pairs = [(latitudes[0], longitudes[0])]
    # Of two points that differ in sign, the negative one is right: the extractor loses hemispheres.
    places = [place for pair in pairs if (place := coordinates(*pair))]
    return min(places, key=lambda place: (place["latitude"], place["longitude"]), default={})


def _capacity(properties: Properties) -> int | None:
    for predicate in CAPACITIES:
        matches = filter(None, map(LEADING_NUMBER.match, _values(properties, predicate)))
        figures = [int(match[1].replace(",", "")) for match in matches]
        if plausible := [figure for figure in figures if figure in PLAUSIBLE_CAPACITY]:
            return max(plausible)
    return None


@dataclass(frozen=True)
class Subject:
    classes: tuple[str, ...]  # Listed one by one: property paths give counts that vary from call to call.
    pattern: str
    to_row: Callable[[Properties], dict[str, Any] | None]


def _pattern(*predicates: str) -> str:
    return f"?s ?p ?o FILTER(?p IN ({', '.join(f'<{predicate}>' for predicate in predicates)}))"


SUBJECTS = {
    "venues": Subject(
        ("Venue", "Stadium", "Theatre", "Arena", "SportFacility", "CricketGround", "RaceTrack", "Racecourse"),
        _pattern(LABEL, SAME_AS, POINT, LATITUDE, LONGITUDE, *CAPACITIES),
        to_venue,
    ),
    "artists": Subject(("MusicalArtist", "Band"), _pattern(LABEL) + ' FILTER(LANG(?o) = "en")', to_artist),
}


def crawl_table(store: Store, table: str, settings: CrawlSettings) -> None:
    subject, crawl = SUBJECTS[table], raw.RawCrawl.start(store.folder, table)
    with Client(settings, settings.dbpedia) as client:
        iris = sorted({iri for name in subject.classes for iri in sparql.instances(client, DBO + name)})
        for number, rows in enumerate(sparql.triples(client, iris, subject.pattern), start=1):
            raw.write(crawl.file(number), rows)
    # Written last: without it, the replies are those of a crawl that did not finish.
    raw.write(crawl.file(0), [])
    _replace_table(store, crawl, settings.min_share)


def replay_table(store: Store, table: str, settings: CrawlSettings) -> int:
    """Make the table again from its latest finished crawl. Returns how many crawls were used: one, or none."""
    crawls = [crawl for crawl in raw.raw_crawls(store.folder) if crawl.feed == table and crawl.file(0).exists()]
    if crawls:
        _replace_table(store, crawls[-1], settings.min_share)
    return len(crawls[-1:])


def _replace_table(store: Store, crawl: raw.RawCrawl, min_share: float) -> None:
    table = crawl.feed
    schema = contract(table).arrow_schema
    rows = pa.Table.from_pylist(list(filter(None, map(SUBJECTS[table].to_row, _entries(crawl)))), schema)
    rows = rows.group_by(schema.names).aggregate([]).sort_by([(name, "ascending") for name in schema.names])
    if not rows.num_rows:
        raise NextstayError(f"it found no {table} at all. Check that crawl.dbpedia.url serves DBpedia's data")
    if rows.num_rows < min_share * store.rows(table):
        raise NextstayError(shrinkage(rows.num_rows, store.rows(table)))
    store.add_snapshot(table, rows.num_rows, partial(pq.write_table, rows, compression="zstd"))


def _entries(crawl: raw.RawCrawl) -> Iterator[Properties]:
    for path in crawl.files():
        entries: dict[str | None, Properties] = defaultdict(lambda: defaultdict(list))
        for row in raw.read(path):
            if predicate := text(row, "p", "value"):
                entries[text(row, "s", "value")][predicate].append(row.get("o"))
        yield from entries.values()
