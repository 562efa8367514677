"""The columns of each kind of file, and the headings that they may have."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from inventory.files.rate_headings import rate_column, read_rate_heading

# Words that say how a column is written, not which column it is.
FILLER_WORDS = re.compile(
    r"\b(the|of|in|per|a|utc|optional|required|yes no|y n|iso|exclusive|excl|inclusive|incl|net|vat"
    r"|eur|usd|gbp|chf|sek|nok|dkk|pln|czk|cad|aud|jpy|inr|dd|mm|yyyy|yy)\b"
)
SYNONYMS = {
    "minimum": "min", "minimal": "min", "gpus": "gpu", "hr": "hour", "h": "hour", "hourly": "hour",
    "hours": "hour", "num": "count", "number": "count", "no": "count", "nr": "count", "qty": "count",
    "quantity": "count", "ref": "reference", "avail": "available", "months": "month", "mo": "month",
    "mos": "month", "mths": "month", "weeks": "week", "years": "year", "starts": "start", "ends": "end",
}  # fmt: skip

STATUS_WORDS = {
    "status", "stage", "sold", "reserved", "booked", "allocated", "committed", "used", "free", "available",
    "remaining", "cancelled", "canceled", "signed", "verkauft", "reserviert", "frei",
}  # fmt: skip


def is_status_heading(heading: str) -> bool:
    return not STATUS_WORDS.isdisjoint(heading_words(heading[:100]).split())


def heading_words(heading: str) -> str:
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=GPU)(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", heading))
    found = re.findall(r"[^\W_]+", text.casefold().replace("#", " count "))
    return " ".join(SYNONYMS.get(word, word) for word in found)


def _key(heading: str) -> str:
    return " ".join(sorted(FILLER_WORDS.sub("", heading_words(heading)).split()))


@dataclass(frozen=True)
class Column:
    """`aliases` lists other headings, in any word order. One that ends in ? counts only if no better does.

    A `lenient` column never stops an import, and `TableReader` leaves its cells to the caller.
    """

    name: str
    aliases: str
    required: bool = False
    lenient: bool = False


@dataclass(frozen=True)
class FileLayout:
    """A kind of file. `start` and `end` name the columns of its term.

    `if_status_ignored` completes the warning about an unread column such as “Sold”, and `if_left_out` that
    about the days which an exclusive end leaves out.
    """

    name: str
    columns: tuple[Column, ...]
    start: str
    end: str
    if_status_ignored: str
    if_left_out: str
    has_rates: bool = False

    @cached_property
    def required(self) -> list[str]:
        return [column.name for column in self.columns if column.required]

    @cached_property
    def lenient(self) -> set[str]:
        return {column.name for column in self.columns if column.lenient}

    @cached_property
    def _by_key(self) -> dict[str, tuple[str, int]]:
        found: dict[str, tuple[str, int]] = {}
        for column in self.columns:
            for alias in column.aliases.split(","):
                found[_key(alias.strip("? "))] = (column.name, 1 + alias.count("?"))
            found[_key(column.name)] = found[column.name.replace("_", "")] = (column.name, 0)
        return found

    def match(self, headings: list[str]) -> dict[str, list[int]]:
        """Each column's index among the headings, or several indexes where they match equally well."""
        claims: dict[str, dict[int, list[int]]] = {}
        for index, heading in enumerate(headings):
            if claim := self._by_key.get(_key(heading[:100])):
                claims.setdefault(claim[0], {}).setdefault(claim[1], []).append(index)
            elif self.has_rates and (rate := read_rate_heading(heading)):
                by_rank = claims.setdefault(rate_column(rate.months), {})
                by_rank.setdefault(0 if rate.says_price else 1, []).append(index)
        indexes = {name: by_rank[min(by_rank)] for name, by_rank in claims.items()}
        if "gpu" in indexes and "count" not in indexes:
            indexes |= _count_headed_gpus(headings, claims["gpu"])
        if len(indexes.get("count", [])) > 1:  # in a file of reservations, “GPU” beside “GPUs” is the type
            indexes["count"] = [
                index for index in indexes["count"] if headings[index].strip().casefold() != "gpu"
            ] or indexes["count"]
        return indexes


def _count_headed_gpus(headings: list[str], gpu_claims: dict[int, list[int]]) -> dict[str, list[int]]:
    """Beside “GPU type”, a column headed “GPUs” is the count."""
    indexes = [index for rank in sorted(gpu_claims) for index in gpu_claims[rank]]
    plural = [index for index in indexes if headings[index].strip().casefold() == "gpus"]
    others = [index for index in indexes if index not in plural]
    return {"count": plural, "gpu": others[:1]} if plural and others else {}


