"""The "How we got this" lines of a training job: its layout, its memory, and its time."""

from collections.abc import Iterator

from inventory.common.language import gettext as _
from planner.sizing import restarts, training, training_speed
from planner.sizing.duration import Effort
from planner.sizing.figures import LabelledValue, format_duration, format_range, parallelism
from planner.sizing.job import CHOICES, Job
from planner.sizing.layout import default_layout
from planner.sizing.model import Model
from planner.sizing.numbers import abbreviated, counted, gib, rounded
from planner.sizing.options import Sizing, SizingOption
from planner.sizing.training import Training


def training_settings(model: Model, job: Job) -> str:
    checkpointing = {
        "full": _("Activation checkpointing: full"),
        "selective": _("Activation checkpointing: selective"),
        "none": _("Activation checkpointing: none"),
    }
    settings = [
        _("Micro-batch of {batch:,} × {context:,} tokens").format(
            batch=job.batch, context=job.context_for(model)
        ),
        *(_(CHOICES[name][getattr(job, name)]) for name in ("states", "optimizer")),
        checkpointing[job.checkpointing],
    ]
    if job.train_precision != "bf16":
        settings.append(_("{} arithmetic").format(CHOICES["train_precision"][job.train_precision]))
    if not job.trains_all_weights:
        adapters = {
            "attention": _("LoRA rank {rank} on attention"),
            "qv": _("LoRA rank {rank} on queries and values"),
            "all": _("LoRA rank {rank} on all linear layers"),
        }
        settings.append(adapters[job.lora_targets].format(rank=job.lora_rank))
    switches = {
        _("Chunked loss"): job.chunked_loss,
        _("Compiled"): job.compiled,
        _("Gradient accumulation"): job.accumulation,
    }
    return "; ".join(settings + [name for name, on in switches.items() if on])


def memory_lines(sizing: Sizing, option: SizingOption, detailed: Training) -> list[LabelledValue]:
    model, job, layout = sizing.model, sizing.job, detailed.layout
    trained = _("{count:,} × (2 + {gradients} + {optimizer}) bytes").format(
        count=training.trainable_parameters(model, job),
        gradients=training.gradient_bytes(job, layout),
        optimizer=training.optimizer_bytes(job),
    )
    parts = _(
        "{weights} of weights + {gradients} of gradients + {optimizer} of optimizer states + "
        "{activations} of activations and logits"
    ).format(
        weights=gib(detailed.weights_bytes_per_gpu),
        gradients=gib(detailed.gradients_bytes_per_gpu),
        optimizer=gib(detailed.optimizer_bytes_per_gpu),
        activations=gib(detailed.activations_bytes_per_gpu),
    )
    peak = f"{parts} = {gib(detailed.peak_bytes_per_gpu)}"
    if not detailed.gradients_bytes_per_gpu:
        peak += _(", reached while computing the loss, before any gradient exists")
    margin = _("{margin_share:.0%} of the peak + {runtime}").format(
        margin_share=training.margin_share(job), runtime=gib(training.RUNTIME_BYTES)
    )
    if layout.zero_stage == 3:
        margin += _(" + {:.0%} of the activations, as the run is sharded").format(training.SHARDED_MARGIN)
    return [
        (_("Settings"), training_settings(model, job)),
        (_("Layout"), " ".join(_layout(sizing, option, detailed))),
        (_("Trained parameters"), trained),
        (_("Peak memory per GPU"), peak),
        (_("Safety margin"), f"{margin} = {gib(detailed.margin_bytes_per_gpu)}"),
    ]


def _layout(sizing: Sizing, option: SizingOption, detailed: Training) -> Iterator[str]:
    layout, text = detailed.layout, parallelism(sizing, option)
    yield f"{text[0].upper()}{text[1:]}."
    if layout != default_layout(sizing.model, sizing.job, option.count):
        yield _("We chose this split because the job does not fit without it.")
    if layout.pipeline_parallel > 1 and layout.sharding in ("zero2", "zero3"):
        yield _("A pipeline keeps its weights and gradients whole, so only the optimizer is sharded.")


