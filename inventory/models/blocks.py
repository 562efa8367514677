"""Blocks and their rates."""

from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import F, Q
from django.utils.functional import cached_property

from inventory.common.limits import MAX_COUNT, MAX_MONTHS, MAX_STAFF_MONTHS, MAX_WEEKS
from inventory.common.models import Tracked
from inventory.common.money import Money
from inventory.common.terms import Length, Term
from inventory.models.catalogue import GpuType, Priced, Region
from inventory.taken import CLAIM_FIELDS, taken_by
from inventory.timeline import Timeline

if TYPE_CHECKING:
    from inventory.models.allocations import Allocation, AllocationQuerySet

COUNT_RANGE = [MinValueValidator(1), MaxValueValidator(MAX_COUNT)]


class PriceTier(NamedTuple):
    """The price of a term of this many months or more, up to the next tier."""

    months: int
    price: Money | None


class Block(Tracked, Priced):
    """GPUs of one type on one network fabric."""

    reference = models.CharField(max_length=60, unique=True)
    gpu = models.ForeignKey(GpuType, models.PROTECT, related_name="blocks", verbose_name="GPU")
    region = models.ForeignKey(Region, models.PROTECT, related_name="blocks")
    count = models.PositiveIntegerField(validators=COUNT_RANGE)
    earliest_start = models.DateField()
    available_until = models.DateField(
        null=True, blank=True, help_text="The first day on which it is no longer available."
    )
    min_term_months = models.PositiveSmallIntegerField(
        "minimum term, months", default=0, validators=[MaxValueValidator(MAX_MONTHS)]
    )
    min_term_weeks = models.PositiveSmallIntegerField(
        "minimum term, weeks", default=0, validators=[MaxValueValidator(MAX_WEEKS)]
    )
    min_gpus = models.PositiveIntegerField(
        "smallest slice",
        null=True,
        blank=True,
        validators=COUNT_RANGE,
        help_text="The fewest GPUs that a customer can take. One machine if empty.",
    )
    fabric = models.CharField(
        max_length=80, blank=True, help_text="The network. Leave it empty to use that of the GPU type."
    )
    listed = models.BooleanField(
        default=True, help_text="An unlisted block can be quoted, but is not public and fires no alert."
    )

    class Meta:
        ordering = ["reference"]
        constraints = [
            models.CheckConstraint(
                name="block_opens_before_it_closes",
                condition=Q(available_until=None) | Q(available_until__gt=F("earliest_start")),
                violation_error_message="“Available until” must come after the earliest start.",
            ),
            models.CheckConstraint(
                name="block_minimum_term_has_one_unit",
                condition=Q(min_term_months=0) | Q(min_term_weeks=0),
                violation_error_message="Give the minimum term in months or in weeks, not both.",
            ),
        ]

    def __str__(self) -> str:
        return self.reference

    def refresh_from_db(self, *args: Any, **kwargs: Any) -> None:
        self.__dict__.pop("rates_by_months", None)
        super().refresh_from_db(*args, **kwargs)

    @cached_property
    def rates_by_months(self) -> dict[int, Decimal]:
        """Each rate's price, shortest term first. A snapshot's blocks have it already."""
        rates = [] if self._state.adding else self.rates.all()
        return {rate.months: rate.price_per_gpu_hour for rate in rates}

    def price_for(self, term: Term) -> Money | None:
        """The price per GPU-hour of a term, or None if it is on request. All that shows a price asks this."""
        return self.price_for_months(term.whole_months) if self.rates_by_months else self.price

    def price_for_months(self, whole_months: int) -> Money | None:
        """The longest rate that so many months reach, or the block's own price below them all."""
        reached = self.rate_reached_by(whole_months)
        return Money(self.rates_by_months[reached], self.currency) if reached else self.price

    def rate_reached_by(self, whole_months: int) -> int | None:
        """The months of the rate that prices a term so long, if any does."""
        return max((months for months in self.rates_by_months if months <= whole_months), default=None)

    @property
    def tiers(self) -> list[PriceTier]:
        """The price of the block's shortest term, and then each rate of a longer one."""
        reached = self.min_term.fewest_whole_months if self.min_term and self.rates_by_months else 0
        longer = sorted(months for months in self.rates_by_months if months > reached)
        first = PriceTier(self.min_term_months, self.price_for_months(reached))
        return [first, *(PriceTier(months, self.price_for_months(months)) for months in longer)]

    @property
    def min_term(self) -> Length:
        return Length(self.min_term_months, self.min_term_weeks)

    @property
    def smallest_slice(self) -> int:
        return self.gpu.whole_machines(self.min_gpus or 1)

    @property
    def network(self) -> str:
        return self.fabric or self.gpu.fabric

    def timeline_with(self, taken: Iterable[tuple[date, date, int]]) -> Timeline:
        return Timeline(size=self.count, opens=self.earliest_start, closes=self.available_until, taken=taken)

    def timeline(self, *, without: "Allocation | None" = None) -> Timeline:
        """The block's timeline, read from the database and not from the snapshot."""
        return self._timeline_of(self.allocations.live(), without)

    def free_during(self, term: Term, *, without: "Allocation | None" = None) -> int:
        """The GPUs free throughout the term, read from the database."""
        touching = self.allocations.live().filter(start__lt=term.end, end__gt=term.start)
        return self._timeline_of(touching, without).free_during(term)

    def _timeline_of(self, live: "AllocationQuerySet", without: "Allocation | None") -> Timeline:
        if without and without.pk:
            live = live.exclude(pk=without.pk)
        return self.timeline_with(taken_by(live.values_list(*CLAIM_FIELDS)))


class Rate(models.Model):
    """A block's price, in its currency, for a term of this many months or more."""

    block = models.ForeignKey(Block, models.CASCADE, related_name="rates", db_index=False)
    months = models.PositiveSmallIntegerField(
        "shortest term, months", validators=[MinValueValidator(1), MaxValueValidator(MAX_STAFF_MONTHS)]
    )
    price_per_gpu_hour = models.DecimalField(
        "price per GPU-hour", max_digits=10, decimal_places=4, validators=[MinValueValidator(Decimal(0))]
    )

    class Meta:
        ordering = ["months"]
        constraints = [models.UniqueConstraint(name="one_rate_per_term", fields=["block", "months"])]

    def __str__(self) -> str:
        return f"{Money(self.price_per_gpu_hour, self.block.currency)} from {Length(self.months)}"


class CapacityVersion(models.Model):
    """One row, whose value changes with every write to GPU types, regions, blocks, rates and allocations.

    `inventory.versions` writes and reads it.
    """

    value = models.TextField()

    def __str__(self) -> str:
        return self.value
