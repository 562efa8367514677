"""Which GPU type to recommend and why, and the warnings that apply to an option."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from inventory.common.language import gettext as _
from inventory.common.language import gettext_noop
from planner.sizing.cost import Supply
from planner.sizing.counts import route, sold_count
from planner.sizing.layout import layout_cautions
from planner.sizing.numbers import counted
from planner.sizing.options import Sizing, SizingOption
from planner.sizing.serving import STEP_REQUESTS, Serving
from planner.sizing.serving_text import obstacle
from planner.sizing.tiers import VERY_LARGE_PARAMETERS
from planner.sizing.training_speed import precision_cautions

SMALL_MODEL_PARAMETERS = 15 * 10**9  # models sold as 14B have up to 14.8B parameters
HUNDREDS_OF_GPUS = 200
LONG_RUN_MONTHS = 6


class UsualChoice(NamedTuple):
    gpus: tuple[str, ...]
    reason: str


FOR_SMALL_FINE_TUNES = UsualChoice(
    ("L40S", "A100-80GB"),
    gettext_noop("A model of up to 14B fine-tunes well on L40S or A100, and needs no more expensive GPU."),
)
FOR_LARGE_MODELS = UsualChoice(
    ("H200",), gettext_noop("The H200's 141 GB suit training at this size, and keep the number of GPUs down.")
)
FOR_VERY_LARGE_JOBS = UsualChoice(
    ("B200",),
    gettext_noop(
        "From 100B parameters or hundreds of GPUs, the B200's memory and speed keep a cluster small."
    ),
)


class Recommendation(NamedTuple):
    option: SizingOption
    reason: str


def usual_choice(sizing: Sizing, options: list[SizingOption]) -> UsualChoice | None:
    """The GPU types that we normally suggest for training a model of this size. Serving has none."""
    job, parameters = sizing.job, sizing.model.parameters
    if not job.trains:
        return None
    if parameters >= VERY_LARGE_PARAMETERS:
        return FOR_VERY_LARGE_JOBS
    if job.job != "pretrain":
        return FOR_SMALL_FINE_TUNES if parameters < SMALL_MODEL_PARAMETERS else FOR_LARGE_MODELS
    count = max((option.count for option in options if option.name in FOR_LARGE_MODELS.gpus), default=0)
    return FOR_VERY_LARGE_JOBS if count >= HUNDREDS_OF_GPUS else FOR_LARGE_MODELS


def recommend(sizing: Sizing, options: list[SizingOption], *, eu_only: bool) -> Recommendation | None:
    """Pick the best of the options that fit, and say why.

    It prefers, in order: available now, memory to spare, one machine, NVLink, the usual GPU type, low cost.
    """
    fitting = [option for option in options if option.fits]
    if not fitting:
        return None
    usual = usual_choice(sizing, options)
    sold = [option for option in fitting if option.supply.sells(option.count)] or fitting
    costs = _comparable_costs(sold)

    def rank(option: SizingOption) -> tuple[float, ...]:
        return (
            _barely_fits(option),
            _is_cluster(option),
            lacks_nvlink(option),
            usual is not None and option.name not in usual.gpus,
            costs[option.name] if costs else option.count * option.supply.gpu.memory_gb,
            option.count,
        )

    first_choice = min(sold, key=rank)
    available = [option for option in sold if option.supply.has(option.count)] or sold
    best = min(_for_a_short_term(sizing, available) or available, key=rank)
    if usual and best.name in usual.gpus:
        reason = _(usual.reason)
    else:
        reason = _general_reason(best, priced=bool(costs), is_substitute=best is not first_choice)
    if best is not first_choice:
        text = _("Our first choice, {count:,} × {name}, is not listed as available{where} just now.")
        if first_choice in available:
            text = _("Our first choice, {count:,} × {name}, is on sale{where} only for a long term just now.")
        where = _(" in the EU") if eu_only else ""
        reason = f"{text.format(count=first_choice.count, name=first_choice.name, where=where)} {reason}"
    elif usual and best.name not in usual.gpus:
        reason = f"{_why_not_the_usual_gpu(usual, options)} {reason}"
    return Recommendation(best, reason)


def _for_a_short_term(sizing: Sizing, available: list[SizingOption]) -> list[SizingOption]:
    """Training of unknown length has no plan, but should not be led to a price that needs a long term."""
    if not sizing.job.trains or sizing.job.tokens:
        return available
    return [option for option in available if option.bookable_costs or not option.costs]


def _why_not_the_usual_gpu(usual: UsualChoice, options: list[SizingOption]) -> str:
    sold = [option for option in options if option.name in usual.gpus and option.supply.sells(1)]
    if not sold:
        text = _("The usual choice is {gpus}, which we do not offer.")
    elif not any(option.fits for option in sold):
        text = _("We would usually suggest {gpus}, but the job does not fit in {gpus} memory.")
    elif all(_barely_fits(option) for option in sold):
        text = _("We would usually suggest {gpus}, but the job barely fits in {gpus} memory.")
    else:
        text = _("We would usually suggest {gpus}, but the job needs too many of them.")
    return text.format(gpus=_(" or ").join(usual.gpus))


def _comparable_costs(options: list[SizingOption]) -> dict[str, float]:
    """Each option's cost by GPU name, or nothing unless all have a price in the same currency."""
    totals = {option.name: costs[0].high for option in options if (costs := option.costs)}
    if len(totals) < len(options) or len({total.currency for total in totals.values()}) > 1:
        return {}
    return {name: float(total.amount) for name, total in totals.items()}


