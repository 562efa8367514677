"""The GPU time that one token takes in a training step: arithmetic, memory traffic, links and waiting."""

import re
from collections.abc import Iterator
from math import cbrt, log2
from typing import NamedTuple

from inventory.catalogue import GpuSpec
from inventory.common.language import gettext as _
from planner.sizing.job import Job
from planner.sizing.layout import Layout
from planner.sizing.model import Model, Part
from planner.sizing.training import expert_parameters, trainable_parameters
from planner.sizing.weights import weights_bytes


class TrainingConstants(NamedTuple):
    compute_share: float  # of the dense peak
    ampere_compute_share: float
    bytes_per_activation: float  # moved to and from memory outside the matrix multiplications
    bytes_per_expert_activation: float  # more, for routing and for the experts' small matrices


FITTED = TrainingConstants(0.446, 0.511, 17.3, 49.4)  # by benchmarks/training_speed.py
SPREAD = 1.459  # a well tuned run is this much faster than the estimate, and a slow one this much slower
WIDER_SPREAD = 1.56  # on Blackwell and in FP8 or FP4, where trainers differ more
MEASURED_GENERATIONS = ("ampere", "hopper", "blackwell")
UNMEASURED_FACTOR = 0.9

BITS = {"bf16": 16, "fp8": 8, "fp4": 4}
NARROW_SHARE = 0.75  # of the matrices' time that follows the FP8 or FP4 peak; scaling and casting do not
LOSS_PER_DOUBLING = 0.01  # of the machines: each step waits for the slowest GPU
STEP_TOKENS = 2**24  # the largest usual global batch, which limits a pipeline's micro-batches
INTERLEAVED_CHUNKS = 8  # of layers in each pipeline stage
PCIE_SHARE = 0.5  # of its peak, as GPUs share switches and the way through the host
ASSUMED_FABRIC_GBIT_S = 400  # per GPU
FASTEST_PORT_GBIT_S = 800


class TokenTime(NamedTuple):
    """GPU-seconds for one token, then the shares that waiting adds."""

    arithmetic_s: float
    memory_s: float
    links_s: float
    pipeline_bubble: float
    stragglers: float

    @property
    def work_s(self) -> float:
        return self.arithmetic_s + self.memory_s

    @property
    def link_wait(self) -> float:
        """Transfers overlap with the work: they cost little while shorter, and set the pace once longer."""
        return cbrt(1 + (self.links_s / self.work_s) ** 3) - 1

    @property
    def seconds(self) -> float:
        return self.work_s * (1 + self.link_wait) * (1 + self.pipeline_bubble) * (1 + self.stragglers)


def passes(job: Job) -> int:
    """Forward, backward for the activations and, unless the weights are frozen, backward for the weights."""
    return 3 if job.trains_all_weights else 2


def matrix_flops(model: Model, job: Job) -> int:
    return 2 * passes(job) * model.active_parameters


def attention_flops(model: Model, job: Job) -> int:
    """A token attends to half the sequence on average, and attention always takes all three passes."""
    if model.architecture is None:
        return 0
    half = job.context_for(model) // 2
    return 6 * model.architecture.total(lambda part: part.score_width * min(half, part.window or half))


def compute_share(gpu: GpuSpec, constants: TrainingConstants = FITTED) -> float:
    if gpu.generation == "ampere":
        return constants.ampere_compute_share
    return constants.compute_share * (1 if gpu.generation in MEASURED_GENERATIONS else UNMEASURED_FACTOR)


def narrow_speedup(job: Job, gpu: GpuSpec) -> float:
    """How much faster the matrices are than in BF16. A GPU without the format uses the next wider one."""
    return 1 / (
        1 - NARROW_SHARE + NARROW_SHARE * gpu.bf16_tflops / gpu.peak_tflops(BITS[job.train_precision])
    )


def precision_cautions(job: Job, gpu: GpuSpec) -> Iterator[str]:
    if job.train_precision == "bf16" or (gpu.fp4_tflops if job.train_precision == "fp4" else gpu.fp8_tflops):
        return
    yield _("The {name} has no {asked} arithmetic, so the time is for {used}.").format(
        name=gpu.name, asked=job.train_precision.upper(), used="FP8" if gpu.fp8_tflops else "BF16"
    )


def spread(job: Job, gpu: GpuSpec) -> float:
    return WIDER_SPREAD if gpu.generation == "blackwell" or narrow_speedup(job, gpu) > 1 else SPREAD


