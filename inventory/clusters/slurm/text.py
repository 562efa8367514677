"""The text of `scontrol show nodes`, on one line each or many, and of `sinfo --Node`."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from inventory.clusters.machines import shorten
from inventory.clusters.slurm.counting import ClosedPartition, Record, SlurmNode
from inventory.clusters.slurm.gres import read_gres
from inventory.clusters.streams import WrongFormat
from inventory.common.errors import Refused

ERROR = re.compile(r"(\w+: (error|fatal)|slurm_load_\w+( error)?):|No nodes in the system|Node \S+ not found")
RECORD_START = ("NodeName=", "PartitionName=")
FIELD = re.compile(r"(?<!\S)(\w+)=(\S*)")
# What follows these is an administrator's own text, and may look like fields.
FREE_TEXT = re.compile(r"(?<!\S)(Reason|Comment|Extra)=.*")
HEADINGS = {
    "NODELIST": "name",
    "HOSTNAMES": "host",
    "STATE": "state",
    "STATECOMPLETE": "state",
    "GRES": "gres",
    "GRES_USED": "gres_used",
    "CPUS(A/I/O/T)": "cpus",
    "MEMORY": "memory",
    "ALLOCMEM": "allocated",
    "PARTITION": "partition",
    "AVAIL": "available",
}
# What gives a cell away where there is no heading.
CELLS = {
    "cpus": r"\d+/\d+/\d+/\d+",
    "available": r"up|inact",
    "state": r"(?i:idle|mix(ed)?|alloc(ated)?|comp(leting)?|down|drain(ed|ing)?|drng|fail(ing|g)?|fut(r|ure)"
    r"|maint|npc|perfctrs|pl(nd|anned)|res(v|erved)|unk(nown)?|inval|boot|reboot\w*|blocked|pow\w+_(up|down|dn))"
    r"[*~#!%$@^+-]*(\+\w+)*",
    "gres": r"\(null\)|[a-z_]+:\S+",
    "number": r"\d+",
}


def read_text(lines: Iterable[str]) -> Iterator[Record]:
    """Lines above the output, such as a prompt or a login banner, are passed over."""
    rest = _checked(lines)
    for line in rest:
        cells = _cells(line)
        if line.lstrip().startswith(RECORD_START):
            yield from _scontrol(chain([line], rest))
        elif {"NODELIST", "HOSTNAMES"} & set(cells):
            yield from _sinfo(rest, headings=cells)
        elif {"state", "gres"} <= _by_content(cells).keys():
            yield from _sinfo(chain([line], rest), headings=[])
        elif re.search(r"(?<![\w=-])gpu:\w", line):
            raise WrongFormat(f"“{shorten(line, 60)}” is not a whole row of sinfo.")
        else:
            continue
        return
    raise WrongFormat("This is not the output of scontrol, sinfo or slurmrestd.")


def _checked(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if ERROR.match(line):
            raise Refused(f"Slurm answered with an error: {shorten(line)}")
        if line.strip():
            yield line


def _scontrol(lines: Iterable[str]) -> Iterator[Record]:
    first: dict[str, str] = {}
    for fields in _records(lines):
        if "NodeName" not in fields:
            if fields.get("State", "UP") != "UP":
                yield ClosedPartition(fields["PartitionName"])
            continue
        first = first or fields
        if (
            not fields.get("State")
            or "Gres" not in fields
            or ("CfgTRES" in first and "AllocTRES" not in fields)
        ):
            raise WrongFormat(f"The record of the node “{shorten(fields['NodeName'], 60)}” is cut short.")
        owner = fields.get("Owner", "N/A")
        yield SlurmNode(
            name=fields["NodeName"],
            state=fields["State"],
            gres=fields["Gres"],
            gres_used=fields.get("GresUsed", ""),
            gres_drained=fields.get("GresDrain", ""),
            tres=fields.get("CfgTRES", ""),
            tres_used=fields.get("AllocTRES", ""),
            cpus_left=_less(fields.get("CPUEfctv") or fields.get("CPUTot"), fields.get("CPUAlloc")),
            memory_left_mb=_less(
                fields.get("RealMemory"), fields.get("AllocMem"), fields.get("MemSpecLimit")
            ),
            partitions=frozenset(filter(None, fields.get("Partitions", "").split(","))),
            kept_for=fields.get("ReservationName") or ("" if owner == "N/A" else owner),
        )


def _records(lines: Iterable[str]) -> Iterator[dict[str, str]]:
    fields: dict[str, str] = {}
    line = ""
    for line in lines:
        if fields and line.lstrip().startswith(RECORD_START):
            yield fields
            fields = {}
        for name, value in FIELD.findall(FREE_TEXT.sub("", line)):
            fields.setdefault(name, value)
    if re.search(r"\b(State|GresUsed|CfgTRES|AllocTRES)=\S*\Z", line):
        raise WrongFormat("Its last line is cut short.")
    yield fields


def _sinfo(lines: Iterable[str], *, headings: list[str]) -> Iterator[Record]:
    names = [HEADINGS.get(heading, heading) for heading in headings]
    if headings and not {"state", "gres"} <= set(names):
        raise WrongFormat("This table of sinfo's has no STATE column, or no GRES column.")
    width = len(headings)
    for line in lines:
        cells = _cells(line)
        if cells == headings:
            continue
        if headings[-1:] == ["REASON"]:
            cells = cells[:width]
        width = width or len(cells)
        row = dict(zip(names, cells, strict=False)) if headings else _by_content(cells)
        name = row.get("name") or row.get("host")
        if len(cells) != width or not name or not {"state", "gres"} <= row.keys():
            raise WrongFormat(f"The row “{shorten(line, 60)}” is cut short, or its columns run together.")
        if _ends_inside_a_count(line, row["gres"]):
            raise WrongFormat("Its last line may be cut short.")
        if re.search(r"[\[,]", name):
            raise WrongFormat(f"The row of “{shorten(name, 60)}” stands for several nodes.")
        partition = row.get("partition", "").removesuffix("*")
        if row.get("available", "up") != "up":
            yield ClosedPartition(partition)
        cpus = re.fullmatch(r"\d+/(\d{1,9})/\d+/\d+", row.get("cpus", ""))
        yield SlurmNode(
            name=name,
            state=row["state"],
            gres=row["gres"],
            gres_used=row.get("gres_used", ""),
            cpus_left=int(cpus[1]) if cpus else None,
            memory_left_mb=_less(row.get("memory"), row.get("allocated")),
            partitions=frozenset([partition] if partition else []),
        )


def _ends_inside_a_count(line: str, fitted: str) -> bool:
    """Whether the line has no end, and its `gpu:1` could have been `gpu:12`."""
    found = re.search(r"\S+:([1-9]\d{0,8})\Z", line)
    return bool(found and any(10 * int(found[1]) <= (gres.count or 0) for gres in read_gres(fitted)))


def _cells(line: str) -> list[str]:
    if "|" in line:
        return [cell.strip() for cell in line.strip().removesuffix("|").split("|")]
    return line.split()


def _by_content(cells: list[str]) -> dict[str, str]:
    """Name the cells of a row with no headings. Of those that are mere words, the node's comes first."""
    found: dict[str, list[str]] = {kind: [] for kind in (*CELLS, "word")}
    for cell in cells:
        found[next((kind for kind in CELLS if re.fullmatch(CELLS[kind], cell)), "word")].append(cell)
    row = {kind: found[kind][0] for kind in ("cpus", "available") if found[kind]}
    if found["state"]:  # if two cells read as states, one may be a partition or its availability
        row["state"] = "+".join(found["state"])
    row |= zip(("name", "partition"), found["word"], strict=False)
    row |= zip(("gres", "gres_used"), sorted(found["gres"], key=lambda cell: "IDX:" in cell), strict=False)
    if len(found["number"]) == 2 and cells[1:3] == found["number"] and found["cpus"]:
        row |= zip(("allocated", "memory"), found["number"], strict=True)
    return row


def _less(total: str | None, *taken: str | None) -> int | None:
    whole, *parts = (
        int(text) if re.fullmatch("[0-9]{1,15}", text or "") and text else 0 for text in (total, *taken)
    )
    return whole - sum(parts) if whole else None
