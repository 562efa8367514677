from typing import Self
from uuid import uuid4

from django.contrib.contenttypes.fields import GenericRelation
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from inventory.common.language import ENGLISH, current_language, number
from inventory.common.models import Tracked, TrackedQuerySet
from inventory.common.money import Money
from inventory.common.terms import Length, long_date, today
from inventory.models import GpuType, Market, Region
from inventory.needs import Place
from notifications.links import Linked, absolute

# The fields that say what is waited for. Alerts that agree in them are satisfied together.
CRITERIA_FIELDS = ["kind", "gpu_id", "count", "size", "min_count", "region_id", "eu_only", "market"]
CRITERIA_FIELDS += ["backup_gpu_id", "backup_size", "start", "latest_start", "months", "weeks", "days"]
CRITERIA_FIELDS += ["max_price", "currency"]


class AlertQuerySet(TrackedQuerySet["Alert"]):
    def waiting(self) -> Self:
        """An alert stops waiting the moment its time is up, whatever its status."""
        return self.filter(status=Alert.Status.WAITING, expires_at__gt=timezone.now())

    def with_related(self) -> Self:
        return self.select_related("endpoint").prefetch_related("gpu", "region", "backup_gpu")


class Alert(Tracked, Linked):
    """One person's wait for a VM or a cluster."""

    class Kind(models.TextChoices):
        VM = "vm", _("VM")
        CLUSTER = "cluster", _("Cluster")

    class Status(models.TextChoices):
        UNCONFIRMED = "unconfirmed", _("Not confirmed")
        WAITING = "waiting", _("Waiting")
        FIRED = "fired", _("Fired")
        LAPSED = "lapsed", _("Lapsed")
        CANCELLED = "cancelled", _("Cancelled")
        MERGED = "merged", _("Merged")

    public_id = models.UUIDField("id", default=uuid4, unique=True, editable=False)
    email = models.EmailField(db_index=True)
    language = models.CharField(max_length=15, default=current_language, db_default=ENGLISH, editable=False)
    endpoint = models.OneToOneField(
        "notifications.Endpoint", models.SET_NULL, null=True, blank=True, related_name="alert"
    )

    kind = models.CharField(max_length=10, choices=Kind, default=Kind.VM)
    gpu = models.ForeignKey(
        GpuType, models.PROTECT, related_name="alerts", verbose_name="GPU", db_index=False
    )
    count = models.PositiveIntegerField(null=True, blank=True, help_text="As it was asked. Empty means any.")
    size = models.PositiveIntegerField(help_text="The count as a VM size, or in whole machines.")
    min_count = models.PositiveIntegerField(
        "smallest count", null=True, blank=True, help_text="As it was asked. Empty means the whole count."
    )
    region = models.ForeignKey(
        Region, models.PROTECT, null=True, blank=True, related_name="alerts", db_index=False
    )
    eu_only = models.BooleanField("EU only", default=False)
    market = models.CharField(max_length=10, choices=Market, blank=True)
    backup_gpu = models.ForeignKey(
        GpuType, models.PROTECT, null=True, blank=True, related_name="+", verbose_name="backup GPU"
    )
    backup_size = models.PositiveIntegerField(null=True, blank=True)
    start = models.DateField(null=True, blank=True)
    latest_start = models.DateField(null=True, blank=True)
    months = models.PositiveSmallIntegerField(default=0)
    weeks = models.PositiveSmallIntegerField(default=0)
    days = models.PositiveSmallIntegerField(default=0)
    max_price = models.DecimalField(
        "highest price per GPU-hour", max_digits=10, decimal_places=4, null=True, blank=True
    )
    currency = models.CharField(
        max_length=3, blank=True, default="", db_default="", help_text="Of the highest price."
    )

    status = models.CharField(max_length=12, choices=Status, default=Status.UNCONFIRMED)
    arming = models.PositiveIntegerField(
        default=0, help_text="How often it was activated. Part of each message's id."
    )
    email_waits = models.BooleanField(default=False)
    webhook_waits = models.BooleanField(default=False)
    merged_into = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="twins")
    messages = GenericRelation("notifications.Message")

    created_at = models.DateTimeField(default=timezone.now, editable=False)
    asked_at = models.DateTimeField("confirmation asked at", null=True, blank=True)
    confirmed_at = models.DateTimeField(null=True, blank=True)
    armed_at = models.DateTimeField("activated at", null=True, blank=True)
    fired_at = models.DateTimeField(null=True, blank=True)
    expires_at = models.DateTimeField()

    objects = AlertQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        indexes = [
            # A stock report reaches only the alerts that it fires, however many others wait.
            models.Index(name="alert_wish", fields=["status", "gpu", "market", "region", "eu_only", "size"]),
            # With the status first, SQLite would prefer this index for that search too.
            models.Index(name="alert_expiry", fields=["expires_at", "status"]),
        ]
        constraints = [
            models.CheckConstraint(
                name="cluster_alert_has_dates",
                condition=Q(kind="vm") | Q(start__isnull=False, latest_start__isnull=False),
            )
        ]

    def __str__(self) -> str:
        """What is waited for, such as “8 × H100 on demand in Frankfurt”."""
        if limit := self.price_limit:
            return gettext("%(gpus)s at up to %(price)s per GPU-hour") % {
                "gpus": self._gpus(),
                "price": limit,
            }
        return self._gpus()

    @property
    def private_path(self) -> str:
        """The alert's page. Not `get_absolute_url`, by which the admin would hand this link to any staff."""
        return self.link("alert")

    def link(self, page: str) -> str:
        """The private path of `alert`, `confirm`, `alerts` or `unsubscribe`. Each has its own token."""
        return reverse(f"notifications:{page}", kwargs={"token": self.token(page)})

    def email_urls(self) -> dict[str, str]:
        return {f"{page}_url": absolute(self.link(page)) for page in ("alert", "alerts", "unsubscribe")}

    def _gpus(self) -> str:
        gpus = f"{number(self.size)} × {self.gpu}" if self.count else str(self.gpu)
        if self.min_size < self.size:
            gpus = gettext("%(fewest)s to %(gpus)s") % {"fewest": number(self.min_size), "gpus": gpus}
        values = {"gpus": gpus, "place": self.place, "length": self.length}
        if self.is_cluster:
            return gettext("%(gpus)s for %(length)s in %(place)s") % values
        if self.market == Market.SPOT:
            return gettext("%(gpus)s spot in %(place)s") % values
        return gettext("%(gpus)s on demand in %(place)s") % values

    def criteria(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in CRITERIA_FIELDS}

    wish = criteria  # its released name

    @property
    def price_limit(self) -> Money | None:
        return None if self.max_price is None else Money(self.max_price, self.currency)

    @property
    def min_size(self) -> int:
        """The fewest GPUs of the first choice that fire it."""
        return self.gpu.whole_machines(self.min_count) if self.min_count else self.size

    @property
    def webhook_url(self) -> str:
        return self.endpoint.url if self.endpoint else ""

    @property
    def has_live_webhook(self) -> bool:
        return self.endpoint is not None and self.endpoint.gone_at is None

    @property
    def waits_on_every_channel(self) -> bool:
        return self.email_waits and (self.webhook_waits or not self.has_live_webhook)

    @property
    def dates_have_passed(self) -> bool:
        return self.latest_start is not None and self.latest_start < today()

    @property
    def is_cluster(self) -> bool:
        return self.kind == self.Kind.CLUSTER

    @property
    def is_open(self) -> bool:
        """Confirmed, and neither cancelled nor merged: it waits, or can be reactivated."""
        return self.status in OPEN

    @property
    def place(self) -> Place:
        return Place(self.region, self.eu_only)

    @property
    def length(self) -> Length:
        return Length(self.months, self.weeks, self.days)

    @property
    def last_day(self) -> str:
        """That of a cluster's term, or "" if it depends on when the term starts."""
        if self.start and self.start == self.latest_start:
            return long_date(self.length.term_from(self.start).last_day)
        return ""

    @property
    def starts(self) -> str:
        """The day, or the window of days, on which a cluster may start."""
        days = sorted({day for day in (self.start, self.latest_start) if day})
        return gettext(" to ").join(long_date(day) for day in days)


OPEN = (Alert.Status.WAITING, Alert.Status.FIRED, Alert.Status.LAPSED)
