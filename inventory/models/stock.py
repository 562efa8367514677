from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from inventory.models.catalogue import GpuType, Priced, Region


class Market(models.TextChoices):
    ON_DEMAND = "on_demand", _("On demand")
    SPOT = "spot", _("Spot")


class Stock(Priced):
    """The GPUs that are free for VMs right now."""

    gpu = models.ForeignKey(GpuType, models.PROTECT, related_name="stock", verbose_name="GPU")
    region = models.ForeignKey(Region, models.PROTECT, related_name="stock")
    market = models.CharField(max_length=10, choices=Market, default=Market.ON_DEMAND)
    free_per_machine = models.JSONField(default=list, blank=True)
    reported_at = models.DateTimeField(default=timezone.now)
    by_hand = models.BooleanField(default=False, help_text="A figure entered by hand never goes stale.")

    class Meta:
        verbose_name_plural = "stock"
        constraints = [models.UniqueConstraint(name="one_stock_row", fields=["gpu", "region", "market"])]

    def __str__(self) -> str:
        return f"{self.gpu} in {self.region}, {self.get_market_display().lower()}"

    @property
    def is_known(self) -> bool:
        return self.by_hand or timezone.now() - self.reported_at < settings.PLANNER_STOCK_MAX_AGE

    @property
    def free_at_once(self) -> int:
        """The most GPUs known to be free on one machine."""
        return max(self.free_per_machine, default=0) if self.is_known else 0
