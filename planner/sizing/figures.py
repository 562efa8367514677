"""An option in words and labelled figures. The page, the command and a stored request all show these."""

from decimal import Decimal
from typing import NamedTuple

from inventory.money import Money
from planner.sizing.answer import Answer
from planner.sizing.cost import Cost
from planner.sizing.counts import describe_route
from planner.sizing.numbers import counted, gb, gib, rounded
from planner.sizing.options import Option, Range, Sizing
from planner.sizing.serving import Serving
from planner.sizing.training import Training

Line = tuple[str, str]
MARKETS = {"on_demand": "On demand", "spot": "Spot", "reserved": "Reserved"}


class Segment(NamedTuple):
    key: str
    label: str
    size_bytes: int


def set_up(option: Option) -> str:
    return f"{option.count:,} × {option.name}"


def verdict(answer: Answer) -> str:
    option, question = answer.focus, answer.question
    task = {
        "serve": "serve {}",
        "lora": "fine-tune {} with LoRA",
        "qlora": "fine-tune {} with QLoRA",
        "finetune": "fully fine-tune {}",
        "pretrain": "train {} from scratch",
    }[question.job.job].format(question.model.name)
    if option.fits:
        return f"{set_up(option)} can {task}, in {describe_route(option.offer.gpu, option.count)}."
    if option.fewest is None:
        return f"No number of {option.name}s can {task} with these settings."
    return f"{set_up(option)} cannot {task} with these settings. It fits on {option.fewest:,}."


def summary(answer: Answer) -> str:
    question, option = answer.question, answer.focus
    text = (
        f"{question.job.label}, {question.model.name}: {gb(answer.sizing.first_cut_bytes)} by the first cut"
    )
    if option.detailed is None:
        return f"{text}, which {'fits' if option.fits else 'does not fit'} {set_up(option)}."
    if option.fewest is None:
        return f"{text}; in detail it fits no number of {option.name}s."
    need = f"{gib(needed_bytes(option.detailed, question.job.requests))} a GPU on {set_up(option)}"
    return f"{text}; in detail {need}{'' if option.fits else ', which does not fit'}."


def needed_bytes(detailed: Serving | Training, requests: int) -> int:
    return sum(
        part.size_bytes for part in segments(detailed, requests) if part.key not in ("spare", "margin")
    )


