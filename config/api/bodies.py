"""Reads a JSON body within its limits, before any route sees it."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from django.http import HttpRequest
from ninja.parser import Parser

from config.problems import Problem
from inventory.errors import Invalid
from inventory.limits import MAX_JSON_DEPTH

# No database stores a NUL or half of a surrogate pair.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
MAX_INTEGER = 2**63 - 1
MAX_FAULTS = 20
# A model's config.json is somebody else's document, and real ones hold Infinity. Its own reader judges it.
FOREIGN_DOCUMENT = "config"


class CheckedBodies(Parser):
    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        return vars(request)["checked_body"]


def read_body(request: HttpRequest) -> dict[str, Any]:
    """The body as an object that is safe to hand on, or a refusal that says why not."""
    _require_storable_address(request)
    body = vars(request)["checked_body"] = _parse(request.body) if request.body else {}
    _require_shallow(body)
    if not isinstance(body, dict):
        raise Problem(422, "The body must be a JSON object.")
    faults = zip(range(MAX_FAULTS), _faults(body, ()), strict=False)
    if errors := {field: [text] for _, (field, text) in faults}:
        raise Invalid(errors)
    return body


def _require_storable_address(request: HttpRequest) -> None:
    for name, values in request.GET.lists():
        if any(UNSTORABLE.search(value) for value in values):
            raise Invalid({name: ["Remove the NUL character."]})


def _parse(raw: bytes) -> Any:
    try:
        return json.loads(raw, parse_int=_integer)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise Problem(400, f"The body is not JSON: {error}.") from None


def _integer(digits: str) -> int | float:
    # Python refuses to read an integer of thousands of digits; as a float it gets a field error.
    return int(digits) if len(digits) < 100 else float(digits)


def _too_deep() -> Problem:
    return Problem(422, f"The body may be nested at most {MAX_JSON_DEPTH} deep.")


def _require_shallow(body: Any) -> None:
    level = [body]
    for _ in range(MAX_JSON_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return
    raise _too_deep()


def _faults(parent: dict[str, Any] | list[Any], place: tuple[str | int, ...]) -> Iterator[tuple[str, str]]:
    children: Any = parent.items() if isinstance(parent, dict) else enumerate(parent)
    for step, value in children:
        if fault := _fault_in(step) or _fault_in(value):
            yield UNSTORABLE.sub("?", ".".join(map(str, (*place, step)))), fault
        elif value and isinstance(value, dict | list) and (place or step != FOREIGN_DOCUMENT):
            yield from _faults(value, (*place, step))


def _fault_in(value: object) -> str | None:
    if isinstance(value, str):
        return "Remove the NUL or broken Unicode character." if UNSTORABLE.search(value) else None
    if isinstance(value, float) and math.isnan(value):
        return "Give a number, not NaN."
    if isinstance(value, int | float) and abs(value) > MAX_INTEGER:
        return "This number is too large."
    return None
