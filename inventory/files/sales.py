"""The columns of a reservations file that describe the sale: customer, contact, price, owner and order.

Files with these headings imported before they were read, so a cell that cannot be read is only a caution.
"""

from collections import defaultdict
from collections.abc import Callable
from email.utils import getaddresses
from functools import cached_property, lru_cache
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from inventory.common.errors import Refused
from inventory.common.fields import EmailAddressField
from inventory.common.formatting import one_line
from inventory.files import numbers
from inventory.files.customers import PendingCustomers
from inventory.files.records import BASE_PRICE, NO_PRICE, Record, check_cell
from inventory.files.report import ImportReport
from inventory.files.table import name_rows
from inventory.files.text_cells import EMPTY_CELLS, read_name
from inventory.models import Allocation

SIGNED = "This reservation comes from a signed quote, which an import cannot change."


class SaleColumns:
    def __init__(self, report: ImportReport) -> None:
        self.report, self.customers = report, PendingCustomers(report)
        # The numbers of the rows that were not read, by table, heading and reason.
        self.unread: defaultdict[tuple[str, str, str], list[int]] = defaultdict(list)
        self.read_people = lru_cache(4096)(_read_people)
        self.read_price = lru_cache(4096)(numbers.read_price)

    def read(self, record: Record, existing: Allocation | None) -> tuple[dict[str, Any], list[str]]:
        """The fields to set, and the addresses that become contacts. An empty cell changes nothing."""
        is_signed = bool(existing and existing.is_signed)
        values: dict[str, Any] = self._price(record, existing)
        if order := self._cell(record, "purchase_order", lambda cell: read_name(cell, max_chars=200)):
            values["purchase_order"] = order
        if is_signed:
            for name in list(values):
                if getattr(existing, name) not in (values[name], "", None):
                    self._caution(record, name if name in record.row.cells else BASE_PRICE, SIGNED)
                    del values[name]
        if owner := self._cell(record, "owner", self._read_owner):
            values["owner"] = owner
        if existing:  # so that comparing them needs no query for each row
            existing.sold_to = self.customers.by_id.get(existing.sold_to_id)
            existing.owner = self._users.get(existing.owner_id)

        people = self._cell(record, "email", self.read_people) or []
        label, customer = record.values.get("customer"), existing.sold_to if existing else None
        is_new_label = label and not is_signed and label != (existing and existing.customer)
        if is_new_label or (people and not customer):
            name = label or (existing and existing.customer) or people[0][1][:200]
            customer = values["sold_to"] = self.customers.named(name, owner=owner)
        if customer and not existing and not owner:
            values["owner"] = self._users.get(customer.owner_id)
        return values, self.customers.add_contacts(customer, people) if customer else []

    def explain(self) -> None:
        """Add the cautions and notes, once every row has been read."""
        for (table, heading, reason), rows in self.unread.items():
            self.report.caution(f"{table}: “{one_line(heading)}” is not read in {name_rows(rows)}. {reason}")
        self.customers.explain()

    def _cell(self, record: Record, column: str, read: Callable[[str], Any]) -> Any:
        cell = record.row.cells.get(column, "")
        if cell.casefold() in EMPTY_CELLS:
            return None
        try:
            check_cell(cell)
            return read(cell)
        except Refused as refusal:
            self._caution(record, column, str(refusal))
            return None

    def _caution(self, record: Record, column: str, reason: str) -> None:
        table = record.reader.table
        rows = self.unread[table.name, table.headings[column], reason]
        if record.row.number not in rows[-1:]:
            rows.append(record.row.number)

    def _price(self, record: Record, existing: Allocation | None) -> dict[str, Any]:
        cells, heading = record.row.cells, record.reader.table.headings.get(BASE_PRICE, "")
        if cells.get(BASE_PRICE, "").casefold() in EMPTY_CELLS | NO_PRICE:
            return {}
        stated = self._cell(record, "currency", numbers.read_currency)
        if not stated and cells.get("currency", "").casefold() not in EMPTY_CELLS:
            self._caution(record, BASE_PRICE, "Its currency cannot be read.")
            return {}
        stated = stated or _currency_in_heading(heading)
        price = self._cell(record, BASE_PRICE, lambda cell: self.read_price(cell, stated=stated))
        if price is None:
            return {}
        currency = price.currency or (existing and existing.currency)
        if not currency:
            currency = record.values["block"].currency
            self.report.note("An agreed price that names no currency is read in that of its block.")
        return {BASE_PRICE: price.amount, "currency": currency}

    @cached_property
    def _users(self) -> dict[int | None, User]:
        return {user.pk: user for user in User.objects.all()}

    @cached_property
    def _staff_by_name(self) -> dict[str, set[User]]:
        found = defaultdict(set)
        for user in self._users.values():
            for name in (user.username, user.email, user.get_full_name()) if user.is_staff else ():
                found[name.casefold()].add(user)
        return found

    def _read_owner(self, cell: str) -> User:
        users = self._staff_by_name.get(read_name(cell, max_chars=254).casefold(), set())
        if len(users) != 1:
            raise Refused("An owner is the login, email address or full name of one member of staff.")
        return next(iter(users))


_currency_in_heading = lru_cache(16)(numbers.currency_in_heading)


def _read_people(cell: str) -> list[tuple[str, str]]:
    """The names and addresses in `kim@example.com; Ann Lee <ann@example.com>`."""
    text = read_name(cell.replace(";", ",").replace("\n", ",").replace("mailto:", ""), max_chars=500)
    field, found = EmailAddressField(), getaddresses([text.strip(", ")])
    try:
        return [(name[:200], field.clean(address)) for name, address in found]
    except ValidationError:
        raise Refused("This is not an email address.") from None
