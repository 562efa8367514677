"""One answer to a question: its sizing, and the plans that decide what that sizing recommends."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil

from django.utils.translation import gettext as _

from inventory.common.errors import Refused
from inventory.common.limits import MAX_MONTHS, MIN_CUSTOMER_DAYS
from inventory.common.terms import DAY, Length
from inventory.needs import Need
from inventory.snapshot import Snapshot
from planner.plans import wording
from planner.plans.plan import Bounds, Plan
from planner.plans.result import OnSale, PlanResult
from planner.sizing.advice import Recommendation
from planner.sizing.answer import Question, SizingResult, answer
from planner.sizing.job import MAXIMA
from planner.sizing.options import SizingOption
from planner.sizing_tool.supply import current_stock, supplies


@dataclass(frozen=True)
class Wanted:
    """A set-up that would do the job if it were free."""

    need: Need
    is_vm: bool


class PlannedSizing:
    """Sizes the job, and searches for its plans. Training has none until its tokens are given."""

    def __init__(
        self, question: Question, bounds: Bounds, *, snapshot: Snapshot, unlisted_too: bool = False
    ) -> None:
        question, self.bounds = _with_one_deadline(question, bounds)
        self.on_sale = OnSale(snapshot, current_stock(snapshot), unlisted_too)
        on_offer = supplies(
            snapshot, eu_only=question.eu_only, stock=self.on_sale.stock, region=bounds.place.region
        )
        self.sized = answer(question, on_offer)
        self.question = self.sized.question
        self.can_plan = not question.job.trains or bool(question.job.tokens)

    def require_tokens(self) -> None:
        if not self.can_plan:
            raise Refused(_("A plan needs the number of tokens to train on."), field="tokens")

    @cached_property
    def on_every_gpu(self) -> PlanResult:
        set_up = self.question.set_up
        return self.search(self.sized.options, count=None if set_up.gpu else set_up.count)

    @cached_property
    def as_asked(self) -> PlanResult:
        """The plans on the GPU type and count that the question names, if it does."""
        set_up = self.question.set_up
        return self.search([self.sized.focus], count=set_up.count) if set_up.gpu else self.on_every_gpu

    @cached_property
    def sizing(self) -> SizingResult:
        """The sizing, with the cheapest plan as its recommendation where there is one."""
        sized, set_up = self.sized, self.question.set_up
        if plans := self.on_every_gpu.plans:
            reason = wording.recommendation_reason(plans[0], self.on_every_gpu)
            sized = replace(sized, recommendation=Recommendation(self.option_of(plans[0]), reason))
        if plans := self.as_asked.plans:
            focus = self.option_on(plans[0].gpu.name, set_up.count or plans[0].count)
            sized = replace(sized, focus=replace(focus, reserved=bool(plans[0].block)))
        return sized

    def option_of(self, plan: Plan) -> SizingOption:
        """The job as sized on the plan's GPUs."""
        return replace(self.option_on(plan.gpu.name, plan.count), reserved=bool(plan.block))

    def option_on(self, gpu: str, count: int) -> SizingOption:
        option = next(each for each in self.sized.options if each.name == gpu)
        return option if option.count == count else self.sized.sizing.on(option.supply, count)

    def notes_on(self, plan: Plan) -> list[str]:
        cautions = wording.cautions(plan, self.option_of(plan), self.sized)
        wait = wording.wait_note(plan, self.as_asked)
        return list(filter(None, (wait, wording.term_note(plan), *cautions, wording.spot_note(plan))))

    @cached_property
    def wanted(self) -> Wanted | None:
        """With no plan, what to set an alert for. None if only a larger budget would help."""
        if self.as_asked.plans or not self.can_plan:
            return None
        set_up, focus, bounds = self.question.set_up, self.sized.focus, self.bounds
        options = [focus] if set_up.gpu else self.sized.options
        if_free = self.search(options, count=set_up.count, if_free=True)
        if if_free.plans:
            plan = if_free.plans[0]
            return Wanted(replace(plan.need, place=bounds.place), is_vm=not plan.block)
        if not focus.fits or any(not bounds.is_late(plan) for plan in self.as_asked.candidates):
            return None
        length = Length(bounds.months)
        if focus.days:
            days = max(MIN_CUSTOMER_DAYS, ceil(focus.days[1]))
            length = Length(days=days) if days <= 365 * MAX_MONTHS // 12 else Length(MAX_MONTHS)
        gpu = self.on_sale.snapshot.gpus[focus.name]
        need = Need(gpu=gpu, count=focus.count, start=bounds.start, length=length, place=bounds.place)
        return Wanted(need, is_vm=focus.supply.is_vm(focus.count))

    def search(self, options: list[SizingOption], *, count: int | None, if_free: bool = False) -> PlanResult:
        candidates = [
            plan
            for option in (options if self.can_plan else [])
            for plan in self.on_sale.plans_on(
                self.sized.sizing, option, self.bounds, count=count, if_free=if_free
            )
        ]
        return PlanResult(self.bounds, candidates, self.on_sale.currencies())


def _with_one_deadline(question: Question, bounds: Bounds) -> tuple[Question, Bounds]:
    """Sizing takes a deadline in days and the search as a date. If both are given, the earlier one counts."""
    job = question.job
    if job.trains and job.deadline_days:
        in_days = bounds.start + job.deadline_days * DAY
        bounds = replace(bounds, deadline=min(in_days, bounds.deadline or in_days))
    if job.trains and bounds.deadline:
        job = replace(job, deadline_days=min((bounds.deadline - bounds.start).days, MAXIMA["deadline_days"]))
    return replace(question, job=job, eu_only=question.eu_only or bounds.place.eu_only), bounds
