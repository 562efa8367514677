"""CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from inventory.common.long_work import giving_way

# A spreadsheet runs a cell that starts with one of these, in its plain or its full-width form.
FORMULA_STARTS = tuple("=+-@＝＋－＠")


def as_text(value: object) -> str:
    """A cell's text, behind an apostrophe if it would otherwise run as a formula."""
    if not isinstance(value, str):
        value = "" if value is None else str(value)
        if value.removeprefix("-").replace(".", "", 1).isdigit():
            return value
    risky = value.startswith(("\t", "\r", "\n")) or value.lstrip(" '").startswith(FORMULA_STARTS)
    return f"'{value}" if risky else value


def csv_lines(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    for row in giving_way(rows):
        writer.writerow([as_text(value) for value in row])
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()


def csv_response(name: str, rows: Iterable[Sequence[object]]) -> StreamingHttpResponse:
    """A download of the rows, the first of which holds the headings."""
    # Without a byte-order mark, Excel reads the file in the machine's legacy encoding.
    lines = chain(["\ufeff"], csv_lines(rows))
    response = StreamingHttpResponse(lines, content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = content_disposition_header(True, f"{name}.csv") or "attachment"
    return response
