"""How each number was reached, as labelled lines."""

from planner.sizing import duration, first_cut, serving, training
from planner.sizing.answer import Answer
from planner.sizing.figures import Line, layout, span
from planner.sizing.job import CHOICES, Job
from planner.sizing.model import Model
from planner.sizing.numbers import MIB, counted, disk, gb, gib, rounded, short
from planner.sizing.options import Option, Sizing
from planner.sizing.serving import Serving
from planner.sizing.training import Training
from planner.sizing.weights import weights_bytes


def working(answer: Answer) -> list[Line]:
    sizing, option = answer.sizing, answer.focus
    lines = model_lines(sizing.model, sizing.job)
    if isinstance(option.detailed, Serving):
        lines += _serving(sizing, option, option.detailed)
    elif isinstance(option.detailed, Training):
        lines += _training(sizing, option, option.detailed)
    return lines + _time(sizing, option)


def model_lines(model: Model, job: Job) -> list[Line]:
    parameters = f"{model.parameters:,}"
    if model.architecture:
        parameters += ", counted from the architecture" if model.exact else ", estimated"
    if towers := model.parameters - model.text_parameters:
        parameters += f"; {short(towers)} of them for images or sound"
    if model.has_experts:
        parameters += f"; {short(model.active_parameters)} are active for each token"
    precision = job.weights(model)
    weights = f"{gb(weights_bytes(model, precision))} in {precision.label}"
    if model.architecture and precision.bits < 16:
        weights += ", with the scales and the layers that stay in 16 bits"
    return [("Parameters", parameters), ("Weights", weights), ("First cut", first_cut.arithmetic(model, job))]


def _capacity(option: Option, detailed: Serving | Training) -> Line:
    driver = f"{option.offer.gpu.memory_mib:,} MiB by the driver"
    return "One GPU", f"{driver}, less 512 MiB that it keeps = {gib(detailed.capacity_bytes)}"


def _serving(sizing: Sizing, option: Option, detailed: Serving) -> list[Line]:
    job, architecture = sizing.job, sizing.model.architecture
    pool, request = gib(detailed.kv_cache_bytes_per_gpu), gib(detailed.request_bytes_per_gpu)
    taken = (
        f"{gib(detailed.weights_bytes_per_gpu)} of weights − "
        f"{gib(detailed.overhead_bytes_per_gpu)} for the engine"
    )
    cache_mib = f"{detailed.kv_cache_bytes_per_gpu / MIB:,.0f} MiB"
    request_mib = f"{rounded(detailed.request_bytes_per_gpu / MIB)} MiB"
    copies = f" × {detailed.replicas:,} copies" if detailed.replicas > 1 else ""
    per_token = architecture.kv_bytes_per_token if architecture else 0
    divides = "; tensor parallelism has to divide the attention heads" * (option.count > 1)
    low, high = serving.BANDWIDTH_SHARES
    return [
        ("Split", f"{layout(sizing, option)}{divides}"),
        _capacity(option, detailed),
        ("KV cache a GPU", f"{gib(detailed.capacity_bytes)} × {job.utilization:g} − {taken} leaves {pool}"),
        (
            "One request",
            f"{job.context_for(sizing.model):,} tokens take {request} on each GPU, with a "
            f"{CHOICES['kv_precision'][job.kv_precision]} cache. The whole model caches {per_token:,} bytes "
            "a token in 16 bits.",
        ),
        (
            "Requests at once",
            f"{cache_mib} ÷ {request_mib}, rounded down{copies} = {detailed.concurrent_requests:,}",
        ),
        (
            "Margin",
            f"To fit, the cache must hold one request with {gib(serving.START_MARGIN_BYTES)} to spare.",
        ),
        (
            "Tokens a second",
            f"Each step reads the weights in use and every cache, at {low:.0%} to {high:.0%} of "
            f"{option.offer.gpu.bandwidth_tb_s:g} TB/s. Reading the prompts comes on top.",
        ),
    ]