def _general_reason(best: SizingOption, *, priced: bool, is_substitute: bool) -> str:
    if priced and best.costs[0] not in best.bookable_costs:
        return _("This set-up suits the job. Its price depends on the term and on what is free.")
    return _("Of {set_ups} that can run the job{scope}{links}, this one {merit}.").format(
        set_ups=_("the available set-ups") if is_substitute else _("our set-ups"),
        scope="" if _is_cluster(best) else _(" in one machine"),
        links=_(" with NVLink") if best.count > 1 and best.supply.gpu.link_gb_s else "",
        merit=_("costs the least") if priced else _("leaves the least memory unused"),
    )


def _barely_fits(option: SizingOption) -> bool:
    """Whether only the first-cut estimate is known, and it leaves little memory for activations."""
    return not option.detailed and bool(option.first_cut.warning) and option.count == option.first_cut.count


def _is_cluster(option: SizingOption) -> bool:
    return route(option.supply.gpu, option.count) == "cluster"


def lacks_nvlink(option: SizingOption) -> bool:
    """Replicas of a served model exchange nothing, so they need none."""
    detailed = option.detailed
    linked = option.count // detailed.replicas if isinstance(detailed, Serving) else option.count
    return linked > 1 and not option.supply.gpu.link_gb_s


def cautions(sizing: Sizing, option: SizingOption, *, eu_only: bool, may_buy: bool) -> Iterator[str]:
    """The warnings that apply to this option. `may_buy` means that the customer may buy the hardware."""
    yield from _memory_cautions(sizing, option)
    yield from _interconnect_cautions(sizing, option)
    yield from _serving_cautions(sizing, option)
    gpu, regions = option.supply.gpu, option.supply.eu_regions
    if sizing.job.weights(sizing.model).name == "fp8" and not gpu.fp8_tflops:
        yield _("The {} has no FP8 arithmetic: the weights stay small, but it runs no faster.").format(
            gpu.name
        )
    if sizing.job.trains:
        yield from precision_cautions(sizing.job, gpu)
    if option.deadline_count and option.deadline_count > option.count:
        text = _("To be sure of meeting the deadline, take {count:,} × {name}.")
        yield text.format(count=option.deadline_count, name=gpu.name)
    if option.fits and not option.deadline_count and (option.months_to_reserve or 0) > LONG_RUN_MONTHS:
        yield _("It fits in memory, but the run is long. Give a deadline to see how many GPUs meet it.")
    if option.fits and (sold := sold_count(gpu, option.count)) != option.count:
        text = _("No VM or cluster has exactly {count:,} of these GPUs, so you would take {sold:,}.")
        yield text.format(count=option.count, sold=sold)
    if may_buy and gpu.generation == "blackwell":
        text = _("To own {name}s, plan for liquid cooling: each draws up to {watts:,} W.")
        yield text.format(name=gpu.name, watts=gpu.watts)
    if eu_only and regions:
        text = _("For data residency, the {name} is offered in the EU in {regions}.")
        yield text.format(name=gpu.name, regions=", ".join(regions))
    elif eu_only:
        yield _("No EU region lists the {} just now. Send a request, and we will look.").format(gpu.name)


