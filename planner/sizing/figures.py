"""An option as sentences and labelled values, for the page, the command and a customer's request."""

from decimal import Decimal
from typing import NamedTuple

from inventory.common.language import gettext as _
from inventory.common.language import gettext_noop, number
from inventory.common.money import Money
from planner.sizing.answer import SizingResult
from planner.sizing.cost import Cost, Lot
from planner.sizing.counts import describe_route, vm_gpus
from planner.sizing.numbers import ceil_div, counted, gb, gib, rounded
from planner.sizing.options import Range, Sizing, SizingOption
from planner.sizing.serving import Serving
from planner.sizing.serving_text import describe_load, obstacle, token_cost_lines
from planner.sizing.training import Training

LabelledValue = tuple[str, str]
MARKETS = {
    "on_demand": gettext_noop("On demand"),
    "spot": gettext_noop("Spot"),
    "reserved": gettext_noop("Reserved"),
}
SHARDED = {
    "zero3": gettext_noop("fully sharded (ZeRO-3 or FSDP)"),
    "zero2": gettext_noop("optimizer and gradients sharded (ZeRO-2)"),
    "zero1": gettext_noop("optimizer sharded (ZeRO-1)"),
}


class MemorySegment(NamedTuple):
    key: str
    label: str
    size_bytes: int


def describe_set_up(option: SizingOption) -> str:
    return f"{number(option.count)} × {option.name}"


def verdict(answer: SizingResult) -> str:
    """One sentence that says whether the set-up can run the job."""
    option, question = answer.focus, answer.question
    task = {
        "serve": _("serve {}"),
        "lora": _("fine-tune {} with LoRA"),
        "qlora": _("fine-tune {} with QLoRA"),
        "finetune": _("fully fine-tune {}"),
        "pretrain": _("train {} from scratch"),
    }[question.job.job].format(question.model.name)
    task += describe_load(answer.sizing)
    if option.fits:
        if option.deadline_count and option.deadline_count <= option.count:
            task += _(" within {days}").format(days=counted(question.job.deadline_days or 0, "day"))
        route = describe_route(option.supply.gpu, option.count, reserved=option.reserved)
        return _("{set_up} can {task}, in {route}.").format(
            set_up=describe_set_up(option), task=task, route=route
        )
    if reason := obstacle(answer.sizing, option):
        return _("No number of {name}s can {task}. {reason}").format(
            name=option.name, task=task, reason=reason
        )
    if option.fewest is None:
        return _("No number of {name}s can {task} with these settings.").format(name=option.name, task=task)
    if question.job.trains and option.fewest < option.count:
        text = _("{set_up} cannot {task}: no layout fits that number. It fits {gpus}.")
        return text.format(set_up=describe_set_up(option), task=task, gpus=counted(option.fewest, "GPU"))
    return _("{set_up} cannot {task} with these settings. It needs {gpus}.").format(
        set_up=describe_set_up(option), task=task, gpus=counted(option.fewest, "GPU")
    )


def summary(answer: SizingResult) -> str:
    """One sentence with both memory estimates, for the API and a customer's request."""
    question, option = answer.question, answer.focus
    text = _("{label}, {name}: {first_cut} by the first-cut estimate").format(
        label=question.job.label, name=question.model.name, first_cut=gb(answer.sizing.first_cut_bytes)
    )
    if option.detailed is None:
        return _("{text}, which {fits} on {set_up}.").format(
            text=text, fits=_("fits") if option.fits else _("does not fit"), set_up=describe_set_up(option)
        )
    if option.fewest is None:
        return _("{text}; by the detailed one, no number of {name}s is enough.").format(
            text=text, name=option.name
        )
    need = _("{needed} per GPU on {set_up}").format(
        needed=gib(_needed_bytes_per_gpu(option.detailed, option.open_requests or question.job.requests)),
        set_up=describe_set_up(option),
    )
    short = _(", which does not serve the load") if question.job.asks_for_speed else _(", which does not fit")
    return _("{text}; by the detailed one, {need}{fits}.").format(
        text=text, need=need, fits="" if option.fits else short
    )


def _needed_bytes_per_gpu(detailed: Serving | Training, requests: int) -> int:
    if isinstance(detailed, Training):
        return detailed.peak_bytes_per_gpu
    return detailed.weights_bytes_per_gpu + detailed.overhead_bytes_per_gpu + _cache_bytes(detailed, requests)


