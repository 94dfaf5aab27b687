import shutil
from datetime import datetime

import pytest

from nextstay.campaigns import suppression_files
from nextstay.campaigns.export import Options, export
from nextstay.errors import NextstayError
from nextstay.operations.update.update import consent_files
from nextstay.settings import Settings
from nextstay.warehouse.manifest import StepRecord, Update
from tests.support.campaigns import day, read_rows, write_csv


def give(group, *rows):
    """Rows of the members file, as (id, address, consent)."""
    group.members = {member: {} for member, _, _ in rows if member}
    group.publish()
    write_csv(
        group.input / "members.csv",
        [dict(zip(("member_id", "email", "email_consent"), row, strict=True)) for row in rows],
    )
    return group


def test_unknown_is_no_and_any_no_wins_for_the_id_and_the_address(group):
    give(
        group,
        ("yes", " Yes@Example.com ", "Y"),
        ("blank", "blank@example.com", ""),
        ("maybe", "maybe@example.com", "maybe"),
        ("twice", "twice@example.com", "TRUE"),
        ("twice", "old@example.com", "no"),
        ("shares_with_twice", "twice@example.com", "1"),
        ("husband", "home@example.com", "yes"),
        ("wife", "HOME@example.com", "0"),
        ("guest", "guest@example.com", "yes"),
        ("", "Guest <guest@example.com>", "no"),
    )
    assert [(row["member_id"], row["email"]) for row in group.export()] == [("yes", "yes@example.com")]
    assert group.exported.removed["no consent"] == 7


def test_suppressions_match_however_they_are_written(group):
    ids = ["kept", "007", "123", "by_id", "shares_with_by_id", "upper", "named", "first", "second", "swapped", "hidden"]
    give(group, *[(name, f"{name.removeprefix('shares_with_')}@example.com", "yes") for name in ids])
    group.suppress(
        {"member_id": "7"},
        {"member_id": "123.0"},
        {"member_id": "by_id", "email": "unknown"},
        {"email": " UPPER@EXAMPLE.COM"},
        {"email": "Ann Lee <mailto:named@example.com>"},
        {"email": "first@example.com; 'second@example.com'."},
        {"member_id": "swapped@example.com"},
        {"email": "hid\u200bden@example.com"},
    )
    assert list(group.lists()) == ["kept"]


def test_a_suppressed_id_matches_however_its_accent_is_stored(group):
    give(group, ("kept", "kept@example.com", "yes"), ("zo\u00e9", "zoe@example.com", "yes"))
    group.suppress({"member_id": "zoe\u0301"})
    assert list(group.lists()) == ["kept"]


def test_an_address_or_id_that_cannot_be_written_safely_is_left_out_not_mended(group):
    bad = ["=cmd@example.com", "+1@example.com", "a@b@example.com", "a@example", "a@example.com, b@example.com", ""]
    rows = [(f"bad{n}", email, "yes") for n, email in enumerate(bad)]
    give(
        group, *rows, ("=1+1", "x@example.com", "yes"), ("-5", "o'hara@example.com", "y"), ("z", "zoé@example.com", "y")
    )
    assert list(group.lists()) == ["-5", "z"]
    assert [row["MEMBER_ID"] for row in group.export(format="mailchimp")] == ["-5"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("member_id,email\n,ann at example.com\n", "not an address"),
        ("member_id,reason\n,bounce\n", "neither member_id nor email"),
        ("member_id,reason\nm1,bounce,hard\n", "more or fewer values"),
        ("m1,m1@example.com\n", "no column"),
        ("", "is empty"),
    ],
)
def test_an_unreadable_suppression_stops_the_export(group, text, message):
    (group.publish().input / "suppressions.csv").write_text(text)
    with pytest.raises(NextstayError, match=message) as error:
        group.export()
    assert "example.com" not in str(error.value)
    assert not group.out.exists()
    assert group.ledger("FROM ledger_sends") == []


def test_a_members_file_without_consent_stops_the_export(group):
    (group.publish().input / "members.csv").write_text("member_id,email,opt_in\nm0,m0@example.com,yes\n")
    with pytest.raises(NextstayError, match="has no email_consent for anyone"):
        group.export()


