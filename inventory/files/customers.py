"""The customers and contacts that an import finds or will add."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property

from django.contrib.auth.models import User
from django.utils import timezone

from inventory.common.batches import batches
from inventory.files.pending import BATCH_ROWS
from inventory.files.report import ImportReport
from inventory.files.table import ROWS_NAMED
from inventory.models import Allocation, Contact, Customer


class PendingCustomers:
    def __init__(self, report: ImportReport) -> None:
        self.report = report
        self.added: dict[str, Customer] = {}
        # By the customer's key, or its name while it has none, and the address.
        self.contacts: dict[tuple[int | str, str], Contact] = {}

    @cached_property
    def by_id(self) -> dict[int | None, Customer]:
        return {customer.pk: customer for customer in Customer.objects.all()}

    @cached_property
    def _ids_by_label(self) -> dict[str, set[int]]:
        """Whose reservations have each label, which outlasts a rename or a merge. Else, who has that name.

        A name that a visitor typed matches nothing, or typing it would win them the company's reservations.
        """
        by_name, by_label = defaultdict(set), defaultdict(set)
        for customer in self.by_id.values():
            if not customer.self_named:
                by_name[customer.name].add(customer.pk)
        sold = Allocation.objects.filter(sold_to__isnull=False, is_signed=False)
        for label, pk in sold.values_list("customer", "sold_to").distinct():
            by_label[label].add(pk)
        return by_name | by_label

    @cached_property
    def _stored_contacts(self) -> set[tuple[int, str]]:
        return set(Contact.objects.values_list("customer", "email"))

    def named(self, label: str, *, owner: User | None) -> Customer:
        """The one customer that the label stands for, or else a new one."""
        ids = self._ids_by_label.get(label, set())
        if len(ids) == 1 and (customer := self.by_id.get(next(iter(ids)))):
            return customer
        if label not in self.added:
            self.added[label] = Customer(name=label, owner=owner)
        return self.added[label]

    def add_contacts(self, customer: Customer, people: Iterable[tuple[str, str]]) -> list[str]:
        """Returns the addresses that are new to the customer."""
        added = []
        for name, email in people:
            key = (customer.pk or customer.name, email)
            if key not in self.contacts and key not in self._stored_contacts:
                self.contacts[key] = Contact(customer=customer, name=name, email=email)
                added.append(email)
        return added

    def explain(self) -> None:
        if self.added:
            self.report.note(f"New customers: {_some(list(self.added))}.")
            uses = Counter(each.name.casefold() for each in (*self.by_id.values(), *self.added.values()))
            if twins := [name for name in self.added if uses[name.casefold()] > 1]:
                self.report.caution(
                    f"A customer is added beside another of the same name: {_some(twins)}."
                    " If they are one company, merge them afterwards."
                )
        if self.contacts:
            people = [f"{contact.email} ({contact.customer})" for contact in self.contacts.values()]
            self.report.note(f"New contacts, who can open their company's page: {_some(people)}.")

    def save(self) -> None:
        changed = {key for key, _ in self.contacts if isinstance(key, int)}
        Customer.objects.bulk_create(self.added.values(), batch_size=BATCH_ROWS)
        Contact.objects.bulk_create(self.contacts.values(), batch_size=BATCH_ROWS, ignore_conflicts=True)
        for ids in batches(sorted(changed), BATCH_ROWS):
            Customer.objects.filter(pk__in=ids).update(updated_at=timezone.now())


def _some(names: list[str]) -> str:
    more = f" and {len(names) - ROWS_NAMED:,} more" if len(names) > ROWS_NAMED else ""
    return ", ".join(names[:ROWS_NAMED]) + more
