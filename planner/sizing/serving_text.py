"""Serving speed and its cost as sentences and labelled values, and the working behind them."""

from collections.abc import Iterator
from decimal import Decimal

from inventory.common.language import gettext as _
from inventory.common.money import Money
from planner.sizing.cost import per_million_tokens
from planner.sizing.load import LoadEstimator, Range
from planner.sizing.numbers import counted, gib, rounded
from planner.sizing.options import Sizing, SizingOption
from planner.sizing.serving import Serving
from planner.sizing.throughput import FITTED, PIPELINE_BUSY, SPREAD

LabelledValue = tuple[str, str]


def describe_load(sizing: Sizing) -> str:
    """The words that follow "can serve a model" when a speed was asked for."""
    job, text = sizing.job, ""
    if job.target_tokens_per_second:
        text += _(" at {:,} tokens per second").format(job.target_tokens_per_second)
    if job.min_user_tokens_per_second:
        if job.requests > 1:
            text += _(" to {:,} users at once").format(job.requests)
        text += _(" with {:,} tokens per second for each user").format(job.min_user_tokens_per_second)
    return text


def describe_lengths(sizing: Sizing) -> str:
    prompt, answer = sizing.job.lengths_for(sizing.model)
    text = _("prompts of {prompt:,} tokens and answers of {answer:,}")
    return text.format(prompt=prompt, answer=answer)


def obstacle(sizing: Sizing, option: SizingOption) -> str:
    """Why more GPUs would not help, or an empty string."""
    estimator = sizing.estimator
    if not isinstance(estimator, LoadEstimator):
        return ""
    if estimator.is_too_long:
        text = _("The model's config allows only {max_context:,} tokens of context, not {context:,}.")
        return text.format(max_context=estimator.architecture.max_context, context=estimator.context)
    fastest = None if option.fewest else estimator.fastest_for_one_user(option.supply.gpu)
    if fastest and fastest[0] < (sizing.job.min_user_tokens_per_second or 0):
        return _("Even a user alone can count on only {:,} tokens per second.").format(int(fastest[0]))
    return ""


def format_token_cost(cost: Money) -> str:
    """Two significant digits, as the speed is an estimate."""
    shown = Money(Decimal(f"{cost.amount:.2g}"), cost.currency)
    return shown.without_zero_cents() if cost.amount >= 10 else str(shown)


def token_cost_lines(option: SizingOption) -> list[LabelledValue]:
    """The cost of a million tokens in the first market with a price, at the job's load and at full load."""
    if not (option.speed and (cost := next(iter(option.costs), None))):
        return []

    def between(speed: Range) -> str:
        low, high = (format_token_cost(per_million_tokens(cost.per_hour, end)) for end in reversed(speed))
        return _("{low} to {high}").format(low=low, high=high)

    markets = {"on_demand": _("on demand"), "spot": _("on spot"), "reserved": _("reserved")}
    text = _("{asked} with {requests} open, or {full} at full load; {market}, with prompts included").format(
        asked=between(option.speed.total),
        requests=counted(option.speed.requests, "request"),
        full=between(option.speed.at_full_load),
        market=markets[cost.market],
    )
    return [(_("Per million output tokens"), text)]


def speed_working(sizing: Sizing, option: SizingOption, serving: Serving) -> Iterator[LabelledValue]:
    graphs = _(
        "vLLM 0.21 and later take about {graphs} from the pool. With a utilization of {share:g}, "
        "{requests} can run at once."
    )
    yield (
        _("CUDA graphs"),
        graphs.format(
            graphs=gib(serving.graph_bytes_per_gpu),
            share=serving.gpu_memory_utilization,
            requests=counted(serving.max_requests, "request"),
        ),
    )
    estimator, gpu = sizing.estimator, option.supply.gpu
    if not (option.speed and isinstance(estimator, LoadEstimator)):
        return
    replica, requests = estimator.replica(gpu, serving), -(-option.speed.requests // serving.replicas)
    step = replica.step(requests)
    text = _(
        "{matrices} ms for the weights + {cache} to read the cache + {prompt_attention} for attention in "
        "prompts + {activations} for activations + {link} between GPUs + {waits} of waiting = {total} ms, "
        "with {lengths}. Each step gives every running request a token, and reads its share of new prompts."
    )
    parts = {name: rounded(seconds * 1000) for name, seconds in step._asdict().items()}
    yield (
        _("Time per step"),
        text.format(**parts, total=rounded(sum(step) * 1000), lengths=describe_lengths(sizing)),
    )
    text = _(
        "Memory is read at {bandwidth:.0%} of {peak:g} TB/s. Arithmetic runs at {compute:.0%} of its "
        "format's peak ({experts:.0%} in experts) and links at {link:.0%}. A layer waits {wait:.0f} µs, or "
        "longer if split or with experts. These are fitted to published runs."
    ).format(
        bandwidth=FITTED.bandwidth,
        peak=gpu.bandwidth_tb_s,
        compute=FITTED.compute,
        experts=FITTED.expert_compute,
        link=FITTED.link,
        wait=FITTED.wait_s * 1e6,
    )
    if replica.is_amd:
        amd = _(" On AMD GPUs, arithmetic reached {:.0%} of that, and memory {:.0%}.")
        text += amd.format(FITTED.amd, FITTED.amd**0.5)
    yield _("Efficiency"), text
    text = _(
        "{running} ÷ {step} ms{busy} = {speed} per replica. The range is that ÷ {spread} to × {spread}."
    ).format(
        running=counted(replica.running(requests), "request"),
        step=rounded(sum(step) * 1000),
        busy=_(" × {:.0%} for a pipeline's idle time").format(PIPELINE_BUSY) if replica.stages > 1 else "",
        speed=rounded(replica.tokens_per_second(requests)),
        spread=SPREAD,
    )
    if sizing.job.asks_for_speed:
        text += _(" The count is sized so that the low end meets the speed that you asked for.")
    yield _("Tokens per second"), text
    if cost := next(iter(option.costs), None):
        text = _("{hourly} per hour ÷ (3,600 × output tokens per second) × 1,000,000")
        yield _("Per million output tokens"), text.format(hourly=cost.per_hour.rounded())
