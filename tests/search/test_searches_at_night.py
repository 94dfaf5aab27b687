"""The search models in a real night, on simulated data."""

from datetime import datetime, time

from nextstay.search.suggester import Search, Suggester

# Members whose last search, in the week before the run, was for a city, and who have not booked since.
LOOKING = """(
    SELECT member_id, place AS city FROM member_searches
    JOIN (SELECT DISTINCT place_index, place FROM place_names WHERE level = 'city') ON place_index = search_place[-1]
    JOIN member_profiles USING (member_id)
    WHERE to_timestamp(search_second[-1])::DATE > greatest(last_booked_on, DATE '2026-05-24')
)"""


def test_yesterdays_searches_shape_todays_lists(night):
    (sources,) = night.query("SELECT models FROM ranker")[0]
    assert "search_affinity" in sources
    [(members, served)] = night.query(f"""
        SELECT count(*), count(*) FILTER ((member_id, city) IN (
            SELECT (member_id, city) FROM recommendations JOIN hotels USING (hotel_id)
        )) FROM {LOOKING}
    """)
    assert served >= 0.75 * members > 0


def test_reasons_that_name_a_search_are_true(night):
    [(given, true)] = night.query("""
        SELECT count(*), count(*) FILTER (EXISTS (
            SELECT 1 FROM searches AS s JOIN place_names AS n ON (n.level, n.name) = (s.level, s.target)
            WHERE s.member_id = r.member_id AND if(
                r.reason_code = 'viewed', n.place = r.hotel_id, n.place IN (h.city, h.destination, h.region)
            )
        ))
        FROM recommendations AS r JOIN hotels AS h USING (hotel_id) WHERE reason_code IN ('viewed', 'searched_place')
    """)
    assert given == true > 0


def test_learnt_hybrid_starts_with_the_searched_city(night):
    assert night.query("SELECT booking_count > 100 FROM suggestion_model") == [(True,)]
    suggester, now = Suggester(night.warehouse.root), datetime.combine(night.run.as_of, time(9))
    [(city,)] = night.query("SELECT city FROM hotels GROUP BY city ORDER BY count(*) DESC, city LIMIT 1 OFFSET 3")
    members = night.query("SELECT member_id FROM member_profiles WHERE booking_count > 0 ORDER BY 1 LIMIT 50")
    firsts = [suggester.suggest(member, [Search("city", city)], now=now)[0].city for (member,) in members]
    assert firsts.count(city) >= 45
