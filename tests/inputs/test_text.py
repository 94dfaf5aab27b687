import bz2
import csv
import gzip
import io
import json
import lzma
import subprocess
import sys
from unittest.mock import patch
from zipfile import ZipFile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextstay.errors import NextstayError
from nextstay.settings.inputs import InputSettings
from nextstay.sources.formats import delimited, workbooks
from nextstay.sources.text import read_text_table
from nextstay.sources.values import country_code, masked
from nextstay.warehouse.tables import connect

CLEAN = 'member_id,email,tier\n007,a@x.test,"Élite, plus"\n12,,NA\n'
ROWS = [("007", "a@x.test", "Élite, plus"), ("12", None, "NA")]


@pytest.fixture(scope="module")
def connection():
    with connect() as opened:
        yield opened


def read(connection, path, content, table="members", columns="member_id, email, tier", **options):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    name = read_text_table(connection, table, [path], InputSettings(**options))
    return connection.execute(f"SELECT {columns} FROM {name} ORDER BY 1").fetchall()


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def parquet(**columns):
    saved = io.BytesIO()
    pq.write_table(pa.table(columns), saved)
    return saved.getvalue()


def zipped(files):
    saved = io.BytesIO()
    with ZipFile(saved, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return saved.getvalue()


RECORDS = [{"member_id": 12, "tier": "NA"}, dict(zip(("member_id", "email", "tier"), ROWS[0], strict=True))]
LINES = "\n".join(map(json.dumps, RECORDS))
SHEET = [["Members"], [], [None, "Member ID", "Email", "Tier"], [None, *ROWS[0]], [], [None, 12, None, "NA"]]
FORMS = {
    "clean [1]*.csv": CLEAN,
    "crlf.CSV": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "mixed line ends.csv": CLEAN.replace("\n", "\r\n", 2),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "powershell.csv": ("#TYPE System.Object\n" + CLEAN).encode("utf-16"),
    "big endian.csv": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "no bom.csv": CLEAN.encode("utf-16-le"),
    "zipped.csv.GZ": gzip.compress(CLEAN.encode()),
    "empty rows.csv": CLEAN.replace("\n12", "\n\n  \n,,\n12") + ",\n\x1a",
    "title.csv": 'sep=;\n"Members" of May; 2026\n\nTier ;MemberId;E-Mail\nÉlite, plus;007;a@x.test\nNA;12;NULL',
    "spaces.csv": 'member_id, email, tier\n 007\u00a0, a@x.test, "Élite, plus"\n12, , NA\n',
    "spreadsheet ids.tsv": 'member_id\temail\ttier\n="007"\ta@x.test\tÉlite, plus\n12.0\t\tNA\n',
    "rows end in a separator.csv": 'member_id,email,tier\n007,a@x.test,"Élite, plus",\n12,,NA,\n',
    "header ends in a separator.csv": CLEAN.replace("tier", "tier,"),
    "book.xlsx": workbook(Notes=[["Read me"]], May=SHEET),
    "a.csv.zst": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "a.csv.bz2": bz2.compress(CLEAN.encode()),
    "a.csv.xz": lzma.compress(CLEAN.encode()),
    "0000_part_00": "member_id|email|tier\n007|a@x.test|Élite, plus\n12||NA\n",
    "0001_part_00": gzip.compress(LINES.encode()),
    "000000_0": parquet(**dict(zip(("member_id", "email", "tier"), zip(*ROWS, strict=True), strict=True))),
    "lines.jsonl": LINES,
    "lines.json": LINES + "\n\n",
    "list.json": json.dumps(RECORDS, indent=2).encode("utf-16"),
    "reply.json": json.dumps({"count": 2, "data": RECORDS}),
    "parts.zip": zipped({"a/1.jsonl": json.dumps(RECORDS[0]), "a/2.csv": CLEAN.split("12")[0], "__MACOSX/x": "?"}),
    "book.zip": zipped({"m.xlsx": workbook(May=SHEET)}),
    "typed.parquet": parquet(
        member_id=["007", "12", None], email=["a@x.test", "", None], tier=[*(r[2] for r in ROWS), None]
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_file_gives_the_same_rows_however_it_was_saved(connection, tmp_path, name):
    assert read(connection, tmp_path / name, FORMS[name]) == ROWS


@pytest.mark.parametrize("end", ["", ",", ";", "\t"])
def test_a_bare_list_of_names_loses_its_trailing_separators_and_keeps_its_commas(connection, tmp_path, end):
    content = f'name{end}\n"Earth, Wind & Fire"{end}\nSia{end}\n'
    assert read(connection, tmp_path / "a.csv", content, "artists", "name") == [("Earth, Wind & Fire",), ("Sia",)]


def test_a_byte_order_mark_wins_over_the_encoding_setting(connection, tmp_path):
    assert read(connection, tmp_path / "m.csv", CLEAN.encode("utf-8-sig"), encoding="cp1252") == ROWS


def test_settings_name_the_encoding_and_the_columns(connection, tmp_path):
    content = CLEAN.replace("member_id", "N° client").encode("cp1252")
    tables = {"members": {"encoding": "cp1252", "columns": {"member_id": "n° Client"}}}
    assert read(connection, tmp_path / "m.csv", content, tables=tables) == ROWS

    tables["members"]["columns"]["email_consent"] = "Opt in"
    with pytest.raises(NextstayError, match="no column 'Opt in'"):
        read(connection, tmp_path / "m.csv", content, tables=tables)


FAULTY = {
    "windows.csv": (("email,reason\n" + "a@x.test,\n" * 9000 + "b@x.test,é").encode("cp1252"), "inputs.encoding"),
    "long.parquet": (parquet(email=["a@x.test"], reason=["x" * 131_073]), "131,072 characters"),
    "ragged.csv": ("email,reason\na@x.test,moved,abroad\n", "1 row.* more or fewer values"),
    "ragged below a title.csv": ("Title\nemail,reason\nb@x.test,left\na@x.test\n", "1 row.* more or fewer values"),
    "open quote.csv": ('email,reason\na@x.test,"moved\nb@x.test,left\n', "line 2: a quote is not closed"),
    "from spark.csv": ('email,reason\na@x.test,"said \\"no\\""\n', "line 2: .* backslash does not escape"),
    "long.csv": ("email,reason\na@x.test," + "x" * 200_000, "131,072 characters"),
    "rounded.csv": ("member_id\n1.23457E+11\n", "spreadsheet rounded"),
    "no header.csv": ("a@x.test,moved\n", "No header row"),
    "twice.csv": ("email,E-mail\na@x.test,b@x.test\n", "email more than once"),
    "nothing.csv": ("", "is empty"),
    "cut.csv.gz": (gzip.compress(b"email\na@x.test\n")[:-9], "cut short"),
    "cut.jsonl": ('{"email": "a@x.test"}\n{"email": "b@x.', "line 2, is cut short"),
    "cut.csv.zst": (pa.compress(b"email\na@x.test\n", "zstd", asbytes=True)[:-3], "cut short"),
    "cut.zip": (zipped({"a.csv": "email\na@x.test\n"})[:-9], "cut short"),
    "cut.parquet": (parquet(email=["a@x.test"])[:-9], "cut short"),
    "renamed.xlsx": ("email\na@x.test\n", "cut short"),
    "two sheets.xlsx": (workbook(May=[["email"]], June=[["email"]]), "several sheets: May, June"),
    "far cell.xlsx": (workbook(May=[["email"], *[[]] * 7000, {"XFD": "x"}]), "100,000,000 cells"),
}


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_file_is_refused_with_the_cause_and_without_its_rows(connection, tmp_path, name):
    content, cause = FAULTY[name]
    with pytest.raises(NextstayError, match=cause) as error:
        read(connection, tmp_path / name, content, "suppressions", "email")
    assert name in str(error.value)
    assert "@" not in str(error.value)


def test_a_workbook_with_too_many_rows_is_refused(connection, tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_WORKBOOK_ROWS", 3)
    with pytest.raises(NextstayError, match=r"3 rows\. Save it as CSV"):
        read(connection, tmp_path / "m.xlsx", workbook(Members=SHEET))


def test_a_workbook_that_unzips_to_too_much_is_refused(connection, tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_WORKBOOK_MEGABYTES", 0.001)
    with pytest.raises(NextstayError, match="MB when unzipped"):
        read(connection, tmp_path / "m.xlsx", workbook(Members=SHEET))


def test_a_column_can_be_in_a_folders_name(connection, tmp_path):
    (folder := tmp_path / "email_consent=no" / "Country=C%C3%B4te d'Ivoire" / "tier=gold").mkdir(parents=True)
    rows = read(connection, folder / "m.csv", CLEAN, columns="member_id, email_consent, country, tier")
    assert rows[1] == ("12", "no", "Côte d'Ivoire", "NA")


def test_a_deleted_member_gives_no_consent_and_a_deleted_suppression_still_counts(connection, tmp_path):
    members = "member_id,email_consent,_fivetran_deleted,deleted_at\na,yes,false,\nb,yes,TRUE,\nc,no,1,\n"
    members += "d,yes,,2026-05-01\ne,yes,perhaps,\n"
    rows = read(connection, tmp_path / "m.csv", members, columns="member_id, email_consent")
    assert rows == [("a", "yes"), ("b", None), ("c", "no"), ("d", None), ("e", None)]
    assert read(connection, tmp_path / "s.csv", "member_id,is_deleted\na,true\n", "suppressions", "member_id") == [
        ("a",)
    ]


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(
    texts=st.lists(st.text("aé,;\t\"'\\\n #", max_size=5), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    block=st.integers(1, 40),
)
def test_what_the_csv_module_writes_is_read_back(connection, tmp_path_factory, texts, separator, line_end, block):
    written = io.StringIO()
    writer = csv.writer(written, delimiter=separator, lineterminator=line_end)
    writer.writerows([("tier", "member_id"), *((text, number) for number, text in enumerate(texts))])

    with patch.object(delimited, "BLOCK_CHARACTERS", block):
        rows = read(connection, tmp_path_factory.getbasetemp() / "m.csv", written.getvalue(), columns="member_id, tier")
    assert rows == [(str(number), text.strip() or None) for number, text in enumerate(texts)]


def test_countries_become_two_letter_codes_and_other_codes_pass():
    spellings = ["NA", "nam", "U.S.A.", "United States Of America", "UK", "Cote d'Ivoire", "St. Lucia", "AND", " C66"]
    assert [country_code(text) for text in spellings] == ["NA", "NA", "US", "US", "GB", "CI", "LC", "AD", "C66"]


def test_addresses_are_masked_and_other_at_signs_stay():
    assert masked("<o'hara+x@163.com>, é@münchen.de. ?to=a%40b.co.uk&x") == "<[email]>, [email]. ?to=[email]&x"
    assert masked("Live @ Leeds, pool@2x.png, 2@9.50") == "Live @ Leeds, pool@2x.png, 2@9.50"


def test_reading_files_needs_no_spark():
    code = "import sys, nextstay.sources.text; sys.exit('pyspark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
