"""HTML pages. Each extends ``page.html``, so it runs no script and fetches only what it allows."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def render_page(template: str, **values: Any) -> str:
    """``template`` is a path inside the package. Values are escaped."""
    pages = Environment(loader=PackageLoader("nextstay", "."), autoescape=True, undefined=StrictUndefined)
    return pages.get_template(template).render(values)