def segments(detailed: Serving | Training, requests: int) -> list[Segment]:
    """What fills one GPU."""
    if isinstance(detailed, Training):
        parts = [
            Segment("weights", "Weights", detailed.weights_bytes_per_gpu),
            Segment("gradients", "Gradients", detailed.gradients_bytes_per_gpu),
            Segment("optimizer", "Optimizer", detailed.optimizer_bytes_per_gpu),
            Segment("activations", "Activations and logits", detailed.activations_bytes_per_gpu),
            Segment("margin", "Safety margin", detailed.margin_bytes_per_gpu),
        ]
    else:
        asked = -(-requests // detailed.replicas) * detailed.request_bytes_per_gpu
        parts = [
            Segment("weights", "Weights", detailed.weights_bytes_per_gpu),
            Segment("overhead", "Engine", detailed.overhead_bytes_per_gpu),
            Segment("cache", f"KV cache for {counted(requests, 'request')}", asked),
            Segment("spare", "KV cache to spare", detailed.kv_cache_bytes_per_gpu - asked),
        ]
    return [part for part in parts if part.size_bytes > 0]


def first_cut_route(sizing: Sizing, option: Option) -> str:
    gpu, count = option.offer.gpu, option.first_cut.count
    if count == 1:
        return "one VM, one GPU"
    several = count > gpu.per_machine
    if sizing.job.trains:
        return f"{describe_route(gpu, count)}, sharded"
    return f"{describe_route(gpu, count)}, tensor {'and pipeline ' * several}parallel"


def layout(sizing: Sizing, option: Option) -> str:
    detailed, job = option.detailed, sizing.job
    if isinstance(detailed, Serving):
        ways = (
            (detailed.tensor_parallel, "tensor parallel over {}"),
            (detailed.pipeline_parallel, "{} pipeline stages"),
            (detailed.replicas, "{:,} copies"),
        )
    else:
        shared = "data parallel over {:,}" if job.sharding == "none" else "sharded over {:,}"
        tensor = job.tensor_parallel
        ways = ((tensor, "tensor parallel over {}"), (option.count // tensor, shared), (1, ""))
    return ", ".join(words.format(size) for size, words in ways if size > 1) or "one GPU"


def availability(option: Option) -> str:
    offer = option.offer
    if option.count <= offer.free_in_one_vm:
        return "In stock"
    if offer.has(option.count):
        return "Reservable"
    if offer.is_vm(option.count):
        return "Out of stock"
    return "On request" if offer.sells(option.count) else "Not offered"


def headline(sizing: Sizing, option: Option) -> list[Line]:
    """The few figures that decide."""
    detailed, lines = option.detailed, []
    if isinstance(detailed, Serving):
        context = sizing.job.context_for(sizing.model)
        lines.append((f"Requests of {context:,} tokens at once", f"{detailed.concurrent_requests:,}"))
    elif isinstance(detailed, Training):
        lines.append(("Peak memory a GPU", gib(detailed.peak_bytes_per_gpu)))
    else:
        lines.append(("Memory needed", gb(sizing.first_cut_bytes)))
    if option.tokens_per_second and option.full_tokens_per_second:
        lines.append(
            (f"Tokens a second, {counted(sizing.job.requests, 'request')}", span(option.tokens_per_second))
        )
        lines.append(("Tokens a second, cache full", span(option.full_tokens_per_second)))
    else:
        lines.append(("GPU memory in all", f"{option.count * option.offer.gpu.memory_gb:,} GB"))
    if option.days and option.fits:
        lines += [
            ("Days to train", span(option.days)),
            ("Months to reserve", f"{option.months_to_reserve:,}"),
        ]
    return lines


def cost_lines(option: Option) -> list[Line]:
    lines = [(MARKETS[cost.market], _cost(option, cost)) for cost in option.costs]
    if lines and (share := option.offer.break_even(option.count)) is not None:
        busy = f"when the GPUs are busy more than {share:.0%} of the time"
        lines.append(("Reserving wins", busy if share < 1 else "not at this count and these prices"))
    return lines


def _cost(option: Option, cost: Cost) -> str:
    months, gpus = option.months_to_reserve, option.count
    if cost.market == "reserved":
        gpus = option.offer.gpu.whole_machines(gpus)
        total = f"{_whole(cost.high)} {'for ' + counted(months, 'month') if months else 'a month'}"
    elif months:
        total = f"{_whole(cost.low, digits=3)} to {_whole(cost.high, digits=3)} for the run"
    else:
        total = f"{_whole(cost.high)} a month"
    machines = f", as whole machines ({gpus:,} GPUs)" if gpus != option.count else ""
    return f"{total}{machines}, at {cost.price} a GPU-hour"


def _whole(money: Money, *, digits: int = 20) -> str:
    amount = round(Decimal(f"{money.amount:.{digits}g}"))
    return str(Money(Decimal(amount), money.currency)).replace(".00", "")


def all_lines(sizing: Sizing, option: Option) -> list[Line]:
    lines = [
        ("Route", describe_route(option.offer.gpu, option.count)),
        ("Fits", "yes" if option.fits else "no"),
    ]
    if option.detailed:
        lines.append(("Split", layout(sizing, option)))
    return [*lines, *headline(sizing, option), *cost_lines(option), ("Availability", availability(option))]


def span(ends: Range) -> str:
    """A range, to the two digits that an estimate deserves."""
    low, high = (rounded(float(f"{end:.2g}")) for end in ends)
    return f"{low} to {high}"
