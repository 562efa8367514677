"""Slurm's JSON: slurmrestd's, `scontrol --json` and `sinfo --json`, in the shapes of v0.0.36 onwards."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from inventory.clusters.machines import shorten
from inventory.clusters.slurm.counting import ClosedPartition, Record, SlurmNode
from inventory.clusters.streams import Stream, WrongFormat, convert
from inventory.common.errors import Refused


class Wrapped(Struct):
    number: int
    set: bool = True


Number = int | Wrapped | None
Words = str | list[str] | None


class JsonNode(Struct):
    name: str
    state: str | list[str]
    gres: str | None
    state_flags: list[str] = []
    gres_used: str | None = None
    gres_drained: str | None = None
    tres: str | None = None
    tres_used: str | None = None
    cpus: Number = None
    effective_cpus: Number = None
    alloc_cpus: Number = None
    real_memory: Number = None
    specialized_memory: Number = None
    alloc_memory: Number = None
    partitions: Words = None
    reservation: str | None = None
    owner: str | None = None


class SinfoObject(Struct):
    """Any of the objects that a row of `sinfo --json` is made of."""

    state: Words = None
    nodes: list[str] = []
    total: str | int | None = None
    used: str | None = None
    idle: Number = None
    maximum: Number = None
    allocated: Number = None


class Partition(Struct):
    name: str
    state: Words = None
    partition: SinfoObject | None = None  # it holds the state from v0.0.39


class SinfoRow(Struct):
    node: SinfoObject
    nodes: SinfoObject
    gres: SinfoObject
    cpus: SinfoObject | None = None
    memory: SinfoObject | None = None
    partition: Partition | None = None


def read_documents(stream: Stream) -> Iterator[Record]:
    while stream.peek():
        envelope: dict[str, Any] = {}
        for listed, item in stream.records(envelope, lists=["nodes", "sinfo"]):
            if listed == "sinfo":
                yield from _sinfo_row(convert(item, SinfoRow))
            elif listed or (isinstance(item, dict) and "gres" in item):
                yield _node(convert(item, JsonNode))
            elif item is not envelope or not (envelope.get("errors") or "partitions" in envelope):
                raise WrongFormat("It holds no Slurm nodes.")
        if errors := envelope.get("errors"):
            raise Refused(f"Slurm answered with an error: {_first_message(errors)}")
        if "gres" not in envelope:
            for partition in convert(envelope.get("partitions") or [], list[Partition]):
                yield from _if_closed(partition)


def _node(node: JsonNode) -> SlurmNode:
    memory_left = _less(node.real_memory, node.alloc_memory)
    return SlurmNode(
        name=node.name,
        state="+".join(_words(node.state) + node.state_flags),
        gres=node.gres or "",
        gres_used=node.gres_used or "",
        gres_drained=node.gres_drained or "",
        tres=node.tres or "",
        tres_used=node.tres_used or "",
        cpus_left=_less(_number(node.effective_cpus) or node.cpus, node.alloc_cpus),
        memory_left_mb=_less(memory_left, node.specialized_memory) if memory_left else memory_left,
        partitions=frozenset(_words(node.partitions)),
        kept_for=node.reservation or node.owner or "",
    )


def _sinfo_row(row: SinfoRow) -> Iterator[Record]:
    """A row stands for all the nodes of one partition that are alike."""
    if row.partition:
        yield from _if_closed(row.partition)
    for name in row.nodes.nodes:
        yield SlurmNode(
            name=name,
            state="+".join(_words(row.node.state)),
            gres=str(row.gres.total or ""),
            gres_used=row.gres.used or "",
            cpus_left=_number(row.cpus.idle) if row.cpus else None,
            memory_left_mb=_less(row.memory.maximum, row.memory.allocated) if row.memory else None,
            partitions=frozenset([row.partition.name] if row.partition else []),
        )


def _if_closed(partition: Partition) -> Iterator[ClosedPartition]:
    state = _words(partition.partition.state if partition.partition else partition.state)
    if state and state[0].upper() != "UP":
        yield ClosedPartition(partition.name)


def _first_message(errors: Any) -> str:
    first = errors[0] if isinstance(errors, list) else errors
    if isinstance(first, dict):
        first = ": ".join(str(first[key]) for key in ("error", "description") if first.get(key)) or first
    return shorten(first)


def _words(value: Words) -> list[str]:
    return list(filter(None, value.split(",") if isinstance(value, str) else value or []))


def _number(value: Number) -> int | None:
    return (value.number if value.set else None) if isinstance(value, Wrapped) else value


def _less(total: Number, taken: Number) -> int | None:
    whole = _number(total)
    return whole - (_number(taken) or 0) if whole else None
