"""GPUs under dynamic resource allocation: a driver lists them in slices, and claims take them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from inventory.clusters.kubernetes.objects import Device, ResourceClaim, ResourceSlice, SliceSpec
from inventory.clusters.kubernetes.policy import Policy
from inventory.clusters.machines import ClusterMachine, not_whole, part_of_a_gpu, subtract

WHOLE_TYPES = ("", "gpu", "amdgpu", "vfio")
# Two devices that agree in one of these are the same silicon: a GPU and its slice, or its VFIO twin.
IDENTITIES = {"uuid": "uuid", "parentUUID": "uuid", "pciBusID": "bus", "pciAddr": "bus"}


@dataclass(frozen=True, kw_only=True)
class DraGpu:
    product: str | None
    part: str  # what it is, if less than a GPU
    claimed: bool
    tainted: bool
    pool_is_complete: bool


def is_gpu_driver(driver: str) -> bool:
    return driver.startswith("gpu.")


def gpus_by_node(
    slices: Iterable[ResourceSlice], claims: Iterable[ResourceClaim], policy: Policy
) -> dict[str, list[DraGpu]]:
    # Device names repeat across pools. Access for monitoring takes nothing from a job.
    taken = defaultdict(set)
    for claim in claims:
        for result in claim.status.allocation.devices.results if claim.status.allocation else ():
            if not result.admin_access:
                taken[result.driver, result.pool].add(result.device)
    pools = defaultdict(list)
    for each in slices:
        if is_gpu_driver(each.spec.driver):
            pools[each.spec.driver, each.spec.pool.name].append(each.spec)
    found = defaultdict(list)
    for pool, specs in pools.items():
        for node, gpu in _pool_gpus(specs, taken[pool], policy):
            found[node].append(gpu)
    return dict(found)


def count_gpus(node: str, gpus: list[DraGpu]) -> Iterator[ClusterMachine]:
    alike = defaultdict(list)
    for gpu in gpus:
        alike[gpu.product, gpu.part].append(gpu)
    for (product, part), group in alike.items():
        usable = [gpu for gpu in group if not gpu.tainted]
        if part:
            yield not_whole(node, product, part)
        elif not all(gpu.pool_is_complete for gpu in group):
            yield ClusterMachine(node, product, 0, "some of its resource slices are missing", counted=False)
        else:
            yield subtract(node, product, total=len(usable), used=sum(gpu.claimed for gpu in usable))
            if len(usable) < len(group):
                yield ClusterMachine(node, product, 0, f"{len(group) - len(usable)} tainted")


def _pool_gpus(specs: list[SliceSpec], taken: set[str], policy: Policy) -> Iterator[tuple[str, DraGpu]]:
    """Only a pool's newest generation counts, and only once all its slices are there."""
    newest = max(spec.pool.generation for spec in specs)
    specs = [spec for spec in specs if spec.pool.generation == newest]
    devices = [
        (spec.node_name, device.name, device.basic or device) for spec in specs for device in spec.devices
    ]
    busy = {mark for _, name, device in devices if name in taken for mark in _marks(name, device)}
    listed: set[tuple[str, str]] = set()
    for node, name, device in devices:
        attributes, marks = _attributes(device), _marks(name, device)
        product, kind = attributes.get("productName") or attributes.get("model"), attributes.get("type", "")
        part = (
            part_of_a_gpu(product)
            or part_of_a_gpu(f"{kind} {attributes.get('partitionProfile', '')}")
            or ("GPU partitions" if kind.lower() not in WHOLE_TYPES else "")
            or ("shared GPUs" if device.allow_multiple_allocations else "")
        )
        if not part:
            identities = {mark for mark in marks if mark[0] != "counters"}
            if not listed.isdisjoint(identities):
                continue
            listed |= identities
        if node := node or device.node_name:
            yield (
                node,
                DraGpu(
                    product=product,
                    part=part,
                    claimed=not busy.isdisjoint(marks),
                    tainted=bool(policy.first_barrier(device.taints)),
                    pool_is_complete=len(specs) >= specs[0].pool.resource_slice_count,
                ),
            )


def _attributes(device: Device) -> dict[str, str]:
    """The text attributes, by their names without a domain."""
    return {
        name.rpartition("/")[2]: str(value["string"])
        for name, value in device.attributes.items()
        if value.get("string")
    }


def _marks(name: str, device: Device) -> set[tuple[str, str]]:
    """All by which a claim on another device can be seen to take this one too."""
    attributes = _attributes(device)
    return {
        ("name", name),
        *((kind, attributes[key]) for key, kind in IDENTITIES.items() if key in attributes),
        *(("counters", use.counter_set) for use in device.consumes_counters),
    }