def _cache_bytes(serving: Serving, requests: int) -> int:
    """The KV cache that this many concurrent requests use on each GPU."""
    return ceil_div(requests, serving.replicas) * serving.request_bytes_per_gpu


def memory_segments(detailed: Serving | Training, requests: int) -> list[MemorySegment]:
    """How the memory of one GPU is used, for the bar chart."""
    if isinstance(detailed, Training):
        parts = [
            MemorySegment("weights", _("Weights"), detailed.weights_bytes_per_gpu),
            MemorySegment("gradients", _("Gradients"), detailed.gradients_bytes_per_gpu),
            MemorySegment("optimizer", _("Optimizer states"), detailed.optimizer_bytes_per_gpu),
            MemorySegment("activations", _("Activations and logits"), detailed.activations_bytes_per_gpu),
            MemorySegment("margin", _("Safety margin"), detailed.margin_bytes_per_gpu),
        ]
    else:
        used = _cache_bytes(detailed, requests)
        parts = [
            MemorySegment("weights", _("Weights"), detailed.weights_bytes_per_gpu),
            MemorySegment("overhead", _("Engine overhead"), detailed.overhead_bytes_per_gpu),
            MemorySegment("cache", _("KV cache for {}").format(counted(requests, "request")), used),
            MemorySegment("spare", _("Free KV cache"), detailed.kv_cache_bytes_per_gpu - used),
        ]
    return [part for part in parts if part.size_bytes > 0]


def first_cut_layout(sizing: Sizing, option: SizingOption) -> str:
    gpu, count = option.supply.gpu, option.first_cut.count
    if count == 1:
        return _("one VM, one GPU")
    several = count > gpu.per_machine
    if sizing.job.trains:
        return _("{route}, sharded").format(route=describe_route(gpu, count))
    ways = _("tensor and pipeline parallel") if several else _("tensor parallel")
    return f"{describe_route(gpu, count)}, {ways}"


def parallelism(sizing: Sizing, option: SizingOption) -> str:
    detailed = option.detailed
    ways: tuple[tuple[int, str], ...]
    if isinstance(detailed, Serving):
        ways = (
            (detailed.tensor_parallel, _("tensor parallel over {} GPUs")),
            (detailed.pipeline_parallel, _("{} pipeline stages")),
            (detailed.replicas, _("{:,} replicas")),
        )
    else:
        layout = sizing.layout(option.supply.gpu, option.count)
        ways = (
            (layout.tensor_parallel, _("tensor parallel over {} GPUs")),
            (layout.pipeline_parallel, _("{} pipeline stages")),
            (layout.context_parallel, _("context parallel over {} GPUs")),
            (layout.expert_parallel, _("experts spread over {:,} GPUs")),
            (layout.data_parallel, _("{:,}-way data parallel")),
        )
        if layout.sharding in SHARDED:
            ways += ((layout.copies, _(SHARDED[layout.sharding])),)
    return ", ".join(words.format(size) for size, words in ways if size > 1) or _("one GPU")


def layout_lines(sizing: Sizing, option: SizingOption) -> list[LabelledValue]:
    """How a training job that fits is split, where there is anything to split."""
    if isinstance(option.detailed, Training) and option.fits and option.count > 1:
        return [(_("Layout"), parallelism(sizing, option))]
    return []


def availability(option: SizingOption) -> str:
    supply = option.supply
    if option.count <= supply.free_in_one_vm:
        return _("In stock")
    if supply.has(option.count):
        return _("Reservable")
    if supply.is_vm(option.count):
        return _("Out of stock") if supply.stock_is_known else _("Stock unknown")
    return _("On request") if supply.sells(option.count) else _("Not offered")


def key_figures(sizing: Sizing, option: SizingOption, *, with_months: bool = True) -> list[LabelledValue]:
    """The few figures that are shown first: memory, throughput and time."""
    detailed, lines = option.detailed, []
    if isinstance(detailed, Serving):
        label = _("Concurrent {:,}-token requests").format(sum(sizing.job.lengths_for(sizing.model)))
        lines.append((label, number(detailed.concurrent_requests)))
    elif isinstance(detailed, Training):
        lines.append((_("Peak memory per GPU"), gib(detailed.peak_bytes_per_gpu)))
    else:
        lines.append((_("Memory needed"), gb(sizing.first_cut_bytes)))
    if speed := option.speed:
        label = _("Tokens per second, {requests}").format(requests=counted(speed.requests, "request"))
        lines.append((label, format_range(speed.total)))
        if speed.requests > 1:
            lines.append((_("Tokens per second, each user"), format_range(speed.per_user)))
        lines.append((_("Tokens per second, full load"), format_range(speed.at_full_load)))
    else:
        lines.append((_("Total GPU memory"), f"{number(option.count * option.supply.gpu.memory_gb)} GB"))
    if option.days and option.fits:
        lines.append((_("Time to train"), format_duration(option.days)))
        if with_months:
            lines.append((_("Months to reserve"), number(option.months_to_reserve)))
    return lines