def _combinations(stems: str, endings: str) -> str:
    return ", ".join(f"{stem} {ending}" for stem in stems.split(",") for ending in endings.split(","))


COUNT = "gpu count, total gpu, gpu total, size?, cluster size, block size, capacity?, units?, cards, anzahl"
START = (
    "start, start date, start month, starting, start day, from, from date, begin, begins, beginn, first day"
)
END = "end, end date, until, to, to date, till, last day, through, expires, expiry, expiry date, ende, bis"
BLOCK = _combinations("block, cluster, capacity block", ", id, reference, name, code")

CAPACITY = FileLayout(
    "capacity",
    (
        Column("reference", f"id?, name?, code?, reference id, reference count, referenz, {BLOCK}", True),
        Column(
            "gpu",
            "gpu type, gpu model, gpu name, gpu sku, gpu typ, accelerator, accelerator type, model?, type?,"
            "hardware?, card?, chip?, sku?, product?",
            True,
        ),
        Column(
            "region",
            "region name, location?, site?, data centre?, data center?, datacentre?, datacenter?, dc?, city?,"
            "zone?, standort?",
            True,
        ),
        Column("count", f"{COUNT}, gpu available, available count, amount?", True),
        Column(
            "earliest_start",
            f"{START}, earliest start date, earliest, earliest date, available from, available date,"
            "availability date, earliest availability, earliest available, availability?, available?, ready?,"
            "ready date, ready from, go live, go live date, live from, live date, delivery date?, eta?,"
            "ready for service, rfs, rfs date, verfügbar ab",
            True,
        ),
        Column(
            "min_term_months",
            _combinations(
                "min term, min commitment, min commit, min duration, min contract, min contract length,"
                "min contract term, min period, min length, min rental, min lease,"
                "min reservation, term, commitment, mindestlaufzeit",
                ", month, week, year, monate",
            )
            + ", min month, min week",
            True,
        ),
        Column("available_until", f"{END}, available to, available till, available through, verfügbar bis"),
        Column(
            "min_gpus",
            "min count, min gpu count, min size, min slice, smallest slice, min order, min order count, moq",
        ),
        Column("fabric", "network, networking, interconnect, network fabric"),
        Column(
            "price_per_gpu_hour",
            "price?, rate?, preis?, gpu hour, price hour, rate hour, rate gpu hour, gpu price, list price?,"
            "unit price?, hour?, base price??, base rate??, standard price??, standard rate??",
        ),
        Column("currency", "ccy, curr, currency code, währung"),
        Column("country", "country code, land"),
        Column("listed", "public, is listed, is public, published, visible, show"),
    ),
    start="earliest_start",
    end="available_until",
    if_status_ignored="each block's whole count goes on sale, less its reservations."
    " Import what is sold as reservations",
    if_left_out="cannot be sold",
    has_rates=True,
)

RESERVATIONS = FileLayout(
    "reservations",
    (
        Column(
            "reference",
            _combinations("reservation, booking, contract, order, deal", ", id, reference, count")
            + ", id?, reference id, reference count, referenz",
            True,
        ),
        Column("block", BLOCK, True),
        Column("count", f"{COUNT}, gpu?, reserved, gpu reserved", True),
        Column("start", f"{START}, reserved from, von", True),
        Column("end", f"{END}, reserved until", True),
        Column("customer", "customer name, client, client name, company, account?, tenant?, kunde"),
        Column(
            "email",
            _combinations("email, e mail", ", address, customer, contact, client, adresse") + ", mail?",
            lenient=True,
        ),
        # A bare “Price” could as well be that of a month, or of the whole term.
        Column(
            "price_per_gpu_hour",
            _combinations("price, rate, preis", "gpu hour, gpu hour agreed, gpu hour contract"),
            lenient=True,
        ),
        Column("currency", "ccy, curr, currency code, währung", lenient=True),
        Column(
            "owner",
            "account owner, deal owner, sales owner, account manager, salesperson, sales rep",
            lenient=True,
        ),
        Column("purchase_order", _combinations("purchase order, po", ", count, reference, id"), lenient=True),
    ),
    start="start",
    end="end",
    if_status_ignored="every row becomes a reservation."
    " Leave out the rows that are cancelled or not yet signed",
    if_left_out="goes on sale",
)
