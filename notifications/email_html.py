"""The HTML part of an email, derived from its text so that the two never disagree."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from django.conf import settings
from django.template.loader import render_to_string
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

URL = re.compile(r"""(https?://[^\s<>"]*[^\s<>".,;:!?)'])""")
FIGURE = re.compile(r"([^\s:][^:.!?]{0,39}): +(\S.*)")
BULLET = re.compile(r"[-*] +(\S.*)")
MAX_LINK_LABEL_CHARACTERS = 48


@dataclass(frozen=True)
class Line:
    shape: str  # "prose", "figure", "bullet" or "link"
    value: str
    label: str = ""


def html_of(*, subject: str, text: str, links: Sequence[str]) -> str:
    parts = [
        {"shape": shape, "lines": list(lines)}
        for paragraph in re.split(r"\n\s*\n", text.strip())
        for shape, lines in groupby(_links_last(_lines(paragraph, links)), key=lambda line: line.shape)
    ]
    main_action = next((part["lines"][0] for part in parts if part["shape"] == "link"), None)
    context = {
        "subject": subject,
        "parts": parts,
        "main_action": main_action,
        "operator_name": settings.PLANNER_OPERATOR_NAME,
        "site_url": settings.PLANNER_SITE_URL,
    }
    return render_to_string("notifications/email/base.html", context)


def _lines(paragraph: str, links: Sequence[str]) -> Iterator[Line]:
    # A short line that ends in a colon names the address on the next.
    joined = re.sub(
        rf"(?m)^([^\n:]{{1,{MAX_LINK_LABEL_CHARACTERS}}}):\n(?=https?://\S+$)", r"\1: ", paragraph
    )
    lines = [line.strip() for line in joined.splitlines()]
    for line in lines:
        label, _, address = line.rpartition(": ")
        figure = FIGURE.fullmatch(line)
        if (
            0 < len(label) <= MAX_LINK_LABEL_CHARACTERS
            and URL.fullmatch(address)
            and _trusted(address, links)
        ):
            yield Line("link", address, label)
        elif bullet := BULLET.fullmatch(line):
            yield Line("bullet", _linked(bullet[1], links))
        elif figure and len(lines) > 1:
            yield Line("figure", _linked(figure[2], links), figure[1])
        else:
            yield Line("prose", _linked(line, links))


def _links_last(lines: Iterator[Line]) -> list[Line]:
    """So that a button does not cut a table in two."""
    return sorted(lines, key=lambda line: line.shape == "link")


def _trusted(address: str, links: Sequence[str]) -> bool:
    """Addresses that a customer typed stay text, so that our emails cannot vouch for them."""
    return address in links or f"{address}/".startswith(f"{settings.PLANNER_SITE_URL}/")


def _linked(text: str, links: Sequence[str]) -> SafeString:
    anchor = '<a href="{0}" style="word-break:break-all">{0}</a>'
    pieces = [
        format_html(anchor, piece) if URL.fullmatch(piece) and _trusted(piece, links) else escape(piece)
        for piece in URL.split(text)
    ]
    return mark_safe("".join(pieces))
