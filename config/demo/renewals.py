"""What follows a sale in the sample data: a renewal, a first refusal and a window of maintenance."""

from datetime import timedelta

from config.demo.capacity import ACTOR, month, sample_block
from config.demo.samples import mark_as_sample
from inventory.common.history import history_of
from inventory.common.terms import Length, today
from inventory.first_refusal import give_first_refusal
from inventory.maintenance import take_out
from inventory.models import Allocation
from planner.sales import quotes, renewals


def add_renewals() -> None:
    renewed = sample_block("FRA-2").allocations.get()
    undecided = sample_block("FRA-1").allocations.get(start=month(-6))
    quote = renewals.offer(lines=[renewals.renewal(renewed, length=Length(6))], actor=ACTOR)
    signature = quotes.Signature("Sample Customer", "Sample role", purchase_order="SAMPLE-2")
    quotes.accept(request=mark_as_sample(quote.request), version=1, signature=signature, actor=ACTOR)
    history_of(quote.request).update(at=quote.request.created_at)
    mark_as_sample(give_first_refusal(allocation=undecided, months=12, until=month(4), actor=ACTOR))
    days = Length(days=2).term_from(today() + timedelta(days=10))
    # It takes more than is free, so it is kept off the block that answers the front page's first question.
    mark_as_sample(
        take_out(
            block=sample_block("PAR-1"), count=144, term=days, reason="Sample: new switches", actor=ACTOR
        )
    )
    # As if the reminders that are due had been sent.
    Allocation.objects.reservations().update(reminded_on=today())
