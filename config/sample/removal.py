"""Taking the sample data out of an install."""

from collections import Counter
from typing import Any

from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from django.db.models import ProtectedError, Q, QuerySet

from bookings.models import Call, Host
from config.sample.marks import samples_of
from config.sample.models import SampleRecord
from inventory.models import Allocation, Block, HistoryLine, Region, Stock
from inventory.snapshot import announce_change
from notifications.alerts.lapse import delete_alerts
from notifications.models.alerts import Alert
from notifications.models.messages import Message
from planner.models.quotes import Quote, QuoteWording
from planner.models.requests import Request


@transaction.atomic
def remove_sample_data() -> Counter[str]:
    """Delete the sample rows, and whatever was promised on sample blocks or with sample hosts.

    A request that a visitor sent stays, unless it was quoted on a sample block. A sample region stays,
    as a real one, if real rows use it. Stock that a feed has since reported stays too.
    """
    blocks, hosts = samples_of(Block), samples_of(Host)
    quoted = Quote.objects.filter(hold__block__in=blocks).values("request")
    request_ids = list(
        (samples_of(Request) | Request.objects.filter(pk__in=quoted)).values_list("pk", flat=True)
    )
    removed = Counter({"alerts": samples_of(Alert).count()})
    delete_alerts(samples_of(Alert))
    for rows in (
        Call.objects.filter(Q(host__in=hosts) | Q(request__in=request_ids)),
        Quote.objects.filter(request__in=request_ids),
        Request.objects.filter(pk__in=request_ids),
        Allocation.objects.filter(block__in=blocks),
        blocks,
        hosts,
        samples_of(Stock).filter(by_hand=True),
        samples_of(QuoteWording),
        samples_of(User),
    ):
        _delete(rows, removed)
    for region in samples_of(Region):
        try:
            with transaction.atomic():
                _delete(Region.objects.filter(pk=region.pk), removed)
        except ProtectedError:
            continue
    SampleRecord.objects.all().delete()
    announce_change()
    return +removed


def _delete(rows: QuerySet[Any], removed: Counter[str]) -> None:
    ids = list(rows.values_list("pk", flat=True))
    about = {"content_type": ContentType.objects.get_for_model(rows.model), "object_id__in": ids}
    Message.objects.filter(**about).delete()
    HistoryLine.objects.filter(**about).delete()
    rows.delete()
    removed[str(rows.model._meta.verbose_name_plural)] += len(ids)
