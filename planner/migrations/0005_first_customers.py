"""Give stored reservations their customers and agreed prices.

Labels that are the same become one customer. Nothing else is joined: not similar names, and not addresses.
"""

from collections import defaultdict
from typing import Any

from django.db import migrations

ERASED = "@erased.invalid"


def add_customers(apps: Any, schema_editor: Any) -> None:
    allocations = apps.get_model("inventory", "Allocation").objects
    lines = apps.get_model("planner", "QuoteLine").objects.select_related("quote__request")
    reservations = allocations.filter(expires_at=None, sold_to=None)
    won_by = {}
    for line in lines.filter(hold__in=reservations).order_by("pk"):
        quote = line.quote
        won_by[line.hold_id] = quote.request
        sold = {"owner_id": quote.request.owner_id}
        if quote.status == "accepted":
            sold["is_signed"] = True
            sold |= {"price_per_gpu_hour": line.price_per_gpu_hour, "currency": line.currency}
            sold |= {
                "discount_percent": quote.prepay_discount_percent,
                "purchase_order": quote.purchase_order,
            }
        allocations.filter(pk=line.hold_id).update(**sold)

    by_label = defaultdict(list)
    for pk, label in reservations.exclude(customer="").order_by("pk").values_list("pk", "customer"):
        if pk not in won_by or not won_by[pk].email.endswith(ERASED):
            by_label[label].append(pk)
    for label, pks in by_label.items():
        requests = {won_by.get(pk) for pk in pks}
        customer = _customer(apps, label, requests)
        for first in range(0, len(pks), 500):
            allocations.filter(pk__in=pks[first : first + 500]).update(sold_to=customer)
        for request in filter(None, requests):
            request.customer = customer
            request.save(update_fields=["customer"])


def _customer(apps: Any, label: str, requests: set[Any]) -> Any:
    """A request's sender is a contact only where the customer has nothing but what that request won."""
    customers = apps.get_model("inventory", "Customer").objects
    request = next(iter(requests))
    if len(requests) > 1 or request is None or not label.endswith(request.reference):
        return customers.create(name=label)
    name = request.company or request.name
    customer = customers.create(name=name, owner_id=request.owner_id, self_named=True)
    customer.contacts.create(name=request.name, email=request.email.lower())
    return customer


class Migration(migrations.Migration):
    dependencies = [("planner", "0004_first_lines")]
    operations = [migrations.RunPython(add_customers, migrations.RunPython.noop)]
