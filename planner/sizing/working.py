"""The "How we got this" section: the calculation behind each figure, as labelled values."""

from inventory.common.language import gettext as _
from inventory.common.language import number
from planner.sizing import first_cut, serving, training
from planner.sizing.answer import SizingResult
from planner.sizing.figures import LabelledValue, parallelism
from planner.sizing.job import CHOICES, Job
from planner.sizing.model import Model
from planner.sizing.numbers import MIB, abbreviated, gb, gb_or_tb, gib, rounded
from planner.sizing.options import Sizing, SizingOption
from planner.sizing.serving import Serving
from planner.sizing.serving_text import speed_working
from planner.sizing.training import Training
from planner.sizing.training_working import memory_lines, time_lines
from planner.sizing.weights import weights_bytes


def working(answer: SizingResult) -> list[LabelledValue]:
    sizing, option = answer.sizing, answer.focus
    lines = model_lines(sizing.model, sizing.job)
    if isinstance(option.detailed, Serving):
        lines += _serving(sizing, option, option.detailed)
    elif isinstance(option.detailed, Training):
        lines += [*memory_lines(sizing, option, option.detailed), _usable_memory(option, option.detailed)]
    return lines + time_lines(sizing, option)


def model_lines(model: Model, job: Job) -> list[LabelledValue]:
    parameters = number(model.parameters)
    if model.architecture:
        parameters += _(", counted from the architecture") if model.exact else _(", estimated")
    if towers := model.parameters - model.text_parameters:
        parameters += _("; {towers} of them for images or audio").format(towers=abbreviated(towers))
    if model.has_experts:
        parameters += _("; {active} are active per token").format(active=abbreviated(model.active_parameters))
    precision = job.weights(model)
    weights = _("{size} in {label}").format(size=gb(weights_bytes(model, precision)), label=precision.label)
    if model.architecture and precision.bits < 16:
        weights += _(", including quantisation scales and the layers left in 16 bits")
    return [
        (_("Parameters"), parameters),
        (_("Weights"), weights),
        (_("First-cut estimate"), first_cut.formula(model, job)),
    ]


def _usable_memory(option: SizingOption, detailed: Serving | Training) -> LabelledValue:
    text = _("{total:,} MiB as the driver reports − 512 MiB that it reserves = {usable}")
    value = text.format(total=option.supply.gpu.memory_mib, usable=gib(detailed.capacity_bytes))
    return _("Usable memory per GPU"), value


def _serving(sizing: Sizing, option: SizingOption, detailed: Serving) -> list[LabelledValue]:
    job, architecture = sizing.job, sizing.model.architecture
    split = parallelism(sizing, option)
    if option.count > 1:
        split += _("; the tensor parallel size must divide the attention heads")
    kv_cache = _("{usable} × {share:g} − {weights} of weights − {overhead} of engine overhead leaves {cache}")
    kv_cache = kv_cache.format(
        usable=gib(detailed.capacity_bytes),
        share=job.utilization,
        weights=gib(detailed.weights_bytes_per_gpu),
        overhead=gib(detailed.overhead_bytes_per_gpu),
        cache=gib(detailed.kv_cache_bytes_per_gpu),
    )
    request = _(
        "{context:,} tokens take {request} per GPU, with {kv_precision} keys and values. The "
        "whole model caches {per_token:,} bytes per token in 16 bits."
    ).format(
        context=sum(job.lengths_for(sizing.model)),
        request=gib(detailed.request_bytes_per_gpu),
        kv_precision=_(CHOICES["kv_precision"][job.kv_precision]),
        per_token=architecture.kv_bytes_per_token if architecture else 0,
    )
    concurrent = _("{cache:,.0f} MiB ÷ {request} MiB, rounded down{replicas} = {requests:,}").format(
        cache=detailed.kv_cache_bytes_per_gpu / MIB,
        request=rounded(detailed.request_bytes_per_gpu / MIB),
        replicas=_(" × {:,} replicas").format(detailed.replicas) if detailed.replicas > 1 else "",
        requests=detailed.concurrent_requests,
    )
    margin = _("To fit, the KV cache must hold one request of {context:,} tokens with {margin} to spare.")
    return [
        (_("Parallelism"), split),
        _usable_memory(option, detailed),
        (_("KV cache per GPU"), kv_cache),
        (_("KV cache per request"), request),
        (_("Concurrent requests"), concurrent),
        (
            _("Safety margin"),
            margin.format(context=job.context_for(sizing.model), margin=gib(serving.START_MARGIN_BYTES)),
        ),
        *speed_working(sizing, option, detailed),
    ]


def storage_lines(model: Model, job: Job) -> list[LabelledValue]:
    if (storage := training.storage(model, job)) is None:
        return []
    checkpoint = _("{size}, including optimizer states").format(size=gb_or_tb(storage.checkpoint_bytes))
    contents = _("{count} checkpoints and the weights").format(count=training.CHECKPOINTS_KEPT)
    if job.tokens:
        contents += _(", and the dataset at {} bytes per token").format(training.DATASET_BYTES_PER_TOKEN)
    return [
        (_("Checkpoint size"), checkpoint),
        (_("Storage to plan for"), f"{gb_or_tb(storage.storage_bytes)}: {contents}"),
    ]
