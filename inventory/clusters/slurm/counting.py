"""The whole GPUs that Slurm could give a new job on each node."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from inventory.clusters.machines import (
    ClusterMachine,
    Survey,
    not_whole,
    one_per_type,
    part_of_a_gpu,
    require_within,
    shorten,
    subtract,
)
from inventory.clusters.slurm.gres import SHARES, Gres, read_gres, read_tres
from inventory.common.errors import Refused
from inventory.common.limits import MAX_CLUSTER_NODES

# Any other state or flag keeps jobs away, as one that a later Slurm adds may.
TAKES_JOBS = {"IDLE", "MIXED", "CLOUD", "DYNAMIC", "DYNAMIC_NORM", "DYNAMIC_FUTURE"}
ABBREVIATIONS = {"MIX": "MIXED", "ALLOC": "ALLOCATED", "UNK": "UNKNOWN"}
SUFFIXES = {
    "*": "NOT_RESPONDING",
    "~": "POWERED_DOWN",
    "#": "POWERING_UP",
    "!": "POWER_DOWN",
    "%": "POWERING_DOWN",
    "$": "MAINTENANCE",
    "@": "REBOOT_REQUESTED",
    "^": "REBOOT_ISSUED",
    "-": "PLANNED",
}


@dataclass(frozen=True, kw_only=True)
class SlurmNode:
    """None stands for a figure that the output does not have."""

    name: str
    state: str
    gres: str
    gres_used: str = ""
    gres_drained: str = ""
    tres: str = ""
    tres_used: str = ""
    cpus_left: int | None = None
    memory_left_mb: int | None = None
    partitions: frozenset[str] = frozenset()
    kept_for: str = ""

    @property
    def states(self) -> list[str]:
        words = [ABBREVIATIONS.get(word, word) for word in re.findall(r"\w+", self.state.upper())]
        flags = [flag for sign, flag in SUFFIXES.items() if sign in self.state]
        return (words or ["UNKNOWN"]) + flags + (["COMPLETING"] if self.state.endswith("+") else [])


@dataclass(frozen=True)
class ClosedPartition:
    """A partition that is down, draining or inactive. Its nodes still read as idle."""

    name: str


Record = SlurmNode | ClosedPartition


def count(records: Iterable[Record], *, partitions: Collection[str] = ()) -> Survey:
    nodes: dict[str, list[SlurmNode]] = {}  # sinfo has a row for each of a node's partitions
    closed = set()
    for record in records:
        if isinstance(record, SlurmNode):
            nodes.setdefault(record.name, []).append(record)
        else:
            closed.add(record.name)
    if not nodes:
        raise Refused("No nodes are listed, so nothing is known.")
    require_within(len(nodes), MAX_CLUSTER_NODES, "nodes")
    existing = {name for rows in nodes.values() for row in rows for name in row.partitions}
    choices = shorten(", ".join(sorted(existing)) or "none")
    cautions = [
        f"No node is in the partition {name}. The partitions are: {choices}."
        for name in partitions
        if name not in existing
    ]
    if partitions and existing.isdisjoint(partitions):
        raise Refused(cautions[0])
    machines: list[ClusterMachine] = []
    for rows in nodes.values():
        own = {name for row in rows for name in row.partitions}
        if partitions and not (own := own.intersection(partitions)):
            continue
        barrier = "" if own - closed or not existing else "in no partition that is up"
        # Rows that disagree were saved at different times, and the one with least free is believed.
        counts = [
            _count_node(row, barrier)
            for row in dict.fromkeys(replace(row, partitions=frozenset()) for row in rows)
        ]
        machines += min(counts, key=lambda entries: sum(entry.free for entry in entries))
    return Survey(machines, cautions)


def _count_node(node: SlurmNode, barrier: str) -> list[ClusterMachine]:
    entries = one_per_type(_count_types(node))
    if "UNKNOWN" in node.states:
        return [replace(entry, free=0, reason="its state is unknown", counted=False) for entry in entries]
    if not barrier and not TAKES_JOBS.issuperset([*node.states, "IDLE"]):
        flags = [state for state in node.states if state not in TAKES_JOBS]
        barrier = "no CPU left" if flags == ["ALLOCATED"] else ", ".join(flags).lower().replace("_", " ")
    if not barrier and node.kept_for:
        barrier = f"kept for {node.kept_for}"
    for left, name in ((node.cpus_left, "CPU"), (node.memory_left_mb, "memory")):
        if not barrier and left is not None and left <= 0:
            barrier = f"no {name} left"
    if not barrier:
        return entries
    return [
        replace(entry, free=0, reason=barrier, counted=True) if entry.free or not entry.counted else entry
        for entry in entries
    ]


def _count_types(node: SlurmNode) -> Iterator[ClusterMachine]:
    fitted = read_gres(node.gres)
    gpus = [gres for gres in fitted if gres.name == "gpu"]
    for gpu in dict.fromkeys(gres.type for gres in gpus):
        own = [gres for gres in gpus if gres.type == gpu]
        if kind := part_of_a_gpu(gpu) or ("shared GPUs" if any(gres.no_consume for gres in own) else ""):
            yield not_whole(node.name, gpu, kind)
        elif any(gres.count is None for gres in own):
            yield ClusterMachine(
                node.name, gpu, 0, "its GPUs have no count: is the column cut short?", counted=False
            )
        elif (used := _used(node, gpu, fitted)) is None:
            reason = "in use, and the output does not say by how much: run scontrol with --details"
            yield ClusterMachine(node.name, gpu, 0, reason, counted=False)
        else:
            drained = sum(gres.gpus_taken for gres in read_gres(node.gres_drained) if gres.may_be(gpu))
            yield subtract(node.name, gpu, total=sum(gres.count or 0 for gres in own), used=used + drained)


def _used(node: SlurmNode, gpu: str | None, fitted: list[Gres]) -> int | None:
    """What is not clearly of another of the node's types counts against this one."""
    types = {(gres.type or "").casefold() for gres in fitted if gres.name == "gpu"}
    used = [
        gres
        for gres in read_gres(node.gres_used)
        if gres.may_be(gpu) or (gres.type or "").casefold() not in types
    ]
    shares = {gres.name for gres in fitted if gres.name in SHARES and gres.may_be(gpu)}
    if {"gpu", *shares} <= {gres.name for gres in used} and all(gres.count is not None for gres in used):
        return sum(gres.gpus_taken for gres in used)
    tracked, allocated = read_tres(node.tres), read_tres(node.tres_used)
    if "IDLE" in node.states and not any([*allocated.values(), *(gres.count for gres in used)]):
        return 0
    # TRES show only the resources that accounting tracks, and never which GPUs the shares are on.
    if any(name not in tracked or allocated.get(name) for name in shares):
        return None
    typed = f"gpu:{gpu}".casefold()
    if typed in tracked and len(types) > 1:
        return allocated.get(typed, 0)
    if "gpu" in tracked or "gpu" in allocated:
        return allocated.get("gpu", allocated.get(typed, 0))
    return allocated.get(typed)
