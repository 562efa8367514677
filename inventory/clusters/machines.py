"""What the readers of Kubernetes and Slurm both answer with: each machine's free GPUs, and why."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from inventory.common.errors import Refused

PARTS_OF_A_GPU = {
    "MIG slices": r"(?<![a-z])mig(?![a-z])|\dg\.\d+gb|(?<![a-z0-9])[1-7]g([_-]?\d+gb)?(?![a-z0-9])",
    "shared GPUs": r"(?<![a-z])(shared|shard|sliced?|mps)(?![a-z])",
    "vGPU slices": r"(?<![a-z])(grid|vgpu)(?![a-z])|\d[a-z]{0,3}[ _-]\d{1,3}[abcq]$",
    "GPU partitions": r"(?<![a-z])[cdqt]px(?![a-z])",
}


@dataclass(frozen=True, slots=True)
class ClusterMachine:
    """One type of GPU on one machine, as the cluster spells it. If not `counted`, its 0 means unknown."""

    name: str
    gpu: str | None
    free: int
    reason: str
    counted: bool = True


@dataclass(frozen=True)
class Survey:
    """One look at a cluster. `incomplete` says why it may be shown but not sent."""

    machines: list[ClusterMachine]
    cautions: list[str] = field(default_factory=list)
    incomplete: str = ""


def part_of_a_gpu(name: str | None) -> str:
    """What the name stands for if that is less than a GPU, such as "MIG slices". Otherwise nothing."""
    lower = (name or "").lower()
    return next((kind for kind, pattern in PARTS_OF_A_GPU.items() if re.search(pattern, lower)), "")


def not_whole(name: str, gpu: str | None, kind: str) -> ClusterMachine:
    return ClusterMachine(name, gpu, 0, f"{kind}, not whole GPUs")


def subtract(name: str, gpu: str | None, *, total: int, used: int) -> ClusterMachine:
    return ClusterMachine(name, gpu, max(total - used, 0), f"{used} of {total} in use")


def one_per_type(entries: Iterable[ClusterMachine]) -> list[ClusterMachine]:
    """Add up one machine's entries for the same type, such as its whole GPUs and its slices."""
    merged: dict[str | None, ClusterMachine] = {}
    for entry in entries:
        if other := merged.get(entry.gpu):
            entry = replace(
                entry,
                free=other.free + entry.free,
                reason=other.reason if entry.reason in other.reason else f"{other.reason}; {entry.reason}",
                counted=other.counted and entry.counted,
            )
        merged[entry.gpu] = entry
    return list(merged.values())


def require_within(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise Refused(f"A cluster may have at most {limit:,} {what}.")


def shorten(text: object, most: int = 200) -> str:
    """A cluster's own words, made safe for one line of a terminal."""
    line = "".join(filter(str.isprintable, " ".join(str(text).split())))
    return line if len(line) <= most else f"{line[: most - 1]}…"
