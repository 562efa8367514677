"""How long training takes: the FLOPs that it needs, over the FLOPS that such runs achieve."""

from dataclasses import dataclass
from math import ceil

from inventory.catalogue import GpuSpec
from planner.sizing.job import Job
from planner.sizing.model import Model

# The share of dense BF16 peak that whole runs reach. Only Ampere and Hopper are checked against runs.
ACHIEVED = {"ampere": (0.30, 0.64), "hopper": (0.23, 0.48)}
ACHIEVED_ELSEWHERE = (0.20, 0.45)
EXPERTS_FACTOR = 0.8  # routing tokens between GPUs, and smaller matrices
DAYS_PER_MONTH = 365.25 / 12


def achieved(model: Model, gpu: GpuSpec) -> tuple[float, float]:
    low, high = ACHIEVED.get(gpu.generation, ACHIEVED_ELSEWHERE)
    factor = EXPERTS_FACTOR if model.has_experts else 1
    return low * factor, high * factor


def passes(job: Job) -> int:
    """Forward, backward through the activations and, unless they are frozen, backward to the weights."""
    return 3 if job.trains_all_weights else 2


def flops_per_token(model: Model, job: Job) -> float:
    matrices = 2 * passes(job) * model.active_parameters
    if model.architecture is None:
        return matrices
    # A token attends to half the sequence on average, and attention always takes all three passes.
    half = job.context_for(model) // 2
    return matrices + 6 * model.architecture.total(
        lambda part: part.score_width * min(half, part.window or half)
    )


@dataclass(frozen=True)
class Effort:
    """The GPU-hours of a run, from a well-tuned one to a slow one."""

    low: float
    high: float

    def days(self, count: int) -> tuple[float, float]:
        return self.low / count / 24, self.high / count / 24

    def count_within(self, days: int) -> int:
        """The GPUs with which even the slow run ends in time."""
        return ceil(self.high / 24 / days)

    def months_to_reserve(self, count: int) -> int:
        return ceil(self.days(count)[1] / DAYS_PER_MONTH)


def effort(model: Model, job: Job, gpu: GpuSpec) -> Effort | None:
    if not (job.trains and job.tokens):
        return None
    hours_at_peak = job.tokens * flops_per_token(model, job) / (gpu.bf16_tflops * 1e12) / 3600
    low, high = achieved(model, gpu)
    return Effort(hours_at_peak / high, hours_at_peak / low)
