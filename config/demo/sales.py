"""Sample hosts, requests, calls, quotes and alerts, made as real ones are wherever time allows."""

from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from django.contrib.auth.models import Group, User
from django.utils import timezone
from django.utils.text import slugify

from bookings.availability import availability_for
from bookings.calls import book_call, mark_call
from bookings.models import Call, Host, Hours
from config.demo.capacity import ACTOR, month, sample_block
from config.demo.samples import mark_as_sample, samples_of
from config.security.roles import SALES
from inventory.common.forms import require_valid
from inventory.common.history import history_of
from inventory.common.money import Money
from inventory.common.terms import Term, add_months, today
from inventory.forms import NeedForm
from inventory.models import Customer, Market
from inventory.needs import Place
from inventory.snapshot import current_snapshot
from notifications.alerts.criteria import cluster_criteria, vm_criteria
from notifications.alerts.lifecycle import set_alert
from notifications.models.messages import Message
from notifications.outbox import messages_about
from planner.models.requests import Request
from planner.models.wording import QuoteWording
from planner.requests.lifecycle import submit_request
from planner.sales import queue, quotes
from planner.sales.drafts import ExtraOffer, LineOffer
from planner.sales.transitions import Event, apply
from planner.sizing_tool.saved import saved_sizing

HOSTS = {"A": "Europe/Berlin", "B": "Europe/London"}
CUSTOMER_ZONE = "Europe/Paris"
OFFICE_HOURS = [(time(9), time(12, 30)), (time(13, 30), time(17))]

FINE_TUNING = "model=Llama+3.1+70B&job=finetune&tokens=20B&launches=yes&restarts=unsure"
# Company, GPU, count, months until the start, term, region, age in days, and the sizing page's query.
REQUESTS = [
    ("Vision", "H100", 128, 2, "12m", "frankfurt", 21, ""),
    ("Robotics", "B200", 2_048, 2, "24m", "eu", 16, ""),
    ("Biotech", "H200", 64, 1, "12m", "eu", 9, FINE_TUNING),
    ("Speech", "H100", 256, 4, "24m", "", 6, ""),
    ("Research", "H200", 512, 2, "12m", "eu", 4, "model=405B&job=pretrain"),
    ("Legal AI", "H200", 16, 1, "6m", "eu", 2, FINE_TUNING),
    ("Games", "B200", 256, 3, "12m", "helsinki", 1, ""),
    ("Games", "B200", 128, 3, "12m", "helsinki", 0, ""),
    ("Analytics", "H100", 8, 1, "3m", "frankfurt", 0, "model=Llama+3.1+70B&job=serve"),
]
SOURCES = {"Vision": "sample-newsletter", "Biotech": "sample-newsletter", "Research": "sample-search"}

WORDING = {
    "prepayment": "Sample clause: a share paid on signature earns a discount.",
    "storage": "Sample clause: 2 TB of shared NVMe storage a machine is included.",
    "egress": "Sample clause: no charge for traffic in or out.",
    "support": "Sample clause: around the clock, with a first answer within an hour.",
    "sla": "Sample clause: 99.5% of machine-hours a month, with credit for any shortfall.",
    "spares": "Sample clause: a failed machine is replaced from spares within four hours.",
    "burn_in": "Sample clause: 72 hours of GPU and fabric tests before handover, not billed.",
    "expansion": "Sample clause: free machines of the same block can be added at the agreed price.",
    "exit_terms": "Sample clause: 90 days' notice after half the term.",
}
GERMAN_WORDING = {
    "prepayment": "Beispielklausel: Für eine Anzahlung bei Unterzeichnung gibt es einen Nachlass.",
    "storage": "Beispielklausel: 2 TB gemeinsamer NVMe-Speicher je Knoten sind enthalten.",
    "egress": "Beispielklausel: Ein- und ausgehender Datenverkehr ist kostenlos.",
    "support": "Beispielklausel: rund um die Uhr, mit einer ersten Antwort innerhalb einer Stunde.",
    "sla": "Beispielklausel: 99,5 % der Knotenstunden im Monat, mit Gutschrift bei Unterschreitung.",
    "spares": "Beispielklausel: Ein ausgefallener Knoten wird innerhalb von vier Stunden ersetzt.",
    "burn_in": "Beispielklausel: 72 Stunden GPU- und Fabric-Tests vor der Übergabe, ohne Berechnung.",
    "expansion": "Beispielklausel: Freie Knoten desselben Blocks können zum selben Preis hinzukommen.",
    "exit_terms": "Beispielklausel: Kündigung mit 90 Tagen Frist nach der halben Laufzeit.",
}


def add_sales() -> None:
    owners = [_add_host(letter, zone) for letter, zone in HOSTS.items()]
    if not QuoteWording.objects.exists():
        mark_as_sample(QuoteWording.objects.create(pk=1, translations={"de": GERMAN_WORDING}, **WORDING))
    for number, customer in enumerate(samples_of(Customer)):
        customer.owner = owners[number % len(owners)]
        customer.save()
        customer.allocations.update(owner=customer.owner)
    requests = [_add_request(*row) for row in REQUESTS]
    won, lost, quoted, expiring, in_talks, mistyped, *_others, newest = requests
    for number, request in enumerate(requests[:5]):
        queue.assign(request=request, owner=owners[number % len(owners)], actor=ACTOR)
    for request, days_ago in [(won, 18), (lost, 14)]:
        mark_call(call=_add_call(request, days_ago=days_ago), held=request is won, actor=ACTOR)
    _add_call(in_talks, days_ago=2)
    _add_call(newest, days_ago=0)
    _fail_first_email(mistyped)
    for turn, request in enumerate([in_talks, quoted, expiring]):
        # Never the first slot, which may be too soon by the time that it is booked.
        _book(request, skipping=1 + turn * 5)

    _offer_ramp(won)
    signature = quotes.Signature(
        "Sample Customer", "Sample role", f"{won.company} GmbH", purchase_order="SAMPLE-1"
    )
    quotes.accept(request=won, version=1, signature=signature, actor=ACTOR)
    mark_as_sample(Customer.objects.get(requests=won))
    _offer(quoted, "PAR-1", "2.55", valid_days=7)
    _offer(expiring, "HEL-1", "1.80", valid_days=1)
    apply(Event.LOST, request=lost, actor=ACTOR, reason="No capacity in time")
    yesterday = today() - timedelta(days=1)
    queue.set_next_action(request=in_talks, action="Ask whether 256 would do", due_on=yesterday, actor=ACTOR)
    queue.add_note(request=quoted, text="Sample note: they are comparing two providers.", actor=ACTOR)
    _add_alerts()


