"""Builds HTML in which every plain string stays text."""

from collections.abc import Iterable
from html import escape

_WITHOUT_END = ("meta", "br")


class Html(str):
    """Markup, which is not escaped again."""


Content = str | None | Iterable["Content"]


def tag(opening: str, *content: Content, **attributes: object) -> Html:
    """`opening` is a name and any classes, as in "p.note". None and empty content are left out."""
    name, *classes = opening.split(".")
    pairs = attributes | ({"class": " ".join(classes)} if classes else {})
    written = "".join(f' {key.replace("_", "-")}="{escape(str(value))}"' for key, value in pairs.items())
    return Html(f"<{name}{written}>" + ("" if name in _WITHOUT_END else f"{joined(content)}</{name}>"))


def joined(content: Content) -> Html:
    if isinstance(content, str):
        return content if isinstance(content, Html) else Html(escape(content))
    return Html("".join(map(joined, content or ())))


def table(headings: Iterable[Content], rows: Iterable[Iterable[Content]], style: str = "") -> Html:
    head = tag("thead", tag("tr", (tag("th", tag("span", heading)) for heading in headings)))
    body = tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows))
    return tag("div.scrolls", tag(f"table.{style}".rstrip("."), head, body))