def token_time(
    model: Model, job: Job, gpu: GpuSpec, layout: Layout, constants: TrainingConstants = FITTED
) -> TokenTime:
    flops = matrix_flops(model, job) / narrow_speedup(job, gpu) + attention_flops(model, job)
    micro_batches = _micro_batches(model, job, layout)
    return TokenTime(
        arithmetic_s=flops / (gpu.bf16_tflops * 1e12 * compute_share(gpu, constants)),
        memory_s=_memory_bytes(model, constants) / (gpu.bandwidth_tb_s * 1e12),
        links_s=_tensor_bytes(model, layout) / slowest_link_bytes_per_s(gpu, 1)
        + _exchanged_bytes(model, job, layout, micro_batches) / slowest_link_bytes_per_s(gpu, layout.gpus),
        pipeline_bubble=(layout.pipeline_parallel - 1) / (micro_batches * INTERLEAVED_CHUNKS),
        stragglers=LOSS_PER_DOUBLING * log2(max(1, layout.gpus / gpu.per_machine)),
    )


def stated_network_gbit_s(gpu: GpuSpec) -> float | None:
    """One machine's network, from the rate in the GPU's `fabric`, such as `400 Gb/s InfiniBand`.

    That is the rate of each GPU's own port, unless it is more than a port has, or is of plain Ethernet.
    """
    fabric = gpu.fabric.lower()
    match = re.search(r"(?:(\d{1,2}) ?[x×] ?)?(\d[\d,]*(?:\.\d+)?) ?([gt])(?:b|\b)", fabric)
    if not match:
        return None
    rate = float(match[2].replace(",", "")) * (1000 if match[3] == "t" else 1)
    plain_ethernet = re.search("ethernet|gbe", fabric) and not re.search("roce|rdma|spectrum", fabric)
    for_machine = rate > FASTEST_PORT_GBIT_S or (plain_ethernet and "per gpu" not in fabric)
    return rate * int(match[1] or (1 if for_machine else gpu.per_machine)) or None


def network_gbit_s(gpu: GpuSpec) -> float:
    return stated_network_gbit_s(gpu) or ASSUMED_FABRIC_GBIT_S * gpu.per_machine


def slowest_link_bytes_per_s(gpu: GpuSpec, count: int) -> float:
    """What limits an exchange among all GPUs: a machine's own links or, in a cluster, its network."""
    own = gpu.link_bytes_per_s * (1 if gpu.link_gb_s else PCIE_SHARE)
    return min(own, network_gbit_s(gpu) * 1e9 / 8) if crosses_network(gpu, count) else own


def crosses_network(gpu: GpuSpec, count: int) -> bool:
    in_racks = gpu.name.startswith("GB")  # NVLink joins the 72 GPUs of a Grace Blackwell rack
    return count > gpu.per_machine and not in_racks


def _micro_batches(model: Model, job: Job, layout: Layout) -> float:
    """The micro-batches between two exchanges of gradients."""
    if layout.pipeline_parallel == 1:
        return 1
    return max(
        layout.pipeline_parallel, STEP_TOKENS / (layout.data_parallel * job.batch * job.context_for(model))
    )


def _memory_bytes(model: Model, constants: TrainingConstants) -> float:
    if model.architecture is None:
        # Dense transformers from 1B to 405B have about this many activations for each token.
        return constants.bytes_per_activation * 0.85 * model.parameters ** (2 / 3)
    activations = model.architecture.total(lambda part: part.saved_width)
    in_experts = model.architecture.total(lambda part: part.saved_width if part.experts else 0)
    return constants.bytes_per_activation * activations + constants.bytes_per_expert_activation * in_experts


def _tensor_bytes(model: Model, layout: Layout) -> int:
    """Four all-reduces in each layer, each of which sends a 16-bit hidden state twice round the group."""
    if model.architecture is None:
        return 0
    hidden_states = model.architecture.hidden_size * len(model.architecture.layers)
    return 4 * 2 * 2 * hidden_states * (layout.tensor_parallel - 1)


def _exchanged_bytes(model: Model, job: Job, layout: Layout, micro_batches: float) -> float:
    """For one token: its share of a step's weights and gradients, then its own keys, values and routing.

    Experts that are spread stay where they are, and the tokens go to them.
    """
    gradients = 2 * (trainable_parameters(model, job) or 0)
    gathered = 2 * weights_bytes(model, job.weights(model)) if layout.zero_stage == 3 else gradients
    staying = expert_parameters(model) / model.parameters if layout.expert_parallel > 1 else 0
    share = (1 - staying) * (1 - 1 / layout.copies)
    step_tokens = micro_batches * job.batch * job.context_for(model) / layout.context_parallel
    exchanged = (gradients + gathered) * share / step_tokens
    if architecture := model.architecture:
        exchanged += 3 * architecture.kv_bytes_per_token * (layout.context_parallel - 1)
        # A hidden state goes to each of its experts and back, in the forward and in the backward pass.
        routed = 4 * 2 * architecture.hidden_size * architecture.total(_experts_per_token)
        exchanged += routed * (1 - 1 / layout.expert_parallel)
    return exchanged


def _experts_per_token(part: Part) -> int:
    return round(part.experts * (1 - part.idle / part.parameters)) if part.experts else 0
