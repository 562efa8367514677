"""The `vllm serve` command that delivers a serving estimate, with the reason for each flag."""

from shlex import quote
from typing import NamedTuple

from inventory.common.language import gettext as _
from planner.sizing.load import LoadEstimator
from planner.sizing.numbers import ceil_div, counted, gib
from planner.sizing.options import Sizing, SizingOption
from planner.sizing.serving import STEP_TOKENS, Serving

CONVERSIONS = {"fp8": "--quantization fp8", "fp32": "--dtype float32"}  # of 16-bit weights, as they load


class ServeCommand(NamedTuple):
    model: str
    flags: dict[str, str]  # each with its reason
    notes: list[str]

    @property
    def line(self) -> str:
        return " ".join((f"vllm serve {self.model}", *self.flags))

    @property
    def lines(self) -> str:
        return " \\\n  ".join((f"vllm serve {self.model}", *self.flags))


def serve_command(sizing: Sizing, option: SizingOption) -> ServeCommand | None:
    """The command for one replica. There is none for a set-up that does not fit."""
    model, serving = sizing.model, option.detailed
    if not (isinstance(serving, Serving) and option.fits):
        return None
    precision, flags, notes = sizing.job.weights(model), {}, []
    conversion = CONVERSIONS.get(precision.name) if model.precision.name == "bf16" else None
    as_published = conversion or precision.name == model.precision.name
    if model.repository and as_published:
        name = quote(model.repository)
        if model.revision:
            flags[f"--revision {quote(model.revision)}"] = _("The revision whose config was read.")
    else:
        name, stored = '"$MODEL"', model.precision if conversion else precision
        notes.append(_("Set MODEL to the hub name or folder of a checkpoint in {}.").format(stored.label))
    flags |= _layout_flags(option, serving) | _memory_flags(sizing, serving)
    if conversion:
        flags[conversion] = _("Converts the weights to {} as they load.").format(precision.label)
    if _machines(option, serving) > 1:
        text = _("First join the {machines} of a replica in a Ray cluster, then run this on its head node.")
        notes.append(text.format(machines=counted(_machines(option, serving), "machine")))
    if serving.replicas > 1:
        text = _("Run {replicas:,} of these behind a load balancer, on {gpus} each.")
        gpus = counted(serving.count // serving.replicas, "GPU")
        notes.append(text.format(replicas=serving.replicas, gpus=gpus))
        if serving.count // serving.replicas < option.supply.gpu.per_machine:
            notes.append(_("Within a machine, give each its own CUDA_VISIBLE_DEVICES and --port."))
    if (floor := sizing.job.min_user_tokens_per_second) and isinstance(sizing.estimator, LoadEstimator):
        most = sizing.estimator.most_at_floor(sizing.estimator.replica(option.supply.gpu, serving))
        text = _("To keep {floor:,} tokens per second for each user, allow a server {requests} at once.")
        notes.append(text.format(floor=floor, requests=counted(most, "request")))
    return ServeCommand(name, flags, notes)


def _machines(option: SizingOption, serving: Serving) -> int:
    return ceil_div(serving.count // serving.replicas, option.supply.gpu.per_machine)


def _layout_flags(option: SizingOption, serving: Serving) -> dict[str, str]:
    flags = {f"--tensor-parallel-size {serving.tensor_parallel}": _("The GPUs that share each layer.")}
    if serving.pipeline_parallel > 1:
        flags[f"--pipeline-parallel-size {serving.pipeline_parallel}"] = _("The layers are split in stages.")
    if _machines(option, serving) > 1:
        flags["--distributed-executor-backend ray"] = _("One replica spans several machines.")
    if serving.expert_parallel:
        flags["--enable-expert-parallel"] = _(
            "Keeps each expert whole. Split {} ways, its width is no multiple of the quantisation block, "
            "and vLLM refuses a checkpoint that is stored in such blocks."
        ).format(serving.tensor_parallel)
    return flags


def _memory_flags(sizing: Sizing, serving: Serving) -> dict[str, str]:
    job, graphs = sizing.job, gib(serving.graph_bytes_per_gpu)
    if serving.gpu_memory_utilization > job.utilization:
        memory = _(
            "Raised from {stated:g}, because vLLM 0.21 and later take about {graphs} of it for CUDA graphs."
        )
    else:
        memory = _("As you gave it. vLLM 0.21 and later take about {graphs} of it for CUDA graphs.")
    flags = {
        f"--max-model-len {job.context_for(sizing.model)}": _(
            "The longest prompt plus answer. By default vLLM wants room for the model's full context."
        ),
        f"--max-num-seqs {serving.max_requests // serving.replicas}": _(
            "The requests that the cache holds. By default vLLM runs 256 at once on an A100 or a GPU "
            "of under 70 GiB, and 1,024 on others."
        ),
        f"--max-num-batched-tokens {STEP_TOKENS}": _(
            "The size of step that memory and speed were sized for."
        ),
        f"--gpu-memory-utilization {serving.gpu_memory_utilization:g}": memory.format(
            stated=job.utilization, graphs=graphs
        ),
    }
    if job.kv_precision == "fp8":
        flags["--kv-cache-dtype fp8"] = _("Halves the cache of each request.")
    return flags