def _add_host(letter: str, zone: str) -> User:
    email = f"host-{letter.lower()}@example.com"
    user = mark_as_sample(User.objects.create_user(f"sample-host-{letter.lower()}", email, is_staff=True))
    user.groups.add(Group.objects.get(name=SALES))
    host = Host.objects.create(
        user=user,
        name=f"Sample Host {letter}",
        email=email,
        zone=zone,
        meeting_url="https://meet.example.com/sample",
    )
    Hours.objects.bulk_create(
        Hours(host=host, weekday=weekday, opens=opens, closes=closes)
        for weekday in range(5)
        for opens, closes in OFFICE_HOURS
    )
    mark_as_sample(host)
    return user


def _add_request(
    company: str, gpu: str, count: int, starts: int, term: str, region: str, age_days: int, sizing: str
) -> Request:
    need = {"gpu": gpu, "count": count, "start": month(starts), "term": term, "region": region}
    request = submit_request(
        need=require_valid(NeedForm(need)).need(),
        name="Sample Customer",
        email=f"buyer@{slugify(company)}.example",
        campaign={"utm_source": SOURCES[company]} if company in SOURCES else None,
        company=f"Sample {company}",
        sizing=saved_sizing(f"{sizing}&gpu={gpu}&count={count}") if sizing else None,
        actor=ACTOR,
    )
    received_at = timezone.now() - timedelta(days=age_days)
    Request.objects.filter(pk=request.pk).update(created_at=received_at)
    history_of(request).update(at=received_at)
    messages_about(request).update(created_at=received_at)
    return mark_as_sample(request)


def _book(request: Request, *, skipping: int) -> None:
    request.refresh_from_db()
    start = datetime.fromtimestamp(availability_for(request=request).slots()[skipping], UTC)
    zone = ZoneInfo(CUSTOMER_ZONE)
    book_call(start=start, zone=zone, name=request.name, email=request.email, request=request, actor=ACTOR)


def _add_call(request: Request, *, days_ago: int) -> Call:
    """Create the call directly, since no call can be booked for a past day or without notice."""
    start = datetime.combine(today() - timedelta(days=days_ago), time(14), UTC)
    contact = {name: getattr(request, name) for name in ("name", "email", "company")}
    owner = apply(Event.CALL_BOOKED, request=request, actor=ACTOR).owner
    host = Host.objects.filter(user=owner).first() or Host.objects.earliest("pk")
    return Call.objects.create(
        host=host, host_zone=host.zone, request=request, start=start, zone=CUSTOMER_ZONE, **contact
    )


def _fail_first_email(request: Request) -> None:
    email, result = messages_about(request).get(recipient=request.email), "SMTP 550: No such mailbox (sample)"
    email.attempts.create(at=email.created_at, delivered=False, status_code=550, result=result)
    Message.objects.filter(pk=email.pk).update(
        status=Message.Status.FAILED, failures=1, last_result=result, finished_at=email.created_at
    )


def _offer(request: Request, reference: str, price: str, *, valid_days: int) -> None:
    quotes.offer(
        request=request,
        block=sample_block(reference),
        count=request.count,
        start=request.start,
        length=request.need.length,
        price=Money(Decimal(price), "EUR"),
        valid_days=valid_days,
        actor=ACTOR,
    )


def _offer_ramp(request: Request) -> None:
    """Half of the GPUs at first, and the rest three months later."""
    block, term, half = sample_block("FRA-1"), request.need.term, request.count // 2
    quotes.offer_lines(
        request=request,
        lines=[
            LineOffer(block, half, term, Money(Decimal("2.05"), "EUR")),
            LineOffer(block, half, Term(add_months(term.start, 3), term.end)),
        ],
        extras=[ExtraOffer("Sample extra: 100 TB of shared storage", Decimal(4_000), "month")],
        prepay_percent=Decimal(20),
        prepay_discount_percent=Decimal(2),
        buyer_name=f"{request.company} GmbH",
        actor=ACTOR,
    )


def _add_alerts() -> None:
    snapshot = current_snapshot()
    cluster = NeedForm({"gpu": "B200", "count": 512, "start": month(1), "term": "12m", "region": "eu"})
    criteria = [
        vm_criteria(gpu=snapshot.gpu(gpu), count=count, place=Place(), market=Market.ON_DEMAND)
        for gpu, count in [("H100", 8), ("H100", 8), ("B200", 2)]
    ]
    for number, each in enumerate([*criteria, cluster_criteria(require_valid(cluster).need())], start=1):
        mark_as_sample(set_alert(email=f"waiting-{number}@example.com", criteria=each, confirmed=True).alert)
