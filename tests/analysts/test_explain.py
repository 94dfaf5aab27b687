import json

import pytest
from typer.testing import CliRunner

from nextstay.analysts.explain import explain
from nextstay.analysts.explain_display import describe
from nextstay.cli import app
from nextstay.errors import NextstayError


def first(night, reason):
    columns = "member_id, hotel_id, rank, score, reason"
    return night.query(f"SELECT {columns} FROM recommendations WHERE reason_code = '{reason}' ORDER BY score DESC")[0]


def test_a_past_hotel_is_explained_by_the_stays_there(night):
    member, hotel, rank, score, reason = first(night, "booked_before")
    found = explain(night.warehouse, member, hotel)
    assert (found.rank, found.new_rank, found.score, found.reason) == (rank, None, score, reason)
    stays = night.query(f"SELECT hotel_id FROM bookings WHERE member_id = '{member}' AND NOT is_cancelled")
    assert len(found.stays) == len(stays)
    assert sum(stay.links == ["this hotel"] for stay in found.stays) == stays.count((hotel,)) > 0
    assert found.factors["their own stays there"] > 1 and found.model_scores["trend"] > 1
    assert f"number {rank} of their recommendations" in describe(found)


def test_a_hotel_that_was_looked_at_is_explained_by_the_searches(night):
    member, hotel, *_ = first(night, "viewed")
    words = ["explain", "--warehouse", str(night.warehouse.root), "--member", member, "--hotel", hotel]
    found = json.loads(CliRunner().invoke(app, [*words, "--format", "json"], catch_exceptions=False).output)
    assert any(search["level"] == "hotel" and search["holds_hotel"] for search in found["searches"])
    assert found["factors"]["their searches"] > 1
    assert "(this hotel)" in CliRunner().invoke(app, words).output


def test_a_hotel_in_no_list_is_scored_for_a_member_with_no_history(night):
    [(member,)] = night.query("SELECT min(member_id) FROM member_profiles WHERE booking_count = 0")
    [(name,)] = night.query(f"SELECT min(name) FROM hotels WHERE closed_on <= '{night.run.as_of}'")
    found = explain(night.warehouse, member, name.upper())
    assert (found.rank, found.stays, found.is_open) == (None, [], False) and 0 < found.score < 1
    assert "because it is not open" in describe(found)


def test_unknown_ids_are_named_but_an_address_is_not(night):
    with pytest.raises(NextstayError, match="knows no member") as error:
        explain(night.warehouse, "ann@example.com", "H00001")
    assert "ann@" not in str(error.value)
    with pytest.raises(NextstayError, match=r"no hotel 'H0001'.*Did you mean"):
        explain(night.warehouse, "M00000001", "H0001")
