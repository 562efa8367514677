"""A `SizingResult` as the JSON that the command and the API return."""

from typing import Any

from planner.sizing.answer import SizingResult
from planner.sizing.cost import Cost, per_million_tokens
from planner.sizing.counts import route
from planner.sizing.figures import summary
from planner.sizing.numbers import GB
from planner.sizing.options import Sizing, SizingOption
from planner.sizing.serving import Serving
from planner.sizing.training import storage
from planner.sizing.vllm import serve_command
from planner.sizing.weights import weights_bytes


def report(answer: SizingResult) -> dict[str, Any]:
    model, job, best = answer.question.model, answer.question.job, answer.recommendation
    disk, tier = storage(model, job), answer.tier
    return {
        "model": model.name,
        "job": job.job,
        "summary": summary(answer),
        "parameters": model.parameters,
        "text_parameters": model.text_parameters,
        "active_parameters": model.active_parameters,
        "exact": model.exact,
        "precision": job.weights(model).name,
        "context": job.context_for(model),
        "first_cut_gb": round(answer.sizing.first_cut_bytes / GB, 3),
        "weights_bytes": weights_bytes(model, job.weights(model)),
        "kv_bytes_per_token": model.architecture.kv_bytes_per_token if model.architecture else None,
        "checkpoint_bytes": disk and disk.checkpoint_bytes,
        "storage_bytes": disk and disk.storage_bytes,
        "options": [_option(answer.sizing, option) for option in shown_options(answer)],
        "versus": answer.versus and _option(answer.sizing, answer.versus),
        "recommendation": best
        and {"gpu": best.option.name, "count": best.option.count, "reason": best.reason},
        "tier": tier and tier._asdict(),
        "notes": [*model.notes, *answer.cautions],
    }


def shown_options(answer: SizingResult) -> list[SizingOption]:
    return [answer.focus] if answer.question.set_up.gpu else answer.options


def _option(sizing: Sizing, option: SizingOption) -> dict[str, Any]:
    gpu, cut = option.supply.gpu, option.first_cut
    return {
        "gpu": gpu.name,
        "first_cut": {"count": cut.count, "memory_gb": cut.memory_gb, "route": route(gpu, cut.count)},
        "warning": cut.warning or None,
        "detailed": _detailed(sizing, option),
        "count": option.count,
        "available": option.supply.has(option.count),
        "days": option.days,
        "deadline_count": option.deadline_count,
        "months_to_reserve": option.months_to_reserve,
        "costs": [
            {
                "market": cost.market,
                "price_per_gpu_hour": str(cost.price.amount),
                "currency": cost.price.currency,
                "total": (str(cost.low.amount), str(cost.high.amount)),
                "per_million_output_tokens": _token_cost(cost, option.tokens_per_second),
                "per_million_output_tokens_at_full_load": _token_cost(cost, option.full_tokens_per_second),
            }
            for cost in option.costs
        ],
        "break_even_utilization": option.break_even,
    }


def _detailed(sizing: Sizing, option: SizingOption) -> dict[str, Any] | None:
    if option.detailed is None:
        return None
    figures = {**vars(option.detailed), "route": route(option.supply.gpu, option.count)}
    if isinstance(option.detailed, Serving):
        return figures | _speed_and_command(sizing, option)
    effort = option.effort
    return figures | {
        "layout": option.detailed.layout._asdict(),
        "days": option.days,
        "tokens_per_second_per_gpu": effort and effort.tokens_per_second_per_gpu,
        "restart_overhead": effort and effort.restarts.share,
    }


def _speed_and_command(sizing: Sizing, option: SizingOption) -> dict[str, Any]:
    speed, command = option.speed, serve_command(sizing, option)
    prompt, answer = sizing.job.lengths_for(sizing.model)
    return {
        "tokens_per_second": option.tokens_per_second,
        "full_tokens_per_second": option.full_tokens_per_second,
        "input_tokens": prompt,
        "output_tokens": answer,
        "open_requests": option.open_requests,
        "output_tokens_per_second": speed and speed.total,
        "max_output_tokens_per_second": speed and speed.at_full_load,
        "user_tokens_per_second": speed and speed.per_user,
        "vllm_command": command and command.line,
        "vllm_notes": command.notes if command else [],
    }


def _token_cost(cost: Cost, speed: tuple[float, float] | None) -> list[str] | None:
    if speed is None:
        return None
    return [f"{per_million_tokens(cost.per_hour, end).amount:.4f}" for end in reversed(speed)]
