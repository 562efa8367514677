"""The bytes that a model's weights take, whole and on one GPU of several."""

from planner.sizing.model import Architecture, Model
from planner.sizing.numbers import ceil_div
from planner.sizing.precision import Precision


def weights_bytes(model: Model, precision: Precision) -> int:
    if model.architecture is None:
        return ceil_div(model.parameters * precision.bits, 8)
    matrices = model.architecture.total(lambda part: part.matrices)
    quantised = sum(
        count * part.matrices * precision.matrix_bytes(part.role)
        for part, count in model.architecture.parts.items()
    )
    return round(quantised + (model.parameters - matrices) * precision.plain_bytes)


def busiest_share(architecture: Architecture, stages: int) -> float:
    """The share of the layers that the fullest pipeline stage holds."""
    depth = len(architecture.layers)
    return ceil_div(depth, stages) / depth


def loaded_bytes(architecture: Architecture, precision: Precision, *, tensor: int, stages: int) -> int:
    """What a serving engine loads onto the fullest GPU."""
    layers = 0.0
    for part, count in architecture.parts.items():
        matrices = (part.matrices - part.unsplit - part.kv_matrices) / tensor + part.unsplit
        matrices += part.kv_matrices / min(tensor, part.kv_heads or 1)
        width = precision.matrix_bytes(part.role, loaded=True)
        layers += count * (matrices * width + part.vectors * precision.plain_bytes)
    ends = architecture.embeddings + (architecture.head if stages == 1 else 0)
    # The engine tabulates the rotary embedding for every position that the model allows.
    rotary = architecture.max_context * sum({part.rotary_width for part in architecture.parts})
    plain = (ends + architecture.towers) / tensor + rotary
    return round(layers * busiest_share(architecture, stages) + plain * precision.plain_bytes)
