"""Log lines as JSON, each with the id of its request, and with no token, private link or personal data."""

import json
import logging
import re
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError, ProgrammingError
from django.http import HttpRequest

request_id: ContextVar[str] = ContextVar("request_id", default="")

SECRETS = (
    # Of an address only the host stays: user names, paths and queries all carry secrets.
    (re.compile(r"""(://)(?:[^\s/'"]*@)?([^\s/?'"]*)[^\s'"]*"""), r"\1\2"),
    (re.compile(r"""(with url: )\S+"""), r"\1[path]"),
    (re.compile(r"[0-9]{1,18}-[0-9a-f]{40}"), "[link]"),
    (re.compile(r"\b(?:gpl|whsec|hf)_[\w+/=]{16,}"), "[secret]"),
    (re.compile(r"""[^\s<>'"(@]{1,64}(?:@|%40)[\w.-]+"""), "[email]"),
)
MAX_MESSAGE_CHARACTERS = 4_000
# These describe the program or its surroundings. The text of any other error may quote what somebody typed.
QUOTABLE_ERRORS = (
    AttributeError,
    ImportError,
    ImproperlyConfigured,
    NameError,
    OperationalError,
    OSError,
    ProgrammingError,
    TypeError,
)


def scrub(text: str) -> str:
    text = text[:MAX_MESSAGE_CHARACTERS]
    for pattern, replacement in SECRETS:
        text = pattern.sub(replacement, text)
    return text


def route_of(request: HttpRequest) -> str:
    """The pattern that matched, such as `/requests/<token>/`. The path itself may be a secret."""
    if request.resolver_match:
        return f"/{request.resolver_match.route}"
    return "static" if request.path_info.startswith(str(settings.STATIC_URL)) else "unmatched"


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": scrub(_message(record)),
            "request_id": request_id.get() or None,
            **getattr(record, "fields", {}),
        }
        if error := record.exc_info and record.exc_info[1]:
            line["error"] = _describe(error)
        return json.dumps(line)


def _message(record: logging.LogRecord) -> str:
    message = record.getMessage()
    if isinstance(request := getattr(record, "request", None), HttpRequest) and request.path != "/":
        message = message.replace(request.path.encode("unicode_escape").decode(), route_of(request))
    if error := record.exc_info and record.exc_info[1]:
        message = message.replace(repr(error), type(error).__name__)
    return message


def _describe(error: BaseException) -> dict[str, Any]:
    frames = traceback.walk_tb(error.__traceback__)
    return {
        "type": f"{type(error).__module__}.{type(error).__qualname__}",
        "text": scrub(str(error)) if settings.DEBUG or isinstance(error, QUOTABLE_ERRORS) else None,
        "stack": [f"{frame.f_code.co_filename}:{line} {frame.f_code.co_name}" for frame, line in frames],
    }
