"""The engine's entry point: from a `Question` to an option for each GPU type, and a recommendation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from planner.sizing.advice import Recommendation, cautions, recommend
from planner.sizing.cost import Supply
from planner.sizing.job import Job
from planner.sizing.model import Model
from planner.sizing.options import Sizing, SizingOption
from planner.sizing.readiness import Readiness
from planner.sizing.tiers import Tier, tier


@dataclass(frozen=True)
class SetUp:
    """A GPU type by its catalogue name, and a number of GPUs. Sizing chooses whichever is None."""

    gpu: str | None = None
    count: int | None = None


@dataclass(frozen=True)
class Question:
    model: Model
    job: Job
    set_up: SetUp = field(default_factory=SetUp)
    versus: SetUp = field(default_factory=SetUp)
    eu_only: bool = False
    readiness: Readiness = field(default_factory=Readiness)


@dataclass(frozen=True)
class SizingResult:
    question: Question
    sizing: Sizing
    options: list[SizingOption]
    recommendation: Recommendation | None
    focus: SizingOption  # the option to describe in full: the one asked for, or else the one recommended
    versus: SizingOption | None  # a second option to compare it with

    @property
    def reason(self) -> str:
        """Why `focus` is recommended, or an empty string if it is not the recommended option."""
        best = self.recommendation
        same = best and (best.option.name, best.option.count) == (self.focus.name, self.focus.count)
        return best.reason if best and same else ""

    @property
    def tier(self) -> Tier | None:
        question = self.question
        return tier(question.model, question.job, self.focus.count, question.readiness)

    @property
    def cautions(self) -> list[str]:
        question = self.question
        may_buy = question.readiness.leans_to_buying or self.tier is not None
        return list(cautions(self.sizing, self.focus, eu_only=question.eu_only, may_buy=may_buy))


def answer(question: Question, supplies: Sequence[Supply]) -> SizingResult:
    """Size the job on every GPU type. A count that is given without a type is tried on every type."""
    sizing = Sizing(question.model, question.job)
    question = replace(question, model=sizing.model)
    by_name = {supply.gpu.name: supply for supply in supplies}
    gpu, count = question.set_up.gpu, question.set_up.count
    options = [sizing.on(supply, None if gpu else count) for supply in supplies]
    recommendation = recommend(sizing, options, eu_only=question.eu_only)
    if gpu:
        focus = sizing.on(by_name[gpu], count)
    elif recommendation:
        focus = recommendation.option
    else:
        focus = max(options, key=lambda option: option.supply.gpu.memory_mib)
    other, other_count = question.versus.gpu, question.versus.count
    versus = sizing.on(by_name[other or focus.name], other_count) if other or other_count else None
    return SizingResult(question, sizing, options, recommendation, focus, versus)
