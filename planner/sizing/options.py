"""Size a job on one GPU type: the first-cut and detailed memory estimates, then time and cost."""

from dataclasses import dataclass

from inventory.catalogue import GpuSpec
from inventory.common.limits import MAX_COUNT
from planner.sizing import first_cut
from planner.sizing.cost import Cost, Supply, costs
from planner.sizing.deadline import count_for_deadline
from planner.sizing.duration import Effort, effort
from planner.sizing.first_cut import FirstCut
from planner.sizing.job import Job
from planner.sizing.layout import Layout, default_layout
from planner.sizing.load import LoadEstimator, Speed
from planner.sizing.model import Model
from planner.sizing.numbers import GB
from planner.sizing.serving import Serving
from planner.sizing.training import Training, TrainingEstimator
from planner.sizing.typical import typical_model

Range = tuple[float, float]


@dataclass(frozen=True)
class SizingOption:
    """A job on one GPU type. `count` is the number of GPUs that was given, or else the fewest needed."""

    supply: Supply
    count: int
    fits: bool
    first_cut: FirstCut
    detailed: Serving | Training | None
    fewest: int | None  # the fewest GPUs with enough memory; None when no number is enough
    deadline_count: int | None  # the fewest GPUs that also meet the deadline
    effort: Effort | None
    speed: Speed | None  # of serving; also for a set-up that starts but falls short of the load
    reserved: bool = False  # whether a plan takes these GPUs from a block

    @property
    def open_requests(self) -> int | None:
        return self.speed.requests if self.speed else None

    @property
    def tokens_per_second(self) -> Range | None:
        return self.speed.total if self.speed and self.fits else None

    @property
    def full_tokens_per_second(self) -> Range | None:
        return self.speed.at_full_load if self.speed and self.fits else None

    @property
    def name(self) -> str:
        return self.supply.gpu.name

    @property
    def days(self) -> Range | None:
        return self.effort.days(self.count) if self.effort else None

    @property
    def months_to_reserve(self) -> int | None:
        return self.effort.months_to_reserve(self.count) if self.effort else None

    @property
    def break_even(self) -> float | None:
        return self.supply.break_even(self.count, self.months_to_reserve)

    @property
    def costs(self) -> list[Cost]:
        return costs(self.supply, self.count, self.effort) if self.fits else []

    @property
    def bookable_costs(self) -> list[Cost]:
        count, months = self.count, self.months_to_reserve
        return [cost for cost in self.costs if self.supply.can_book(cost.market, count, months)]


class Sizing:
    """One model and one job, ready to be sized on any GPU type with `on`."""

    def __init__(self, model: Model, job: Job) -> None:
        self.is_typical = job.states_a_load and not model.architecture
        if self.is_typical:
            model = typical_model(model)
        self.model, self.job = model, job
        self.first_cut_bytes = first_cut.needed_bytes(model, job)
        self.estimator: LoadEstimator | TrainingEstimator | None = None
        if model.architecture:
            kind = TrainingEstimator if job.trains else LoadEstimator
            self.estimator = kind(model, model.architecture, job)

    def on(self, supply: Supply, count: int | None = None) -> SizingOption:
        gpu, job = supply.gpu, self.job
        rough = first_cut.first_cut(self.first_cut_bytes, job, gpu)
        fewest = self.estimator.fewest(gpu) if self.estimator else rough.count
        if not (count or fewest) and isinstance(self.estimator, LoadEstimator):
            count = self.estimator.count_to_show(gpu)
        deadline_count = self._deadline_count(gpu, fewest)
        count = count or min(MAX_COUNT, max(fewest or MAX_COUNT, deadline_count or 0))
        work = self.effort(gpu, count)
        detailed = self.estimator.at(gpu, count) if self.estimator else None
        fits = detailed.fits if detailed else count * gpu.memory_gb * GB >= self.first_cut_bytes
        speed = None
        if isinstance(self.estimator, LoadEstimator) and isinstance(detailed, Serving):
            speed = self.estimator.speed(gpu, detailed)
        return SizingOption(supply, count, fits, rough, detailed, fewest, deadline_count, work, speed)

    def layout(self, gpu: GpuSpec, count: int) -> Layout:
        """How a training job is split over this many GPUs."""
        if isinstance(self.estimator, TrainingEstimator):
            return self.estimator.layout(gpu, count)
        return default_layout(self.model, self.job, count)

    def effort(self, gpu: GpuSpec, count: int) -> Effort | None:
        """The GPU-hours of a training job on this many GPUs, whether or not it fits there."""
        if not (self.job.trains and self.job.tokens):
            return None
        return effort(self.model, self.job, gpu, self.layout(gpu, count))

    def trains_on(self, gpu: GpuSpec, count: int) -> bool:
        """Whether a training job fits this many GPUs. What fits some counts may not fit a larger one."""
        if isinstance(self.estimator, TrainingEstimator):
            return self.estimator.fitting_split(gpu, count) is not None
        return count * gpu.memory_gb * GB >= self.first_cut_bytes

    def _deadline_count(self, gpu: GpuSpec, fewest: int | None) -> int | None:
        if not (self.job.trains and (days := self.job.deadline_days)):
            return None

        def needed(count: int) -> int:
            work = self.effort(gpu, count)
            return work.count_within(days) if work else count

        return count_for_deadline(
            gpu, fewest or 1, fits=lambda count: not fewest or self.trains_on(gpu, count), needed=needed
        )
