"""The crawl against the server that DBpedia runs. Debian has it as virtuoso-opensource-7-bin."""

import shutil
import socket
import subprocess

import httpx
import pytest

from nextstay.errors import NextstayError
from tests.crawl.graph import AWKWARD_NAMES, PREFIXES, VENUE_ROWS, VENUES, artists

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("virtuoso-t"), reason="Virtuoso is not installed")]

ROW_CAP = 150


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def virtuoso(site, tmp_path_factory):
    """Starts an empty server, and gives the function that loads Turtle into it."""
    folder, sql, http = tmp_path_factory.mktemp("virtuoso"), f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
    (folder / "virtuoso.ini").write_text(
        f"[Database]\nDatabaseFile = data.db\nErrorLogFile = server.log\n"
        f"[Parameters]\nServerPort = {sql}\nDisableUnixSocket = 1\nDirsAllowed = .\n"
        f"[HTTPServer]\nServerPort = {http}\nServerThreads = 4\n"
        f"[SPARQL]\nResultSetMaxRows = {ROW_CAP}\n"
    )
    site.settings["dbpedia.url"] = f"http://{http}/sparql"

    def load(turtle):
        (folder / "graph.ttl").write_text(turtle, encoding="utf-8")
        statement = "DB.DBA.TTLP(file_to_string_output('graph.ttl'), '', 'http://dbpedia.org');"
        loaded = subprocess.run(["isql-vt", sql, "dba", "dba", f"exec={statement}"], capture_output=True, text=True)
        assert "Error" not in loaded.stdout + loaded.stderr

    with subprocess.Popen(["virtuoso-t", "+foreground"], cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any("Server online" in line and "HTTP" not in line for line in server.stderr)
            yield load
        finally:
            server.kill()


def test_crawl_reads_more_entries_than_virtuoso_returns_or_sorts(site, virtuoso):
    with pytest.raises(NextstayError, match="no artists at all"):
        site.crawl("artists")

    # Hundreds of each awkward name, so that pages end on every kind of IRI.
    names = sorted(f"{name} {number}" for name in [*AWKWARD_NAMES, "Band"] for number in range(1600))
    virtuoso(PREFIXES + VENUES + artists(names))
    query = {"query": "SELECT ?s WHERE { ?s a <http://dbpedia.org/ontology/Band> }", "format": "json"}
    assert len(httpx.get(site.settings["dbpedia.url"], params=query).json()["results"]["bindings"]) == ROW_CAP

    site.crawl("venues", "artists")

    assert site.rows("venues") == VENUE_ROWS
    assert [row["name"] for row in site.rows("artists")] == names