def training_settings(model: Model, job: Job) -> str:
    settings = [
        f"{counted(job.batch, 'sequence')} of {job.context_for(model):,} tokens at a time",
        *(CHOICES[name][getattr(job, name)] for name in ("states", "optimizer")),
        f"Sharding: {CHOICES['sharding'][job.sharding]}",
        f"Checkpointing: {job.checkpointing}",
    ]
    if not job.trains_all_weights:
        settings.append(f"Rank {job.lora_rank} on {CHOICES['lora_targets'][job.lora_targets].lower()}")
    switches = {
        "Chunked loss": job.chunked_loss,
        "Compiled": job.compiled,
        "Gradient accumulation": job.accumulation,
    }
    return "; ".join(settings + [name for name, on in switches.items() if on])


def _training(sizing: Sizing, option: Option, detailed: Training) -> list[Line]:
    model, job = sizing.model, sizing.job
    trained = f"{training.trainable_parameters(model, job):,} parameters"
    parts = (
        f"{gib(detailed.weights_bytes_per_gpu)} of weights"
        f" + {gib(detailed.gradients_bytes_per_gpu)} of gradients"
        f" + {gib(detailed.optimizer_bytes_per_gpu)} for the optimizer"
        f" + {gib(detailed.activations_bytes_per_gpu)} of activations and logits"
    )
    sharded = job.sharding == "zero3" and option.count > job.tensor_parallel
    margin = f"{training.margin_share(job):.0%} of the peak + {gib(training.RUNTIME_BYTES)}"
    margin += f" + {training.SHARDED_MARGIN:.0%} of the activations, as the run is sharded" * sharded
    return [
        ("Settings", training_settings(model, job)),
        ("Trained", f"{trained} × (2 + 2 + {training.optimizer_bytes(job)}) bytes; {layout(sizing, option)}"),
        ("Peak a GPU", f"{parts} = {gib(detailed.peak_bytes_per_gpu)}, at the fullest moment of a step"),
        ("Margin", f"{margin} = {gib(detailed.margin_bytes_per_gpu)}"),
        _capacity(option, detailed),
    ]


def storage_lines(model: Model, job: Job) -> list[Line]:
    if (storage := training.storage(model, job)) is None:
        return []
    kept = f"{training.CHECKPOINTS_KEPT} checkpoints and the weights"
    if job.tokens:
        kept += f", and the data at {training.BYTES_PER_TOKEN} bytes a token"
    return [
        ("One checkpoint", f"{disk(storage.checkpoint_bytes)}, with the optimizer's state"),
        ("Storage to plan for", f"{disk(storage.storage_bytes)}: {kept}"),
    ]


def _time(sizing: Sizing, option: Option) -> list[Line]:
    model, job, gpu = sizing.model, sizing.job, option.offer.gpu
    if not (option.effort and option.days and job.tokens):
        return []
    low, high = duration.achieved(model, gpu)
    flops = f"{2 * duration.passes(job)} × {short(model.active_parameters)} active parameters"
    flops += " + attention" if model.architecture else ""
    unchecked = (
        "" if gpu.generation in duration.ACHIEVED else " That share is assumed, not checked against runs."
    )
    lines = [
        (
            "Work",
            f"{short(job.tokens)} tokens × ({flops}) "
            f"= {job.tokens * duration.flops_per_token(model, job):.2e} FLOPs",
        ),
        ("Speed", f"{low:.0%} to {high:.0%} of {gpu.bf16_tflops:,} TFLOPS a GPU.{unchecked}"),
        (
            "Time",
            f"{span((option.effort.low, option.effort.high))} GPU-hours ÷ {counted(option.count, 'GPU')} "
            f"= {span(option.days)} days",
        ),
    ]
    if option.deadline_count:
        lines.append(
            (
                "Deadline",
                f"On {option.deadline_count:,}, even a slow run ends in {job.deadline_days:,} days.",
            )
        )
    return lines
