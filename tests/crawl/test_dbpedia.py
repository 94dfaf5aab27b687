import pytest

from nextstay.errors import NextstayError
from nextstay.sources.crawl import sparql
from tests.crawl.graph import AWKWARD_NAMES, PREFIXES, VENUE_ROWS, VENUES, artists

NAMES = sorted([*AWKWARD_NAMES, *(f"Band {number}" for number in range(30))])


def artist_names(site):
    return [row["name"] for row in site.rows("artists")]


def test_venues_get_one_name_place_capacity_and_language_count(site, dbpedia):
    dbpedia.load(PREFIXES + VENUES)
    site.crawl("venues")
    assert site.rows("venues") == VENUE_ROWS


@pytest.mark.parametrize("announces_cap", [True, False])
def test_everything_is_read_past_the_row_cap(site, dbpedia, announces_cap):
    dbpedia.load(PREFIXES + artists(NAMES) + ':Namesake a dbo:Band ; rdfs:label "Band 1 (duo)"@en .')
    dbpedia.row_cap, dbpedia.announces_cap = 3, announces_cap
    site.crawl("artists")
    assert artist_names(site) == NAMES


def test_iri_that_would_break_out_of_a_query_is_left_out(site, dbpedia):
    dbpedia.load(PREFIXES + artists(["Plain"]) + r'<http://x.example/a\u0022\u003E> a dbo:Band ; rdfs:label "Odd"@en .')
    site.crawl("artists")
    assert artist_names(site) == ["Plain"]


@pytest.mark.parametrize(
    ("status", "headers"), [(200, {"X-SQL-State": "S1TAT"}), (206, {}), (200, {"X-SPARQL-Anytime": "timeout=1"})]
)
def test_partial_reply_is_a_failure_and_is_never_replayed(site, dbpedia, monkeypatch, status, headers):
    monkeypatch.setattr(sparql, "BATCH_SIZE", 30)
    dbpedia.load(PREFIXES + artists(NAMES))
    site.crawl("artists")
    dbpedia.fault = lambda query: "東北> " in query["query"] and (status, headers, dbpedia.answer(query)[2])

    with pytest.raises(NextstayError, match="partial reply"):
        site.crawl("artists")
    site.crawl("--replay")

    assert artist_names(site) == NAMES
    assert "crawl of artists on 2031-03-01 failed" in site.warnings


def test_paging_that_does_not_advance_is_a_failure(site, dbpedia):
    dbpedia.load(PREFIXES + artists(NAMES))
    stuck = {"results": {"bindings": [{"s": {"type": "uri", "value": "http://dbpedia.org/resource/Band_1"}}]}}
    dbpedia.fault = lambda query: "ORDER BY" in query["query"] and (200, {}, stuck)
    with pytest.raises(NextstayError, match=r"counts 21 of .* but lists only 1"):
        site.crawl("artists")


@pytest.mark.parametrize(("left", "cause"), [(0, "no artists at all"), (20, "found 20 where 42 are stored")])
def test_empty_or_much_smaller_crawl_keeps_the_last_good_one(site, dbpedia, left, cause):
    dbpedia.load(PREFIXES + artists(NAMES))
    site.crawl("artists")
    dbpedia.load(PREFIXES + VENUES + artists(NAMES[:left]))

    with pytest.raises(NextstayError, match=cause):
        site.crawl()

    assert (artist_names(site), site.rows("venues")) == (NAMES, VENUE_ROWS)
    assert cause in site.warnings


def test_replay_needs_no_endpoint(site, dbpedia):
    dbpedia.load(PREFIXES + VENUES)
    site.crawl("venues")
    (site.warehouse.area("crawl") / "state.json").unlink()
    dbpedia.calls.clear()
    site.crawl("--replay")
    assert (site.rows("venues"), dbpedia.calls) == (VENUE_ROWS, [])
