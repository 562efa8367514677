"""The whole GPUs that the scheduler could give a new pod on each node."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from inventory.clusters.kubernetes.dra import DraGpu, count_gpus, gpus_by_node
from inventory.clusters.kubernetes.objects import Node, thousandths
from inventory.clusters.kubernetes.plugins import count_resources, gpu_resources
from inventory.clusters.kubernetes.policy import Policy
from inventory.clusters.machines import ClusterMachine, Survey, one_per_type
from inventory.common.errors import Refused

KINDS = ("Node", "Pod", "ResourceSlice", "ResourceClaim")
ALSO_NEEDED = {"cpu": "no CPU left", "memory": "no memory left", "pods": "no room for another pod"}


def count(stores: Mapping[str, Any], policy: Policy) -> Survey:
    """`stores` has one store for each of `KINDS`."""
    nodes = {node.metadata.name: node for node in stores["Node"].objects.values()}
    devices = gpus_by_node(
        stores["ResourceSlice"].objects.values(), stores["ResourceClaim"].objects.values(), policy
    )
    if not nodes and not devices:
        raise Refused("No nodes are listed, so nothing is known.")
    chosen = [
        node for node in nodes.values() if not policy.nodes or policy.nodes.matches(node.metadata.labels)
    ]
    machines = []
    for node in chosen:
        name = node.metadata.name
        machines += _count_node(node, stores["Pod"].used.get(name, {}), devices.get(name, []), policy)
    for name in devices.keys() - nodes.keys():
        for entry in one_per_type(count_gpus(name, devices[name])):
            machines.append(replace(entry, free=0, reason="its node is not listed") if nodes else entry)
    cautions = [f"No node matches {policy.nodes.text}."] if policy.nodes and nodes and not chosen else []
    return Survey(sorted(machines, key=lambda machine: machine.name), cautions)


def _count_node(
    node: Node, used: Mapping[str, int], devices: list[DraGpu], policy: Policy
) -> list[ClusterMachine]:
    resources = gpu_resources(node, policy)
    if devices and not any(resources.values()):
        entries = one_per_type(count_gpus(node.metadata.name, devices))
    else:
        # Where a plugin and a driver offer the same GPUs, what either has given away is gone.
        if claimed := thousandths(sum(gpu.claimed for gpu in devices)):
            used = {**used, **{name: used.get(name, 0) + claimed for name in resources}}
        entries = one_per_type(count_resources(node, resources, used, policy))
    if not entries:
        return []
    if barrier := _barrier(node, resources, policy):
        return [replace(entry, free=0, reason=barrier, counted=True) for entry in entries]
    for resource, reason in ALSO_NEEDED.items():
        allocatable = node.status.allocatable.get(resource)
        if allocatable is not None and used.get(resource, 0) >= thousandths(allocatable):
            return [replace(entry, free=0, reason=reason) if entry.free else entry for entry in entries]
    return entries


def _barrier(node: Node, resources: Mapping[str, int], policy: Policy) -> str:
    if node.spec.unschedulable:
        return "cordoned"
    if node.metadata.deletion_timestamp:
        return "being deleted"
    if not any(each.type == "Ready" and each.status == "True" for each in node.status.conditions):
        return "not ready"
    taint = policy.first_barrier(node.spec.taints, own=resources)
    return f"tainted {taint}" if taint else ""