def _serving_cautions(sizing: Sizing, option: SizingOption) -> Iterator[str]:
    serving, gpu, architecture = option.detailed, option.supply.gpu, sizing.model.architecture
    if not (isinstance(serving, Serving) and architecture):
        return
    if reason := obstacle(sizing, option):
        yield reason
    if 0 < serving.max_requests < serving.concurrent_requests:
        text = _("Of the {held:,} requests that the cache holds, count on {running:,} at once: {why}")
        if serving.max_requests // serving.replicas > STEP_REQUESTS:
            why = _("so large a batch needs more working memory.")
        else:
            why = _("vLLM 0.21 and later take CUDA graphs out of it.")
        yield text.format(held=serving.concurrent_requests, running=serving.max_requests, why=why)
    if sizing.job.weights(sizing.model).name == "nvfp4" and not gpu.fp4_tflops:
        yield _("The {} has no FP4 arithmetic: the weights stay small, but prompts are no faster.").format(
            gpu.name
        )
    copies_cache = any(0 < part.kv_heads < serving.tensor_parallel for part in architecture.parts)
    if copies_cache and sizing.model.has_experts and option.fits and serving.replicas > 1:
        yield _(
            "Tensor parallelism copies this model's KV cache between GPUs. Data-parallel attention does not, "
            "and may serve this load on fewer of them."
        )


def _memory_cautions(sizing: Sizing, option: SizingOption) -> Iterator[str]:
    architecture, job, detailed = sizing.model.architecture, sizing.job, option.detailed
    if architecture is None:
        if _barely_fits(option):
            yield _("{warning} Give the model's name or config.json to see whether that is enough.").format(
                warning=option.first_cut.warning
            )
        return
    if job.trains and 0 < architecture.max_context < job.context_for(sizing.model):
        yield _("The model's config allows only {max_context:,} tokens of context.").format(
            max_context=architecture.max_context
        )
    if isinstance(detailed, Serving) and detailed.concurrent_requests and not detailed.starts_safely:
        yield _("The KV cache is so small that some versions of vLLM would not start.")
    if job.trains:
        yield from layout_cautions(job, option.supply.gpu, option.count)
    short_of_memory = option.fewest is None or (option.fewest >= option.count and _is_cluster(option))
    if job.trains and (short_of_memory or not option.fits):
        yield from _memory_saving_tip(sizing, option.supply, option.fewest)


def _memory_saving_tip(sizing: Sizing, supply: Supply, fewest: int | None) -> Iterator[str]:
    """Suggest settings that need fewer GPUs. Adding GPUs does not shrink activations, but these do."""
    job, architecture = sizing.job, sizing.model.architecture
    leaner_job = replace(job, chunked_loss=True, checkpointing="full", sharding=None)
    changes = {
        _("a chunked loss"): not job.chunked_loss,
        _("full activation checkpointing"): job.checkpointing != "full",
        _("full sharding"): job.sharding not in (None, "zero3"),
    }
    tensor = supply.gpu.per_machine
    needs_cluster = fewest is None or fewest > tensor
    if needs_cluster and architecture and supply.gpu.link_gb_s and architecture.splits(tensor):
        leaner_job = replace(leaner_job, tensor_parallel=tensor)
        changes[_("tensor parallelism over {} GPUs").format(tensor)] = tensor != job.tensor_parallel
    count = Sizing(sizing.model, leaner_job).on(supply).fewest
    if count and (fewest is None or count < fewest):
        how = _(" and ").join(change for change, differs in changes.items() if differs)
        yield _("With {how}, it would fit on {gpus}.").format(how=how, gpus=counted(count, "GPU"))


def nvlink_caution(sizing: Sizing, option: SizingOption) -> str:
    if sizing.job.trains:
        text = _("The {gpu} has no NVLink, so training across several of them is slow over PCIe.")
    else:
        text = _("The {gpu} has no NVLink, so splitting a model over several adds PCIe latency.")
    return text.format(gpu=option.name)


def _interconnect_cautions(sizing: Sizing, option: SizingOption) -> Iterator[str]:
    if lacks_nvlink(option):
        yield nvlink_caution(sizing, option)
    if _is_cluster(option) and sizing.job.trains:
        yield fabric_caution(option)


def fabric_caution(option: SizingOption) -> str:
    gpu = option.supply.gpu
    text = _("Training across machines needs InfiniBand or RoCE; plain Ethernet leaves the GPUs idle.")
    if gpu.fabric:
        fabric = _("Our {name} clusters have {fabric}.").format(name=gpu.name, fabric=gpu.fabric)
    else:
        fabric = _("Ask us which network connects these machines.")
    return f"{text} {fabric}"