def test_a_suppressions_file_that_is_gone_stops_exports_until_it_is_retired(group):
    group.publish()
    group.suppress({"member_id": "m0"}, file="suppressions/monday.csv")
    group.suppress({"member_id": "m1"}, file="suppressions/tuesday.csv")
    assert list(group.lists()) == ["m2"]

    (group.input / "suppressions/monday.csv").unlink()
    group.publish(day(1))
    with pytest.raises(NextstayError, match="suppressions/monday was seen before"):
        group.export()
    assert suppression_files.retire(group.warehouse, ["suppressions/monday.csv"]) == ["suppressions/monday"]
    assert list(group.lists()) == ["m0", "m2"]


def test_a_suppressions_file_that_has_lost_all_its_rows_stops_exports_until_it_is_retired(group):
    file = group.publish().input / "suppressions.csv"
    file.write_text("member_id,email\n")
    assert len(group.export(on=1)) == 3
    group.suppress({"member_id": "m0"})
    assert list(group.lists()) == ["m1", "m2"]

    file.write_text("member_id,email\n")
    with pytest.raises(NextstayError, match="had suppressions at an earlier export and has none now"):
        group.export()
    suppression_files.retire(group.warehouse, ["suppressions"])
    assert len(group.export(on=2)) == 3


def test_a_file_that_only_an_expired_run_saw_is_still_required(group):
    group.suppress({"member_id": "m0"})
    group.publish()
    (group.input / "suppressions.csv").unlink()
    with pytest.raises(NextstayError, match="was seen before"):
        group.preview()

    suppression_files.remember_run(group.warehouse, group.bench.run)
    for offset in range(1, 8):
        group.publish(day(offset))
    assert day(0) not in [run.as_of for run in group.warehouse.runs()]
    with pytest.raises(NextstayError, match="was seen before"):
        group.export()


def test_consent_comes_from_another_input_folder_when_one_is_given(group):
    group.suppress({"member_id": "m0"})
    other = shutil.copytree(group.publish().input, group.root / "other")
    (other / "suppressions.csv").rename(other / "suppressions.txt").write_text("email\nm1@example.com\n")
    exported = export(group.file(), group.warehouse, group.out, Options(input_dir=other))
    assert [row["member_id"] for row in read_rows(exported.files)] == ["m0", "m2"]


def test_no_address_reaches_the_warehouse_the_manifest_or_the_preview(group):
    group.suppress({"email": "m1@example.com"})
    preview = group.publish().preview()
    group.export(holdout=0.3)
    tables = ("sends", "members", "slots", "suppression_files")
    stored = [group.ledger(f"FROM ledger_{table}") for table in tables]
    assert all(stored)
    assert "@" not in f"{stored} {preview} {preview.html()} {next(group.out.glob('*.json')).read_text()}"
    with pytest.raises(NextstayError, match="inside the warehouse"):
        export(group.file(), group.warehouse, group.warehouse.root / "out", Options())


def test_an_erased_member_and_their_address_are_left_off_even_if_forget_was_interrupted(group):
    group.members["m1"]["email"] = "M0@example.com"
    group.publish().warehouse.add_erasures(["m0"])
    assert list(group.lists()) == ["m2"]


def test_a_no_in_the_folder_of_any_update_counts_and_a_yes_there_does_not(group):
    group.members |= {f"m{n}": {"email": f"m{n}@example.com", "email_consent": "yes"} for n in (3, 4)}
    group.members["m4"]["email_consent"] = "no"
    run = group.publish().warehouse.live_run()
    write_csv(group.root / "nine/suppressions.csv", [{"email": "m0@example.com"}])
    write_csv(group.root / "nine/members.csv", [{"member_id": "m2", "country": "FR"}])
    consents = {"m1": "no", "m2": "yes", "m4": "yes"}
    write_csv(group.root / "ten/members.csv", [{"member_id": m, "email_consent": said} for m, said in consents.items()])
    for folder in ("nine", "ten", "input"):
        run.steps["update"] = StepRecord(facts={"consent_files": consent_files(run, group.root / folder, Settings())})
        run.update = Update(night_run_id=run.run_id, until=datetime(2026, 6, 1, 12))
    group.warehouse.save(run)
    assert list(group.lists()) == ["m2", "m3"]

    shutil.rmtree(group.root / "nine")
    with pytest.raises(NextstayError, match="which an update found, is gone"):
        group.export()
    assert export(group.file(name="b"), group.warehouse, group.out, Options(input_dir=group.input)).rows == 4
