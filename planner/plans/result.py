"""The plans to show for a job: those within its bounds, or else the nearest."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from django.utils.translation import gettext as _

from inventory.common.errors import Refused
from inventory.common.money import Money
from inventory.common.terms import today
from inventory.models import Stock
from inventory.snapshot import Snapshot
from planner.plans.offers import listed_currencies, offers_in
from planner.plans.plan import Bounds, Plan
from planner.plans.runs import Runs
from planner.plans.search import MOST_ON_REQUEST, BlockSearch, unbeaten, vm_plans
from planner.sizing.options import Sizing, SizingOption

# A plan in between is shown if its share of the time saved exceeds its share of the extra cost by this.
WORTH_HAVING = 0.25


@dataclass(frozen=True)
class OnSale:
    """What is on sale to whoever asks."""

    snapshot: Snapshot
    stock: Sequence[Stock]
    unlisted_too: bool = False

    def currencies(self) -> list[str]:
        """Those that prices are in, the most common first."""
        in_stock = Counter(row.currency for row in self.stock if row.price_per_gpu_hour is not None)
        counts = listed_currencies(self.snapshot.catalogue) + in_stock
        return sorted(counts, key=lambda currency: (-counts[currency], currency))

    def plans_on(
        self,
        sizing: Sizing,
        option: SizingOption,
        bounds: Bounds,
        *,
        count: int | None,
        if_free: bool = False,
    ) -> list[Plan]:
        """The candidates on one GPU type. With `if_free`, every block and VM is taken to be free."""
        gpu, place = self.snapshot.gpus[option.name], bounds.place
        offers = offers_in(self.snapshot, gpu, place, self.unlisted_too, today())
        stock = [row for row in self.stock if row.gpu_id == gpu.pk and place.covers(row.region)]
        runs = Runs(sizing, option, months=bounds.months, count=count)
        blocks = BlockSearch(offers.if_free() if if_free else offers, runs, bounds)
        vms = vm_plans(gpu, stock if gpu.sold_as_vm else [], runs, start=bounds.start, sold_out_too=if_free)
        return [*vms, *blocks.priced(), *blocks.on_request()]


@dataclass(frozen=True)
class PlanResult:
    bounds: Bounds
    candidates: list[Plan]
    currencies: list[str]  # that prices are in, the most common first

    def __post_init__(self) -> None:
        stated = self.bounds.budget.currency if self.bounds.budget else ""
        if stated and self.currencies and stated not in self.currencies:
            text = _("We have no prices in {stated}, and we convert none. Give the budget in {currency}.")
            raise Refused(text.format(stated=stated, currency=self.currencies[0]), field="budget")

    @cached_property
    def currency(self) -> str:
        """The one in which plans are ranked: the budget's, or the most common that has a plan in time."""
        if budget := self.bounds.budget:
            return budget.currency or next(iter(self.currencies), "")
        priced = [(plan, plan.price.currency) for plan in self.candidates if plan.price]
        found = {currency for plan, currency in priced if not self.bounds.is_late(plan)}
        found = found or {currency for _plan, currency in priced}
        return next((each for each in self.currencies if each in found), min(found, default=""))

    @property
    def budget(self) -> Money | None:
        return Money(self.bounds.budget.amount, self.currency) if self.bounds.budget else None

    @cached_property
    def frontier(self) -> list[Plan]:
        """Every plan that no other beats, within the bounds or not, cheapest first."""
        plans = self._unbeaten_in(self.currency, self.candidates)
        return [replace(plan, changes=self.bounds.exceeded_by(plan)) for plan in plans]

    @cached_property
    def plans(self) -> list[Plan]:
        """The cheapest, one between if it is worth having, and the soonest done."""
        within = [plan for plan in self.frontier if not plan.changes]
        if len(within) < 2:
            return [replace(plan, labels=("cheapest", "soonest")) for plan in within]
        chosen = {"cheapest": within[0], "balanced": _best_between(within), "soonest": within[-1]}
        return [replace(plan, labels=(label,)) for label, plan in chosen.items() if plan]

    @cached_property
    def nearest(self) -> list[Plan]:
        """The soonest inside the budget and the cheapest inside the deadline, or the closest to each."""
        if self.plans or not self.frontier:
            return []
        affordable = [plan for plan in self.frontier if "budget" not in plan.changes]
        in_time = [plan for plan in self.frontier if "deadline" not in plan.changes]
        for_budget = affordable[-1] if affordable else self.frontier[0]
        for_deadline = in_time[0] if in_time else self.frontier[-1]
        return [for_budget] if for_budget is for_deadline else [for_budget, for_deadline]

    @cached_property
    def on_request(self) -> list[Plan]:
        """For each block or VM with no price that meets the deadline, its fewest GPU-hours. Soonest first."""
        plans = [plan for plan in self.candidates if not plan.price and not self.bounds.is_late(plan)]
        plans.sort(key=lambda plan: plan.count * plan.paid_hours, reverse=True)
        least = {(plan.block, plan.gpu, plan.region): plan for plan in plans}
        return sorted(least.values(), key=lambda plan: (plan.finish, plan.key))[:MOST_ON_REQUEST]

    @cached_property
    def other_currencies(self) -> list[Plan]:
        """The cheapest plan that meets the deadline in each other currency."""
        in_time = [plan for plan in self.candidates if not self.bounds.is_late(plan)]
        others = {plan.price.currency for plan in in_time if plan.price} - {self.currency}
        return [self._unbeaten_in(currency, in_time)[0] for currency in sorted(others)]

    def cheapest_on(self, gpu: str) -> Plan | None:
        """That type's cheapest plan, in time if it has one. Failing that, one that is listed apart."""
        own = replace(self, candidates=[plan for plan in self.candidates if plan.gpu.name == gpu])
        ranked = own._unbeaten_in(self.currency, own.candidates)
        if not ranked:
            return next(iter((*own.plans, *own.other_currencies, *own.on_request)), None)
        plan = next((plan for plan in ranked if not self.bounds.is_late(plan)), ranked[0])
        return replace(plan, changes=self.bounds.exceeded_by(plan))

    @staticmethod
    def _unbeaten_in(currency: str, plans: Iterable[Plan]) -> list[Plan]:
        return unbeaten(plan for plan in plans if plan.price and plan.price.currency == currency)


def amount_of(plan: Plan) -> float:
    return float(total.amount) if (total := plan.total) else 0


def _best_between(plans: list[Plan]) -> Plan | None:
    cheapest, soonest = plans[0], plans[-1]

    def worth(plan: Plan) -> float:
        time_saved = (cheapest.finish - plan.finish) / (cheapest.finish - soonest.finish)
        extra_cost = (amount_of(plan) - amount_of(cheapest)) / (amount_of(soonest) - amount_of(cheapest))
        return time_saved - extra_cost

    best = max(plans, key=worth)
    return best if worth(best) >= WORTH_HAVING else None
