"""A model as sizing sees it: layers made of a few kinds of part, and the totals that follow from them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from planner.sizing.precision import BF16, Precision

Role = Literal["attention", "mlp", "shared_experts", "experts", "norms"]


class Part(NamedTuple):
    """A piece of one layer. Sizes are in parameters, and widths in numbers for each token."""

    role: Role
    matrices: int = 0  # can be quantised, and are split between tensor-parallel GPUs
    vectors: int = 0  # norms, biases and routers: always 16-bit, and copied to every GPU
    unsplit: int = 0  # the matrices that every GPU holds whole
    kv_matrices: int = 0  # the matrices that are split only as far as there are KV heads
    idle: int = 0  # the experts that a token skips
    experts: int = 0
    heads: int = 0
    kv_heads: int = 0
    kv_width: int = 0  # cached for each KV head
    window: int = 0
    rotary_width: int = 0
    score_width: int = 0  # multiplied with every earlier token
    state_bytes: int = 0  # kept for each request, whatever its length
    saved_width: int = 0  # kept for the backward pass
    adapter_width: int = 0  # inputs plus outputs of the matrices: LoRA's parameters at rank 1

    @property
    def parameters(self) -> int:
        return self.matrices + self.vectors

    def scaled(self, scale: float) -> "Part":
        sizes = (self.matrices, self.unsplit, self.kv_matrices, self.idle)
        matrices, unsplit, kv_matrices, idle = (round(size * scale) for size in sizes)
        return self._replace(matrices=matrices, unsplit=unsplit, kv_matrices=kv_matrices, idle=idle)


Layer = tuple[Part, ...]


@dataclass(frozen=True, eq=False)
class Architecture:
    layers: tuple[Layer, ...]
    hidden_size: int
    vocab_size: int
    max_context: int  # 0 when the config states none
    embeddings: int  # with all else outside the layers but the head
    head: int  # 0 when tied to the embeddings
    towers: int = 0

    @cached_property
    def parts(self) -> Counter[Part]:
        return Counter(part for layer in self.layers for part in layer)

    def total(self, measure: Callable[[Part], int]) -> int:
        return sum(measure(part) * count for part, count in self.parts.items())

    @cached_property
    def text_parameters(self) -> int:
        return self.total(lambda part: part.parameters) + self.embeddings + self.head

    @cached_property
    def idle_parameters(self) -> int:
        return self.total(lambda part: part.idle)

    @cached_property
    def kv_bytes_per_token(self) -> int:
        return 2 * self.total(lambda part: part.kv_heads * part.kv_width)

    @cached_property
    def distinct_layers(self) -> frozenset[Layer]:
        return frozenset(self.layers)

    def splits(self, gpus: int) -> bool:
        """Whether tensor parallelism can share the heads among this many GPUs."""
        return all(
            part.heads % gpus == 0 and (part.kv_heads % gpus == 0 or gpus % part.kv_heads == 0)
            for part in self.parts
        )


@dataclass(frozen=True, eq=False)
class Model:
    """What the customer named. A bare parameter count has no architecture."""

    name: str
    parameters: int
    architecture: Architecture | None = None
    precision: Precision = BF16
    exact: bool = False
    notes: tuple[str, ...] = ()
    reference: str = ""  # names this model again in a link, with no hub or file

    @property
    def text_parameters(self) -> int:
        return self.parameters - (self.architecture.towers if self.architecture else 0)

    @property
    def active_parameters(self) -> int:
        return self.text_parameters - (self.architecture.idle_parameters if self.architecture else 0)

    @property
    def has_experts(self) -> bool:
        return self.active_parameters < self.text_parameters
