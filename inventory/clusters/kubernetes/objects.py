"""The fields of Kubernetes objects that counting needs. The rest is dropped as each object is read."""

import re
from decimal import Decimal
from functools import lru_cache
from math import ceil
from typing import Any

from msgspec import Struct, field

from inventory.clusters.machines import shorten
from inventory.clusters.streams import WrongFormat

Quantities = dict[str, str | int | float]
SUFFIXES = {
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)},
    **{f"{letter}i": Decimal(1024) ** power for power, letter in enumerate("KMGTPE", 1)},
}
QUANTITY = re.compile(
    rf"(\+?(?:\d{{1,30}}\.?\d{{0,30}}|\.\d{{1,30}})(?:[eE][+-]?\d\d?)?)({'|'.join(SUFFIXES)})"
)


@lru_cache(maxsize=4096)
def thousandths(quantity: str | float) -> int:
    """A quantity such as 8, "1k", "500m" or "2Gi", in the unit that the scheduler counts CPUs in."""
    if not (found := QUANTITY.fullmatch(str(quantity))):
        raise WrongFormat(f"“{shorten(quantity, 40)}” is not a quantity.")
    return ceil(Decimal(found[1]) * SUFFIXES[found[2]] * 1000)


class ObjectPart(Struct, rename="camel", frozen=True, gc=False):
    pass


class Metadata(ObjectPart, frozen=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    labels: dict[str, str] = {}
    deletion_timestamp: str = ""


class Taint(ObjectPart, frozen=True):
    key: str
    value: str = ""
    effect: str = "NoSchedule"

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


class Condition(ObjectPart, frozen=True):
    type: str
    status: str


class NodeSpec(ObjectPart, frozen=True):
    unschedulable: bool = False
    taints: list[Taint] = []


class NodeStatus(ObjectPart, frozen=True):
    capacity: Quantities = {}
    allocatable: Quantities = {}
    conditions: list[Condition] = []


class Node(ObjectPart, frozen=True):
    metadata: Metadata
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()


class Resources(ObjectPart, frozen=True):
    requests: Quantities = {}
    limits: Quantities = {}


class Container(ObjectPart, frozen=True):
    resources: Resources = Resources()
    restart_policy: str = ""


class PodSpec(ObjectPart, frozen=True):
    node_name: str = ""
    containers: list[Container] = []
    init_containers: list[Container] = []
    resources: Resources = Resources()
    overhead: Quantities = {}
    priority: int = 0
    resource_claims: list[Any] = []


class PodStatus(ObjectPart, frozen=True):
    phase: str = ""
    nominated_node_name: str = ""


class Pod(ObjectPart, frozen=True):
    metadata: Metadata = Metadata()
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()


class CounterUse(ObjectPart, frozen=True):
    counter_set: str


class Device(ObjectPart, frozen=True):
    name: str = ""
    node_name: str = ""
    attributes: dict[str, dict[str, Any]] = {}
    taints: list[Taint] = []
    consumes_counters: list[CounterUse] = []
    allow_multiple_allocations: bool = False
    basic: "Device | None" = None  # before v1beta2, all but the name is in here


class Pool(ObjectPart, frozen=True):
    name: str
    generation: int = 0
    resource_slice_count: int = 1


class SliceSpec(ObjectPart, frozen=True):
    driver: str
    pool: Pool
    node_name: str = ""
    devices: list[Device] = []


class ResourceSlice(ObjectPart, frozen=True):
    spec: SliceSpec
    metadata: Metadata = Metadata()


class AllocatedDevice(ObjectPart, frozen=True):
    driver: str
    pool: str
    device: str
    admin_access: bool = False


class AllocatedDevices(ObjectPart, frozen=True):
    results: list[AllocatedDevice] = []


class DeviceAllocation(ObjectPart, frozen=True):
    devices: AllocatedDevices


class ClaimStatus(ObjectPart, frozen=True):
    allocation: DeviceAllocation | None = None


class ResourceClaim(ObjectPart, frozen=True):
    metadata: Metadata = Metadata()
    status: ClaimStatus = ClaimStatus()


class ListMetadata(ObjectPart, frozen=True):
    resource_version: str = ""
    next_page: str = field(name="continue", default="")
    remaining_item_count: int = 0


def without_nulls(value: Any, depth: int = 12) -> Any:
    """Client libraries and `jq` write null for a field that the API server leaves out."""
    if depth and isinstance(value, dict):
        return {key: without_nulls(each, depth - 1) for key, each in value.items() if each is not None}
    return [without_nulls(each, depth - 1) for each in value] if depth and isinstance(value, list) else value
