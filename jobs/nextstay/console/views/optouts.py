"""Uploading an email tool's unsubscribes."""

import tempfile
from pathlib import Path
from typing import Any

from flask import Blueprint, g, render_template, url_for

from nextstay.console.access import takes_upload
from nextstay.console.folder import upload_name
from nextstay.console.jobs import Job
from nextstay.console.site import site
from nextstay.console.views.shared import start_change, uploaded_file
from nextstay.errors import NextstayError
from nextstay.operations.optouts import add
from nextstay.resources import sql_rows
from nextstay.sources.values import masked
from nextstay.warehouse import optouts
from nextstay.warehouse.tables import connect

pages = Blueprint("optouts", __name__)


@pages.get("/unsubscribes")
def index() -> Any:
    with connect() as db:
        db.register("optouts", optouts.read(site().warehouse).rows)
        return render_template("optouts.html", sources=sql_rows(db, "console/optout_sources").to_pylist())


@pages.post("/unsubscribes")
@takes_upload
def upload() -> Any:
    current, file, who, address = site(), uploaded_file(), g.person.name, url_for(".index")
    name, content = upload_name(file.filename or ""), [file.read()]

    def work(_: Job) -> tuple[str, list[str]]:
        # The file holds addresses, so it is on disk only while it is read.
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder).resolve() / name).write_bytes(content.pop())
            outcome = add(current.warehouse, [path])
        done, problems = (
            [masked(line.replace(f"{path.parent}/", "")) for line in lines]
            for lines in (outcome.done, outcome.problems)
        )
        current.activity.record(who, f"Uploaded {' '.join(done)}")
        if problems:
            raise NextstayError(" ".join([*problems, *done]))
        return address, done

    return start_change(f"Reading {name}", work)