def cost_lines(option: SizingOption, *, bookable_only: bool = False) -> list[LabelledValue]:
    costs = option.bookable_costs if bookable_only else option.costs
    lines = [(_(MARKETS[cost.market]), _describe_cost(option, cost)) for cost in costs]
    if len(lines) == len(option.costs) > 0 and (share := option.break_even) is not None:
        busy = _("when the GPUs are busy more than {share:.0%} of the time").format(share=share)
        lines.append(
            (_("Reserving is cheaper"), busy if share < 1 else _("not at this count and these prices"))
        )
    return lines + token_cost_lines(option)


def _describe_cost(option: SizingOption, cost: Cost) -> str:
    months, gpu = option.months_to_reserve, option.supply.gpu
    if cost.market == "reserved":
        gpus, rounding = gpu.whole_machines(option.count), _(", as whole machines ({gpus:,} GPUs)")
    else:
        gpus, rounding = vm_gpus(gpu, option.count), _(", as a VM of {gpus:,} GPUs")
    if not months:
        total = _("{} per month").format(_format_money(cost.high))
    elif cost.market == "reserved":
        total = _("{cost} for {term}").format(cost=_format_money(cost.high), term=counted(months, "month"))
    else:
        low, high = (_format_money(end, digits=3) for end in (cost.low, cost.high))
        total = _("{low} to {high} for the run").format(low=low, high=high)
    machines = rounding.format(gpus=gpus) if gpus != option.count else ""
    text = _("{total}{machines}, at {price} per GPU-hour").format(
        total=total, machines=machines, price=cost.price
    )
    lot = option.supply.reserved(option.count, months)
    if cost.market == "reserved" and lot and (needs := _unmet_minimums(lot, gpus=gpus, months=months or 1)):
        return _("{text}. That price needs {needs}").format(text=text, needs=_(" and ").join(needs))
    return text


def _unmet_minimums(lot: Lot, *, gpus: int, months: int) -> list[str]:
    """The block's minimum GPU count and minimum term, where the job is below them."""
    needs = []
    if lot.smallest > gpus:
        needs.append(_("{count:,} GPUs or more").format(count=lot.smallest))
    if lot.min_months > months:
        needs.append(_("a term of {minimum} months or more").format(minimum=lot.min_months))
    return needs


def _format_money(money: Money, *, digits: int = 20) -> str:
    amount = round(Decimal(f"{money.amount:.{digits}g}"))
    return Money(Decimal(amount), money.currency).without_zero_cents()


def comparison_lines(
    sizing: Sizing, option: SizingOption, *, costs: list[LabelledValue] | None = None
) -> list[LabelledValue]:
    lines = [
        (_("Runs on"), describe_route(option.supply.gpu, option.count, reserved=option.reserved)),
        (_("Fits"), _("yes") if option.fits else _("no")),
    ]
    if option.deadline_count and option.fits:
        late = _("not reliably; that takes {count:,} GPUs").format(count=option.deadline_count)
        lines.append((_("Meets the deadline"), _("yes") if option.deadline_count <= option.count else late))
    if option.detailed:
        lines.append((_("Parallelism"), parallelism(sizing, option)))
    return [
        *lines,
        *key_figures(sizing, option),
        *(cost_lines(option) if costs is None else costs),
        (_("Availability"), availability(option)),
    ]


def format_range(ends: Range) -> str:
    """Write a range as `low to high`, rounded to two significant digits because both are estimates."""
    low, high = (rounded(float(f"{end:.2g}")) for end in ends)
    return _("{low} to {high}").format(low=low, high=high)


def format_duration(days: Range) -> str:
    """A range of days in days, hours or minutes: the largest unit in which the high end is 2 or more."""
    units = ((1, _("{} days")), (24, _("{} hours")), (24 * 60, _("{} minutes")))
    scale, words = next((unit for unit in units if days[1] * unit[0] >= 2), units[-1])
    return words.format(format_range((days[0] * scale, days[1] * scale)))
