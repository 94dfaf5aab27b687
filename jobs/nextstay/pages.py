"""HTML pages. Each extends ``page.html``, so it fetches only what it allows, and runs only the scripts it is given."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def render_page(template: str, scripts: Sequence[str] = (), **values: Any) -> str:
    """``template`` is a path inside the package. Values are escaped. ``scripts`` are our own code, never data."""
    hashes = [b64encode(sha256(script.encode()).digest()).decode() for script in scripts]
    return _environment().get_template(template).render(values, scripts=scripts, script_hashes=hashes)


@cache
def _environment() -> Environment:
    pages = Environment(loader=PackageLoader("nextstay", "."), autoescape=True, undefined=StrictUndefined)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return pages