def time_lines(sizing: Sizing, option: SizingOption) -> list[LabelledValue]:
    model, job, effort = sizing.model, sizing.job, option.effort
    if not (effort and option.days and job.tokens):
        return []
    flops = training_speed.matrix_flops(model, job) + training_speed.attention_flops(model, job)
    compute = _("{tokens} tokens × ({factor} × {active} active parameters{attention}) = {flops:.2e} FLOPs")
    compute = compute.format(
        tokens=abbreviated(job.tokens),
        factor=2 * training_speed.passes(job),
        active=abbreviated(model.active_parameters),
        attention=_(" + attention") if model.architecture else "",
        flops=job.tokens * flops,
    )
    slow, fast = speeds = effort.tokens_per_second_per_gpu
    speed = _(
        "{speeds} tokens per second per GPU, from a slow run to a well tuned one: "
        "{low:.0%} to {high:.0%} of the BF16 peak (MFU)."
    ).format(
        speeds=format_range(speeds),
        low=slow * flops / (option.supply.gpu.bf16_tflops * 1e12),
        high=fast * flops / (option.supply.gpu.bf16_tflops * 1e12),
    )
    time = _("Tokens ÷ speed + {share:.1%} = {hours} GPU-hours; ÷ {gpus} = {time}").format(
        share=effort.restarts.share,
        hours=format_range((effort.low, effort.high)),
        gpus=counted(option.count, "GPU"),
        time=format_duration(option.days),
    )
    lines = [
        (_("Total compute"), compute),
        (_("GPU time per token"), " ".join(_work(sizing, option, effort))),
        *([(_("Loss with scale"), " ".join(_waiting(option, effort)))] if option.count > 1 else []),
        (_("Speed"), speed),
        (_("Checkpoints and restarts"), _restarts(effort.restarts)),
        (_("Time"), time),
    ]
    if option.deadline_count and job.deadline_days:
        deadline = _("On {gpus}, even a slow run ends in {days}.").format(
            gpus=counted(option.deadline_count, "GPU"), days=counted(job.deadline_days, "day")
        )
        lines.append((_("Deadline"), deadline))
    return lines


def _work(sizing: Sizing, option: SizingOption, effort: Effort) -> Iterator[str]:
    gpu = option.supply.gpu
    yield _(
        "{arithmetic} µs of arithmetic at {share:.0%} of {peak:,} TFLOPS + {memory} µs of moving "
        "activations at {bandwidth:g} TB/s."
    ).format(
        arithmetic=_figure(effort.token_time.arithmetic_s * 1e6),
        share=training_speed.compute_share(gpu),
        peak=gpu.bf16_tflops,
        memory=_figure(effort.token_time.memory_s * 1e6),
        bandwidth=gpu.bandwidth_tb_s,
    )
    if (speedup := training_speed.narrow_speedup(sizing.job, gpu)) > 1:
        yield _("That counts the matrices as {:.1f} times as fast as in BF16.").format(speedup)
    if gpu.generation not in training_speed.MEASURED_GENERATIONS:
        yield _("The share is assumed for this GPU, not checked against published runs.")


def _waiting(option: SizingOption, effort: Effort) -> Iterator[str]:
    gpu, time = option.supply.gpu, effort.token_time
    yield _(
        "Transfers between GPUs take {links} µs at {rate} GB/s, beside the work, and add {wait:.1%}."
    ).format(
        links=_figure(time.links_s * 1e6),
        rate=_figure(training_speed.slowest_link_bytes_per_s(gpu, option.count) / 1e9),
        wait=time.link_wait,
    )
    if training_speed.crosses_network(gpu, option.count):
        if training_speed.stated_network_gbit_s(gpu):
            text = _("Each machine's network carries {:,.0f} Gb/s.")
        else:
            text = _("Each machine's network is assumed to carry {:,.0f} Gb/s.")
        yield text.format(training_speed.network_gbit_s(gpu))
    if time.pipeline_bubble:
        yield _("Filling and draining the pipeline adds {:.1%}.").format(time.pipeline_bubble)
    if time.stragglers:
        text = _("Waiting for the slowest machine adds {share:.1%}, at {each:.0%} for each doubling.")
        yield text.format(share=time.stragglers, each=training_speed.LOSS_PER_DOUBLING)


def _restarts(stops: restarts.Restarts) -> str:
    return _(
        "A checkpoint of {pause} seconds every {interval} minutes adds {checkpoints:.1%}. A failure every "
        "{between} hours (one in {gpu_hours:,} GPU-hours) costs {restart:.0f} minutes and the work since the "
        "last checkpoint, which adds {failures:.1%}."
    ).format(
        pause=_figure(stops.checkpoint_hours * 3600),
        interval=_figure(stops.hours_between_checkpoints * 60),
        checkpoints=stops.checkpoint_share,
        between=_figure(stops.hours_between_failures),
        gpu_hours=restarts.GPU_HOURS_PER_FAILURE,
        restart=restarts.RESTART_HOURS * 60,
        failures=stops.failure_share,
    )


def _figure(number: float) -> str:
    return rounded(float(f"{number:.3g}"))
