"""How fast one replica of a model serves: the time of an engine step, from bytes read and FLOPs computed."""

from collections import defaultdict
from functools import cache
from math import hypot, sqrt
from typing import NamedTuple

from inventory.catalogue import GpuSpec
from planner.sizing.model import Part
from planner.sizing.numbers import ceil_div
from planner.sizing.serving import STEP_REQUESTS, STEP_TOKENS, Serving, ServingEstimator

SPREAD = 1.4  # the range runs from the estimate ÷ this to the estimate × this
PIPELINE_BUSY = 0.8  # assumed, as none of the published runs has pipeline stages


class ServingConstants(NamedTuple):
    """What serving engines achieve. `python -m benchmarks.serving_speed` fits them to published runs."""

    bandwidth: float  # these four are shares of the hardware's peak
    compute: float
    expert_compute: float
    link: float
    amd: float  # AMD's arithmetic achieves this share of the above, and its memory the square root of it
    wait_s: float  # per layer, for kernel launches; again for routing to experts, and half again when split
    dispatch: float  # how often a token's hidden state passes through memory for each of its experts


FITTED = ServingConstants(
    bandwidth=0.67, compute=0.65, expert_compute=0.26, link=0.55, amd=0.39, wait_s=44e-6, dispatch=5.1
)


class ServingStep(NamedTuple):
    """The seconds of a mean step, in which each running request gains a token and new prompts are read."""

    matrices: float
    cache: float
    prompt_attention: float
    activations: float
    link: float
    waits: float


class Replica:
    """One GPU's work in one copy of the model, in seconds at the hardware's peaks."""

    def __init__(self, estimator: ServingEstimator, gpu: GpuSpec, serving: Serving) -> None:
        architecture, tensor = estimator.architecture, serving.tensor_parallel
        self.prompt, self.answer = max(1, estimator.lengths[0]), estimator.lengths[1]
        self.stages, self.is_amd = serving.pipeline_parallel, gpu.generation == "cdna"
        self.most = max(1, serving.max_requests // serving.replicas)
        bandwidth, hidden = gpu.bandwidth_tb_s * 1e12, architecture.hidden_size
        head = architecture.head or hidden * architecture.vocab_size
        self.weights_s = head * estimator.precision.outer_bytes("head") / tensor / bandwidth
        self.experts_s: dict[float, float] = defaultdict(float)  # by the share that one token uses
        self.compute_s = self.expert_compute_s = self.activations_s = self.dispatch_s = 0.0  # per token
        self.cache_s = self.attention_s = 0.0  # per request
        for part, count in architecture.parts.items():
            matrices = count * _matrices_per_gpu(part, tensor)
            read_s = matrices * estimator.precision.matrix_bytes(part.role) / bandwidth
            compute_s = 2 * matrices / (gpu.peak_tflops(_arithmetic_bits(estimator, gpu, part)) * 1e12)
            if part.idle:
                used = 1 - part.idle / part.parameters
                self.experts_s[used] += read_s
                self.expert_compute_s += compute_s * used
                self.dispatch_s += count * part.experts * used * 2 * hidden / bandwidth
            else:
                self.weights_s += read_s
                self.compute_s += compute_s
            sharing = 1 if part.role == "norms" else tensor
            self.activations_s += count * 2 * part.saved_width / sharing / bandwidth
            cached = min(self.prompt + self.answer / 2, part.window or self.prompt + self.answer)
            kv_bytes = cached * ceil_div(part.kv_heads, tensor) * part.kv_width * estimator.kv_bytes
            self.cache_s += count * (kv_bytes + 2 * part.state_bytes / tensor) / bandwidth
            seen = min(self.prompt, part.window or self.prompt)
            scores = count * part.score_width * seen * (self.prompt - seen / 2)
            self.attention_s += 2 * scores / tensor / (gpu.bf16_tflops * 1e12)
        self.speed = cache(self.tokens_per_second)  # searches ask for the same few batches
        layers = len(architecture.layers)
        # A layer has two all-reduces of the 16-bit hidden state, and a ring sends each nearly twice.
        self.link_s = layers * 2 * (2 * hidden) * 2 * (tensor - 1) / tensor / gpu.link_bytes_per_s
        self.waits = layers * (1.5 if tensor > 1 else 1) + architecture.total(lambda part: bool(part.idle))

    def running(self, requests: int) -> int:
        """Requests beyond what the cache holds wait, and those beyond a full step add no speed."""
        return min(requests, self.most, STEP_REQUESTS * self.stages)

    def tokens_per_second(self, requests: int, constants: ServingConstants = FITTED) -> float:
        """Output tokens, with this many requests open."""
        busy = PIPELINE_BUSY if self.stages > 1 else 1
        return busy * self.running(requests) / sum(self.step(requests, constants))

    def step(self, requests: int, constants: ServingConstants = FITTED) -> ServingStep:
        batch = max(1, self.running(requests) / self.stages)
        prompts = batch / self.answer
        tokens = batch + prompts * self.prompt
        vendor = constants.amd if self.is_amd else 1
        bandwidth, compute = constants.bandwidth * sqrt(vendor), constants.compute * vendor

        def matrices(tokens: float) -> float:
            """Reading and computing overlap, so the slower of them counts, with a soft knee."""
            # Some experts are far more popular than others, so a batch reaches them all only slowly.
            experts_s = sum(
                read_s * tokens * used / (1 + (tokens - 1) * used) for used, read_s in self.experts_s.items()
            )
            return hypot(self.weights_s / bandwidth, tokens * self.compute_s / compute) + hypot(
                experts_s / bandwidth, tokens * self.expert_compute_s / (constants.expert_compute * vendor)
            )

        with_prompt = min(1, prompts * ceil_div(self.prompt, STEP_TOKENS))  # the share of such steps
        return ServingStep(
            matrices=(1 - with_prompt) * matrices(batch)
            + with_prompt * matrices(batch + prompts * self.prompt / with_prompt),
            cache=batch * self.cache_s / bandwidth,
            prompt_attention=prompts * self.attention_s / compute,
            activations=tokens * (self.activations_s + constants.dispatch * self.dispatch_s) / bandwidth,
            link=tokens * self.link_s / constants.link,
            waits=self.waits * constants.wait_s,
        )


def _matrices_per_gpu(part: Part, tensor: int) -> float:
    split = (part.matrices - part.unsplit - part.kv_matrices) / tensor
    return split + part.unsplit + part.kv_matrices / min(tensor, part.kv_heads or 1)


def _arithmetic_bits(estimator: ServingEstimator, gpu: GpuSpec, part: Part) -> int:
    """Weights in a format that the GPU cannot multiply, as in AWQ and GPTQ, are widened to 16 bits."""
    precision = estimator.precision
    if (width := precision.matrix_bytes(part.role)) > 1.5:
        return 16
    if width > 0.9:  # 8 bits, also as one of several formats in a checkpoint
        return 16 if precision.name in ("int4", "gguf") else 8
    return {"nvfp4": 4, "mxfp4": 8}.get(precision.name, 16) if gpu.fp4_tflops else 16
