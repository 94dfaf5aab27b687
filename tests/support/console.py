"""A console in this process, and a client that fills in its forms."""

import html
import json
import re
from html.parser import HTMLParser
from urllib.parse import urlsplit

import httpx
from jinja2 import BytecodeCache

from nextstay.campaigns.sends.drafting import Options
from nextstay.console.server import create_app
from nextstay.console.site import Site
from nextstay.settings import Settings


def team_settings(folder, issuer, url="http://localhost"):
    (path := folder / "team.toml").write_text(
        f'[console]\nurl = "{url}"\nissuer = "{issuer}"\nclient_id = "console"\n'
        'marketers = { "Ann Lee" = "ann@staff.example" }\nviewers = { "Vic Roy" = "vic" }\n'
    )
    return path


class CompiledTemplates(BytecodeCache):
    """Each test has a console of its own, which would otherwise compile every page again."""

    code = {}

    def load_bytecode(self, bucket):
        bucket.code = self.code.get((bucket.key, bucket.checksum))

    def dump_bytecode(self, bucket):
        self.code[bucket.key, bucket.checksum] = bucket.code


def make_app(warehouse, folder, config=None, out=None):
    app = create_app(Site(warehouse, folder / "campaigns", out or folder / "out", Options(config=config)), 0)
    app.jinja_env.bytecode_cache = CompiledTemplates()
    return app


def words_of(page):
    """Its text, on one line."""
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


NOT_FOR_MARKETERS = {
    "a plural of one": r"(?<![\w,.])1 (member|hotel|day|send|event|night|row|booking|email|room|stay|campaign)s\b",
    "a plural in doubt": r"\w\(s\)",
    "minus zero": r"(?<!\S)[−-]0(\.0+)?(?![\d.,])",
    "a server's path": r"(?<![\w:/.])/(tmp|var|home|srv|private)/",
    "Python": r"<class |Traceback|\bnan\b|\bNone(?= ?%| member)",
    "a command": r"`nextstay |(?<!\S)--[a-z]",
    "a setting": rf"(?<![\w/.])({'|'.join(Settings.model_fields)})\.(?!csv|toml)[a-z_]{{4,}}",
}


def not_for_marketers(text):
    found = {what: re.search(f".{{0,40}}(?:{pattern}).{{0,40}}", text) for what, pattern in NOT_FOR_MARKETERS.items()}
    return [f"{what}: {match[0]}" for what, match in found.items() if match]


class Fields(HTMLParser):
    """What a browser would send for a page's forms, as they stand."""

    def __init__(self, page):
        super().__init__()
        self.values, self.errors = {}, {}
        self._select = self._error = self._area = None
        self._in_template = False
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self._in_template |= tag == "template"
        self._error = attrs.get("data-error")
        if self._in_template:
            return
        if (
            tag == "input"
            and "name" in attrs
            and (attrs.get("type") not in ("radio", "checkbox") or "checked" in attrs)
        ):
            self.values.setdefault(attrs["name"], []).append(attrs.get("value", ""))
        elif tag == "textarea" and "name" in attrs:
            self._area = self.values[attrs["name"]] = [""]
        elif tag == "select":
            self._select = self.values.setdefault(attrs["name"], [])
            self._select.append(None)
        elif tag == "option" and self._select and (self._select[-1] is None or "selected" in attrs):
            self._select[-1] = attrs["value"]

    def handle_endtag(self, tag):
        self._area = None
        self._in_template &= tag != "template"
        self._select, self._error = None if tag == "select" else self._select, None

    def handle_data(self, data):
        if self._area:
            self._area[0] += data
        if self._error:
            self.errors[self._error] = data


class Visitor:
    def __init__(self, app):
        self.app, self.client, self.site = app, app.test_client(), app.extensions["site"]

    def follow_link(self):
        self.client.get("/sign-in", query_string={"key": self.app.config["LINK_KEY"]})
        return self

    def callback_for(self, account, query=None, headers=None):
        """The address to which the provider sends the browser back."""
        at_provider = self.client.get("/sign-in", query_string=query, headers=headers).location
        back = urlsplit(httpx.post(at_provider, data={"sub": account}, trust_env=False).headers["location"])
        return f"{back.path}?{back.query}"

    def sign_in_as(self, account):
        self.answer = self.client.get(self.callback_for(account))
        return self

    @property
    def token(self):
        return Fields(self.page("/activity")).values["form_token"][0]

    def page(self, address):
        """Once all that it waits for is done."""
        answer = self.client.get(address, follow_redirects=True)
        while "data-pending" in answer.text:
            for job in list(self.site.jobs._by_key.values()):
                job.wait(120)
            answer = self.client.get(address, follow_redirects=True)
        assert answer.status_code == 200, answer.text
        return answer.text

    def form(self, address):
        return Fields(self.page(address)).values

    def save(self, form, **changes):
        """Two underscores in a key stand for a dot."""
        return self.client.post("/editor", data=form | {key.replace("__", "."): v for key, v in changes.items()})

    def count(self, form, **changes):
        changed = {key.replace("__", "."): value for key, value in changes.items()}
        return self.client.post("/editor/audience", data=form | changed).json

    def change(self, address, **data):
        """Start a job, and return the page that it ends on."""
        return self.page(self.client.post(address, data={"form_token": self.token, "once": "1"} | data).location)

    def export(self, name):
        form = self.form(f"/campaigns/{name}")
        return self.change(f"/campaigns/{name}/export", version=form["version"], once=form["once"][0])

    @property
    def activity(self):
        lines = (self.site.folder.own / "activity.jsonl").read_text().splitlines()
        return [f"{entry['who']}: {entry['what']}" for entry in map(json.loads, lines)]
