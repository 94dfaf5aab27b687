import csv
import io
import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from nextstay.analysts.session import named_queries
from nextstay.cli import app
from nextstay.errors import NextstayError
from tests.support.warehouses import AS_OF, Bench


def sql(warehouse, *arguments, **options):
    return CliRunner().invoke(
        app, ["sql", "--warehouse", str(warehouse.root), *arguments], catch_exceptions=False, **options
    )


@pytest.fixture
def warehouse(bench):
    names = ["=cmd()", "[bold]Inn[/x]\x1b[2J", 'The "Grand",\nLyon']
    bench.put("hotels", [{"hotel_id": f"-{number}", "name": name, "stars": 3.5} for number, name in enumerate(names)])
    bench.publish()
    return bench.warehouse


def test_json_is_exact(warehouse):
    query = """
        SELECT name, sum(2) AS total, 'nan'::DOUBLE AS odd, getvariable('as_of') AS day
        FROM hotels WHERE hotel_id = $id GROUP BY ALL
    """
    printed = sql(warehouse, "--format", "json", "--param", "id=-0", query).stdout
    assert json.loads(printed) == [{"name": "=cmd()", "total": 2, "odd": None, "day": str(AS_OF)}]
    assert json.loads(sql(warehouse, "--format", "json", "FROM members").stdout) == []


def test_json_keeps_columns_of_one_name_and_is_valid_inside_lists(warehouse):
    query = "SELECT 1 AS id, 2 AS id, 3 AS id, [{'odd': 'inf'::DOUBLE, 'total': 2::HUGEINT}] AS nested"
    assert json.loads(sql(warehouse, "--format", "json", query).stdout) == [
        {"id": 1, "id_1": 2, "id_2": 3, "nested": [{"odd": None, "total": 2}]}
    ]


def test_prompt_gives_parameters_to_the_statements_that_use_them(warehouse):
    result = sql(warehouse, "--format", "csv", "--param", "id=7", input="SELECT $ID AS a;\nSELECT 1 AS b;")
    assert (result.stdout.split(), result.exit_code) == (["a", "7", "b", "1"], 0)


def test_csv_keeps_text_from_running_as_a_formula(warehouse):
    printed = sql(
        warehouse, "--format", "csv", "SELECT hotel_id, name FROM hotels WHERE hotel_id != '-1' ORDER BY 1"
    ).stdout
    assert list(csv.reader(io.StringIO(printed))) == [
        ["hotel_id", "name"],
        ["-0", "'=cmd()"],
        ["-2", 'The "Grand",\nLyon'],
    ]


def test_table_shows_markup_as_text_and_no_terminal_codes(warehouse):
    printed = sql(warehouse, "SELECT name FROM hotels").stdout
    assert "[bold]Inn[/x]" in printed and "\x1b" not in printed


def test_earlier_runs_can_be_listed_and_read(warehouse):
    Bench(warehouse.root, run_id="second").publish()
    assert sql(warehouse, "--format", "csv", "SELECT run_id, is_live FROM runs").stdout.split()[1:] == [
        "first,False",
        "second,True",
    ]
    counts = [
        sql(warehouse, "--format", "csv", *run, "SELECT count(*) FROM hotels").stdout.split()[1]
        for run in ([], ["--run", "first"])
    ]
    assert counts == ["0", "3"]


def test_prompt_answers_each_statement_and_goes_on_after_an_error(warehouse):
    result = sql(warehouse, "--format", "csv", input="SELECT nope;\nSET VARIABLE n = 7;\nSELECT getvariable('n')\nAS n")
    assert (result.stdout.split()[-2:], result.exit_code) == (["n", "7"], 1)
    assert "nope" in result.stderr


def test_mistakes_get_a_suggestion(warehouse):
    with pytest.raises(NextstayError, match="Did you mean 'top_hotels'"):
        sql(warehouse, "top_hotel")
    with pytest.raises(NextstayError, match="recommendations"):
        sql(warehouse, "FROM recomendations")
    with pytest.raises(NextstayError, match="needs a name and a value"):
        sql(warehouse, "member", "--param", "member_id")


@pytest.mark.parametrize("name", named_queries())
def test_ready_query_runs_and_is_listed(night, name):
    parameters = ["--param", "member_id=M00000001"] if name == "member" else []
    rows = json.loads(sql(night.warehouse, "--format", "json", *parameters, name).stdout)
    assert rows or name in ("rejects", "outcomes", "sends", "drift")
    assert f"\n{name} " in "\n" + sql(night.warehouse, "--list").stdout


def test_query_needs_no_spark(warehouse):
    code = "import sys, nextstay.cli as cli; cli.app(standalone_mode=False); assert 'pyspark' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, "sql", "--warehouse", warehouse.root, "FROM hotels"], check=True)
