from typer.testing import CliRunner

from nextstay.cli import app


def check(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return CliRunner().invoke(app, ["check", "--input", str(folder), "--as-of", "2026-06-01"])


def test_check_reports_every_fault_of_a_folder_at_once(tmp_path):
    files = {
        "hotels.csv": "code,name\nh1,Inn\n",
        "bookings.csv": "member_id,hotel_id,booked_at,status\nm1,h1,2026-01-01,ok\nm2,h1,2026-01-01,Optioned\n",
        "members.csv": "member_id,email,email_consent\nm1,ada@example.com,maybe\n",
        "suppressions.csv": "email,reason\nada@example.com,moved,abroad\n",
        "reviews.csv": "",
        "reviews.xlsx": "",
        "guests.csv": "",
    }
    result = check(tmp_path, files)

    assert result.exit_code == 1
    for part in (
        "has no column hotel_id",
        "holds reviews more than once",
        "--as-of 2026-01-02",
        "no campaign can be exported",
        "do not count as stays: 'Optioned'",
        "neither yes nor no in 1 row",
        "guests.csv is not read",
        "5 problem(s)",
    ):
        assert part in result.stdout
    assert "@" not in result.stdout
    assert {path.name for path in tmp_path.iterdir()} == files.keys()


def test_check_passes_a_sound_folder(tmp_path):
    files = {
        "hotels.csv": "hotel_id\nh1\n",
        "bookings.csv": "member_id,hotel_id,booked_at\nm1,h1,2026-05-25\nm1,h1,2026-06-01\n",
        "members.csv": "member_id,email,email_consent\nm1,ada@example.com,Y\n",
    }
    result = check(tmp_path, files)

    assert result.exit_code == 0
    assert "bookings: 2 rows read, 1 used, 1 after_as_of" in result.stdout
    assert "0 problem(s), 0 warning(s)." in result.stdout
