"""Holds, reservations and maintenance: all that takes GPUs of a block."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any, Self

from django.conf import settings
from django.core.validators import MinValueValidator, RegexValidator
from django.db import models
from django.db.models import Case, Exists, F, OuterRef, Q, Subquery, Sum, When
from django.db.models.lookups import GreaterThanOrEqual
from django.utils import timezone

from inventory.common.models import Tracked, TrackedQuerySet
from inventory.common.money import Money
from inventory.common.terms import Term, add_months, today
from inventory.models.blocks import COUNT_RANGE, Block
from inventory.models.customers import Customer
from inventory.taken import FIRST_REFUSAL, GpuClaim


class AllocationQuerySet(TrackedQuerySet["Allocation"]):
    def live(self) -> Self:
        """Those that take GPUs now. A hold stops doing so the moment it expires, whatever its status."""
        return self.filter(
            Q(status__in=(Allocation.Status.RESERVED, Allocation.Status.OUT))
            | Q(status=Allocation.Status.HELD, expires_at__gt=timezone.now())
        )

    def expired_since(self, moment: datetime) -> Q:
        return Q(status=Allocation.Status.HELD, expires_at__range=(moment, timezone.now()))

    def sales(self) -> Self:
        """Holds and reservations in any state, which is all but maintenance."""
        return self.exclude(kind=Allocation.Kind.MAINTENANCE)

    def first_refusals(self) -> Self:
        return self.holds().filter(kind=Allocation.Kind.FIRST_REFUSAL)

    def holds(self) -> Self:
        return self.filter(status=Allocation.Status.HELD, expires_at__gt=timezone.now())

    def reservations(self) -> Self:
        return self.filter(status=Allocation.Status.RESERVED)

    def ending_within(self, *, months: int) -> Self:
        """The reservations that end so soon, the soonest first."""
        return (
            self.reservations()
            .filter(end__gt=today(), end__lte=add_months(today(), months))
            .order_by("end", "pk")
        )

    def renewed(self) -> Self:
        return self.filter(_is_renewed())

    def to_renew(self) -> Self:
        """The reservations with days to come that were neither renewed nor ended early."""
        running = self.reservations().filter(end__gt=today(), ended_early=False)
        return running.alias(is_renewed=Case(When(_is_renewed(), then=True), default=False)).filter(
            is_renewed=False
        )


def _is_renewed() -> Q:
    """A renewal follows it. Or, as in an imported file, its customer starts as many there as then end."""
    reserved = Allocation.objects.reservations()
    same = reserved.filter(sold_to=OuterRef("sold_to"), block=OuterRef("block")).values("block")
    starting, ending = (
        Subquery(same.filter(**{day: OuterRef("end")}).annotate(gpus=Sum("count")).values("gpus"))
        for day in ("start", "end")
    )
    renewals = reserved.filter(follows=OuterRef("pk"), end__gt=OuterRef("end"), kind=Allocation.Kind.SALE)
    # An expansion outlasts a reservation that was ended early, and does not renew it.
    renewals = renewals.filter(Q(follows__ended_early=False) | Q(start__gte=OuterRef("end")))
    return Q(Exists(renewals)) | Q(GreaterThanOrEqual(starting, ending))


class Allocation(Tracked):
    """A hold, the reservation that it became, or a window of maintenance."""

    class Status(models.TextChoices):
        HELD = "held"
        RESERVED = "reserved"
        RELEASED = "released"
        EXPIRED = "expired"
        OUT = "out", "Maintenance"

    class Kind(models.TextChoices):
        SALE = "sale"
        FIRST_REFUSAL = FIRST_REFUSAL
        # What was split off a reservation when its count changed.
        PART = "part"
        MAINTENANCE = "maintenance"

    reference = models.CharField(max_length=60, unique=True)
    block = models.ForeignKey(Block, models.PROTECT, related_name="allocations")
    count = models.PositiveIntegerField(validators=COUNT_RANGE)
    start = models.DateField()
    end = models.DateField(help_text="The first day without the GPUs.")
    status = models.CharField(max_length=10, choices=Status, default=Status.HELD)
    expires_at = models.DateTimeField(null=True, blank=True)
    # A label, which may be anything. The customer's record is `sold_to`.
    customer = models.CharField(max_length=200, blank=True)
    sold_to = models.ForeignKey(Customer, models.SET_NULL, null=True, blank=True, related_name="allocations")
    price_per_gpu_hour = models.DecimalField(
        "agreed price per GPU-hour",
        max_digits=10,
        decimal_places=4,
        null=True,
        blank=True,
        validators=[MinValueValidator(Decimal(0))],
    )
    currency = models.CharField(
        max_length=3,
        blank=True,
        validators=[RegexValidator(r"^[A-Z]{3}\Z", "Give three capital letters, such as EUR.")],
    )
    discount_percent = models.DecimalField(
        "prepayment discount, %", max_digits=5, decimal_places=2, default=0
    )
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    purchase_order = models.CharField(max_length=200, blank=True)
    # Its customer and price are those of a signed order, so no import changes them.
    is_signed = models.BooleanField(default=False, editable=False)
    kind = models.CharField(max_length=13, choices=Kind, default=Kind.SALE, editable=False)
    # The reservation that it renews, expands, gives first refusal after, or was split off.
    follows = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, editable=False, related_name="followers"
    )
    # When a first refusal ends. Until its deal is won, it expires with the quote instead.
    lapses_at = models.DateTimeField(null=True, blank=True, editable=False)
    # Why GPUs are out of service, or why a reservation was last changed.
    reason = models.CharField(max_length=200, blank=True)
    ended_early = models.BooleanField(default=False, editable=False)
    reminded_on = models.DateField(null=True, blank=True, editable=False)
    # Holds that share a group are extended, confirmed and released together.
    group = models.CharField(max_length=60, blank=True, editable=False, db_index=True)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    objects = AllocationQuerySet.as_manager()  # type: ignore[misc]
    # Whether the save under way moves it to another block. `inventory.receivers` sets and reads it.
    changes_block = False

    class Meta:
        verbose_name = "hold or reservation"
        verbose_name_plural = "holds and reservations"
        indexes = [models.Index(fields=["status", "expires_at"])]
        constraints = [
            models.CheckConstraint(name="allocation_starts_before_it_ends", condition=Q(end__gt=F("start"))),
            models.CheckConstraint(name="hold_expires", condition=~Q(status="held", expires_at=None)),
        ]

    def __str__(self) -> str:
        return self.reference

    @property
    def term(self) -> Term:
        return Term(self.start, self.end)

    @property
    def price(self) -> Money | None:
        """The agreed price per GPU-hour, before any discount."""
        return None if self.price_per_gpu_hour is None else Money(self.price_per_gpu_hour, self.currency)

    @property
    def value(self) -> Money | None:
        """What the whole term is worth, rounded as a quote's total is. None if no price was agreed."""
        return self.value_until(self.end)

    @property
    def delivered_value(self) -> Money | None:
        return self.value_until(today())

    @property
    def has_begun(self) -> bool:
        return self.start < today()

    @property
    def has_ended(self) -> bool:
        return self.end <= today()

    def value_until(self, day: date) -> Money | None:
        """What the days before that one are worth."""
        if self.price is None:
            return None
        hours = Term(self.start, min(max(day, self.start), self.end)).hours
        cost = (self.price * (self.count * hours)).rounded()
        return cost + (cost * (Decimal(self.discount_percent) / 100)).rounded() * -1

    @property
    def taken(self) -> tuple[date, date, int]:
        """Start, end and count, as `Timeline` takes them."""
        return self.start, self.end, self.count

    @property
    def claim(self) -> GpuClaim:
        return GpuClaim(self.start, self.end, self.count, self.kind, self.follows_id)

    @property
    def first_refusal(self) -> "Allocation | None":
        return self.followers.first_refusals().first()

    @property
    def is_first_refusal(self) -> bool:
        return self.kind == self.Kind.FIRST_REFUSAL

    @property
    def is_maintenance(self) -> bool:
        return self.kind == self.Kind.MAINTENANCE

    @property
    def summary(self) -> str:
        customer = f"{self.customer}, " if self.customer else ""
        return f"{self.reference} ({customer}{self.count:,} GPUs from {self.term})"

    @property
    def state(self) -> str:
        """The status, but “expired” as soon as a hold's time has passed, even before that is saved."""
        return (
            self.Status.EXPIRED if self.status == self.Status.HELD and not self.is_live_hold else self.status
        )

    @property
    def is_reservation(self) -> bool:
        """Whether it is or was a reservation. A hold keeps its expiry, and a reservation has none."""
        return self.expires_at is None and not self.is_maintenance

    @property
    def is_live(self) -> bool:
        return self.status in (self.Status.RESERVED, self.Status.OUT) or self.is_live_hold

    @property
    def is_live_hold(self) -> bool:
        return (
            self.status == self.Status.HELD
            and self.expires_at is not None
            and self.expires_at > timezone.now()
        )


class MaintenanceManager(models.Manager["Maintenance"]):
    def get_queryset(self) -> Any:
        return AllocationQuerySet(self.model).filter(kind=Allocation.Kind.MAINTENANCE)


class Maintenance(Allocation):
    """Gives maintenance its own screens on the desk. It has the permissions of allocations."""

    objects: Any = MaintenanceManager()  # type: ignore[misc]

    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name = verbose_name_plural = "maintenance"
