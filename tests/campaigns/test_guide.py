"""The marketers' guide, on a real night with the real models."""

import json
import re
import shlex
import shutil
from pathlib import Path

from typer.testing import CliRunner

from nextstay.campaigns.campaign import (
    Campaign,
    EventFilters,
    HotelFilters,
    Links,
    MemberFilters,
    SearchFilters,
    load_campaign,
)
from nextstay.campaigns.kinds import KINDS
from nextstay.campaigns.reasons import BUILT_IN
from nextstay.cli import app
from tests.support.campaigns import read_rows

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_guide_followed_after_the_demo_gives_a_list_of_each_kind(night, tmp_path, monkeypatch):
    night.copy(tmp_path / "demo")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    Path("gold.toml").write_text(blocks("marketers.md", "toml")[0], encoding="utf-8")
    demo = re.findall(r"\$\(NEXTSTAY\)( campaign .*)", (ROOT / "Makefile").read_text())
    guide = "".join(blocks("marketers.md", "sh")).replace("\\\n", "").splitlines()

    for command in [*(f".venv/bin/nextstay{line}" for line in demo), *guide]:
        program, *arguments = shlex.split(command)
        assert program == ".venv/bin/nextstay"
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.output

    outbox = Path("demo/outbox")
    manifests = [json.loads(path.read_bytes()) for path in outbox.glob("*.json")]
    lists = {sent["kind"]: read_rows(outbox / file["name"] for file in sent["files"]) for sent in manifests}
    assert len(manifests) == len(lists) == len(list(Path("examples/campaigns").glob("*.toml"))) == len(KINDS)
    assert all(len(rows) >= 10 for rows in lists.values())
    assert all(row["hotel_3_id"] for row in lists["hotels"])
    reach = set(night.query("SELECT hotel_id, title FROM venue_hotels JOIN major_events USING (venue_id)"))
    assert {(row["hotel_1_id"], row["event_1_title"]) for row in lists["hotel_events"] + lists["event"]} <= reach


def test_the_reference_names_every_key_and_reason_and_its_examples_load(tmp_path):
    text = (ROOT / "docs/campaigns.md").read_text(encoding="utf-8")
    tables = (Campaign, MemberFilters, HotelFilters, EventFilters, SearchFilters, Links)
    keys = {key for table in tables for key in table.model_fields}
    assert [key for key in [*keys, *KINDS, *BUILT_IN["en"]] if not re.search(rf"`\[?{key}\b", text)] == []
    for block in blocks("campaigns.md", "toml"):
        (tmp_path / "example.toml").write_text(block, encoding="utf-8")
        load_campaign(tmp_path / "example.toml")
