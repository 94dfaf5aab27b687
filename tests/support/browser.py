"""Opening a page in headless Chromium, in which no host name resolves."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--enable-logging=stderr",
    "--hide-scrollbars",
]


@dataclass
class Page(HTMLParser):
    """The page as the browser built it, after any script ran."""

    screenshot: Path
    console: list[str]  # Scripts' errors, and what the page's content policy blocked.

    def __post_init__(self):
        super().__init__()
        self.elements = []  # (tag, attributes)
        self.text = ""

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.cdata_elem not in ("script", "style"):
            self.text += data

    def find(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]


def find_chromium():
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    return browser or pytest.skip("Chromium is not on the PATH")


def open_page(path, width=900, height=1400):
    """Load a file, and save a screenshot beside it."""
    browser = find_chromium()
    screenshot = path.with_suffix(".png")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox refuses to start as root.
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        options = [f"--user-data-dir={profile}", f"--window-size={width},{height}", f"--screenshot={screenshot}"]
        command = [browser, *FLAGS, *["--no-sandbox"] * is_root, *options, "--dump-dom", path.resolve().as_uri()]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=180, check=True)
    page = Page(screenshot, [line for line in done.stderr.splitlines() if ":CONSOLE" in line])
    page.feed(done.stdout)
    return page
